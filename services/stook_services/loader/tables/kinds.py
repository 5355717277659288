"""What the client knows of a column's type. Values travel as text, and everything here writes DuckDB's SQL."""

import re
from dataclasses import dataclass

from stook.tables.engine import text

_INTEGERS = {"smallint": "SMALLINT", "integer": "INTEGER", "bigint": "BIGINT"}
# Trailing zeros of fractions, outside strings: 1.50 equals 1.5, in an array or in jsonb too.
_IDLE_ZEROS = text(r'("(?:[^"\\]|\\.)*")|(\.\d*[1-9])0+\b|\.0+\b')
_WITHOUT_IDLE_ZEROS = rf"regexp_replace(@, {_IDLE_ZEROS}, '\1\2', 'g')"
_AS_NUMBER = r"""CASE WHEN regexp_full_match(@, '-?\d{1,18}(\.0*)?') THEN split_part(@, '.', 1)::BIGINT::VARCHAR
    ELSE coalesce(regexp_replace(try_cast(@ AS DOUBLE)::VARCHAR, '\.0$', ''), @) END"""
_AS_JSON = "CASE WHEN json_valid(@) THEN json_normalize(@)::VARCHAR ELSE @ END"


@dataclass(frozen=True)
class Kind:
    """In each piece of SQL, @ stands for the cell."""

    plain: str = "true"  # the database is sure to take the cell, as it is
    form: str = "@"  # equal for values that the database holds to be equal
    datatype: str = ""  # the XSD datatype by whose readings other spellings are understood
    spelling: str = "@"  # turns XSD's spelling into the database's
    valid: str = "true"  # of such a value, where the database cannot be asked
    is_text: bool = False
    advice: str = ""  # for a value that is not valid


def of(template: str, cell: str) -> str:
    return f"({template.replace('@', cell)})"


def postgres_kind(declared: str, base: str) -> Kind:
    """``base`` is what a domain stands on. Only the server knows a domain's rules."""
    if declared != base:
        kind = postgres_kind(base, base)
        return Kind("false", kind.form, kind.datatype, is_text=kind.is_text)
    name, sizes = _taken_apart(declared)
    if name in _INTEGERS:
        return Kind(_survives(_INTEGERS[name]), datatype="integer")
    if name in ("text", "character varying", "character", "citext"):
        form = {"character": "rtrim(@, ' ')", "citext": "lower(@)"}.get(name, "@")
        return Kind(f"length(@) <= {sizes[0]}" if sizes else "true", form, is_text=True)
    if name == "numeric":
        digits, scale = sizes or (200, 100)
        return Kind(_decimal(digits - scale, scale), _WITHOUT_IDLE_ZEROS, "decimal")
    if name in ("real", "double precision"):
        width = "FLOAT" if name == "real" else "DOUBLE"
        return Kind(_decimal(30, 30), f"(try_cast(@ AS {width}) + 0)::VARCHAR", "double")
    return {
        "boolean": Kind("@ IN ('true', 'false')", datatype="boolean"),
        "date": Kind(_is_iso("DATE"), datatype="date"),
        "timestamp without time zone": Kind("false" if sizes else _is_iso("TIMESTAMP"), datatype="dateTime"),
        "timestamp with time zone": Kind("false", datatype="dateTime"),
        "uuid": Kind(_survives("UUID")),
        "json": Kind("false", _AS_JSON),
        "jsonb": Kind("false", _WITHOUT_IDLE_ZEROS),
        "numeric[]": Kind("false", _WITHOUT_IDLE_ZEROS),
    }.get(name, Kind("false"))


def other_kind(declared: str, *, is_sqlite: bool) -> Kind:
    """SQLite stores anything anywhere, so the client holds each cell to the type's name.

    https://www.sqlite.org/datatype3.html#determination_of_column_affinity
    """
    name, sizes = _taken_apart(declared.lower())
    if name.endswith("[]") or not name or re.search("char|clob|text|blob|enum", name):
        fits = f"length(@) <= {sizes[0]}" if sizes and "char" in name and not is_sqlite else "true"
        return Kind(fits, "rtrim(@, ' ')" if name == "char" else "@", valid=fits, is_text=True)
    if re.search(r"int(eger|\d)?\b|serial", name) and "point" not in name:
        fits = "try_cast(@ AS BIGINT) IS NOT NULL"
        return Kind(_survives("BIGINT"), "@", "integer", "coalesce(try_cast(@ AS BIGINT)::VARCHAR, @)", fits)
    if re.match("real|floa|doub|numeric|decimal|number", name):
        rounded = f"coalesce(try_cast(@ AS DECIMAL(38, {sizes[1]}))::VARCHAR, @)" if sizes[1:] else ""
        form = _AS_NUMBER if is_sqlite or not rounded else rounded
        return Kind(_decimal(30, 30), form, "double", valid="isfinite(try_cast(@ AS DOUBLE))")
    if name.startswith("bool"):
        truth = "coalesce(try_cast(@ AS BOOLEAN)::INT::VARCHAR, @)"
        return Kind("@ IN ('0', '1')", truth, "boolean", truth)
    if name.startswith(("datetime", "timestamp")):
        moment = r"""CASE WHEN regexp_matches(@, ':.*[Z+-]') THEN replace(@, 'T', ' ')
            ELSE coalesce(try_cast(@ AS TIMESTAMP)::VARCHAR, @) END"""
        return Kind(_is_iso("TIMESTAMP"), moment, "dateTime", "replace(@, 'T', ' ')")
    if name == "date":
        return Kind(_is_iso("DATE"), datatype="date")
    if name.startswith("json"):
        return Kind("json_valid(@)", _AS_JSON, valid="json_valid(@)")
    if not is_sqlite or name == "any":
        return Kind(form=_AS_NUMBER if is_sqlite else "@")
    # Any other name, even STRING, has numeric affinity: 007 would be stored as 7.
    stays = rf"NOT regexp_full_match(@, '\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*') OR ({_AS_NUMBER}) = @"
    return Kind(stays, _AS_NUMBER, valid=stays, advice="SQLite would store it as a number, unless the column is TEXT")


def _taken_apart(declared: str) -> tuple[str, list[int]]:
    """numeric(13,3) as its name and sizes."""
    sizes = re.search(r"\(([-\d, ]+)\)", declared)
    name = re.sub(r" ?\(.*\)| collate .*", "", declared).removeprefix("public.")
    return name, [int(size) for size in sizes[1].split(",")] if sizes else []


def _survives(cast: str) -> str:
    return f"try_cast(@ AS {cast})::VARCHAR = @"


def _is_iso(cast: str) -> str:
    return f"{_survives(cast)} AND @[5] = '-' AND NOT contains(@, '(')"


def _decimal(whole: int, scale: int) -> str:
    if not (0 < whole <= 1000 and 0 <= scale <= 1000):
        return "false"
    fraction = rf"(\.\d{{1,{scale}}})?" if scale else ""
    return rf"regexp_full_match(@, '(0|-?[1-9]\d{{0,{whole - 1}}}){fraction}')"
