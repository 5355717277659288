"""How the stored text of one reference gives its values."""

import re
from dataclasses import dataclass

from stook.plugin import sql, tables, values
from stook_plugins.formats.rml.value import Value

BETWEEN_VALUES = "\x1f"  # XML cannot hold this character


@dataclass(frozen=True)
class Form:
    """A cell of a table: one text."""

    def traits(self, cell: str) -> dict[str, str]:
        """Tests for what is rare, and costly to allow for. ``value`` is told which of them any record meets."""
        return {}

    def value(self, cell: str, traits: list[str]) -> Value:
        return Value(cell)

    def untagged(self, cell: str) -> str:
        return cell


@dataclass(frozen=True)
class TypedForm(Form):
    """A cell of a column that has one of ``Table.types``."""

    type: str

    def traits(self, cell: str) -> dict[str, str]:
        return {"tagged": f"contains({cell}, '{tables.TAG}')"}

    def value(self, cell: str, traits: list[str]) -> Value:
        text = self.untagged(cell) if "tagged" in traits else cell
        return Value(text, number=self._number(cell, text, traits))

    def untagged(self, cell: str) -> str:
        return tables.untagged(cell)

    def _type_of(self, cell: str) -> str:
        return f"coalesce(nullif(split_part({cell}, '{tables.TAG}', 2), ''), '{self.type}')"

    def _number(self, cell: str, text: str, traits: list[str]) -> str:
        if "tagged" in traits:
            return f"(CASE WHEN {self._type_of(cell)} IN {tables.NUMBERS} THEN {text} END)"
        return text if self.type in tables.NUMBERS else ""


@dataclass(frozen=True)
class SqlForm(TypedForm):
    """https://www.w3.org/TR/r2rml/#natural-mapping"""

    def traits(self, cell: str) -> dict[str, str]:
        exponent = {"exponent": f"contains(lower({cell}), 'e')"} if self.type == "decimal" else {}
        return super().traits(cell) | exponent

    def value(self, cell: str, traits: list[str]) -> Value:
        stored = super().value(cell, traits).sql
        zoned = rf"regexp_replace(replace({stored}, ' ', 'T'), '(:\d\d(\.\d+)?[+-]\d\d)$', '\1:00')"
        texts = {
            "double": values.scientific(stored),
            "boolean": f"coalesce(try_cast({stored} AS BOOLEAN)::VARCHAR, {stored})",
            "dateTime": f"replace({zoned}, '+00:00', 'Z')",
            "time": f"replace({zoned}, '+00:00', 'Z')",
            "hexBinary": f"nullif(upper(ltrim({stored}, '\\x')), '')",
        }
        if "exponent" in traits:
            texts["decimal"] = f"CASE WHEN contains(lower({stored}), 'e') THEN {_shortest(stored)} ELSE {stored} END"
        if "tagged" not in traits:
            text = texts.get(self.type, stored)
            datatype = "" if self.type in ("string", "char") else values.XSD + self.type
            number = self._number(cell, text, traits)
            return Value(text, datatype=datatype, number=number, stored=stored if self.type == "double" else "")
        kind = self._type_of(cell)

        def by_type(spellings: dict[str, str]) -> str:
            cases = "".join(f"WHEN '{name}' THEN {each} " for name, each in spellings.items())
            return f"(CASE {kind} {cases} ELSE {stored} END)"

        return Value(
            by_type(texts),
            datatypes=f"('{values.XSD}' || nullif({kind}, 'string'))",
            number=self._number(cell, by_type(texts), traits),
            stored=by_type(texts | {"double": stored}),
        )

    def join_key(self, text: str, value: Value, other: "SqlForm") -> str:
        """Text that is equal on both sides where SQL's ``=`` holds: https://www.w3.org/TR/r2rml/#dfn-joint-sql-query"""
        types = {self.type, other.type}
        if "char" in types:
            return f"rtrim({text}, ' ')"
        if types <= {"date", "dateTime"}:
            return f"regexp_replace({text}, '(T00:00:00)?Z?$', '')"
        if "decimal" in types:
            return _shortest(text)
        if value.stored:  # some may be doubles
            return f"(CASE WHEN {value.number} IS NULL THEN {text} ELSE {_shortest(text)} END)"
        return text


