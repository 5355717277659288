"""Rows that refer to other rows of their own file, as in a pedigree or a tree of categories.

Such a reference is a stand-in until the duplicates are known. Then the new rows get their ids, before any is written.
"""

import json

from stook.errors import InputError
from stook.tables.engine import text
from stook_services.loader.tables.database import BATCH
from stook_services.loader.tables.plan import Lookup, Plan
from stook_services.loader.tables.reading import LINE_SHIFT
from stook_services.loader.tables.stored import Stored, is_stand_in
from stook_services.loader.tables.verdicts import Verdicts


class Lineage:
    """Where the value v3 is looked up in the file too, the row has v3_first: the first row with that name."""

    def __init__(self, plan: Plan, verdicts: Verdicts, stored: Stored) -> None:
        self._plan = plan
        self._verdicts = verdicts
        self._stored = stored
        self._engine = stored.engine
        self._links = ""  # n, the value, and the new row that it means as parent
        self.names = list(plan.sources)  # of the columns that are written

    def __bool__(self) -> bool:
        """Whether any row needs a new one."""
        return bool(self._links) and self._engine.has_rows(self._links)

    def settle(self) -> None:
        """Reject the rows whose name fits several rows or none that is loaded, and all that descend from them."""
        engine, verdicts = self._engine, self._verdicts
        if not (queries := [self._meant(name, lookup) for name, lookup in self._plan.own_lookups.items()]):
            return
        meant, _ = engine.table(" UNION ALL ".join(queries))
        verdicts.reject(
            f"""WITH RECURSIVE lost(n) AS (SELECT n FROM {meant} WHERE fits <> 1
                UNION SELECT child.n FROM {meant} child JOIN lost ON child.parent = lost.n)
            SELECT n, title || CASE
                WHEN fits > 1 THEN ' is ambiguous: it fits line ' || (parent >> {LINE_SHIFT}) || ' and another row.'
                ELSE ' refers to line ' || (coalesce(parent, first) >> {LINE_SHIFT}) || ', which adds no row.'
            END AS reason FROM {meant} WHERE fits <> 1 OR parent IN (FROM lost)"""
        )
        self._links, _ = engine.table(
            f"SELECT n, value, parent FROM {meant} SEMI JOIN {verdicts.written} USING (n) WHERE parent IS NOT NULL"
        )

    def give_ids(self, *, dry_run: bool) -> None:
        """In the file's order, unless it has them."""
        if not self:
            return
        verdicts = self._verdicts
        for name, lookup in self._plan.own_lookups.items():
            if lookup.id.name not in self.names:
                self._amend(f"*, id AS v{len(self.names)}", self._new_ids(lookup, dry_run))
                self.names.append(lookup.id.name)
            value, id_ = self._plan.value(name), f"v{self.names.index(lookup.id.name)}"
            ids, _ = self._engine.table(
                f"""SELECT link.n, new.{id_} AS id FROM {self._links} link JOIN {verdicts.rows} new ON new.n = parent
                WHERE value = {text(value)}"""
            )
            self._amend(f"* REPLACE (coalesce(id, {value}) AS {value})", ids)

    def check_written(self) -> None:
        """Without a foreign key, the database takes a row whose parent it has refused."""
        refused = f"(SELECT n FROM {self._verdicts.table} WHERE outcome = 'rejected')"
        orphans = f"SELECT n, parent FROM {self._links} WHERE parent IN {refused} AND n NOT IN {refused} LIMIT 1"
        for n, parent in self._engine.rows(orphans) if self else ():
            problem = f"The row refers to line {parent >> LINE_SHIFT}, which the database refuses. Mend that one."
            raise InputError(f"{problem} Nothing was loaded.", line=n >> LINE_SHIFT)

    def depths(self) -> str:
        """A relation of n and depth, for the rows that must be written after others."""
        engine = self._engine
        depths, _ = engine.table("SELECT 0::BIGINT AS n LIMIT 0")
        waiting, count, before = *engine.table(f"FROM {self._links} WHERE n <> parent"), 0
        while count and count != before:  # what stays is a circle
            engine.rows(f"INSERT INTO {depths} SELECT DISTINCT n FROM {waiting}")
            earlier, before = waiting, count
            waiting, count = engine.table(f"FROM {earlier} WHERE parent IN (SELECT n FROM {earlier})")
            engine.drop(earlier)
        return f"(SELECT n, count(*) AS depth FROM {depths} GROUP BY n)"

    def _meant(self, name: str, lookup: Lookup) -> str:
        plan, verdicts, value = self._plan, self._verdicts, self._plan.value(name)
        forms = ", ".join(plan.form(each.name) for each in lookup.columns)
        namesakes, _ = self._engine.table(
            f"""SELECT min(n) AS first, min(n) FILTER (outcome IS NULL) AS parent,
                count(*) FILTER (outcome IS NULL) AS new
            FROM {verdicts.rows} LEFT JOIN {verdicts.table} USING (n) GROUP BY {forms}"""
        )
        return f"""SELECT n, {text(value)} AS value, {text(plan.header[lookup.cells[0]])} AS title, first, parent,
                new + (NOT {is_stand_in(value)})::INT AS fits
            FROM {verdicts.written} JOIN {namesakes} ON first = {value}_first"""

    def _new_ids(self, lookup: Lookup, dry_run: bool) -> str:
        """A table of n and id."""
        engine, stored = self._engine, self._stored
        places, count = engine.table(f"SELECT n, row_number() OVER (ORDER BY n) AS place FROM {self._verdicts.open}")
        if dry_run:
            return engine.table(f"SELECT n, {stored.invented('place', count)} AS id FROM {places}")[0]
        ids, _ = engine.table("SELECT 0::BIGINT AS place, '' AS id LIMIT 0")
        listed = """(SELECT from_json(?, '["VARCHAR"]') AS ids)"""
        for start in range(0, count, BATCH):
            batch = stored.db.new_ids(lookup.table, lookup.id, range(count)[start : start + BATCH])
            query = f"INSERT INTO {ids} SELECT {start} + generate_subscripts(ids, 1), unnest(ids) FROM {listed}"
            engine.rows(query, [json.dumps(batch)])
        return engine.table(f"SELECT n, id FROM {ids} JOIN {places} USING (place)")[0]

    def _amend(self, columns: str, ids: str) -> None:
        """An UPDATE takes fifty times as long, once memory is short."""
        engine, old = self._engine, self._verdicts.rows
        self._verdicts.rows, _ = engine.table(f"SELECT {old}.{columns} FROM {old} LEFT JOIN {ids} USING (n)")
        engine.drop(old)
        engine.drop(ids)
