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
_MONTHS = r"(\d+Y(\d+M)?|\d+M)"
_BASE64 = "([A-Za-z0-9+/] ?)"
# https://www.w3.org/TR/xml/#NT-Name
_NAME_START = (
    r"A-Z_a-z\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{200C}\x{200D}\x{2070}-\x{218F}"
    r"\x{2C00}-\x{2FEF}\x{3001}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFFD}\x{10000}-\x{EFFFF}"
)
_NAME_PART = rf"{_NAME_START}0-9.\x{{B7}}\x{{300}}-\x{{36F}}\x{{203F}}\x{{2040}}-"
_NCNAME = f"[{_NAME_START}][{_NAME_PART}]*"
_PATTERNS = {
    "gYear": _YEAR + _ZONE,
    "gYearMonth": f"{_YEAR}-{_MONTH}{_ZONE}",
    "gMonthDay": rf"--({_MONTH}-(0[1-9]|[12]\d)|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31){_ZONE}",
    "gMonth": f"--{_MONTH}{_ZONE}",
    "gDay": f"---{_DAY}{_ZONE}",
    "duration": rf"-?P(({_MONTHS}(\d+D)?|\d+D){_CLOCK}?|{_CLOCK})",
    "dayTimeDuration": rf"-?P(\d+D{_CLOCK}?|{_CLOCK})",
    "yearMonthDuration": f"-?P{_MONTHS}",
    "hexBinary": "([0-9a-fA-F]{2})*",
    "base64Binary": f"({_BASE64}{{4}})*{_BASE64}([AQgw] ?= ?=|{_BASE64}([AEIMQUYcgkosw048] ?=|{_BASE64}[A-Za-z0-9+/]))",
    "language": "[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*",
    "normalizedString": r"[^\t\r\n]*",
    "token": r"[^ \t\r\n]+( [^ \t\r\n]+)*",
    "Name": f"[:{_NAME_START}][:{_NAME_PART}]*",
    "NMTOKEN": f"[:{_NAME_PART}]+",
    "QName": f"({_NCNAME}:)?{_NCNAME}",
    **dict.fromkeys(["NCName", "ID", "IDREF"], _NCNAME),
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

_DATES = ["date", "dateTime", "dateTimeStamp"]
_TIME_OF_DAY = r"(?:[ T]\s*(\d\d?:.*))?$"
_LONG_SQL = 200  # a reading names its cell dozens of times, and planning takes time for each
_MARKS = ("point", "comma")
_ANY_TEXT = ["string", "anyURI"]
DATATYPES = [*_DATES, "time", "decimal", "double", "float", "boolean", *_INTEGERS, *_PATTERNS, *_ANY_TEXT]

# Each costs time to plan, so a slash stands for whatever is between the parts.
_CLEAR_DATES = ["%Y/%m/%d", "%Y%m%d"] + [
    weekday + form.replace("%b", month)
    for weekday in ("", "%A/")
    for form in ("%d/%b/%Y", "%b/%d/%Y")
    for month in ("%b", "%B")
]


@dataclass(frozen=True)
class Reading:
    """How to read one datatype. ``spelled`` gives the lexical form under a convention, or NULL."""

    is_plain: Callable[[str], str]
    spelled: Callable[[str, str], str]
    setting: str = ""
    conventions: tuple[str, ...] = ()
    plain_convention: str = ""  # the one that XSD's own spelling follows, where that can be misread
    witness: "Reading | None" = None  # a wider datatype, whose cells are the better evidence
    doubtful: str = ""  # the pattern of cells that one convention reads, but the other explains just as well

    def value(self, cell: str, convention: str | None, is_number: str = "") -> str:
        """The cell's lexical form; NULL where it has none or, with no convention, more than one.

        Where ``is_number`` holds, the source has typed the cell: then it has a point, whatever its column's text has.
        """
        if len(cell) > _LONG_SQL:
            return let("cell", cell, self.value("cell", convention, is_number))
        if is_number and self.conventions == _MARKS and convention != "point":
            return f"CASE WHEN {is_number} THEN {self.value(cell, 'point')} ELSE {self.value(cell, convention)} END"
        trimmed = _trimmed(cell)
        if convention or not self.conventions:
            other = self.spelled(trimmed, convention or "")
        else:
            both = f"[{', '.join(self.spelled(trimmed, each) for each in self.conventions)}]"
            other = let("b", both, "CASE WHEN (b[1] = b[2]) IS NOT false THEN coalesce(b[1], b[2]) END")
            other = f"CASE WHEN NOT {_matches(trimmed, self.doubtful)} THEN {other} END" if self.doubtful else other
        if self.rereads_plain(convention):
            return other
        return f"""CASE WHEN {self.is_plain(cell)} THEN {cell}
            WHEN {self.is_plain(trimmed)} THEN {trimmed} ELSE {other} END"""

    def rereads_plain(self, convention: str | None) -> bool:
        """Whether even a cell in XSD's spelling means something else under this convention."""
        return bool(self.plain_convention) and convention not in (None, self.plain_convention)

    def evidence(self, cell: str, is_number: str = "") -> list[str]:
        """Pairs of conditions: that only the first convention can read the cell, and that only the second can."""
        if not self.conventions:
            return []
        if len(cell) > _LONG_SQL:
            return [let("cell", cell, each) for each in self.evidence("cell", is_number)]
        trimmed = _trimmed(cell)
        first, second = (self.spelled(trimmed, each) for each in self.conventions)
        counts = f" AND NOT ({is_number})" if is_number and self.conventions == _MARKS else ""
        counts += f" AND NOT {_matches(trimmed, self.doubtful)}" if self.doubtful else ""
        own = [f"{first} IS NOT NULL AND {second} IS NULL{counts}", f"{second} IS NOT NULL AND {first} IS NULL{counts}"]
        return self.witness.evidence(cell, is_number) + own if self.witness else own

    def decide(self, evidence: list[int]) -> str | None:
        """Given how many cells meet each condition. The first pair that any cell meets decides."""
        pairs = zip(evidence[::2], evidence[1::2], strict=True)
        first, second = next(filter(any, pairs), (0, 0))
        return self.conventions[bool(second)] if bool(first) != bool(second) else None


def reading(datatype: str) -> Reading | None:
    """None for a datatype whose values are not checked."""
    name = datatype.removeprefix(XSD)
    if name in _DATES:
        return _dates(name)
    if name == "time":
        return Reading(lambda cell: _matches(cell, _TIME + _ZONE), lambda cell, _: _time(cell, _ZONE))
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


def is_number(cell: str) -> str:
    """Whether a cell has XSD's spelling of some number."""
    return _matches(cell, _DOUBLE)


def scientific(number: str) -> str:
    """XSD's canonical spelling of a double: 80.25 is 8.025E1."""
    mantissa = "v.sign || v.digits[1] || '.' || coalesce(nullif(v.digits[2:], ''), '0')"
    finite = _taken_apart(number, f"CASE WHEN v.digits = '' THEN '0.0E0' ELSE {mantissa} || 'E' || v.point - 1 END")
    return f"""CASE WHEN lower({number}) LIKE '%inf%' THEN regexp_extract({number}, '^-?') || 'INF'
        WHEN lower({number}) = 'nan' THEN 'NaN' ELSE coalesce({finite}, {number}) END"""


def positional(number: str) -> str:
    """1.5e-3 as 0.0015, and 10.00 as 10: equal numbers are equal text."""
    return _taken_apart(
        number,
        """CASE WHEN v.digits = '' THEN '0' ELSE v.sign ||
        CASE WHEN v.point <= 0 THEN '0.' || repeat('0', -v.point) || v.digits
        WHEN v.point < length(v.digits) THEN v.digits[:v.point] || '.' || v.digits[v.point + 1:]
        ELSE rpad(v.digits, v.point::INT, '0') END END""",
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


def _trimmed(cell: str) -> str:
    return f"trim({cell}, ' \t\r\n\xa0')"


def _boolean(cell: str, _: str) -> str:
    return f"""CASE WHEN lower({cell}) IN ('true', 'yes', 't', 'y') THEN 'true'
        WHEN lower({cell}) IN ('false', 'no', 'f', 'n') THEN 'false' END"""


def _time(cell: str, zone: str) -> str:
    """8:05 pm +0200 as 20:05:00+02:00, if that has the pattern ``zone`` at its end."""
    pattern = r"^(\d\d?)(:\d\d)(:\d\d(?:\.\d+)?)?\s*([AP]M)?\s*(Z|UTC|GMT)?(?:([+-]\d\d)(?::?(\d\d))?)?$"
    parts = f"regexp_extract(upper({cell}), {text(pattern)}, ['h', 'm', 's', 'half', 'utc', 'zh', 'zm'])"
    time = """lpad(CASE WHEN t.half = '' THEN t.h WHEN try_cast(t.h AS INT) BETWEEN 1 AND 12
            THEN (try_cast(t.h AS INT) % 12 + 12 * (t.half = 'PM')::INT)::VARCHAR END, 2, '0')
        || t.m || rpad(t.s, greatest(3, length(t.s))::INT, ':00')
        || CASE WHEN t.zh <> '' THEN t.zh || ':' || rpad(t.zm, 2, '0') WHEN t.utc <> '' THEN 'Z' ELSE '' END"""
    return let("t", parts, f"nullif(regexp_extract({time}, {text(f'^{_TIME}{zone}$')}), '')")


def _dates(name: str) -> Reading:
    zone = _ZONE.removesuffix("?") if name == "dateTimeStamp" else _ZONE
    pattern = f"{_YEAR}-{_MONTH}-{_DAY}{'' if name == 'date' else 'T' + _TIME}{zone}"

    def is_plain(cell: str) -> str:
        day = f"CASE WHEN {cell}[5] = '-' THEN {cell}[:10] ELSE regexp_extract({cell}, '^-?\\d+-..-..') END"
        return f"({_matches(cell, pattern)} AND try_cast({day} AS DATE) IS NOT NULL)"

    def spelled(cell: str, convention: str) -> str:
        forms = [*_CLEAR_DATES, "%d/%m/%Y" if convention == "day-first" else "%m/%d/%Y"]
        # A year of two digits leaves the century open, so it is never guessed.
        dated = r"^(\d{8}|\d{4}\D+\d+\D+\d+|\w[^:]*\D\d{4})"
        midnight = r"(?:[ T]\s*(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?[Aa][Mm]))?$"
        day = f"regexp_extract({cell}, {text(dated + (midnight if name == 'date' else _TIME_OF_DAY))}, 1)"
        day = f"strftime(try_strptime(regexp_replace({day}, '[-/., ]+', '/', 'g'), {forms}), '%Y-%m-%d')"
        if name == "date":
            return day
        time = f"coalesce(nullif(regexp_extract({cell}, {text(_TIME_OF_DAY)}, 1), ''), '0:00')"
        return f"({day} || 'T' || {_time(time, zone)})"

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
            number = let("d", number, f"CASE WHEN contains(lower(d), 'e') THEN {positional('d')} ELSE d END")
        return f"CASE WHEN {_matches(cell, shape)} AND {is_plain(number)} THEN {number} END"

    if whole:
        # 3.5 is no integer, but shows that 3.125 is not three thousand. Nor does 3.125 alone show that it is.
        doubtful = r"[+-]?[1-9]\d{0,2}\.\d{3}"
        return Reading(is_plain, spelled, "decimal_mark", _MARKS, witness=_numbers(_DECIMAL), doubtful=doubtful)
    return Reading(is_plain, spelled, "decimal_mark", _MARKS, plain_convention="point")
