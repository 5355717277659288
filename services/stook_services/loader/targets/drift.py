"""Sets what a target really holds against what it was sent."""

from stook import reports
from stook.errors import StookError
from stook.plugin.base import Target
from stook.plugin.context import Context
from stook.plugin.outcomes import Quads
from stook.proto.v1.targets_pb2 import TargetPlan
from stook.quads import comparison, layer
from stook.quads.spool import Spool
from stook.quads.terms import NO_ROWS, QUAD, has_blank_node, statement
from stook.quads.values import without
from stook.runs.positions import Position, claimed, withdrawn
from stook.runs.site import Site
from stook.targets.holdings import Holdings, together
from stook.targets.plans import opened
from stook_services.loader.targets.batches import Batches
from stook_services.loader.targets.change import change_to, in_adopted_spellings
from stook_services.loader.targets.publisher import Publisher, refusals_of
from stook_services.loader.targets.sending import Sender

_EXAMPLES = 10


def drift(plan: TargetPlan, site: Site, *, repair: bool) -> reports.Drift:
    report, publisher = reports.Drift(name=plan.name), Publisher(site)
    with publisher.holding(plan) as position, site.engine() as engine:
        assert position
        if not position.is_current:
            report.notes.append("It is behind. Only what it has confirmed is checked.")
        try:
            with opened(plan, site.plugins, engine) as (target, ctx):
                if type(target).read is Target.read:
                    report.notes.append("It cannot be read back, so nothing was checked.")
                    return report
                change = _compare(position, target, ctx, site, report)
                if repair:
                    _repair(position, in_adopted_spellings(change, position, site, engine), target, ctx, report)
        except StookError as error:
            report.error = str(error)
        publisher.save(position)
    return report


def _compare(position: Position, target: Target, ctx: Context, site: Site, report: reports.Drift) -> str:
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
    if graphs := engine.rows(f"SELECT DISTINCT graph[2:-2] FROM {everything} ORDER BY ALL"):
        with Quads("", target.read([graph for [graph] in graphs], ctx)).nquads as nquads:
            spool.add("", nquads)
    found, _ = engine.table(f"SELECT {QUAD} FROM {spool.rows('')}")

    missing, report.missing = engine.table(f"FROM {without(expected, found)}")
    lingering, report.lingering = engine.table(f"FROM {unwanted} EXCEPT FROM {without(unwanted, found)}")
    report.missing_examples, report.lingering_examples = (
        [line for [line] in engine.rows(f"SELECT {statement()} FROM {each} ORDER BY ALL LIMIT {_EXAMPLES}")]
        for each in (missing, lingering)
    )
    compared = f"""(SELECT *, false AS before, true AS after FROM {missing}
        UNION ALL SELECT *, true, false FROM {lingering}
        UNION ALL SELECT *, true, true FROM {expected} ANTI JOIN {missing} USING ({QUAD}))"""
    return engine.table(f"SELECT *, false AS is_new FROM ({comparison.change_set(compared)})")[0]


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
