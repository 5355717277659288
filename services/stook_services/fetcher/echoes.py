"""Keeps what Stook has published out of a source that reads the same server."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from stook.errors import PluginError
from stook.project.project import Project
from stook.proto.v1.targets_pb2 import TargetState
from stook.quads.values import without
from stook.runs import positions
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook.targets.holdings import Holdings, together
from stook.targets.plans import plan_of


def foreign(source: str, folder: Path, site: Site, engine: Engine) -> Callable[[str], str]:
    """Call it before the fetch, and what it returns after: a publish may go on in between."""
    project = Project(folder)
    plans = []
    for name in project.settings.targets:
        with suppress(PluginError):  # what it was sent is still known, as for a target that has left
            plans.append(plan_of(project, name, site.plugins))

    def states() -> list[TargetState]:
        """Also of targets that have left the settings, as their triples are still Stook's."""
        with site.catalog.read() as db:
            found = positions.stored(db) | {plan.name: positions.Position(db, plan).state for plan in plans}
        return list(found.values())

    before = states()

    def leave_out(quads: str) -> str:
        holdings, seen = Holdings(site, engine), before + states()
        left = (share for state in seen for holding in state.former.values() for share in holding.shares)
        claims = [*left, *(share for state in seen for share in positions.claimed(state))]
        shares = holdings.of(share for share in claims if share.source != source)
        sent = together([shares, holdings.refused(each for state in seen for each in state.refused)])
        # What was there first stays the server's own, when a source comes to assert it too.
        own, _ = engine.table(f"FROM {without(sent, holdings.foreign([source]))}")
        return without(quads, own)

    return leave_out
