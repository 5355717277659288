"""Keeps a rule's links, and its counts of them."""

from stook.artifacts.store import Artifacts
from stook.proto.v1 import runs_pb2 as pb
from stook.tables.engine import Engine
from stook_services.matcher import ledger
from stook_services.matcher.ledger import LINKS


def replace(state: pb.RuleState, found: str, touched: str | None, engine: Engine, artifacts: Artifacts) -> str:
    """Put what was found in place of the rows of the touched entities, or of all.

    Returns a table (entity, linked, n) of the links and the reviews that came, with n as 1, or went, with -1.
    """
    old = stored = ledger.rows_of(state.links, LINKS, artifacts)
    new, _ = engine.table(
        f"""SELECT {", ".join(LINKS)} FROM (SELECT * REPLACE (sure AND len(identifiers) > 0 IS TRUE AS claims)
        FROM (FROM {ledger.no_rows(LINKS)} UNION ALL BY NAME FROM ({found})))"""
    )
    if touched:
        brief, touched = f"(SELECT entity, known, linked, claims FROM {stored})", f"(SELECT entity FROM {touched})"
        old, _ = engine.table(f"FROM {brief} SEMI JOIN {touched} USING (entity)")
        claimed = f"SELECT known FROM {old} WHERE claims UNION ALL SELECT known FROM {new} WHERE claims"
        rivals, count = engine.table(
            f"FROM {brief} ANTI JOIN {touched} USING (entity) WHERE claims AND known IN ({claimed})"
        )
        if count:
            old = f"(FROM {old} UNION ALL FROM {rivals})"
            new = engine.table(f"FROM {new} UNION ALL FROM {stored} SEMI JOIN {rivals} USING (entity)")[0]
            touched = f"(FROM {touched} UNION ALL SELECT entity FROM {rivals})"
    new = _without_contested(new)
    state.links.CopyFrom(ledger.replaced(state.links, LINKS, touched, new, engine, artifacts))
    moved, _ = engine.table(
        f"""SELECT entity, linked, sum(n) AS n FROM (
            SELECT DISTINCT entity, linked, if(linked, known, '') AS target, 1 AS n FROM {new}
            UNION ALL SELECT DISTINCT entity, linked, if(linked, known, ''), -1 FROM {old})
        GROUP BY entity, linked, target HAVING sum(n) <> 0"""
    )
    linked, reviews = engine.row(f"SELECT sum(n) FILTER (linked), sum(n) FILTER (NOT linked) FROM {moved}")
    state.linked += linked or 0
    state.reviews += reviews or 0
    return moved


def _without_contested(links: str) -> str:
    """Entities with different identifiers cannot both be one known entity, even if that has none. All go to review."""
    claims = f"SELECT known, unnest(identifiers, recursive := true) FROM {links} WHERE claims"
    contested = f"SELECT known FROM ({claims}) GROUP BY known, field HAVING min(form) <> max(form)"
    return f"(SELECT * REPLACE (sure AND NOT (claims AND known IN ({contested})) AS linked) FROM {links})"
