"""Turns a file's cells into the values of its table's columns, and says what is wrong with a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from stook.errors import InputError
from stook.tables import values
from stook.tables.engine import text
from stook_services.loader.tables.kinds import of
from stook_services.loader.tables.plan import Lookup, Plan
from stook_services.loader.tables.reading import LINE_SHIFT
from stook_services.loader.tables.schema import Column
from stook_services.loader.tables.stored import Stored, aliased, same, stand_in

_ADVICE = {
    "date": "write it as YYYY-MM-DD, which can be read only one way",
    "dateTime": "write it as YYYY-MM-DD HH:MM:SS, which can be read only one way",
}


@dataclass(frozen=True)
class _Derived:
    """SQL over a relation of cells, once ``join`` is added to it."""

    value: str
    problem: str = "NULL"
    join: str = ""
    first: str = ""  # n of the file's first row that has the name


def resolve(plan: Plan, raw: str, stored: Stored) -> str:
    """A table of n, problem, v0, v1, ..., and what ``Lineage`` needs."""
    derived: dict[str, _Derived] = {}
    own = plan.own_lookups
    for name, source in plan.sources.items():
        if not isinstance(source, Lookup):
            derived[name] = _converted(f"c{source}", plan.header[source], plan.table.columns[name], raw, stored)
        elif name not in own:
            derived[name] = _looked_up(source, plan.header, raw, stored)
    for name, lookup in own.items():
        parts = [derived[each.name] for each in lookup.columns]
        forms = [column.form(each.value) for column, each in zip(lookup.columns, parts, strict=True)]
        joins = " ".join(dict.fromkeys(each.join for each in parts))
        in_file, _ = stored.engine.table(
            f"SELECT min(n) AS first, {aliased(forms, 'f')} FROM {raw} {joins} GROUP BY ALL"
        )
        derived[name] = _looked_up(lookup, plan.header, raw, stored, in_file)
    problems = ["flaw"]
    for name in plan.sources:
        problems.append(derived[name].problem)
        if not (column := plan.table.columns[name]).nullable:
            place = plan.cell(name)
            advice = " Only a file without the column gets its default." * column.has_default
            empty = text(f"{plan.header[place]} may not be empty.{advice}")
            problems.append(f"CASE WHEN c{place} IS NULL THEN {empty} END")
    values = [f"{derived[name].value} AS {plan.value(name)}" for name in plan.sources]
    values += [f"{derived[name].first} AS {plan.value(name)}_first" for name in own]
    rows, _ = stored.engine.table(
        f"""SELECT n, coalesce({", ".join(problems)}) AS problem, {", ".join(values)}
        FROM {raw} {" ".join(each.join for each in derived.values())}"""
    )
    return rows


def check_unnamed(titles: Sequence[str], raw: str, stored: Stored) -> None:
    for place, title in enumerate(titles):
        if not title and stored.engine.has_rows(f"{raw} WHERE trim(c{place}) <> '' AND flaw IS NULL"):
            raise InputError(f"Column {place + 1} has values, and no name in the header. Name it, or remove it.")


def shown(titles: Sequence[str], cells: Sequence[str]) -> str:
    """SQL for: name 'x' with platform_id '1'."""
    quoted = """coalesce(CASE WHEN starts_with({0}, chr(0)) THEN 'that of ' || {0}[2:]
        ELSE '''' || CASE WHEN length({0}) > 80 THEN {0}[:77] || '...' ELSE {0} END || '''' END, 'empty')""".format
    parts = [f"{text(f'{title} ')} || {quoted(cell)}" for title, cell in zip(titles, cells, strict=True)]
    return " || ' with ' || ".join(parts)


def _converted(cell: str, title: str, column: Column, rows: str, stored: Stored) -> _Derived:
    """Only the distinct cells that are not plain are read closely, and put to the database."""
    engine, kind = stored.engine, column.kind
    odd = f"{cell} IS NOT NULL AND NOT contains({cell}, chr(0)) AND {of(kind.plain, cell)} IS NOT true"
    if kind.plain == "true" or not engine.has_rows(f"{rows} WHERE {odd}"):
        return _Derived(cell)
    value = "cell"
    if reading := values.reading(kind.datatype):
        convention = None
        if evidence := ", ".join(f"count(*) FILTER ({each})" for each in reading.evidence("cell")):
            distinct = f"(SELECT DISTINCT {cell} AS cell FROM {rows})"
            convention = reading.decide(list(engine.row(f"SELECT {evidence} FROM {distinct}")))
        odd = f"{cell} IS NOT NULL" if reading.rereads_plain(convention) else odd
        value = reading.value("cell", convention)
    cells, _ = engine.table(
        f"SELECT cell, {value} AS value FROM (SELECT DISTINCT {cell} AS cell FROM {rows} WHERE {odd})"
    )
    special = stored.db.special_values if reading else ""
    understood, _ = engine.table(
        f"""SELECT cell, coalesce({of(kind.spelling, "value")}, cell) AS value FROM {cells}
        WHERE value IS NOT NULL OR regexp_full_match(cell, {text(special)})"""
    )
    what = f"{shown([title], ['cell'])} || {text(f' is not a valid {column.type.lower()}')}"
    advice = text(_ADVICE.get(kind.datatype, kind.advice))
    ambiguous = r"CASE WHEN regexp_full_match(cell, '[+-]?\d+[.,]\d{3}') THEN 'its mark can be read two ways' END"
    ambiguous = ambiguous if reading else "NULL"
    verdicts, _ = engine.table(
        f"""SELECT cell, CASE WHEN j.problem IS NULL THEN j.value END AS value,
            CASE WHEN j.value IS NULL OR j.problem IS NOT NULL THEN {what}
                || coalesce(': ' || nullif(coalesce(nullif(j.problem[:200], ''), {ambiguous}, {advice}), ''), '') || '.'
            END AS problem
        FROM {cells} LEFT JOIN {stored.db.judged(column, understood, engine)} AS j USING (cell)"""
    )
    return _Derived(
        f"CASE WHEN {verdicts}.cell IS NULL THEN {cell} ELSE {verdicts}.value END",
        f"{verdicts}.problem",
        f"LEFT JOIN {verdicts} ON {verdicts}.cell = {cell}",
    )


def _looked_up(lookup: Lookup, header: list[str], raw: str, stored: Stored, in_file: str = "") -> _Derived:
    """``in_file`` has the names that the file's own rows have, as f0, f1, ..."""
    engine, columns = stored.engine, lookup.columns
    cells, titles = [f"c{i}" for i in lookup.cells], [header[i] for i in lookup.cells]
    with engine.scope() as kept:
        names, count = engine.table(
            f"SELECT DISTINCT {', '.join(dict.fromkeys(cells))} FROM {raw} WHERE {cells[0]} NOT NULL AND flaw IS NULL"
        )
        parts = [_converted(*each, names, stored) for each in zip(cells, titles, columns, strict=True)]
        probes = f"""(SELECT {names}.*, {aliased([each.value for each in parts], "k")},
            coalesce({", ".join(each.problem for each in parts)}) AS bad
            FROM {names} {" ".join(each.join for each in parts)})"""
        known = stored.near(lookup.table, columns, probes, count, [*columns, lookup.id])
        given, held = ([each.form(f"{letter}{i}") for i, each in enumerate(columns)] for letter in "kv")
        id_, name, table = f"v{len(columns)}", shown(titles, cells), text(lookup.table.name)
        first, own = "NULL::BIGINT", ""
        if in_file:
            first, own = "first", f"LEFT JOIN {in_file} ON {same(given, [f'f{i}' for i in range(len(given))])}"
            id_ = f"coalesce({id_}, {stand_in('line', f'first >> {LINE_SHIFT}')})"
        matches, _ = engine.table(
            f"""SELECT {", ".join(dict.fromkeys(cells))}, bad, {id_} AS id, {first} AS first
            FROM {probes} LEFT JOIN {known} ON {same(given, held)} {own}"""
        )
        doubts = "NULL"
        if engine.row(f"SELECT count(*) FROM {matches}")[0] > count:
            merged = "SELECT * EXCLUDE id, min(id) AS id, max(id) AS other"
            matches, _ = engine.table(f"{merged} FROM {matches} GROUP BY ALL")
            doubts = f"""CASE WHEN id <> other THEN {name} || ' is ambiguous: in ' || {table}
                || {text(f" it fits {lookup.id.name} ")} || replace(id || ' and ' || other, chr(0), '') || '.' END"""
        lacking = f" is unknown: {lookup.table.name} has no such {' and '.join(each.name for each in columns)}."
        unknown = f"CASE WHEN id IS NULL THEN {name} || {text(lacking)} END"
        found, _ = engine.table(
            f"SELECT {aliased(cells, 'k')}, id, first, coalesce(bad, {unknown}, {doubts}) AS problem FROM {matches}"
        )
        kept.append(found)
    on = same(cells, [f"{found}.k{i}" for i in range(len(cells))])
    return _Derived(f"{found}.id", f"{found}.problem", f"LEFT JOIN {found} ON {on}", f"{found}.first")
