"""The operations on the project's targets. The wiring's loader does the sending."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stook import reports
from stook.errors import StookError, UsageError
from stook.project.project import Project
from stook.proto.v1.targets_pb2 import TargetPlan
from stook.runs import positions
from stook.runs.positions import Position
from stook.runs.site import Site
from stook.targets.plans import plan_of

if TYPE_CHECKING:
    from stook_services.app.wiring import Wiring


def plans(project: Project, site: Site, *names: str) -> Iterator[tuple[str, TargetPlan | StookError]]:
    """Of these targets, or of all. Wrong settings are raised; a missing variable or plugin fails one target alone."""
    for name in names or project.settings.targets:
        try:
            yield name, plan_of(project, name, site.plugins)
        except UsageError:
            raise
        except StookError as error:
            yield name, error


def position_of(plan: TargetPlan, site: Site) -> Position:
    with site.catalog.read() as db:
        return Position(db, plan)


def is_due(position: Position) -> bool:
    return not (position.is_current and position.is_saved) or bool(position.state.error)


def publish(
    project: Project, wiring: "Wiring", name: str, *, accept: bool = False, wait: bool = True
) -> reports.PublishReport:
    """Without ``wait``, a target that another process is at work on is left to that."""
    [(_, plan)] = plans(project, wiring.site, name)
    try:
        if isinstance(plan, StookError):
            raise plan
        plan.accepts = accept
        position = position_of(plan, wiring.site)
        held_because = _held_because(project, position)
        if not is_due(position):
            return reports.PublishReport(name=name, status="unchanged", held_because=held_because)
        sent = wiring.publish(plan, wait=wait)
    except StookError as error:
        return reports.PublishReport(name=name, status="failed", error=str(error))
    return reports.PublishReport(
        name=name,
        status="failed" if sent.error else "changed" if sent.added or sent.removed else "unchanged",
        added=sent.added,
        removed=sent.removed,
        error=sent.error or None,
        held_because=held_because,
        notes=list(sent.notes),
    )


def _held_because(project: Project, position: Position) -> list[str]:
    """A source that has left the settings altogether waits for 'sync --prune', as it does in the store."""
    name = position.plan.name
    left = ", ".join(repr(share.source) for share in position.kept if share.source in project.order)
    advice = f"Mend its 'sources', or remove them with 'stook publish {name} --accept'."
    return [f"The target {name!r} no longer takes {left}, whose triples stay for now. {advice}"] if left else []


def catch_up(project: Project, wiring: "Wiring", report: reports.SyncReport, accept: bool) -> None:
    """Publish to the automatic targets, and add how that went to the report."""
    for name, settings in project.settings.targets.items():
        if settings.publish != "manual":
            report.targets.append(sent := publish(project, wiring, name, accept=accept))
            if sent.error:
                report.errors.append(f"The target {name!r} is behind, and the next sync tries again. {sent.error}")


def preview(project: Project, site: Site, name: str, accept: bool, limit: int | None) -> reports.PublishReport:
    from stook.quads.terms import QUAD
    from stook.targets.holdings import Holdings
    from stook_services.app.diffs.entities import by_entity
    from stook_services.app.names import World
    from stook_services.loader.targets.change import change_to

    plan = plan_of(project, name, site.plugins)
    plan.accepts = accept
    position = position_of(plan, site)
    with site.engine() as engine:
        change, holdings = change_to(position.wanted, position, site, engine), Holdings(site, engine)
        added, removed = engine.row(f"SELECT count(*) FILTER (n > 0), count(*) FILTER (n < 0) FROM {change}")
        sides = [f"(SELECT *, 1 AS n FROM {holdings.of(each)})" for each in (position.wanted, position.state.held)]
        staying = f"(FROM {sides[0]} SEMI JOIN {change} USING (subject)) ANTI JOIN (FROM {change} WHERE n > 0)"
        compared, _ = engine.table(
            f"""SELECT {QUAD}, n < 0 AS before, n > 0 AS after FROM {change} WHERE n <> 0
            UNION SELECT {QUAD}, true, true FROM {staying} USING ({QUAD})"""
        )
        diff = reports.DiffReport(source=name, old="published", new="to publish", added=added, removed=removed)
        diff.entities, diff.entities_left_out = by_entity(compared, World(sides, engine), project.prefixes, limit)
    unfinished = ["An earlier publish is unfinished, and is finished first."] * position.state.HasField("intent")
    return reports.PublishReport(
        name=name,
        status="changed" if added or removed else "unchanged",
        added=added,
        removed=removed,
        held_because=_held_because(project, position),
        notes=unfinished,
        dry_run=True,
        change=diff,
    )


def add_status(project: Project, site: Site, report: reports.StatusReport) -> None:
    accounted = set(project.settings.targets)
    for name, settings in project.settings.targets.items():
        status = reports.TargetStatus(name=name, position=None, lag=None, manual=settings.publish == "manual")
        report.targets.append(status)
        try:
            position = position_of(plan_of(project, name, site.plugins), site)
        except StookError as error:
            status.error = str(error)
            continue
        accounted.add(position.row)
        report.notes += _held_because(project, position)
        status.sources = dict.fromkeys(position.plan.sources, 0) | position.behind
        report.notes += [f"The target {name!r} waits for 'stook verify', after a restore."] * position.state.unverified
        status.lag, status.error = position.lag, position.state.error or None
        status.position = position.state.sequence if position.lag else position.head
    with site.catalog.read() as db:
        left = [name for name, state in positions.stored(db).items() if name not in accounted and state.held]
    if left:
        report.notes.append(
            f"No longer in stook.yaml, but still holding what was published: {', '.join(left)}. "
            "To empty a target, list it with 'sources: []' and run 'stook publish TARGET --accept'."
        )


def problems(project: Project, site: Site) -> Iterator[str]:
    from stook.targets.plans import opened

    for name in project.settings.targets:
        try:
            plan = plan_of(project, name, site.plugins)
            with site.engine() as engine, opened(plan, site.plugins, engine) as (target, ctx):
                yield from [f"{name}: {ctx.secrets.redact(str(error))}" for error in target.check(ctx)]
        except StookError as error:
            yield f"{name}: {error}"
