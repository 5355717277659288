"""The files that ``-o`` receives. All but the report can be loaded as input."""

from pathlib import Path, PurePosixPath

from stook.artifacts.disk import new_file
from stook.plugin.documents import plain_name
from stook.tables.engine import Engine, text
from stook_services.loader.tables.plan import Lookup, Plan, extension_of
from stook_services.loader.tables.reading import FORMULA, REMARKS
from stook_services.loader.tables.stored import aliased, is_stand_in
from stook_services.loader.tables.verdicts import Verdicts


class Outputs:
    def __init__(self, folder: Path, file: str, engine: Engine) -> None:
        """What an earlier load of the file left goes at once, so that it is never taken for this one's."""
        name, extension = plain_name(PurePosixPath(file).name), extension_of(file)
        name = name if name.endswith(f".{extension}") else f"{name}.{extension}"
        self._engine = engine
        self._paths = {kind: folder / f"{kind}_{name}" for kind in ("ppd", "nodups", "rejects")}
        self._paths["report"] = folder / f"report_{name}.csv"
        for path in self._paths.values():
            path.unlink(missing_ok=True)

    def write(self, plan: Plan, raw: str, verdicts: Verdicts) -> None:
        values: dict[str, str] = {}
        cells = ""
        for name, source in plan.sources.items():
            if isinstance(source, Lookup) and self._stays_a_name(plan, name, verdicts):
                values |= {plan.header[i]: f"c{i}" for i in source.cells if plan.header[i] not in values}
                cells = f"JOIN {raw} USING (n)"
            else:
                values[name] = plan.value(name)
        rejected = f"(FROM {verdicts.table} WHERE outcome = 'rejected')"
        self._write("ppd", values, f"{verdicts.rows} {cells} ANTI JOIN {rejected} USING (n)")
        self._write("nodups", values, f"{verdicts.open} {cells}")
        self._write("report", {"line": "line", "outcome": "outcome", "reason": _as_text("reason")}, verdicts.explained)
        left_out = f"(FROM {verdicts.explained} WHERE outcome IN ('rejected', 'conflicting'))"
        if self._engine.has_rows(left_out):
            given = {title: _as_text(_as_read(plan, i)) for i, title in enumerate(plan.header) if title}
            remarks = dict(zip(REMARKS, ["line", _as_text("reason")], strict=True))
            self._write("rejects", given | remarks, f"{raw} JOIN {verdicts.rows} USING (n) JOIN {left_out} USING (n)")

    def _stays_a_name(self, plan: Plan, name: str, verdicts: Verdicts) -> bool:
        """The id of a row that is not stored yet would mean another row, or none, when the output is loaded."""
        value = plan.value(name)
        is_new = f"{value}_first IS NOT NULL" if name in plan.own_lookups else "false"
        return self._engine.has_rows(f"{verdicts.rows} WHERE {is_new} OR {is_stand_in(value)}")

    def _write(self, kind: str, columns: dict[str, str], rows: str) -> None:
        path = self._paths[kind]
        titles = ", ".join('v{} AS "{}"'.format(i, title.replace('"', '""')) for i, title in enumerate(columns))
        # A join and a sort at once would not fit in little memory.
        table, _ = self._engine.table(f"SELECT n, {aliased(list(columns.values()), 'v')} FROM {rows}")
        separator = "," if kind == "report" else "\t"
        draft = path.with_name(f".{new_file(self._engine.scratch).name}.part")
        try:
            self._engine.rows(
                f"""COPY (SELECT {titles} FROM {table} ORDER BY {table}.n) TO {text(str(draft.absolute()))}
                (FORMAT csv, HEADER, DELIMITER '{separator}', COMPRESSION none, USE_TMP_FILE false)"""
            )
            draft.replace(path)
            self._engine.drop(table)
        finally:
            draft.unlink(missing_ok=True)


def _as_read(plan: Plan, cell: int) -> str:
    """Other rows may have shown what 1.234 or 03/04/2020 means, and the rejects lack those."""
    for name, source in plan.sources.items():
        if source == cell and plan.table.columns[name].kind.datatype:
            return f"coalesce(CASE WHEN flaw IS NULL THEN {plan.value(name)} END, c{cell})"
    return f"c{cell}"


def _as_text(cell: str) -> str:
    """So that a spreadsheet does not run it. A number stays a number."""
    guarded = rf"regexp_replace({cell}, {text(f'(^|;){FORMULA}')}, '\1''\2', 'g')"
    return rf"CASE WHEN regexp_full_match({cell}, '-[\d.]+') THEN {cell} ELSE {guarded} END"
