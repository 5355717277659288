"""Reads cells as XSD values, in the spellings that people and spreadsheets use. Everything here writes SQL.

A cell such as 03/04/2020 or 1,234 can be read two ways. Its column decides: if some cells make sense
only one way and none only the other, that is the column's convention.
"""

from collections.abc import Callable
from dataclasses import dataclass

from stook.tables.engine import let, text

XSD = "http://www.w3.org/2001/XMLSchema#"

# https://www.w3.org/TR/xmlschema11-2/#built-in-primitive-datatypes
_ZONE = r"(Z|[+-]((0\d|1[0-3]):[0-5]\d|14:00))?"
_YEAR = r"-?([1-9]\d{3,}|0\d{3})"
_MONTH = r"(0[1-9]|1[0-2])"
_DAY = r"(0[1-9]|[12]\d|3[01])"
_TIME = r"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?|24:00:00(\.0+)?)"
_DECIMAL = r"[+-]?(\d+(\.\d*)?|\.\d+)"
_DOUBLE = rf"{_DECIMAL}([eE][+-]?\d+)?|[+-]?INF|NaN"
_CLOCK = r"(T(\d+H(\d+M)?(\d+(\.\d+)?S)?|\d+M(\d+(\.\d+)?S)?|\d+(\.\d+)?S))"
_PATTERNS = {
    "time": _TIME + _ZONE,
    "gYear": _YEAR + _ZONE,
    "gYearMonth": f"{_YEAR}-{_MONTH}{_ZONE}",
    "gMonthDay": f"--{_MONTH}-{_DAY}{_ZONE}",
    "gMonth": f"--{_MONTH}{_ZONE}",
    "gDay": f"---{_DAY}{_ZONE}",
    "duration": rf"-?P((\d+Y(\d+M)?(\d+D)?|\d+M(\d+D)?|\d+D){_CLOCK}?|{_CLOCK})",
    "hexBinary": "([0-9a-fA-F]{2})*",
}
_INTEGERS: dict[str, tuple[int | None, int | None]] = {
    "integer": (None, None),
    "nonNegativeInteger": (0, None),
    "positiveInteger": (1, None),
    "nonPositiveInteger": (None, 0),
    "negativeInteger": (None, -1),
}
for _name, _bits in {"long": 64, "int": 32, "short": 16, "byte": 8}.items():
    _INTEGERS[_name] = (-(1 << _bits - 1), (1 << _bits - 1) - 1)
    _INTEGERS[f"unsigned{_name.title()}"] = (0, (1 << _bits) - 1)

_UNCHECKED = (
    "string anyURI base64Binary dateTimeStamp dayTimeDuration yearMonthDuration language normalizedString token"
)
_UNCHECKED += " Name NCName NMTOKEN QName ID IDREF"
DATATYPES = ["date", "dateTime", "decimal", "double", "float", "boolean", *_INTEGERS, *_PATTERNS, *_UNCHECKED.split()]

_CLEAR_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"] + [
    form.replace("%b", month)
    for form in (
        "%d %b %Y",
        "%d-%b-%Y",
        "%d. %b %Y",
        "%b %d, %Y",
        "%b %d %Y",
        "%A, %b %d, %Y",
        "%A, %d %b %Y",
    )
    for month in ("%b", "%B")
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", "T%H:%M", "T%H:%M:%S"]


