"""Sets what a target really holds against what it was sent."""

from urllib.parse import quote

from stook import reports
from stook.errors import StookError, plural
from stook.plugin.base import Target
from stook.plugin.context import Context
from stook.plugin.outcomes import Quads
from stook.proto.v1.targets_pb2 import TargetPlan, TargetState
from stook.quads import comparison, layer
from stook.quads.spool import Spool
from stook.quads.terms import NO_ROWS, QUAD, has_blank_node, statement
from stook.quads.values import without
from stook.runs.positions import Position, claimed, withdrawn
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook.targets.holdings import Holdings, together
from stook.targets.plans import opened
from stook_services.loader.targets.batches import Batches
from stook_services.loader.targets.change import change_to, in_adopted_spellings
from stook_services.loader.targets.publisher import Publisher, refusals_of
from stook_services.loader.targets.sending import Sender

_EXAMPLES = 10


def drift(plan: TargetPlan, site: Site, *, repair: bool, own_graphs: str, releases: bool) -> reports.Drift:
    """The graphs whose IRIs start with ``own_graphs`` have names of Stook's making."""
    report, publisher = reports.Drift(name=plan.name), Publisher(site)
    with publisher.holding(plan) as position, site.engine() as engine:
        assert position
        if not position.is_current:
            report.notes.append("It is behind. Only what it has confirmed is checked.")
        try:
            with opened(plan, site.plugins, engine) as (target, ctx):
                if type(target).read is Target.read:
                    report.notes.append("It cannot be read back, so nothing was checked.")
                else:
                    change = _compare(position, target, ctx, site, own_graphs, report)
                    if repair:
                        _repair(position, in_adopted_spellings(change, position, site, engine), target, ctx, report)
        except StookError as error:
            report.error = str(error)
        if position.state.unverified:
            _settle_restore(position.state, report, releases)
        publisher.save(position)
    return report


def _settle_restore(state: TargetState, report: reports.Drift, releases: bool) -> None:
    if report.unknown:
        report.notes.append(
            f"It has {plural(report.unknown, 'triple')} that the restored record does not, in graphs that others may "
            "write to. They stay. A sync takes over those that the input still gives; any others that Stook sent after "
            "the backup must be removed by hand."
        )
    if releases and not report.error and (report.repaired or not (report.missing or report.lingering)):
        state.unverified, state.error = False, ""
        report.notes.append("It agrees with the restored record, so publishing goes on.")
    elif not report.error:
        report.notes.append(
            "Publishing still waits. It may be ahead of the restored record: --repair takes it back to that, and the "
            "next sync brings it forward again."
        )


def _compare(
    position: Position, target: Target, ctx: Context, site: Site, own_graphs: str, report: reports.Drift
) -> str:
    """Returns the change that would mend it."""
    state, engine = position.state, ctx.engine
    holdings = Holdings(site, engine)
    held = f"(FROM {holdings.of(state.held)} WHERE NOT {has_blank_node()})"
    # What an unfinished move removes may be gone already.
    unsettled = change_to(state.intent.shares, position, site, engine) if state.HasField("intent") else NO_ROWS
    expected, report.checked = engine.table(f"SELECT DISTINCT * FROM {held} ANTI JOIN {unsettled} USING ({QUAD})")
    removed = together([layer.rows_of(withdrawn(state), site.artifacts)])
    shares = [share for each in (state, *position.neighbours) for share in claimed(each)]
    rightful = together([holdings.of(shares), holdings.foreign(position.plan.readers)])
    unwanted, _ = engine.table(f"SELECT DISTINCT * FROM {without(removed, rightful)}")

    spool, everything = Spool(engine, None), together([expected, unwanted, unsettled])
    graphs = {graph for [graph] in engine.rows(f"SELECT DISTINCT graph[2:-2] FROM {everything}")}
    plan = position.plan
    usual = [own_graphs + quote(source) for source in plan.sources]
    if state.unverified:  # a source may have had its first version after the backup
        graphs.update([plan.graph] if plan.graph else usual)
    if graphs:
        with Quads("", target.read(sorted(graphs), ctx)).nquads as nquads:
            spool.add("", nquads)
    found, _ = engine.table(f"SELECT {QUAD} FROM {spool.rows('')}")
    if state.unverified:
        known = together([rightful, unwanted, holdings.refused(state.refused)])
        others, _ = engine.table(f"FROM {without(found, known)} WHERE NOT {has_blank_node()}")
        is_own = f"graph[2:-2] IN (FROM {engine.strings(usual)})" if usual and not plan.graph else "false"
        unwanted, _ = engine.table(f"FROM {unwanted} UNION FROM {others} WHERE {is_own}")
        unknown, report.unknown = engine.table(f"FROM {others} WHERE NOT {is_own}")
        report.unknown_examples = _examples(unknown, engine)

    missing, report.missing = engine.table(f"FROM {without(expected, found)}")
    lingering, report.lingering = engine.table(f"FROM {unwanted} EXCEPT FROM {without(unwanted, found)}")
    report.missing_examples, report.lingering_examples = _examples(missing, engine), _examples(lingering, engine)
    compared = f"""(SELECT *, false AS before, true AS after FROM {missing}
        UNION ALL SELECT *, true, false FROM {lingering}
        UNION ALL SELECT *, true, true FROM {expected} ANTI JOIN {missing} USING ({QUAD}))"""
    return engine.table(f"SELECT *, false AS is_new FROM ({comparison.change_set(compared)})")[0]


def _examples(quads: str, engine: Engine) -> list[str]:
    return [line for [line] in engine.rows(f"SELECT {statement()} FROM {quads} ORDER BY ALL LIMIT {_EXAMPLES}")]


def _repair(position: Position, change: str, target: Target, ctx: Context, report: reports.Drift) -> None:
    """The read-back has also settled whatever the target once refused."""
    state, sender = position.state, Sender(target, ctx)
    batches = Batches(change, target, ctx.engine).after(0, state.sequence)
    refusals = [refusal for batch in batches for _, refusal in sender.send(batch, change) if refusal]
    if refusals:
        raise StookError(refusals_of(refusals))
    report.repaired = bool(report.missing or report.lingering)
    if state.refused and not state.HasField("intent"):
        state.ClearField("refused")
        state.ClearField("confirmed")
        state.confirmed.extend(state.held)
        state.error = ""
