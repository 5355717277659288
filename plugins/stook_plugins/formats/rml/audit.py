"""Accounts for every cell that gives no triple, and settles how each column spells its dates and numbers."""

from collections import Counter
from collections.abc import Iterator

from stook.plugin import PREFIXES, BadValue, Context, plural, sql
from stook_plugins.formats.rml.model import Join, Mapping, TermMap
from stook_plugins.formats.rml.rows import Rows

MOST_LISTED = 100  # bad values of one term map; one more entry counts the rest


def settle_spellings(rows: Rows, ctx: Context) -> bool:
    """Fill in ``rows.conventions``. False if the previous file was read another way, so that its quads are void."""
    if not rows.readings:
        return True
    tables = [rows.present, *filter(None, [rows.changes])]
    odd = ", ".join(f"count(*) FILTER (NOT {each.is_plain(rows.text(term))})" for term, each in rows.readings.items())
    counts = [ctx.engine.row(f"SELECT {odd} FROM {table}") for table in tables]
    steady = True
    for (term, reading), *found in zip(rows.readings.items(), *counts, strict=True):
        if setting := rows.setting(reading):
            rows.conventions[term] = setting
        elif any(found) and not reading.conventions:
            rows.conventions[term] = None
        elif any(found):
            proofs = ", ".join(f"coalesce(sum(n) FILTER ({test}), 0)" for test in reading.evidence("value"))
            now, *changes = (
                ctx.engine.row(
                    f"SELECT {proofs} FROM (SELECT {rows.text(term)} AS value, sum(n) AS n FROM {table} GROUP BY 1)"
                )
                for table in tables
            )
            rows.conventions[term] = reading.decide(now)
            for change in changes:
                steady &= reading.decide([a - b for a, b in zip(now, change, strict=True)]) == reading.decide(now)
    return steady


def bad_values(rows: Rows, ctx: Context) -> Iterator[BadValue]:
    found: dict[TermMap, dict[tuple[str, ...], str]] = {}
    left: Counter[TermMap] = Counter()
    for term in filter(rows.may_fail, rows.use.terms):
        cells = ", ".join([*map(rows.stored, term.columns), rows.text(term)])
        bad = f"{rows.text(term)} IS NOT NULL AND {rows.term(term)} IS NULL"
        query = f"SELECT [{cells}] AS cells, count(*) AS n FROM {rows.present} WHERE {bad} GROUP BY 1"
        listed = ctx.engine.rows(
            f"SELECT cells, sum(n) OVER (), {_is_ambiguous(rows, term)} FROM ({query}) ORDER BY 1 LIMIT 10000"
        )
        if listed:
            left[term] = listed[0][1]
            found[term] = {tuple(row[:-1]): _complaint(rows, term, row[-1], ambiguous) for row, _, ambiguous in listed}
    if not found:
        return
    places = {term: [rows.use.columns.index(column) for column in term.columns] for term in found}
    room = {term: min(left[term], MOST_LISTED) for term in found}
    for line, row in rows.table.numbered_rows():
        for term, complaints in found.items():
            if room[term] and (complaint := complaints.get(tuple(row[i] for i in places[term]))):
                yield BadValue(rows.document.key, complaint, line)
                room[term] -= 1
                left[term] -= 1
        if not any(room.values()):
            break
    for term, count in (+left).items():
        example = next(reversed(found[term].values()))
        yield BadValue(rows.document.key, f"{plural(count, 'more row')} like this: {example}", count=count)


def note_absences(mapping: Mapping, tables: dict[str, Rows], ctx: Context) -> None:
    """Count the null markers, the rows without a subject, and those that a join leaves out."""
    for name, rows in tables.items():
        counts: dict[str, str] = {}
        typed = {column for term in rows.use.terms if term.datatype for column in term.columns}
        for column in rows.use.columns:
            if nulls := rows.nulls(typed=column in typed):
                cell = f"trim({rows.stored(column)})" if column in typed else rows.stored(column)
                marked = f"{cell} IN ({', '.join(map(sql.text, nulls))})"
                counts[f"with a null marker ({' or '.join(nulls)}) in {column!r}, read as absent"] = marked
        for rule in (rule for rule in mapping.rules if rule.table == name):
            if columns := rule.subject.columns:
                empty = " OR ".join(f"{rows.cell(column)} IS NULL" for column in columns)
                counts[f"with nothing in {' or '.join(map(repr, columns))}, and so no subject"] = empty
            if isinstance(join := rule.object, Join):
                parent = tables[join.table]
                own = [rows.cell(child) for child, _ in join.on]
                theirs = ", ".join(parent.cell(column) for _, column in join.on)
                keys = "[{}]" if len(own) > 1 else "{}"
                counts[
                    f"whose {' and '.join(repr(child) for child, _ in join.on)} matches no row of {parent.document.key}"
                ] = (
                    " AND ".join(f"{cell} IS NOT NULL" for cell in own)
                    + f" AND ({keys.format(', '.join(own))} IN (SELECT {keys.format(theirs)} FROM {parent.present})) IS NOT true"
                )
        if counts:
            found = ctx.engine.row(
                f"SELECT {', '.join(f'count(*) FILTER ({test})' for test in counts.values())} FROM {rows.present}"
            )
            for what, count in zip(counts, found, strict=True):
                if count:
                    ctx.warn(f"{rows.document.key}: {count} {'row' if count == 1 else 'rows'} {what}.")


def _is_ambiguous(rows: Rows, term: TermMap) -> str:
    """Whether some convention would read the value."""
    reading = rows.readings.get(term)
    if not reading or not reading.conventions or rows.conventions[term]:
        return "false"
    return f"{reading.value('cells[-1]', reading.conventions[0])} IS NOT NULL"


def _complaint(rows: Rows, term: TermMap, value: str, ambiguous: bool) -> str:
    shown = repr(value if len(value) <= 200 else f"{value[:200]}...")
    what = f"{shown}, from {' and '.join(map(repr, term.columns))}," if term.columns else shown
    if term.type == "iri":
        advice = "Correct it." if rows.base or ":" in value else "If it is a relative one, give a base with --base."
        return f"{what} is not a valid IRI, and gave no triple. {advice}"
    if ambiguous:
        reading = rows.readings[term]
        choice = " or ".join(f"'{reading.setting}: {each}'" for each in reading.conventions)
        flag = reading.setting.replace("_", "-")
        return (
            f"{what} can be read two ways, and its column does not show which. Set {choice} in the format (--{flag})."
        )
    datatype = term.datatype.replace(PREFIXES["xsd"], "xsd:")
    return (
        f"{what} is not a valid {datatype}, and gave no triple. Correct it or, if it means 'none', list it in 'nulls'."
    )
