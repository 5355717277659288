"""Counts over whole files, which are carried from run to run in the memo and moved by the change alone."""

from collections import defaultdict
from collections.abc import Sequence

from stook.plugin import Context
from stook_plugins.formats.rml.compiling.joins import Joiner
from stook_plugins.formats.rml.compiling.memo import Memo
from stook_plugins.formats.rml.compiling.rows import Rows
from stook_plugins.formats.rml.model import Join
from stook_plugins.formats.rml.value import spread

Probe = tuple[str, tuple[str, ...]]  # a test, and the clauses that spread the lists which it reads


class Tally:
    def __init__(self, memo: Memo, ctx: Context) -> None:
        self._ctx = ctx
        self._memo = memo

    def counts(self, rows: Rows, probes: Sequence[Probe]) -> list[int]:
        """How many of the file's rows pass each test."""
        before, after = self._memo.before, self._memo.after
        keys = {probe: self._memo.key(rows.source, rows.traits, probe) for probe in probes}
        carried = rows.is_relative and all(key in before for key in keys.values())
        by_lists = defaultdict(list)
        for (test, lists), key in keys.items():
            after[key] = before[key] if carried else 0
            by_lists[lists].append(test)
        for lists, tests in by_lists.items():
            if relation := rows.changes if carried else rows.present:
                sums = ", ".join(f"coalesce(sum(n) FILTER ({test}), 0)" for test in tests)
                found = self._ctx.engine.row(f"SELECT {sums} FROM {spread(relation, lists)}")
                for test, count in zip(tests, found, strict=True):
                    after[keys[test, lists]] += count
        return [after[keys[probe]] for probe in probes]

    def unmatched(self, join: Join, joiner: Joiner, *, loosely: bool = False) -> int:
        rows, parent = joiner.child.rows, joiner.parent.rows
        key = self._memo.key(rows.source, join.source, join.on, loosely)
        if key not in self._memo.after:
            carried = key in self._memo.before and rows.is_relative and parent.is_relative and not parent.changes
            self._memo.after[key] = self._memo.before[key] if carried else 0
            if relation := rows.changes if carried else rows.present:
                self._memo.after[key] += self._ctx.engine.row(joiner.unmatched(relation, loosely=loosely))[0]
        return int(self._memo.after[key])
