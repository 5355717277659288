"""The account of a file's rows. A row that has no verdict is loaded."""

from stook.load_reports import RowReport
from stook.tables.engine import Engine
from stook_services.loader.tables.reading import LINE_SHIFT

_MOST_REPORTED = 100


class Verdicts:
    def __init__(self, rows: str, engine: Engine) -> None:
        """``rows`` has n, problem and the values."""
        self.rows = rows
        self._engine = engine
        self.table, _ = engine.table(
            f"""SELECT n, 'rejected' AS outcome, problem AS reason, NULL::BIGINT AS lead, NULL::BIGINT AS stored
            FROM {rows} WHERE problem IS NOT NULL"""
        )

    @property
    def open(self) -> str:
        """The rows that have none so far."""
        if not self._engine.has_rows(self.table):
            return f"(FROM {self.rows})"
        return f"(SELECT * FROM {self.rows} ANTI JOIN {self.table} USING (n))"

    @property
    def written(self) -> str:
        """The new rows, and those that update."""
        return f"(SELECT * FROM {self.rows} ANTI JOIN (FROM {self.table} WHERE outcome <> 'updated') USING (n))"

    def add(self, query: str) -> None:
        """A query of n and outcome; with reason, the n of the row that it repeats, or the stored row that it meets."""
        self._engine.rows(f"INSERT INTO {self.table} BY NAME {query}")

    def reject(self, query: str) -> None:
        """A query of n and reason. The repeats of a row go with it."""
        engine = self._engine
        found, count = engine.table(query)
        if count:
            repeats = (
                f"SELECT v.n, f.reason FROM {self.table} v JOIN {found} f ON v.lead = f.n AND outcome = 'repeated'"
            )
            engine.rows(f"INSERT INTO {found} BY NAME {repeats}")
            engine.rows(f"DELETE FROM {self.table} WHERE n IN (SELECT n FROM {found})")
            self.add(f"SELECT n, 'rejected' AS outcome, min(reason) AS reason FROM {found} GROUP BY n")

    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(["present", "repeated", "conflicting", "updated", "rejected"], 0)
        return counts | dict(self._engine.rows(f"SELECT outcome, count(*) FROM {self.table} GROUP BY ALL"))

    @property
    def explained(self) -> str:
        return f"""(SELECT n, n >> {LINE_SHIFT} AS line, outcome, coalesce(reason, CASE outcome
            WHEN 'repeated' THEN 'It repeats line ' || (lead >> {LINE_SHIFT}) || '.'
            ELSE 'The table has it already.' END) AS reason FROM {self.table})"""

    def first_problems(self) -> list[RowReport]:
        return [
            RowReport(line=line, outcome=outcome, reason=reason)
            for outcome in ("rejected", "conflicting")
            for line, reason in self._engine.rows(
                f"SELECT line, reason FROM {self.explained} WHERE outcome = ? ORDER BY n LIMIT {_MOST_REPORTED}",
                [outcome],
            )
        ]
