"""A source's term maps as SQL for N-Triples terms, each with the checks that its values must pass."""

from functools import cached_property
from typing import NamedTuple

from stook.plugin import PREFIXES, Context, sql, terms, values
from stook_plugins.formats.rml.compiling.rows import Rows
from stook_plugins.formats.rml.expressions import Constant, Reference, Template, references
from stook_plugins.formats.rml.options import RmlOptions
from stook_plugins.formats.rml.terms import TermMap
from stook_plugins.formats.rml.value import Value, first_failure

_STRING = f"{values.XSD}string"
_DOUBLE = f"{values.XSD}double"


class Check(NamedTuple):
    """Where ``test`` holds, a value gave no triple."""

    test: str
    complaint: str  # SQL for the sentence that follows the value
    shown: str = "NULL"  # SQL for the value
    about: tuple[str, ...] = ()  # the references that it comes from
    lists: tuple[str, ...] = ()


class Term(NamedTuple):
    text: str  # NULL if there is no value
    sql: str  # NULL too if that is invalid
    lists: tuple[str, ...] = ()  # the clauses that give each of several values a row
    checks: tuple[Check, ...] = ()


class Terms:
    def __init__(self, rows: Rows, options: RmlOptions, ctx: Context) -> None:
        self.rows = rows
        self.conventions: dict[TermMap, str | None] = {}  # for the typed terms that have cells in other spellings
        self._options = options
        self._ctx = ctx

    @cached_property
    def readings(self) -> dict[TermMap, values.Reading]:
        found = {term: values.reading(datatype) for term in self.rows.use.terms if (datatype := self.datatype(term))}
        return {term: reading for term, reading in found.items() if reading}

    def setting(self, reading: values.Reading) -> str | None:
        return getattr(self._options, reading.setting, None)

    def base(self, term: TermMap) -> str | None:
        return term.base or self._ctx.base

    def datatype(self, term: TermMap) -> str:
        """The one that all the term's values have, from the mapping or else from the source."""
        datatype = term.datatype or (self.rows.columns.value(term.value).datatype if self.is_natural(term) else "")
        return "" if datatype == _STRING else datatype

    def is_natural(self, term: TermMap) -> bool:
        """Whether a literal takes the datatype that its value has in the source."""
        if term.type != "literal" or term.datatype or term.language or term.datatype_map or term.language_map:
            return False
        return self.rows.source.is_strict or isinstance(term.value, Reference)

    def text(self, term: TermMap, role: str = "u") -> Term:
        """The value alone. ``role`` names the columns that several values are spread into."""
        columns, typed = self.rows.columns, term.datatype not in ("", _STRING)
        value = columns.value(term.value, typed=bool(term.datatype))
        if value.stored and typed and term.datatype != _DOUBLE:
            value = Value(value.stored)  # 30, not 3.0E1
        text, lists = _single(value, role)
        if not isinstance(term.value, Constant | Template):
            is_cell = isinstance(term.value, Reference)
            text = columns.present(text, typed=True) if typed else text if is_cell else f"nullif({text}, '')"
        tests = [columns.value(each).as_test for each in term.conditions]
        failure = value.failure
        for test in reversed(tests):
            text = f"(CASE WHEN {test.is_true} THEN {text} END)"
            failure = failure and f"CASE WHEN {test.is_true} THEN {failure} END"
            failure = first_failure([test, Value("", failure=failure)])
        return Term(text, text, lists, failure_checks(failure))

    def is_number(self, term: TermMap, text: str) -> str:
        """SQL for whether one of the term's values is a number that came as one; empty if none can be."""
        cells = [self.rows.columns.written(path) for path in references(term.value)]
        if cells and not any(cell.number for cell in cells):
            return ""
        if isinstance(term.value, Reference) and not cells[0].many:
            return f"{cells[0].number} IS NOT NULL"
        # What is computed is one if it is among those that it comes from, or if no text went into it.
        given = " || ".join(cell.listed for cell in cells) or "[]"
        numbers = " || ".join(Value(each.number, each.many).listed for each in cells if each.number) or "[]"
        no_text = f"list_count({given}) = list_count({numbers}) AND {values.is_number(text)}"
        return f"coalesce(list_contains({numbers}, {text}) OR {no_text}, false)"

    def term(self, term: TermMap, role: str = "u") -> Term:
        found = self.text(term, role)
        if term.type == "blank":
            return found._replace(sql=f"('_:b' || md5({sql.text(self._ctx.source + ' =')} || {found.text}))")
        if term.type == "iri":
            return self._iri(term, found)
        if term.language_map or term.datatype_map:
            return self._qualified(term, found, role)
        if term in self.conventions:
            found = self._respelled(term, found)
        datatype, value = self.datatype(term), self.rows.columns.value(term.value)
        suffix = sql.text(f"^^<{datatype}>" if datatype else f"@{term.language}" if term.language else "")
        if value.datatypes and self.is_natural(term):
            suffix = f"coalesce('^^<' || {f'{role}_type' if value.many else value.datatypes} || '>', '')"
        quoted = terms.quoted(found.sql)
        return found._replace(sql=quoted if suffix == "''" else f"({quoted} || {suffix})")

    def _iri(self, term: TermMap, found: Term) -> Term:
        if term.is_always_valid:
            return found._replace(sql=f"('<' || {found.text} || '>')")
        base = self.base(term)
        # No store takes an IRI with a space, so only ``stook map`` can give what such a mapping asks for.
        checked = terms.checked_iri(found.text, base, spaces=term.is_unsafe and not self._ctx.graph)
        advice = f"""CASE WHEN {bool(base)} OR contains({found.text}, ':') THEN 'Correct it.'
            ELSE 'If it is a relative one, give a base with --base.' END"""
        return _checked(found, checked, f"'is not a valid IRI, and gave no triple. ' || {advice}", term)

    def _respelled(self, term: TermMap, found: Term) -> Term:
        reading, convention = self.readings[term], self.conventions[term]
        complaint = sql.text(
            f"is not a valid {self.datatype(term).replace(PREFIXES['xsd'], 'xsd:')}, and gave no triple. "
            "Correct it or, if it means 'none', list it in 'nulls'."
        )
        is_number = self.is_number(term, found.text)
        if reading.conventions and not convention:
            choice = " or ".join(f"'{reading.setting}: {each}'" for each in reading.conventions)
            flag = reading.setting.replace("_", "-")
            doubt = f"can be read two ways, and its column does not show which. Set {choice} in the format (--{flag})."
            readable = (f"{reading.value(found.text, each, is_number)} IS NOT NULL" for each in reading.conventions)
            is_ambiguous = " OR ".join(readable)
            complaint = f"CASE WHEN {is_ambiguous} THEN {sql.text(doubt)} ELSE {complaint} END"
        return _checked(found, reading.value(found.text, convention, is_number), complaint, term)

    def _qualified(self, term: TermMap, found: Term, role: str) -> Term:
        """A literal whose language or datatype comes from the record. Where that has none, the literal is plain."""
        if term.datatype_map:
            extra = self.term(term.datatype_map, f"{role}_by")
            suffix = f"CASE WHEN {extra.sql} = '<{_STRING}>' THEN '' ELSE '^^' || {extra.sql} END"
        else:
            assert term.language_map
            language = TermMap("literal", term.language_map)
            extra = self.text(language, f"{role}_by")
            complaint = "'is not a language tag, and gave no triple. Write one such as en or pt-BR.'"
            extra = _checked(extra, terms.checked_language(extra.text), complaint, language)
            suffix = f"'@' || {extra.sql}"
        found = found._replace(lists=found.lists + extra.lists, checks=found.checks + extra.checks)
        if term.datatype_map:
            is_valid = values.is_valid(found.text, extra.text)
            complaint = f"'is not a valid ' || {extra.text} || ', and gave no triple. Correct it.'"
            found = _checked(found, f"CASE WHEN {is_valid} THEN {found.text} END", complaint, term)
        return found._replace(
            sql=f"({terms.quoted(found.sql)} || CASE WHEN {extra.text} IS NULL THEN '' ELSE {suffix} END)"
        )


def failure_checks(failure: str) -> tuple[Check, ...]:
    return (
        (Check(f"{failure} IS NOT NULL", f"{failure} || ', so there is no triple. Correct the value or the mapping.'"),)
        if failure
        else ()
    )


def _single(value: Value, role: str) -> tuple[str, tuple[str, ...]]:
    if not value.many:
        return value.sql, ()
    typed = f", unnest({value.datatypes}) AS {role}_type" if value.datatypes else ""
    # A record without any keeps its row: the term may be the language of a literal, which can do without.
    return role, (f"unnest(CASE WHEN len({value.sql}) > 0 THEN {value.sql} ELSE [NULL] END) AS {role}{typed}",)


def _checked(found: Term, checked: str, complaint: str, term: TermMap) -> Term:
    test = f"{found.text} IS NOT NULL AND {checked} IS NULL"
    check = Check(test, complaint, found.text, tuple(references(term.value)), found.lists)
    return found._replace(sql=f"({checked})", checks=(*found.checks, check))
