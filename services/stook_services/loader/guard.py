"""The deletion guard. It looks only at what would vanish, never at why."""

from stook.errors import plural
from stook.project.prefixes import PREFIXES, shorten
from stook.proto.v1.runs_pb2 import Matched, RunState
from stook.runs.outputs import failures
from stook.tables.engine import Engine

FEW_SUBJECTS = 10
FEW_STRIPPED = 100
_MOST_REASONS = 10


def reasons_to_hold(recounts: list[str], matched: Matched, share: float, engine: Engine) -> list[str]:
    minted = f"SELECT 'minted', '', {matched.minted_lost}, {matched.minted}"
    recounted = " UNION ".join([*(f"SELECT kind, term, lost, before FROM {each}" for each in recounts), minted])
    return _reasons(recounted, share, engine)


def reasons_by_graph(recounts: dict[str, str], share: float, engine: Engine) -> list[str]:
    """The gravest reason of each graph, by the rules for a source."""
    return [
        f"in the graph {graph}, {reason}"
        for graph, recounted in recounts.items()
        for reason in _reasons(f"FROM {recounted}", share, engine)[:1]
    ]


def reasons_after_adoption(state: RunState, removed: int) -> list[str]:
    """Adopted quads belong to no document, so none that is missing can keep its own."""
    if not removed or (state.fetched.complete and not failures(state)):
        return []
    return [f"{plural(removed, 'adopted quad')} would be removed, although not all of the input was read"]


def _reasons(recounted: str, share: float, engine: Engine) -> list[str]:
    # In decimals, so that exactly the share is never taken for more than it.
    over = f"lost > before * {share:.9f}::DECIMAL(10, 9)"
    found = engine.rows(
        f"""SELECT kind, term, lost, before FROM ({recounted})
        WHERE CASE WHEN kind IN ('subjects', 'minted')
            THEN lost > 0 AND lost = before OR lost > {FEW_SUBJECTS} AND {over}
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
