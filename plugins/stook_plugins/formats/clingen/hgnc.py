"""HGNC's genes, from its complete set or its REST service."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from stook import plugin
from stook.plugin import PREFIXES, BadValue, Context, Document, Failed, Format, InputError, Outcome, QuadQuery, plural
from stook_plugins.formats.clingen import HGNC_IRI

_LOCUS_TYPES = {
    "gene with protein product": "0001217",
    "immunoglobulin gene": "0002122",
    "immunoglobulin pseudogene": "0002098",
    "t cell receptor gene": "0002133",
    "t cell receptor pseudogene": "0002099",
    "pseudogene": "0000336",
    "readthrough": "0000883",
    "endogenous retrovirus": "0000100",
    "virus integration site": "0000946",
    "rna, long non-coding": "0001877",
    "rna, micro": "0000276",
    "rna, misc": "0000356",
    "rna, ribosomal": "0000252",
    "rna, small nuclear": "0000274",
    "rna, small nucleolar": "0000275",
    "rna, transfer": "0000253",
    "rna, vault": "0000404",
}
_LITERALS = {
    "symbol": "skos:prefLabel",
    "name": "skos:altLabel",
    "alias_symbol": "skos:hiddenLabel",
    "prev_symbol": "skos:hiddenLabel",
    "prev_name": "skos:hiddenLabel",
    "location": "obo:SO_0000341",
}
_IDS = {"hgnc_id": r"HGNC:\d+", "entrez_id": r"\d+", "ensembl_gene_id": r"[A-Za-z0-9_.]+"}
_FIELDS = [*_IDS, *_LITERALS, "locus_type"]
_KEPT = {*_FIELDS, "response", "docs", "numFound"}
_MOST_LISTED = 100


class Hgnc(Format):
    """HGNC's genes, as JSON."""

    def wants(self, document: Document, ctx: Context) -> bool:
        return plugin.plain_name(document.name).lower().endswith(".json")

    def transform(self, documents: Sequence[Document], ctx: Context) -> Iterator[Outcome]:
        for document in documents:
            try:
                genes = _table(_records(document, ctx), ctx)
            except InputError as error:
                yield Failed.of(document.key, error)
            else:
                yield from _bad_values(document.key, genes, ctx)
                yield QuadQuery(_quads(document.key, genes, ctx), distinct=True)


def _records(document: Document, ctx: Context) -> list[Any]:
    try:
        whole = json.loads(document.read(), object_hook=lambda each: {key: each[key] for key in each.keys() & _KEPT})
    except json.JSONDecodeError as error:
        problem = f"This is not valid JSON: {error.msg}. Give HGNC's JSON file, whole."
        raise InputError(problem, line=error.lineno) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This cannot be read as JSON: {error}. Give HGNC's JSON file, in UTF-8.") from None
    match whole:
        case {"response": {"docs": [*records], **rest}} if all(isinstance(each, dict) for each in records):
            if isinstance(total := rest.get("numFound"), int) and total > len(records):
                ctx.warn(f"{document.key}: It holds {plural(len(records), 'gene')}, but speaks of {total:,}.")
            return records
    raise InputError("HGNC's JSON has a list of genes under response.docs, and this has none. Check the address.")


def _table(records: list[Any], ctx: Context) -> str:
    """Every field is a list of texts, whether it was written as a list, a text or a number."""
    import duckdb

    sql, path = plugin.sql, ctx.engine.new_file()
    with path.open("w") as file:
        file.writelines(f"{json.dumps(record | {'place': place})}\n" for place, record in enumerate(records, 1))
    lists = ", ".join(
        f"""[trim(v) FOR v IN CASE WHEN starts_with({name}, '[') THEN {name}::VARCHAR[] ELSE [{name} ->> '$'] END
            IF trim(v) <> ''] AS {name}"""
        for name in _FIELDS
    )
    columns = ", ".join(f"{name}: 'JSON'" for name in _FIELDS)
    rows = f"""read_json({sql.file(path)}, format = 'newline_delimited', hive_partitioning = false,
        columns = {{place: 'BIGINT', {columns}}})"""
    try:
        return ctx.engine.table(f"SELECT place, {lists} FROM {rows}")[0]
    except duckdb.InvalidInputException:
        raise InputError("A gene's record is over 16 MB, or holds a broken character. Get the file again.") from None


def _id(name: str) -> str:
    """NULL unless it is sound."""
    return f"CASE WHEN len({name}) = 1 AND regexp_full_match({name}[1], '{_IDS[name]}') THEN {name}[1] END"


def _bad_values(key: str, genes: str, ctx: Context) -> Iterator[BadValue]:
    for name in _IDS:
        is_needed = name == "hgnc_id"
        wrong = f"{_id(name)} IS NULL AND (len({name}) > 0 OR {is_needed})"
        query = f"SELECT place, {_id('hgnc_id')}, {name}, count(*) OVER () FROM {genes} WHERE {wrong} ORDER BY place"
        rows = ctx.engine.rows(f"{query} LIMIT {_MOST_LISTED}")
        for place, gene, values, _ in rows:
            found = f"the {name} {', '.join(values)[:80]!r}, which is not valid" if values else f"no {name}"
            fate = "The gene is left out." if is_needed else "The gene is read without it."
            yield BadValue(key, f"{gene or f'Record {place}'} has {found}. {fate}")
        if rows and (left := rows[0][3] - len(rows)):
            yield BadValue(key, f"{plural(left, 'more gene')} without a valid {name}.", count=left)


def _quads(key: str, genes: str, ctx: Context) -> str:
    sql = plugin.sql
    own = f"'<{HGNC_IRI}' || {_id('hgnc_id')}[6:] || '>'"
    locus = {name: _term(f"obo:SO_{number}") for name, number in _LOCUS_TYPES.items()}
    ensembl = f"'<http://rdf.ebi.ac.uk/resource/ensembl/' || {_id('ensembl_gene_id')} || '>'"
    objects = [
        ("rdf:type", f"[{_term('obo:SO_0000704')}, {sql.choice('lower(locus_type[1])', locus)}]"),
        ("owl:sameAs", f"['<' || hgnc_id[1] || '>', nullif(own, subject), {ensembl}]"),
        *((predicate, f"[{plugin.terms.quoted('v')} FOR v IN {name}]") for name, predicate in _LITERALS.items()),
    ]
    named = f"""(SELECT *, {own} AS own,
        coalesce('<https://www.ncbi.nlm.nih.gov/gene/' || {_id("entrez_id")} || '>', own) AS subject
        FROM {genes} WHERE own IS NOT NULL)"""
    triples = sql.union_all(
        f"SELECT subject, {_term(predicate)} AS predicate, unnest({values}) AS object FROM {named}"
        for predicate, values in objects
    )
    return f"""SELECT {sql.text(key)} AS document, {sql.text(f"<{ctx.graph}>")} AS graph, *, 1 AS n
        FROM (SELECT DISTINCT * FROM ({triples}) WHERE object IS NOT NULL)"""


def _term(name: str) -> str:
    return f"'<{plugin.iri_of(name, PREFIXES)}>'"
