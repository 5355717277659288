"""The dictionary as mgrep reads it, and the table from its ids to concepts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from xxhash import xxh64_intdigest

from stook.annotation.options import capitals
from stook.ontologies.index import LABEL, Index
from stook.tables.engine import Engine, text

TERMS_PER_FILE = 1_000_000
_SEED = 112233


def write(indexes: Sequence[Index], engine: Engine) -> Iterator[tuple[str, Path, int]]:
    """The name, the content and the number of lines of each file."""
    every = " UNION ALL ".join(f"FROM {_entries(index, engine)}" for index in indexes)
    terms, count = engine.table(
        f"SELECT *, row_number() OVER (ORDER BY term) - 1 AS place FROM (SELECT DISTINCT id, term FROM ({every}))"
    )
    for part in range(-(-count // TERMS_PER_FILE) or 1):
        lines = f"SELECT id || chr(9) || term FROM {terms} WHERE place // {TERMS_PER_FILE} = {part} ORDER BY place"
        yield f"dictionary-{part + 1}.txt", (path := engine.new_file()), engine.write_lines(lines, path)
    rows = f"""SELECT concat_ws(chr(9), id, ontology, concept, iri, if(bool_or(is_label), 'PREF', 'SYN'), types) AS line
        FROM ({every}) GROUP BY id, ontology, concept, iri, types"""
    header = text("\t".join(["id", "ontology", "concept", "iri", "match_type", "semantic_types"]))
    lines = f"SELECT line FROM (SELECT {header} AS line UNION ALL {rows}) ORDER BY line <> {header}, line"
    yield "concepts.tsv", (path := engine.new_file()), engine.write_lines(lines, path) - 1


def _entries(index: Index, engine: Engine) -> str:
    numbers, columns = index.dictionary["literal_terms"], index.concepts
    terms, concepts = list(map(capitals, columns["terms"].take(numbers).to_pylist())), index.term_concepts[numbers]
    table = pa.table(
        {
            "id": pa.array((xxh64_intdigest(term.encode(), _SEED) for term in terms), pa.uint64()).view(pa.int64()),
            "term": pa.array(terms, pa.string()),
            "concept": index.curies.take(concepts),
            "iri": index.iris.take(concepts),
            "is_label": index.term_scopes[numbers] == LABEL,
            "types": pa.LargeListArray.from_arrays(columns["types_at"], columns["types"]).take(concepts),
        }
    )
    codes = "array_to_string([printf('T%03d', code) FOR code IN types], ',')"
    return f"(SELECT * REPLACE ({codes} AS types), {text(index.acronym)} AS ontology FROM {engine.from_arrow(table)})"
