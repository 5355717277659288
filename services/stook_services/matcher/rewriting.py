"""Applies edits to quads. Each row is edited by itself, so a change to the rows or to the edits costs only its size."""

from stook.quads import layer
from stook.quads.terms import COLUMNS, RDF_TYPE
from stook.quads.triples import Triples
from stook.tables.engine import text


def edited(rows: str, edits: str) -> str:
    def of_kind(edit: str, size: int) -> str:
        return f"(SELECT node, terms FROM {edits} WHERE edit = '{edit}' AND len(terms) = {size})"

    return f"""(SELECT document, graph, coalesce(s.terms[1], subject) AS subject, predicate,
            coalesce(o.terms[1], object) AS object, n
        FROM {rows} ANTI JOIN {of_kind("drop", 0)} AS a ON a.node = subject
        ANTI JOIN {of_kind("drop", 1)} AS b ON b.node = subject AND b.terms[1] = predicate
        ANTI JOIN {of_kind("drop", 2)} AS c ON c.node = subject AND c.terms[1] = predicate AND c.terms[2] = object
        LEFT JOIN {of_kind("rename", 1)} AS s ON s.node = subject
        LEFT JOIN {of_kind("rename", 1)} AS o ON o.node = object
        UNION ALL SELECT document, graph, terms[1], terms[2], terms[3], n
        FROM {rows} JOIN {of_kind("add", 3)} ON node = subject WHERE predicate = {text(RDF_TYPE)})"""


def changes(own: Triples, old: str, new: str, nodes: str | None) -> tuple[str, str | None]:
    """Two queries that add up to the change in the edited quads: what follows from the rows, and what from the edits.

    ``old`` and ``new`` are all edits; ``nodes`` are those whose edits differ, if any do.
    """
    engine = own.engine
    touching = None
    if nodes:
        touching, _ = engine.table(
            f"FROM {layer.summed(f'(FROM {own.rows} WHERE subject IN (FROM {nodes}) OR object IN (FROM {nodes}))')}"
        )

    def bearing_on(edits: str, *tables: str | None) -> str:
        named = " UNION ALL ".join(f"SELECT unnest([subject, object]) FROM {each}" for each in tables if each)
        return engine.table(f"FROM {edits} WHERE edit <> 'watch' AND node IN ({named})")[0]

    old = bearing_on(old, own.change, touching)
    by_rows = f"FROM {edited(own.change, old)}"
    if not touching:
        return by_rows, None
    undone = f"SELECT {COLUMNS}, -n FROM {edited(touching, old)}"
    return by_rows, f"FROM {layer.summed(f'(FROM {edited(touching, bearing_on(new, touching))} UNION ALL {undone})')}"
