"""The promises of a target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import pyoxigraph as ox

from stook.plugin.base import Target
from stook.plugin.context import Context
from stook.plugin.testing.bench import BASE, Settings, bench

_GRAPHS = [f"{BASE}stook-contract/{name}" for name in ("one", "two")]
_OBJECTS = (
    f"<{BASE}é?a=1&b=%20#c>",
    '"plain"',
    '"plain"@en',
    '"7"^^<http://www.w3.org/2001/XMLSchema#integer>',
    '"a \\"quote\\", it\'s a \\\\ and\\na line; } . # 🌾\u2028"',
)
Reader = Callable[[Sequence[str]], Iterable[ox.Quad]]


class Change:
    """A change set of these lines of N-Quads."""

    def __init__(self, ctx: Context, *, added: Sequence[str] = (), removed: Sequence[str] = (), sequence: int = 1):
        self.sequence = sequence
        self._ctx, self._added, self._removed = ctx, added, removed

    def removed(self) -> Iterator[Path]:
        return self._files(self._removed)

    def added(self) -> Iterator[Path]:
        return self._files(self._added)

    def _files(self, lines: Sequence[str]) -> Iterator[Path]:
        if lines:
            (file := self._ctx.engine.new_file()).write_bytes("".join(f"{line}\n" for line in lines).encode())
            yield file


def check_target(
    plugin: type[Target] | str, *, options: Settings = None, ctx: Context | None = None, read: Reader | None = None
) -> None:
    """Writes to two graphs of its own, and empties them. ``read(graphs)`` is needed if the plugin has no ``read``."""
    with bench(Target, plugin, options, ctx) as b:
        b.expect(read or b.plugin.read is not Target.read, "cannot be read back. Define read, or pass 'read' here.")
        with b.trying("addresses"):
            addresses, again = (list(b.new().addresses) for _ in "12")
        b.expect(addresses and addresses == again, "must have the same addresses each time, or all is sent again.")
        b.expect(min(b.new().batch_size, b.new().batch_bytes) > 0, "needs a batch_size and batch_bytes above 0.")
        one, two = ([f"<{BASE}s> <{BASE}p> {each} <{graph}> ." for each in _OBJECTS] for graph in _GRAPHS)

        def held(graphs: Sequence[str]) -> list[str]:
            with b.trying("read"):
                quads = read(graphs) if read else b.new().read(graphs, b.ctx)
                written = ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b""
            return sorted(written.decode().split("\n")[:-1])

        def publish(change: Change, expected: list[str], what: str, advice: str) -> None:
            with b.trying(what, advice):
                b.new().publish(change, b.ctx)
            b.same(sorted(expected), held(_GRAPHS), f"holds the wrong quads after {what}. {advice}")

        repeat = "After a crash, a batch comes again: pass over what is there already, or gone already."
        first, second = Change(b.ctx, added=one[:3]), Change(b.ctx, added=one[3:] + two)
        publish(first, one[:3], "a first batch", "Store each term exactly, and commit before returning.")
        publish(first, one[:3], "the same batch again", repeat)
        advice = "Keep what it has, escape all text, and mind that the batches of one change share a sequence."
        publish(second, one + two, "a second batch", advice)
        b.same(sorted(two), held(_GRAPHS[1:]), "must read only the graphs that it is asked for.")
        removal, left = Change(b.ctx, removed=one[1::3], sequence=2), [one[0], *one[2:4], *two]
        publish(removal, left, "a removal", "Remove exactly those quads: graph and language count too.")
        publish(removal, left, "the same removal again", repeat)
        publish(Change(b.ctx, sequence=3), left, "an empty change", "Do nothing then.")
        publish(Change(b.ctx, added=one, sequence=4), one + two, "adding removed quads", "They may come back.")
        publish(Change(b.ctx, removed=one + two, sequence=5), [], "removing everything", "Remove exactly those quads.")
