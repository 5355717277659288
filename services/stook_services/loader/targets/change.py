"""What a target must be sent to hold other shares than it does."""

from collections.abc import Sequence

from stook.proto.v1.targets_pb2 import Share
from stook.quads import comparison
from stook.quads.terms import QUAD, has_blank_node
from stook.quads.values import without
from stook.runs.positions import Position, adopted, heading_for
from stook.runs.site import Site
from stook.tables.engine import Engine, text
from stook.targets.holdings import AS_STRING, Holdings, as_sent, together
from stook.versions import log
from stook_services.loader.net_change import NetChange


def change_to(wanted: Sequence[Share], position: Position, site: Site, engine: Engine) -> str:
    """A table of quads with ``n`` as in a change set, and ``is_new`` for those that the target has never confirmed.

    Each source's net change says which subjects to look at. Graphs may be merged, so all shares have a say on those.
    """
    state = position.state
    everything = Holdings(site, engine)
    refused = everything.refused(state.refused)
    touched = together([refused, everything.of(state.doubtful), *_differences(state.held, wanted, site, engine)])
    holdings = Holdings(site, engine, touched)
    absent = everything.refused(each for each in state.refused if each.is_absent)
    parts = {
        "held": holdings.of(state.held),
        "doubtful": holdings.of(state.doubtful),
        "wanted": holdings.of(wanted),
        "shared": holdings.of(share for each in position.neighbours for share in heading_for(each)),
        "refused": refused,
        "absent": absent,
    }
    rows = " UNION ALL ".join(f"SELECT {QUAD}, '{part}' AS part FROM {quads}" for part, quads in parts.items())
    flags = ", ".join(f"bool_or(part = '{part}') AS {part}" for part in parts)
    found, _ = engine.table(f"SELECT {QUAD}, {flags} FROM ({rows}) GROUP BY {QUAD}")
    possible = "(held OR doubtful OR refused)"
    going = f"(SELECT {QUAD} FROM {found} WHERE {possible} AND NOT (wanted OR shared))"
    if position.plan.readers:
        going = without(going, holdings.foreign(position.plan.readers))
    compared = f"""(SELECT {QUAD}, true AS before, false AS after FROM {going} UNION ALL
        SELECT {QUAD}, NOT wanted OR held AND NOT refused, true FROM {found} WHERE wanted OR shared)"""
    return engine.table(
        f"""SELECT {QUAD}, n, (absent OR NOT {possible}) AND NOT (doubtful OR shared) AS is_new
        FROM ({comparison.change_set(compared)}) JOIN {found} USING ({QUAD})"""
    )[0]


def in_adopted_spellings(change: str, position: Position, site: Site, engine: Engine) -> str:
    """Virtuoso and older Jena keep "s" and "s"^^xsd:string apart, so an adopted string is removed as both."""
    with site.catalog.read() as db:
        typed = [name for name in position.state.seen if log.adoption(db, name).has_typed_strings]
        shares = [share for name in typed if (share := adopted(db, name))]
    if not shares:
        return change
    strings = f"""(FROM {change} WHERE n < 0 AND ends_with(object, '"') AND NOT {has_blank_node()})"""
    return engine.table(
        f"""FROM {change} UNION ALL SELECT * REPLACE (object || {text(AS_STRING)} AS object)
        FROM (FROM {strings} SEMI JOIN {Holdings(site, engine, strings).of(shares)} USING ({QUAD}))"""
    )[0]


def _differences(old: Sequence[Share], new: Sequence[Share], site: Site, engine: Engine) -> list[str]:
    holdings, found = Holdings(site, engine), []
    unmatched = {(each.source, each.graph, each.skolem): each for each in old}
    for share in new:
        before = unmatched.pop((share.source, share.graph, share.skolem), None)
        if before != share:
            sides = [{share.source: holdings.version(each)} if each else {} for each in (before, share)]
            change = NetChange(sides[0], sides[1], engine, site.artifacts)
            found += [as_sent(rows, share) for rows in (change.removed_rows, change.added_rows)]
    return [*found, holdings.of(unmatched.values())]