@dataclass(frozen=True)
class Reading:
    """How to read one datatype. ``spelled`` gives the lexical form under a convention, or NULL."""

    is_plain: Callable[[str], str]
    spelled: Callable[[str, str], str]
    setting: str = ""
    conventions: tuple[str, ...] = ()
    plain_convention: str = ""  # the one that XSD's own spelling follows, where that can be misread
    witness: "Reading | None" = None  # a wider datatype, whose cells are the better evidence

    def value(self, cell: str, convention: str | None) -> str:
        """The cell's lexical form; NULL where it has none or, with no convention, more than one."""
        trimmed = f"trim({cell}, ' \t\r\n\xa0')"
        if convention or not self.conventions:
            other = self.spelled(trimmed, convention or "")
        else:
            first, second = (self.spelled(trimmed, each) for each in self.conventions)
            other = f"CASE WHEN ({first} = {second}) IS NOT false THEN coalesce({first}, {second}) END"
        if self.rereads_plain(convention):
            return other
        return f"""CASE WHEN {self.is_plain(cell)} THEN {cell}
            WHEN {self.is_plain(trimmed)} THEN {trimmed} ELSE {other} END"""

    def rereads_plain(self, convention: str | None) -> bool:
        """Whether even a cell in XSD's spelling means something else under this convention."""
        return bool(self.plain_convention) and convention not in (None, self.plain_convention)

    def evidence(self, cell: str) -> list[str]:
        """Pairs of conditions: that only the first convention can read the cell, and that only the second can."""
        if not self.conventions:
            return []
        first, second = (self.spelled(f"trim({cell})", each) for each in self.conventions)
        own = [f"{first} IS NOT NULL AND {second} IS NULL", f"{second} IS NOT NULL AND {first} IS NULL"]
        return self.witness.evidence(cell) + own if self.witness else own

    def decide(self, evidence: list[int]) -> str | None:
        """Given how many cells meet each condition. The first pair that any cell meets decides."""
        pairs = zip(evidence[::2], evidence[1::2], strict=True)
        first, second = next(filter(any, pairs), (0, 0))
        return self.conventions[bool(second)] if bool(first) != bool(second) else None


def reading(datatype: str) -> Reading | None:
    """None for a datatype whose values are not checked."""
    name = datatype.removeprefix(XSD)
    if name in ("date", "dateTime"):
        return _dates(with_time=name == "dateTime")
    if name in _INTEGERS:
        return _numbers(r"[+-]?\d+", *_INTEGERS[name])
    if name in ("decimal", "double", "float"):
        return _numbers(_DECIMAL if name == "decimal" else _DOUBLE)
    if name == "boolean":
        return Reading(lambda cell: f"{cell} IN ('true', 'false', '1', '0')", _boolean)
    if name in _PATTERNS:
        return Reading(lambda cell: _matches(cell, _PATTERNS[name]), lambda *_: "NULL")
    return None


def is_valid(cell: str, datatype: str) -> str:
    """Whether a cell has XSD's own spelling of a datatype that is itself SQL."""
    readings = {name: each for name in DATATYPES if (each := reading(XSD + name))}
    cases = "".join(f"WHEN {text(XSD + name)} THEN {each.is_plain(cell)} " for name, each in readings.items())
    return f"CASE {datatype} {cases} ELSE true END"


def scientific(number: str) -> str:
    """XSD's canonical spelling of a double: 80.25 is 8.025E1."""
    mantissa = "v.sign || v.digits[1] || '.' || coalesce(nullif(v.digits[2:], ''), '0')"
    finite = _taken_apart(number, f"CASE WHEN v.digits = '' THEN '0.0E0' ELSE {mantissa} || 'E' || v.point - 1 END")
    return f"""CASE WHEN lower({number}) LIKE '%inf%' THEN regexp_extract({number}, '^-?') || 'INF'
        WHEN lower({number}) = 'nan' THEN 'NaN' ELSE coalesce({finite}, {number}) END"""


def _positional(number: str) -> str:
    """1.5e-3 as 0.0015."""
    return _taken_apart(
        number,
        """v.sign || CASE WHEN v.digits = '' THEN '0' WHEN v.point <= 0 THEN '0.' || repeat('0', -v.point) || v.digits
        WHEN v.point < length(v.digits) THEN v.digits[:v.point] || '.' || v.digits[v.point + 1:]
        ELSE rpad(v.digits, v.point::INT, '0') END""",
    )


