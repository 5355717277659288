"""What a target must do to get from one sequence number to another."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from stook.artifacts.disk import new_file
from stook.artifacts.store import Artifacts
from stook.quads import comparison, layer
from stook.quads.terms import NO_ROWS, QUAD, may_be_rewritten, statement
from stook.tables.engine import Engine, parquet, union_all
from stook.versions.log import Version

_FILE_BYTES = 4 << 20


class NetChange:
    """A quad goes when no document of any source still asserts it. Only the record is read, never a store."""

    def __init__(self, old: dict[str, Version], new: dict[str, Version], engine: Engine, artifacts: Artifacts) -> None:
        """``old`` and ``new`` give each source's version at the two numbers."""
        self.sequence = max((version.sequence for version in new.values()), default=0)
        self._old = old
        self._new = new
        self._engine = engine
        self._artifacts = artifacts
        self._changed = [name for name, version in new.items() if name not in old or old[name].number != version.number]

    def removed(self) -> Iterator[Path]:
        return self.files(self.removed_rows)

    def added(self) -> Iterator[Path]:
        return self.files(self.added_rows)

    def files(self, rows: str) -> Iterator[Path]:
        folder = new_file(self._engine.scratch)
        self._engine.write_lines(f"SELECT {statement()} FROM {rows}", folder, split_at=_FILE_BYTES)
        return iter(sorted(folder.iterdir()))

    @cached_property
    def removed_rows(self) -> str:
        rows = f"(SELECT {QUAD} FROM {self._changes} WHERE n < 0)"
        return f"(FROM {rows} ANTI JOIN {self._witnessed} USING ({QUAD}))" if self._witnessed else rows

    @cached_property
    def added_rows(self) -> str:
        rows = f"SELECT {QUAD} FROM {self._changes} WHERE n >= 0"
        if self._witnessed:
            rows += f" UNION ALL SELECT {QUAD} FROM {self._witnessed} WHERE {may_be_rewritten('object')}"
        return f"({rows})"

    def graphs(self, names: list[str] | None = None) -> str:
        """The rows (source, graph, quads) of these sources, or of all, at the new number. Streams are left out."""
        counted = {name: self._new[name].state.census for name in (self._new if names is None else names)}
        paths = {name: self._artifacts.path(census) for name, census in counted.items() if census}
        if not paths:
            return f"(SELECT document AS source, graph, n AS quads FROM {NO_ROWS})"
        owners, _ = self._engine.table(
            "SELECT unnest(?::VARCHAR[]) AS source, unnest(?::VARCHAR[]) AS file",
            [list(paths), list(map(str, paths.values()))],
        )
        return f"""(SELECT source, term AS graph, n AS quads
            FROM (SELECT *, filename AS file FROM {parquet(set(paths.values()))})
            JOIN {owners} USING (file) WHERE kind = 'graph')"""

    @cached_property
    def _changes(self) -> str:
        """Each changed source's own change set: the stored one, if it is a single commit."""
        ready: list[str] = []
        parts: list[str] = []
        for name in self._changed:
            old, new = self._old.get(name), self._new[name]
            if old is None:
                files = new.state.published.files
                rows = layer.rows_of(files, self._artifacts)
                distinct = sum(file.rows for file in files) == new.quads
                (ready if distinct else parts).append(
                    f"SELECT {QUAD}, 1 AS n FROM {rows if distinct else layer.summed(rows, QUAD)}"
                )
            elif new.number == old.number + 1:
                ready.append(f"FROM {parquet([self._artifacts.path(new.change_set)])}")
            else:
                compared = comparison.compare(old.state.published, new.state.published, self._engine, self._artifacts)
                parts.append(comparison.change_set(compared))
        if parts:  # worked out once, as they are read several times
            ready.append(f"FROM {self._engine.table(union_all(parts))[0]}")
        return f"({union_all(ready)})"

    @cached_property
    def _witnessed(self) -> str | None:
        """What other sources still say in the same graphs, about the subjects and predicates that lose a quad."""
        # A source that changed alone has answered for itself in its change set.
        others = [name for name in self._new if [name] != self._changed]
        if not others or not self._old:
            return None
        removed = f"(FROM {self._changes} WHERE n < 0)"
        sharing = self._engine.rows(
            f"""SELECT source, graph FROM {self.graphs(others)} SEMI JOIN {removed} USING (graph)"""
        )
        streams = [name for name in others if not self._new[name].state.census]  # their graphs are not listed
        if not (sharing or streams):
            return None
        files = [file for name in {*streams, *dict(sharing)} for file in self._new[name].state.published.files]
        graphs = [graph for [graph] in self._engine.rows(f"SELECT DISTINCT graph FROM {removed}")]
        rows = layer.rows_with(files, "graph", graphs, self._engine, self._artifacts)
        nearby = f"(FROM {rows} SEMI JOIN {removed} USING (graph, subject, predicate))"
        return self._engine.table(f"FROM {layer.summed(nearby, QUAD)}")[0]
