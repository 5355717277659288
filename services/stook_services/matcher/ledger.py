"""Rows about entities, kept between runs. A few entities' rows are replaced without writing the rest again."""

from collections.abc import Collection, Iterable

from stook.artifacts.store import Artifacts
from stook.project.prefixes import terms_of
from stook.proto.v1 import runs_pb2 as pb
from stook.tables.engine import Engine, parquet, text, union_all

[SAME_AS] = terms_of("owl:sameAs")
LINKS = {
    "entity": "VARCHAR",
    "known": "VARCHAR",
    "linked": "BOOLEAN",  # otherwise the pair waits for review
    "sure": "BOOLEAN",  # linked, unless another entity with another identifier lays claim to the same known one
    "score": "FLOAT",  # NULL for a link by decision
    "evidence": "STRUCT(field VARCHAR, incoming VARCHAR, known VARCHAR, weight FLOAT)[]",
    "identifiers": "STRUCT(field VARCHAR, form VARCHAR)[]",  # the entity's, where the known one has none
    "is_fullest": "BOOLEAN",  # of a group of duplicates, it has the longest values: its names win
    "claims": "BOOLEAN",  # it is sure, and has such identifiers
}
EDITS = dict.fromkeys(["entity", "node", "edit", "s", "p", "o"], "VARCHAR")
PAIRS = {"entity": "VARCHAR", "known": "VARCHAR"}
MINTED = {"entity": "VARCHAR"}


def minted_name(entity: str) -> str:
    """It follows from the entity's own IRI, so that it is the same whenever and wherever it is minted."""
    return f"'n' || left(sha256({entity}[2:-2]), 20)"


def is_minted(term: str) -> str:
    """Of a row about an entity: whether the term was minted for it."""
    return f"ends_with({term}, {minted_name('entity')} || '>')"


def no_rows(columns: dict[str, str]) -> str:
    return f"(SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in columns.items())} WHERE false)"


def rows_of(ledger: pb.Ledger, columns: dict[str, str], artifacts: Artifacts) -> str:
    if not ledger.HasField("base"):
        return no_rows(columns)
    base = _rows(ledger.base, artifacts)
    if not ledger.HasField("patch"):
        return base
    patch = _rows(ledger.patch, artifacts)
    return f"(FROM {base} ANTI JOIN {patch} USING (entity) UNION ALL SELECT * EXCLUDE gone FROM {patch} WHERE NOT gone)"


def known_of(rule: pb.RuleState, artifacts: Artifacts) -> str:
    """A rule's known entities, as (id, entity)."""
    return _rows(rule.known, artifacts)


def linked_by(rule: pb.RuleState, artifacts: Artifacts) -> str:
    return f"(SELECT entity, known FROM {rows_of(rule.links, LINKS, artifacts)} WHERE linked)"


def followed(pairs: str, onward: str) -> str:
    """The pairs, with each known entity replaced by what it is in turn linked to."""
    return f"""(SELECT a.entity, coalesce(b.known, a.known) AS known
        FROM {pairs} AS a LEFT JOIN {onward} AS b ON b.entity = a.known)"""


def present_names(
    edits: Iterable[pb.Ledger], terms: Collection[str], engine: Engine, artifacts: Artifacts
) -> dict[str, str]:
    """For those of the terms that a link or a minted IRI has since renamed, what they are now."""
    rows = [f"FROM {rows_of(each, EDITS, artifacts)}" for each in edits]
    if not (rows and terms):
        return {}
    names = renames(f"({union_all(rows)})")
    return dict(engine.rows(f"FROM {names} WHERE old IN (FROM {engine.strings(terms)}) ORDER BY ALL"))


def renames(edits: str) -> str:
    """The rows (old, new) for what these edits call otherwise."""
    was_minted = f"edit = 'add' AND p = {text(SAME_AS)} AND {is_minted('s')}"
    return f"""(SELECT if(edit = 'rename', node, s) AS old, if(edit = 'rename', s, o) AS new FROM {edits}
        WHERE edit = 'rename' OR {was_minted})"""


def replaced(
    ledger: pb.Ledger, columns: dict[str, str], entities: str | None, rows: str, engine: Engine, artifacts: Artifacts
) -> pb.Ledger:
    """With ``rows`` in place of the rows of these entities, or of all."""

    def written(query: str) -> pb.LayerFile:
        path, count = engine.write_parquet(query)
        return pb.LayerFile(artifact=artifacts.put(path), rows=count)

    new = f"SELECT {', '.join(f'{name}::{kind} AS {name}' for name, kind in columns.items())} FROM {rows}"
    if entities is None or not ledger.HasField("base"):
        return pb.Ledger(base=written(new))
    if 4 * (ledger.patch.rows + engine.row(f"SELECT count(*) FROM {entities}")[0]) > ledger.base.rows:
        staying = f"FROM {rows_of(ledger, columns, artifacts)} ANTI JOIN {entities} USING (entity)"
        return pb.Ledger(base=written(f"{staying} UNION ALL {new}"))
    parts = [f"SELECT *, false AS gone FROM ({new})", f"SELECT entity, true AS gone FROM {entities}"]
    if ledger.HasField("patch"):
        parts.append(f"FROM {_rows(ledger.patch, artifacts)} ANTI JOIN {entities} USING (entity)")
    return pb.Ledger(base=ledger.base, patch=written(" UNION ALL BY NAME ".join(parts)))


def _rows(file: pb.LayerFile, artifacts: Artifacts) -> str:
    return f"(FROM {parquet([artifacts.path(file.artifact)])})"
