"""Rejects the rows that would break a constraint, without writing: so a dry run finds them too."""

from stook.tables.engine import text
from stook_services.loader.tables.database import BATCH
from stook_services.loader.tables.plan import Lookup, Plan
from stook_services.loader.tables.reading import LINE_SHIFT
from stook_services.loader.tables.resolving import shown
from stook_services.loader.tables.stored import Stored, aliased, are_real, same
from stook_services.loader.tables.verdicts import Verdicts


def check_references(plan: Plan, verdicts: Verdicts, stored: Stored) -> None:
    for key, parent in plan.parents:
        columns = parent.referred_to(key)
        source = plan.sources[key.columns[0]]
        if isinstance(source, Lookup) and source.table is parent and [source.id] == columns:
            continue
        values, forms = list(map(plan.value, key.columns)), list(map(plan.form, key.columns))
        filled = _filled(verdicts.open, values)
        if parent is plan.table:
            filled = f"(FROM {filled} WHERE {are_real(values)})"
        probes, count = stored.engine.table(f"SELECT DISTINCT {aliased(values, 'k')} FROM {filled}")
        held = [each.form(f"v{i}") for i, each in enumerate(columns)]
        known = f"SELECT {aliased(held, 'k')} FROM {stored.near(parent, columns, probes, count, columns)}"
        if parent is plan.table and {each.name for each in columns} <= plan.sources.keys():
            known += f" UNION ALL SELECT {', '.join(plan.form(each.name) for each in columns)} FROM {verdicts.open}"
        unknown = text(f" is unknown: {parent.name} has no such row.")
        verdicts.reject(
            f"""SELECT n, {shown(key.columns, values)} || {unknown} AS reason
            FROM {filled} ANTI JOIN ({known}) ON {same(forms, [f"k{i}" for i in range(len(forms))])}"""
        )


def check_conditions(plan: Plan, verdicts: Verdicts, stored: Stored) -> None:
    engine = stored.engine
    for check in plan.table.checks:
        if not check.columns or not set(check.columns) <= plan.sources.keys():
            continue
        values = list(map(plan.value, check.columns))
        cases, _ = engine.table(
            f"SELECT min(n) AS first, {aliased(values, 'k')} FROM {verdicts.open} WHERE {are_real(values)} GROUP BY ALL"
        )
        failed, _ = engine.table("SELECT 0::BIGINT AS first LIMIT 0")
        for rows in engine.batches(f"FROM {cases}", BATCH):
            if found := stored.db.violations(plan.table, check, rows):
                engine.rows(f"INSERT INTO {failed} SELECT unnest(?::BIGINT[])", [found])
        verdicts.reject(
            f"""SELECT n, {shown(check.columns, values)} || {text(f" fails the check {check.name}.")} AS reason
            FROM {verdicts.open} SEMI JOIN (FROM {cases} JOIN {failed} USING (first))
                ON {same(values, [f"k{i}" for i in range(len(values))])}"""
        )


def check_other_keys(plan: Plan, verdicts: Verdicts, stored: Stored) -> None:
    """A row that is new by the key may still clash in another, such as its id."""
    for key in plan.table.unique_keys:
        if set(plan.key) <= set(key) or not set(key) <= plan.sources.keys():
            continue
        columns, values = [plan.table.columns[name] for name in key], list(map(plan.value, key))
        probes, count = stored.engine.table(f"SELECT n, {aliased(values, 'k')} FROM {_filled(verdicts.open, values)}")
        given, held = ([each.form(f"{letter}{i}") for i, each in enumerate(columns)] for letter in "kv")
        cells, firsts = ([f"{letter}{i}" for i in range(len(key))] for letter in "kf")
        taken = f"{shown(key, cells)} || ' must be unique, and '"
        verdicts.reject(
            f"""SELECT n, {taken} || 'another stored row has it.' AS reason
            FROM {probes} SEMI JOIN {stored.near(plan.table, columns, probes, count, columns)} ON {same(given, held)}
            UNION ALL SELECT n, {taken} || 'line ' || (first >> {LINE_SHIFT}) || ' has it.' FROM {probes} JOIN (
                SELECT min(n) AS first, {aliased(given, "f")} FROM {probes} GROUP BY ALL HAVING count(*) > 1
            ) ON {same(given, firsts)} WHERE n > first"""
        )


def _filled(rows: str, values: list[str]) -> str:
    return f"(FROM {rows} WHERE {' AND '.join(f'{value} IS NOT NULL' for value in values)})"
