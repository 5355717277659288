"""Where things stand in the console's pictures. The templates draw them as SVG."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from stook import reports

_HEIGHT, _ROW, _GAP = 30, 40, 38
_LETTER, _MOST_LETTERS = 8, 28


class Node(NamedTuple):
    name: str
    status: str  # a source's, or "target"
    x: int
    y: int
    width: int
    words: str


class Flow(NamedTuple):
    nodes: list[Node]
    edges: list[str]  # SVG paths
    width: int
    height: int
    alone: int  # sources without an edge, which are not drawn


class Bar(NamedTuple):
    version: reports.VersionReport
    up: float  # shares of the tallest that can be
    down: float


class Chart(NamedTuple):
    bars: list[Bar]
    ticks: list[tuple[int, float]]  # a count, and its share


class Span(NamedTuple):
    stage: reports.StageReport
    seconds: float
    start: float  # percentages of the whole
    length: float


def flow(status: reports.StatusReport) -> Flow:
    """Columns by depth. An edge that skips a column takes a row in it, so that it never passes behind a node."""
    needs = {("source", each.name): [("source", name) for name in each.after] for each in status.sources}
    statuses: dict[tuple[str, str], str] = {("source", each.name): each.status for each in status.sources}
    for target in status.targets:
        if target.name != "store":
            needs["target", target.name] = [("source", name) for name in target.sources if ("source", name) in needs]
    drawn = {each for name, before in needs.items() if before for each in (name, *before)}
    depth: dict[tuple[str, str], int] = {}
    for name in needs:  # a source comes after those that it needs
        depth[name] = 1 + max((depth[each] for each in needs[name]), default=-1)

    Place = tuple[int, tuple[str, str]]  # a column, and the node that is in it or whose edges cross it
    feeds: dict[Place, dict[Place, None]] = defaultdict(dict)
    for name in filter(drawn.__contains__, needs):
        feeds.setdefault((depth[name], name), {})
        for before in needs[name]:
            way = [*((column, before) for column in range(depth[before], depth[name])), (depth[name], name)]
            for left, right in pairwise(way):
                feeds[right][left] = None
    columns: dict[int, list[Place]] = defaultdict(list)
    for place in feeds:
        columns[place[0]].append(place)
    rows: dict[Place, float] = {}
    for _, places in sorted(columns.items()):
        wished = {place: fmean(map(rows.__getitem__, feeds[place])) if feeds[place] else 0 for place in places}
        last = -1.0
        for place in sorted(places, key=lambda each: wished[each] + (depth[each[1]] != each[0])):  # nodes above edges
            last = rows[place] = max(wished[place], last + 1)

    nodes = {at: _shortened(at[1][1]) for at in rows if depth[at[1]] == at[0]}
    widths = [max(len(nodes.get(at, "")) for at in places) * _LETTER + 20 for _, places in sorted(columns.items())]
    lefts = [*accumulate((width + _GAP for width in widths), initial=1)]

    def corner(place: Place) -> tuple[int, int]:
        return lefts[place[0]], round(rows[place] * _ROW) + 1

    def edge(left: Place, right: Place) -> str:
        (x, y), (to_x, to_y) = corner(left), corner(right)
        x, y, to_y = x + widths[left[0]], y + _HEIGHT // 2, to_y + _HEIGHT // 2
        onward = f"h{widths[right[0]]}" if depth[right[1]] != right[0] else "m-6 -4l6 4l-6 4"
        return f"M{x} {y}C{x + 20} {y} {to_x - 24} {to_y} {to_x - 6} {to_y}h6{onward}"

    return Flow(
        nodes=[Node(at[1][1], statuses.get(at[1], "target"), *corner(at), widths[at[0]], nodes[at]) for at in nodes],
        edges=[edge(left, right) for right in feeds for left in feeds[right]],
        width=lefts[-1] - _GAP + 1,
        height=round(max(rows.values(), default=0) * _ROW) + _HEIGHT + 2,
        alone=len(statuses.keys() - drawn),
    )


def _shortened(name: str) -> str:
    """Long names tend to differ at their ends."""
    half = _MOST_LETTERS // 2
    return name if len(name) <= _MOST_LETTERS else f"{name[: half - 1]}…{name[-half:]}"


def chart(versions: Sequence[reports.VersionReport]) -> Chart:
    """On a logarithmic scale, since a first version dwarfs the changes that follow it."""
    digits = len(str(max((max(each.added, each.removed) for each in versions), default=1)))

    def share(count: int) -> float:
        return round(math.log10(count + 1) / math.log10(10**digits + 1), 3)

    ticks = [(10**power, share(10**power)) for power in range(digits, 0, -math.ceil(digits / 3))]
    return Chart([Bar(each, share(each.added), share(each.removed)) for each in versions], ticks)


def timeline(run: reports.RunReport) -> list[Span]:
    """The stages end to end. A wait for approval takes no room."""
    seconds = [max(((each.finished or datetime.now(UTC)) - each.started).total_seconds(), 0) for each in run.stages]
    scale = 100 / (sum(seconds) or 1)
    return [
        Span(stage, taken, round(sum(seconds[:place]) * scale, 1), round(taken * scale, 1))
        for place, (stage, taken) in enumerate(zip(run.stages, seconds, strict=True))
    ]
