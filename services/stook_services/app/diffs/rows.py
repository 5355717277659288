"""Compares input files, and tables row by row. The order of rows and of columns does not count."""

from stook import reports
from stook.tables.engine import Engine
from stook.tables.reader import Table, difference


def file_change(name: str, in_old: bool, in_new: bool) -> reports.FileChange:
    return reports.FileChange(file=name, change="changed" if in_old and in_new else "new" if in_new else "missing")


def add_rows(
    change: reports.FileChange, old: Table | None, new: Table | None, engine: Engine, limit: int | None, offset: int = 0
) -> None:
    """Where the columns differ, rows are compared on those that both tables have."""
    sides = [(table, _positions(table)) for table in (new, old) if table]
    if not sides:
        return
    titles = {key: sides[0][0].columns[i] for key, i in sides[0][1].items() if all(key in side[1] for side in sides)}
    if old and new:
        change.columns_added, change.columns_removed = (
            [table.columns[i] for key, i in positions.items() if key not in titles] for table, positions in sides
        )
    if not titles:
        return
    parts = []
    for table, positions in sides:
        cells = ", ".join(f"coalesce(c{positions[key]}, '')" for key in titles)
        parts.append(f"(SELECT [{cells}] AS cells FROM {table.load()[0]})")
    nothing = f"(FROM {parts[0]} LIMIT 0)"
    differing, _ = engine.table(difference(parts[0] if new else nothing, parts[-1] if old else nothing))
    shown = [title if not key[1] else f"{title} ({key[1] + 1})" for key, title in titles.items()]

    def rows(sign: int) -> tuple[int, list[dict[str, str]]]:
        repeated = f"(SELECT cells, unnest(range({sign} * n)) FROM {differing} WHERE {sign} * n > 0)"
        listed = engine.rows(f"SELECT cells FROM {repeated} ORDER BY cells LIMIT {limit or 'ALL'} OFFSET {offset}")
        return engine.row(f"SELECT count(*) FROM {repeated}")[0], [
            dict(zip(shown, cells, strict=True)) for [cells] in listed
        ]

    change.added, change.added_rows = rows(1)
    change.removed, change.removed_rows = rows(-1)


def _positions(table: Table) -> dict[tuple[str, int], int]:
    """Columns by name, whatever its case, and by occurrence."""
    names = [name.casefold() for name in table.columns]
    return {(name, names[:i].count(name)): i for i, name in enumerate(names)}
