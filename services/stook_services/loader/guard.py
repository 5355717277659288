"""The deletion guard. It looks only at what would vanish, never at why."""

from stook.artifacts.store import Artifacts
from stook.errors import plural
from stook.project.prefixes import PREFIXES, shorten
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import comparison
from stook.runs.outputs import failures
from stook.tables.engine import Engine
from stook_services.loader import census

FEW_SUBJECTS = 10
FEW_STRIPPED = 100
_MOST_REASONS = 10


class Guard:
    """Links move triples and hide others, so it looks at the quads before them, and at what later steps take away."""

    def __init__(self, state: pb.RunState, compared: str, engine: Engine, artifacts: Artifacts) -> None:
        """``compared`` is the comparison of the published layers."""
        base, matched = state.base, state.matched
        self._matched, self._engine, self._artifacts = matched, engine, artifacts
        self.published = census.recount(base.census, base.published, compared, engine, artifacts)
        self.unlinked: str | None = None
        self._old, self._compared, self._watched = base.published, compared, [self.published]
        if base.HasField("unlinked") or matched.HasField("unlinked"):
            counted = base.unlinked_census if base.HasField("unlinked") else base.census
            self._old = base.unlinked if base.HasField("unlinked") else base.published
            new = matched.unlinked if matched.HasField("unlinked") else matched.layer
            excuses = state.transformed.excused, matched.folded
            self._compared = comparison.compare(self._old, new, engine, artifacts, *excuses)
            self.unlinked = census.recount(counted, self._old, self._compared, engine, artifacts)
            has_later_steps = any(phase.key for each in (base, matched) for phase in each.matching.phases[-1:])
            self._watched = [self.unlinked, self.published] if has_later_steps else [self.unlinked]
        if is_after_adoption(state):
            self._watched = [self.published]  # the adopted quads were linked already

    def reasons_to_hold(self, recipe: pb.Recipe) -> list[str]:
        engine, share = self._engine, recipe.guard
        minted = f"SELECT 'minted', '', {self._matched.minted_lost}, {self._matched.minted}"
        recounts = [*(f"SELECT kind, term, lost, before FROM {each}" for each in self._watched), minted]
        reasons = _reasons(" UNION ".join(recounts), share, engine)
        if recipe.ontology.many:  # the loss of one ontology is a small share of many
            for graph, recounted in census.recount_graphs(self._old, self._compared, engine, self._artifacts).items():
                gravest = _reasons(f"FROM {recounted}", share, engine)[:1]
                reasons += [f"in the graph {graph}, {reason}" for reason in gravest]
        return reasons


def reasons_after_adoption(state: pb.RunState, removed: int) -> list[str]:
    """Adopted quads belong to no document, so none that is missing can keep its own."""
    if not removed or (state.fetched.complete and not failures(state)):
        return []
    return [f"{plural(removed, 'adopted quad')} would be removed, although not all of the input was read"]


def is_after_adoption(state: pb.RunState) -> bool:
    return state.base.HasField("adoption") and state.HasField("fetched")


def _reasons(recounted: str, share: float, engine: Engine) -> list[str]:
    # In decimals, so that exactly the share is never taken for more than it.
    over = f"lost > before * {share:.9f}::DECIMAL(10, 9)"
    found = engine.rows(
        f"""SELECT kind, term, lost, before FROM ({recounted})
        WHERE CASE WHEN kind IN ('subjects', 'minted')
            THEN lost > 0 AND lost >= before OR lost > {FEW_SUBJECTS} AND {over}
            ELSE lost > {FEW_STRIPPED} AND {over} END
        ORDER BY kind <> 'subjects', lost DESC, term LIMIT {_MOST_REASONS}"""
    )
    return [_reason(*row) for row in found]


def _reason(kind: str, term: str, lost: int, before: int) -> str:
    extent = f"{lost:,} of {plural(before, 'subject')} ({lost / before:.0%})"
    if kind == "subjects":
        return f"{extent} would be removed"
    if kind == "minted":
        return f"{extent} would lose the IRI that they were minted"
    return f"{extent} would lose the {kind} {shorten(term[1:-1], PREFIXES) if term[0] == '<' else term}"
