"""Accounts for every cell that gives no triple, and settles how each column spells its dates and numbers."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b

from stook.plugin import PREFIXES, BadValue, Context, plural, sql
from stook_plugins.formats.rml.model import Join, Mapping, TermMap
from stook_plugins.formats.rml.rows import Rows, trimmed

MOST_LISTED = 100  # bad values of one term map; one more entry counts the rest
_MOST_SOUGHT = 10_000


class Audit:
    """Its counts are of whole files, but are carried from run to run in the memo and moved by the change alone."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._before = dict(ctx.memo)
        ctx.memo.clear()

    def settle_spellings(self, rows: Rows) -> bool:
        """Fill in ``rows.conventions``. False if the previous file was read another way: its quads are void."""
        readings = rows.readings
        odd = self._counts(rows, [f"NOT {each.is_plain(rows.text(term))}" for term, each in readings.items()])
        steady = True
        for (term, reading), count in zip(readings.items(), odd, strict=True):
            key = _key(rows, term)
            if setting := rows.setting(reading):
                rows.conventions[term] = setting
                continue
            if count:
                evidence = self._counts(rows, reading.evidence(rows.text(term)))
                rows.conventions[term] = self._ctx.memo[key] = reading.decide(evidence)
            # Rows that go must be read as they were when they came, and so must those that stay.
            if key in self._before:
                steady &= bool(count) and self._before[key] == rows.conventions[term]
            elif count:
                steady &= not reading.rereads_plain(rows.conventions[term])
        return steady

    def bad_values(self, rows: Rows) -> Iterator[BadValue]:
        suspects = list(filter(rows.may_fail, rows.use.terms))
        tests = [f"{rows.text(term)} IS NOT NULL AND {rows.term(term)} IS NULL" for term in suspects]
        left = +Counter(dict(zip(suspects, self._counts(rows, tests), strict=True)))
        if not left:
            return
        found = {term: self._complaints(rows, term, tests[suspects.index(term)]) for term in left}
        places = {term: [rows.use.columns.index(column) for column in term.columns] for term in left}
        room = {term: min(count, MOST_LISTED) for term, count in left.items()}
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

    def note_absences(self, mapping: Mapping, tables: dict[str, Rows]) -> None:
        """Count the null markers, the rows without a subject, and those that a join leaves out."""
        for name, rows in tables.items():
            tests: dict[str, str] = {}
            typed = {column for term in rows.use.terms if term.datatype for column in term.columns}
            for column in rows.use.columns:
                if nulls := rows.nulls(typed=column in typed):
                    cell = trimmed(rows.stored(column)) if column in typed else rows.stored(column)
                    marked = f"{cell} IN ({', '.join(map(sql.text, nulls))})"
                    as_text = any(column in term.columns and not term.datatype for term in rows.use.terms)
                    extent = " in typed values only" if as_text and nulls != rows.nulls(typed=False) else ""
                    tests[f"with a null marker ({' or '.join(nulls)}) in {column!r}, read as absent{extent}"] = marked
            rules = [rule for rule in mapping.rules if rule.table == name]
            for columns in filter(None, (rule.subject.columns for rule in rules)):
                empty = " OR ".join(f"{rows.cell(column)} IS NULL" for column in columns)
                tests[f"with nothing in {' or '.join(map(repr, columns))}, and so no subject"] = empty
            counts = dict(zip(tests, self._counts(rows, list(tests.values())), strict=True))
            for join in (rule.object for rule in rules if isinstance(rule.object, Join)):
                keys = " and ".join(repr(child) for child, _ in join.on)
                what = f"whose {keys} matches no row of {tables[join.table].document.key}"
                if what not in counts:
                    counts[what] = self._unmatched(rows, join, tables[join.table])
            for note in rows.table.notes:
                self._ctx.warn(f"{rows.document.key}: {note}")
            for what, count in counts.items():
                if count:
                    self._ctx.warn(f"{rows.document.key}: {count} {'row' if count == 1 else 'rows'} {what}.")

    def _counts(self, rows: Rows, tests: list[str]) -> list[int]:
        """How many of the file's rows pass each test."""
        keys = [_key(rows, test) for test in tests]
        carried = all(key in self._before for key in keys)
        counts = [self._before[key] if carried else 0 for key in keys]
        if tests and (source := rows.changes if carried else rows.present):
            sums = ", ".join(f"coalesce(sum(n) FILTER ({test}), 0)" for test in tests)
            counts = list(map(sum, zip(counts, self._ctx.engine.row(f"SELECT {sums} FROM {source}"), strict=True)))
        self._ctx.memo.update(zip(keys, counts, strict=True))
        return counts

    def _unmatched(self, rows: Rows, join: Join, parent: Rows) -> int:
        key = _key(rows, (join.table, join.on))
        carried = key in self._before and not parent.changes
        count: int = self._before[key] if carried else 0
        if source := rows.changes if carried else rows.present:
            own = ", ".join(f"{rows.cell(child)} AS k{i}" for i, (child, _) in enumerate(join.on))
            theirs = ", ".join(f"{parent.cell(column)} AS k{i}" for i, (_, column) in enumerate(join.on))
            keys = [f"k{i}" for i in range(len(join.on))]
            count += self._ctx.engine.row(
                f"""SELECT coalesce(sum(n), 0) FROM (SELECT {own}, n FROM {source})
                ANTI JOIN (SELECT {theirs} FROM {parent.present}) USING ({", ".join(keys)})
                WHERE {" AND ".join(f"{each} IS NOT NULL" for each in keys)}"""
            )[0]
        self._ctx.memo[key] = count
        return count

    def _complaints(self, rows: Rows, term: TermMap, test: str) -> dict[tuple[str, ...], str]:
        """What to say of each bad value, by the cells that make it."""
        cells = ", ".join([*map(rows.stored, term.columns), rows.text(term)])
        bad = f"SELECT DISTINCT [{cells}] AS cells FROM {rows.present} WHERE {test} ORDER BY 1 LIMIT {_MOST_SOUGHT}"
        listed = self._ctx.engine.rows(f"SELECT cells, {_is_ambiguous(rows, term)} FROM ({bad}) ORDER BY 1")
        return {tuple(row[:-1]): _complaint(rows, term, row[-1], ambiguous) for row, ambiguous in listed}


def _key(rows: Rows, what: object) -> str:
    return blake2b(ascii((rows.document.key, what)).encode(), digest_size=8).hexdigest()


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
