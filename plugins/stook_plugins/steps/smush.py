from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import AliasChoices, Field

from stook.plugin import Context, Options, Step, StookError, terms
from stook_plugins.steps.naming import Names, iris, within

if TYPE_CHECKING:
    import numpy as np

_EMPTY = r"""regexp_matches(object, '^"([\s\pZ]|\\[tnrf])*"')"""


class SmushOptions(Options):
    predicate: Names = Field(
        min_length=1,
        validation_alias=AliasChoices("predicate", "predicates"),
        description="Subjects that share a value of this, or of one of these, are one.",
    )
    namespace: Names = Field([], description="Only the subjects whose IRIs begin so. Default: all.")


class Smush(Step):
    """Folds the subjects that share a value into one."""

    Options = SmushOptions
    options: SmushOptions
    reads_others = False

    def renames(self, quads: str, ctx: Context) -> str:
        import numpy as np
        import pyarrow as pa

        engine = ctx.engine
        keys, _ = engine.table(f"SELECT subject, predicate, object FROM {quads} WHERE {self._is_key(ctx)}")
        pairs, _ = engine.table(
            f"""SELECT subject, other FROM {keys}
            JOIN (SELECT predicate, object, min(subject) AS other FROM {keys} GROUP BY ALL HAVING count(*) > 1)
            USING (predicate, object) WHERE subject <> other"""
        )
        order = f"{terms.is_blank('node')}, rtrim(node, '>')"
        nodes, count = engine.table(
            f"""SELECT node, row_number() OVER (ORDER BY {order}) - 1 AS id
            FROM (SELECT DISTINCT unnest([subject, other]) AS node FROM {pairs})"""
        )
        ends = engine.arrow(
            f"""SELECT a.id AS a, b.id AS b FROM {pairs}
            JOIN {nodes} AS a ON a.node = subject JOIN {nodes} AS b ON b.node = other"""
        )
        firsts = _firsts(count, ends["a"].to_numpy(), ends["b"].to_numpy())
        found = engine.from_arrow(pa.table({"id": np.arange(count), "first": firsts}))
        return f"""SELECT a.node AS old, b.node AS new FROM {found} AS f
            JOIN {nodes} AS a ON a.id = f.id JOIN {nodes} AS b ON b.id = f.first WHERE f.id <> f.first"""

    def check(self, ctx: Context) -> Iterable[StookError]:
        self._is_key(ctx)
        return ()

    def _is_key(self, ctx: Context) -> str:
        predicates = (f"<{each}>" for each in iris("smush", self.options.predicate, ctx))
        namespaces = iris("smush", self.options.namespace, ctx)
        is_chosen = within("subject", namespaces) if namespaces else "true"
        return f"{terms.among('predicate', predicates)} AND {is_chosen} AND NOT {_EMPTY}"


def _firsts(count: int, a: "np.ndarray", b: "np.ndarray") -> "np.ndarray":
    """For each node, the lowest that these edges connect it with. Two rounds at least halve the unfinished groups."""
    import numpy as np

    firsts = np.arange(count)
    while len(a):
        np.minimum.at(firsts, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(further := firsts[firsts], firsts):
            firsts = further
        a, b = firsts[a], firsts[b]
        a, b = a[a != b], b[a != b]
    return firsts
