"""How the stored text of one reference gives its values."""

from dataclasses import dataclass

from stook.plugin import sql, values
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


@dataclass(frozen=True)
class SqlForm(Form):
    """https://www.w3.org/TR/r2rml/#natural-mapping"""

    type: str

    def value(self, cell: str, traits: list[str]) -> Value:
        zoned = rf"regexp_replace(replace({cell}, ' ', 'T'), '(:\d\d(\.\d+)?[+-]\d\d)$', '\1:00')"
        text = {
            "double": values.scientific(cell),
            "boolean": f"coalesce(try_cast({cell} AS BOOLEAN)::VARCHAR, {cell})",
            "dateTime": f"replace({zoned}, '+00:00', 'Z')",
            "time": f"replace({zoned}, '+00:00', 'Z')",
            "hexBinary": f"nullif(upper(ltrim({cell}, '\\x')), '')",
        }
        return Value(text.get(self.type, cell), datatype=self.type and values.XSD + self.type)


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
    """The cell is JSON. Strict RML gives numbers and truth values their datatypes, and takes no array for its items."""

    path: str
    is_list: bool  # the cell is an array of all that the path finds
    is_strict: bool

    def traits(self, cell: str) -> dict[str, str]:
        return {"array": f"starts_with({cell}, '[')", "other": f"""NOT starts_with({cell}, '"')"""}

    def value(self, cell: str, traits: list[str]) -> Value:
        if "other" not in traits:
            return Value(_text(cell))
        lost = sql.text(f"{self.path!r} is an object or array (name a field of it, or add [*] for its items)")
        if "array" not in traits or (self.is_strict and not self.is_list):
            failure = f"CASE WHEN {_is_nested(cell)} THEN {lost} END"
            return Value(_text(cell), False, failure, datatypes=_datatype(cell) if self.is_strict else "")
        items = _unwrapped(cell)
        if self.is_list and not self.is_strict:
            items = f"flatten([{_unwrapped('i')} FOR i IN {items}])"
        return Value(
            f"[{_text('v')} FOR v IN {items}]",
            True,
            f"CASE WHEN list_bool_or([{_is_nested('v')} FOR v IN {items}]) THEN {lost} END",
            datatypes=f"[{_datatype('v')} FOR v IN {items}]" if self.is_strict else "",
        )


def _unwrapped(item: str) -> str:
    return f"CASE WHEN starts_with({item}, '[') THEN json_extract({item}, '$[*]')::VARCHAR[] ELSE [{item}] END"


def _is_nested(item: str) -> str:
    return f"(starts_with({item}, '{{') OR starts_with({item}, '[')) AND strlen({item}) > 2"


def _text(item: str) -> str:
    is_value = f"NOT (starts_with({item}, '{{') OR starts_with({item}, '['))"
    return f"nullif(CASE WHEN {is_value} THEN json_extract_string({item}, '$') END, '')"


def _datatype(item: str) -> str:
    return f"""CASE WHEN starts_with({item}, '"') THEN NULL WHEN {item} IN ('true', 'false') THEN '{values.XSD}boolean'
        WHEN regexp_full_match({item}, '-?\\d+') THEN '{values.XSD}integer' ELSE '{values.XSD}double' END"""