@dataclass(frozen=True)
class XmlForm(Form):
    def traits(self, cell: str) -> dict[str, str]:
        return {"many": f"contains({cell}, '{BETWEEN_VALUES}')"}

    def value(self, cell: str, traits: list[str]) -> Value:
        return (
            Value(f"[nullif(v, '') FOR v IN string_split({cell}, '{BETWEEN_VALUES}')]", True) if traits else Value(cell)
        )


@dataclass(frozen=True)
class JsonForm(Form):
    """The cell is JSON. Strict RML gives numbers and truth values their datatypes, and takes no array for its items.

    A string that ends in a tag holds a number, with more digits than a double has.
    """

    path: str
    is_list: bool  # the cell is an array of all that the path finds
    is_strict: bool

    def traits(self, cell: str) -> dict[str, str]:
        return {
            "array": f"starts_with({cell}, '[')",
            "other": f"""NOT starts_with({cell}, '"')""",
            "tagged": f"contains({cell}, '{tables.TAG}')",
        }

    def value(self, cell: str, traits: list[str]) -> Value:
        if "tagged" not in traits:
            return self._value(cell, traits)
        traits = [*traits, "other"]
        exact = self._value(f"replace({cell}, '{tables.TAG}', '')", traits)
        tagged = sql.text(f'"([-+.eE0-9]+){re.escape(tables.TAG)}"')
        # Any fraction in its place has the same datatype.
        typed = self._value(f"regexp_replace({cell}, {tagged}, '0.5', 'g')", traits)
        number = f"(CASE WHEN {typed.number} IS NOT NULL THEN {exact.sql} END)"
        if exact.many:
            number = f"[p[1] FOR p IN list_zip({exact.sql}, {typed.number}) IF p[2] IS NOT NULL]"
        return typed._replace(sql=exact.sql, number=number)

    def _value(self, cell: str, traits: list[str]) -> Value:
        if "other" not in traits:
            return Value(_text(cell))
        lost = sql.text(f"{self.path!r} is an object or array (name a field of it, or add [*] for its items)")
        if "array" not in traits or (self.is_strict and not self.is_list):
            failure = f"CASE WHEN {_is_nested(cell)} THEN {lost} END"
            datatypes = _datatype(cell) if self.is_strict else ""
            return Value(_text(cell), False, failure, datatypes=datatypes, number=_number(cell))
        items = _unwrapped(cell)
        if self.is_list and not self.is_strict:
            items = f"flatten([{_unwrapped('i')} FOR i IN {items}])"
        return Value(
            f"[{_text('v')} FOR v IN {items}]",
            True,
            f"CASE WHEN list_bool_or([{_is_nested('v')} FOR v IN {items}]) THEN {lost} END",
            datatypes=f"[{_datatype('v')} FOR v IN {items}]" if self.is_strict else "",
            number=f"[{_number('v')} FOR v IN {items}]",
        )


def _shortest(text: str) -> str:
    return f"coalesce({values.positional(text)}, {text})"


def _unwrapped(item: str) -> str:
    return f"CASE WHEN starts_with({item}, '[') THEN json_extract({item}, '$[*]')::VARCHAR[] ELSE [{item}] END"


def _is_nested(item: str) -> str:
    return f"(starts_with({item}, '{{') OR starts_with({item}, '[')) AND strlen({item}) > 2"


def _text(item: str) -> str:
    is_value = f"NOT (starts_with({item}, '{{') OR starts_with({item}, '['))"
    return f"nullif(CASE WHEN {is_value} THEN json_extract_string({item}, '$') END, '')"


def _number(item: str) -> str:
    return f"""(CASE WHEN NOT starts_with({item}, '"') THEN {_text(item)} END)"""


def _datatype(item: str) -> str:
    return f"""CASE WHEN starts_with({item}, '"') THEN NULL WHEN {item} IN ('true', 'false') THEN '{values.XSD}boolean'
        WHEN regexp_full_match({item}, '-?\\d+') THEN '{values.XSD}integer' ELSE '{values.XSD}double' END"""