def _taken_apart(number: str, body: str) -> str:
    """``body`` over v.sign, v.digits without outer zeros, and v.point: how many of them stand before the point."""
    pattern = r"^(?:\+|(-))?(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,3}))?$"
    parts = f"regexp_extract({number}, {text(pattern)}, ['sign', 'whole', 'fraction', 'power'])"
    point = "length(ltrim(m.whole || m.fraction, '0')) - length(m.fraction) + coalesce(try_cast(m.power AS INT), 0)"
    value = f"{{sign: m.sign, digits: trim(m.whole || m.fraction, '0'), point: {point}}}"
    return let("m", parts, f"CASE WHEN m.whole || m.fraction <> '' THEN {let('v', value, body)} END")


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {text(pattern)})"


def _boolean(cell: str, _: str) -> str:
    return f"""CASE WHEN lower({cell}) IN ('true', 'yes', 't', 'y') THEN 'true'
        WHEN lower({cell}) IN ('false', 'no', 'f', 'n') THEN 'false' END"""


def _dates(*, with_time: bool) -> Reading:
    pattern = f"{_YEAR}-{_MONTH}-{_DAY}{'T' + _TIME if with_time else ''}{_ZONE}"

    def is_plain(cell: str) -> str:
        day = f"CASE WHEN {cell}[5] = '-' THEN {cell}[:10] ELSE regexp_extract({cell}, '^-?\\d+-..-..') END"
        return f"({_matches(cell, pattern)} AND try_cast({day} AS DATE) IS NOT NULL)"

    def spelled(cell: str, convention: str) -> str:
        order = ["%d", "%m", "%Y"] if convention == "day-first" else ["%m", "%d", "%Y"]
        days = _CLEAR_DATES + [mark.join(order) for mark in "/.-"]
        moment = f"try_strptime({cell}, {[day + time for day in days for time in _TIMES]})"
        # A year of two digits leaves the century open, so it is never guessed.
        four_digit_year = _matches(cell, r"\d{8}|\d{4}\D.*|[^:]*\D\d{4}(\D.*)?")
        if with_time:
            iso = f"regexp_replace({cell}, ' ', 'T')"
            return f"""CASE WHEN {is_plain(iso)} THEN {iso}
                WHEN {four_digit_year} THEN strftime({moment}, '%Y-%m-%dT%H:%M:%S') END"""
        return f"""CASE WHEN {four_digit_year} AND {moment}::TIME = '00:00:00'
            THEN strftime({moment}, '%Y-%m-%d') END"""

    return Reading(is_plain, spelled, "dates", ("day-first", "month-first"))


def _numbers(pattern: str, least: int | None = None, most: int | None = None) -> Reading:
    whole = pattern == r"[+-]?\d+"

    def is_plain(cell: str) -> str:
        tests = [_matches(cell, pattern)]
        tests += [f"try_cast({cell} AS BIGNUM) >= '{least}'::BIGNUM"] if least is not None else []
        tests += [f"try_cast({cell} AS BIGNUM) <= '{most}'::BIGNUM"] if most is not None else []
        return f"({' AND '.join(tests)})"

    def spelled(cell: str, convention: str) -> str:
        mark, group = (".", ",") if convention == "point" else (",", ".")
        groups = f"[{group} '\u2019\xa0\u202f]"
        shape = rf"[+-]?(\d+|[1-9]\d{{0,2}}({groups}\d{{3}})+)?([{mark}]\d+)?([eE][+-]?\d+)?"
        number = f"replace(regexp_replace({cell}, {text(groups)}, '', 'g'), '{mark}', '.')"
        if whole:
            number = f"regexp_replace({number}, '\\.0+$', '')"
        elif pattern == _DECIMAL:  # not for integers: a spreadsheet's 1.23457E+11 has lost an identifier's digits
            number = let("d", number, f"CASE WHEN contains(lower(d), 'e') THEN {_positional('d')} ELSE d END")
        return f"CASE WHEN {_matches(cell, shape)} AND {is_plain(number)} THEN {number} END"

    marks = ("point", "comma")
    if whole:  # 3.5 is no integer, but shows that 3.125 is not three thousand
        return Reading(is_plain, spelled, "decimal_mark", marks, witness=_numbers(_DECIMAL))
    return Reading(is_plain, spelled, "decimal_mark", marks, plain_convention="point")
