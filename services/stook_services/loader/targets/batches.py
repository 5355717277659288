"""Cuts a change into batches: the same ones each time, so that a publish can go on where it stopped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stook.plugin.base import Target
from stook.quads.terms import QUAD, has_blank_node, statement
from stook.tables.engine import Engine

LARGEST_STRUCTURE = 40  # a server must join this many patterns to find it


@dataclass
class Batch:
    """A change set that either removes or adds."""

    lines: list[str]
    removes: bool
    sequence: int
    file: Path
    is_whole: bool = False  # it has blank nodes, and so cannot be divided

    def removed(self) -> Iterator[Path]:
        return self._files(self.removes)

    def added(self) -> Iterator[Path]:
        return self._files(not self.removes)

    def halves(self) -> list["Batch"]:
        half = len(self.lines) // 2
        return [replace(self, lines=part) for part in (self.lines[:half], self.lines[half:])]

    def first_terms(self) -> list[str]:
        """The graph, the subject, the predicate and the object."""
        triple, graph, _ = self.lines[0].rsplit(" ", 2)
        return [graph, *triple.split(" ", 2)]

    def _files(self, wanted: bool) -> Iterator[Path]:
        if wanted:
            self.file.write_bytes(("\n".join(self.lines) + "\n").encode())
            yield self.file


class Batches:
    """Removals come first: a server may take a literal that is added for one that is removed."""

    def __init__(self, change: str, target: Target, engine: Engine) -> None:
        self._engine = engine
        self._change = change
        self._size, self._bytes = target.batch_size, target.batch_bytes
        self.total, mixed = engine.row(f"SELECT count(*), bit_xor(md5_number(n || {statement()})) FROM {change}")
        self.fingerprint = f"{self.total} {mixed}"

    def after(self, done: int, sequence: int) -> Iterator[Batch]:
        """All but the first ``done`` statements."""
        engine, file = self._engine, self._engine.new_file()
        for lines in self._structures():
            if done <= 0:
                yield Batch(lines, True, sequence, file, is_whole=True)
            done -= len(lines)
        ordered = f"""SELECT n >= 0 AS adds, {statement()} AS line FROM {self._change}
            WHERE NOT {has_blank_node()} ORDER BY adds, graph, line OFFSET {max(done, 0)}"""
        # Cut by bytes within a cut by count, which is simple and leaves only a few batches short.
        for rows in engine.batches(ordered, self._size):
            while rows:
                count = self._fitting(rows)
                yield Batch([row[1] for row in rows[:count]], not rows[0][0], sequence, file)
                rows = rows[count:]

    def _fitting(self, rows: list[tuple[bool, str]]) -> int:
        size = 0
        for count, (adds, line) in enumerate(rows):
            size += len(line.encode()) + 1
            if count and (size > self._bytes or adds != rows[0][0]):
                return count
        return len(rows)

    def _structures(self) -> list[list[str]]:
        """The statements with blank nodes, by connected component. Only an adopted version leaves any."""
        query = f"SELECT {QUAD}, {statement()} FROM {self._change} WHERE {has_blank_node()} ORDER BY ALL"
        rows = self._engine.rows(query)
        parents: dict[str, str] = {}

        def root(node: str) -> str:
            while (parent := parents.setdefault(node, node)) != node:
                parents[node] = node = parents[parent]
            return node

        nodes = [[term for term in (subject, value) if term[0] == "_"] for _, subject, _, value, _ in rows]
        for pair in nodes:
            parents[root(pair[0])] = root(pair[-1])
        found: dict[tuple[str, str], list[str]] = {}
        for row, pair in zip(rows, nodes, strict=True):
            found.setdefault((row[0], root(pair[0])), []).append(row[-1])
        return list(found.values())
