"""Writes the sound rows. What the database still refuses, by a trigger for one, is traced to its lines."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from stook.errors import StookError
from stook_services.loader.tables.database import BATCH, RefusalError, Rows
from stook_services.loader.tables.duplicates import identifying
from stook_services.loader.tables.lineage import Lineage
from stook_services.loader.tables.plan import Plan, Target
from stook_services.loader.tables.stored import Stored, aliased
from stook_services.loader.tables.verdicts import Verdicts

_PAIRS_IN_MEMORY = 400_000  # joining strings does not spill to disk
_ENOUGH_REFUSALS = 100  # to report, of a file that is refused anyway


class Writer:
    def __init__(
        self, target: Target, plan: Plan, verdicts: Verdicts, lineage: Lineage, stored: Stored, *, goes_on: bool
    ) -> None:
        self._target = target
        self._plan = plan
        self._verdicts = verdicts
        self._lineage = lineage
        self._db, self._engine = stored.db, stored.engine
        self._goes_on = goes_on
        self._refusals = 0

    def write(self, held: str, *, bulk: bool) -> None:
        """``held`` has the stored rows that updates replace."""
        if self._target.json:
            self._merge(self._target.json.name)
            return
        steps = [partial(self._update, held)] * bool(held) + [partial(self._insert, bulk)]
        for step in reversed(steps) if self._lineage else steps:  # an update may refer to a new row
            step()

    def _merge(self, column: str) -> None:
        plan, verdicts = self._plan, self._verdicts
        owner, key, value = map(plan.value, plan.table.columns)
        pairs, count = self._engine.table(f"FROM {verdicts.written}")
        parts = math.ceil(count / _PAIRS_IN_MEMORY)
        for part in range(parts):
            self._in_batches(
                f"""SELECT min(n), '{{' || string_agg(to_json({key}) || ':' || to_json({value}), ',') || '}}', {owner}
                FROM {pairs} WHERE hash({owner}) % {parts} = {part} GROUP BY {owner} ORDER BY 1""",
                partial(self._db.update, self._target.stored, [column], plan.key[:1], merges=True),
            )

    def _update(self, held: str) -> None:
        plan, verdicts, by = self._plan, self._verdicts, identifying(self._plan)
        changing = [name for name in plan.sources if name not in plan.key + plan.table.primary_key]
        cells = [f"own.{plan.value(name)}" for name in changing]
        cells += [f"held.v{len(plan.sources) + i}" for i in range(len(by))]
        updates, _ = self._engine.table(
            f"""SELECT n, {aliased(cells, "v")} FROM {verdicts.table} JOIN {verdicts.rows} own USING (n)
            JOIN {held} held USING (stored) WHERE outcome = 'updated'"""
        )
        self._in_batches(f"FROM {updates} ORDER BY n", partial(self._db.update, plan.table, changing, by, merges=False))

    def _insert(self, bulk: bool) -> None:
        plan, verdicts, names = self._plan, self._verdicts, self._lineage.names
        rows, [count] = verdicts.rows, self._engine.row(f"SELECT count(*) FROM {verdicts.rows}")
        if self._engine.has_rows(verdicts.table):  # a join and a sort at once would not fit in little memory
            rows, count = self._engine.table(f"FROM {verdicts.open}")
        if not count:
            return
        new = f"{', '.join(f'v{i}' for i in range(len(names)))} FROM {rows}"
        with suppress(RefusalError), self._db.attempt():
            _check_sum(count, self._db.insert_all(plan.table, names, f"SELECT {new} ORDER BY n", self._engine, bulk))
            return
        order = "ORDER BY n"
        if self._lineage:
            order = f"LEFT JOIN {self._lineage.depths()} USING (n) ORDER BY depth NULLS FIRST, n"
        self._in_batches(f"SELECT n, {new} {order}", partial(self._db.insert, plan.table, names))

    def _in_batches(self, query: str, write: Callable[[Rows], int]) -> None:
        """The query gives n, and then what ``write`` takes."""
        engine, plan, verdicts = self._engine, self._plan, self._verdicts
        refused, _ = engine.table("SELECT 0::BIGINT AS n, '' AS reason LIMIT 0")
        for rows in engine.batches(query, BATCH):
            if found := self._refused(rows, write):
                numbers, reasons = map(list, zip(*found, strict=True))
                engine.rows(f"INSERT INTO {refused} SELECT unnest(?), unnest(?)", [numbers, reasons])
        if self._target.json:  # the pairs of one row are written together
            owner = plan.value(plan.key[0])
            refused = f"""(SELECT each.n, reason FROM {refused} JOIN {verdicts.rows} one USING (n)
                JOIN {verdicts.rows} each USING ({owner}))"""
        verdicts.reject(f"FROM {refused}")

    def _refused(self, rows: Rows, write: Callable[[Rows], int]) -> list[tuple[int, str]]:
        if self._refusals >= _ENOUGH_REFUSALS and not self._goes_on:
            return []
        try:
            with self._db.attempt():
                _check_sum(len(rows), write([row[1:] for row in rows]))
            return []
        except RefusalError as error:
            if len(rows) == 1:
                self._refusals += 1
                return [(rows[0][0], f"The database refuses it: {error.message}.")]
        half = len(rows) // 2
        return self._refused(rows[:half], write) + self._refused(rows[half:], write)


def _check_sum(sent: int, written: int) -> None:
    if written != sent:
        raise StookError(
            f"The database was sent {sent:,} rows and wrote {written:,}, so nothing was kept. "
            "Look for a trigger or a rule that drops rows, or another program that changes the table."
        )
