"""Compares input files, and tables row by row. The order of rows and of columns does not count."""

from stook import reports
from stook.tables.engine import Engine
from stook.tables.reader import Table


def file_change(name: str, in_old: bool, in_new: bool) -> reports.FileChange:
    return reports.FileChange(file=name, change="changed" if in_old and in_new else "new" if in_new else "missing")


def add_rows(
    change: reports.FileChange, old: Table | None, new: Table | None, engine: Engine, limit: int | None
) -> None:
    """Where the columns differ, rows are compared on those that both tables have."""
    sides = [(table, sign, _positions(table)) for table, sign in ((new, 1), (old, -1)) if table]
    if not sides:
        return
    titles = {key: sides[0][0].columns[i] for key, i in sides[0][2].items() if all(key in side[2] for side in sides)}
    if old and new:
        change.columns_added, change.columns_removed = (
            [table.columns[i] for key, i in positions.items() if key not in titles] for table, _, positions in sides
        )
    if not titles:
        return
    parts = []
    for table, sign, positions in sides:
        cells = ", ".join(f"coalesce(c{positions[key]}, '')" for key in titles)
        parts.append(f"SELECT [{cells}] AS cells, {sign} AS n FROM {table.load()[0]}")
    difference, _ = engine.table(
        f"SELECT cells, sum(n)::BIGINT AS n FROM ({' UNION ALL '.join(parts)}) GROUP BY cells HAVING sum(n) <> 0"
    )
    shown = [title if not key[1] else f"{title} ({key[1] + 1})" for key, title in titles.items()]

    def rows(sign: int) -> tuple[int, list[dict[str, str]]]:
        repeated = f"(SELECT cells, unnest(range({sign} * n)) FROM {difference} WHERE {sign} * n > 0)"
        listed = engine.rows(f"SELECT cells FROM {repeated} ORDER BY cells LIMIT {limit or 'ALL'}")
        return engine.row(f"SELECT count(*) FROM {repeated}")[0], [
            dict(zip(shown, cells, strict=True)) for [cells] in listed
        ]

    change.added, change.added_rows = rows(1)
    change.removed, change.removed_rows = rows(-1)


def _positions(table: Table) -> dict[tuple[str, int], int]:
    """Columns by name, whatever its case, and by occurrence."""
    names = [name.casefold() for name in table.columns]
    return {(name, names[:i].count(name)): i for i, name in enumerate(names)}
