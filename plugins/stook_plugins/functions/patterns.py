"""Java's patterns for dates and separators, as SQL."""

import re

from stook.plugin import sql

_FIELDS = {
    "y": "%Y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y", "uuuu": "%Y", "YYYY": "%Y",
    "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "d": "%-d", "dd": "%d", "E": "%a", "EEE": "%a", "EEEE": "%A",
    "H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S",
    "SSS": "%g", "SSSSSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z",
}  # fmt: skip
_PIECE = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_ZONE = r"(:\d\d(?:\.\d+)?|^\d+-\d\d-\d\d) ?(Z|[+-]\d\d(?::?\d\d)?)$"
_ESCAPE = re.compile(r"\\[sSdDwWtnr\\|.,;*+?^$()\[\]{}]")
_SPACED_MARK = re.compile(r"( [*+?])?([,;:/]|\[[^\w\]]+\])[*+]?( [*+?]?)?")


def date_format(pattern: str) -> str:
    def translated(found: re.Match[str]) -> str:
        if not found[2]:
            return (found[1] or found[0][0]).replace("%", "%%")
        if found[0] not in _FIELDS:
            raise ValueError(f"The date pattern {pattern!r} has {found[0]!r}. Use these: {' '.join(_FIELDS)}.")
        return _FIELDS[found[0]]

    return _PIECE.sub(translated, pattern)


def parsed_date(value: str, pattern: str, *, with_time: bool) -> str:
    """In XSD's spelling. A moment with a zone is given in UTC."""
    form = date_format(pattern)
    zoned = "%z" in form and with_time
    if "%z" in form:
        offset = r"\s*(Z|[+-]\d\d:?\d\d)$"  # a date alone is the local one
        value = f"regexp_replace({value}, 'Z$', '+00')" if zoned else f"regexp_replace({value}, '{offset}', '')"
        form = form if zoned else form.replace("%z", "").rstrip()
    moment = f"try_strptime({value}, {sql.text(form)}){' AT TIME ZONE ' + sql.text('UTC') if zoned else ''}"
    written = f"{spelled('t')} || '{'Z' * zoned}'" if with_time else "t::DATE::VARCHAR"
    return sql.let("t", moment, f"CASE WHEN year(t) >= 100 THEN {written} END")  # yyyy would take 20 for the year 20


def formatted_date(value: str, pattern: str) -> str:
    """As its own clock shows it, and with its own offset; one without is in UTC. A quoted 'Z' asks for UTC."""
    pieces = list(_PIECE.finditer(pattern))
    zones = [each for each in pieces if _FIELDS.get(each[0]) == "%z"]
    is_utc = not zones and any(each[0] == "'Z'" for each in pieces)
    moment = in_utc(value) if is_utc else local_time(value)
    parts, start = [], 0
    for each in [*zones, None]:
        if text := pattern[start : each and each.start()]:
            parts.append(f"strftime({moment}, {sql.text(date_format(text))})")
        if each:
            parts.append(f"CASE WHEN {moment} IS NOT NULL THEN {_offset(value, each[0])} END")
            start = each.end()
    return " || ".join(parts)


def local_time(value: str) -> str:
    """As its own clock shows it."""
    return rf"try_cast(regexp_replace({value}, '{_ZONE}', '\1') AS TIMESTAMP)"


def in_utc(value: str) -> str:
    """A cast alone would drop the offset."""
    minutes = "coalesce(60 * try_cast(o[:3] AS INT) + try_cast(o[1] || o[5:] AS INT), 0)"
    return f"try({local_time(value)} - to_minutes({sql.let('o', zone(value), minutes)}))"


def zone(value: str) -> str:
    """In XSD's spelling. Empty if there is none."""
    written = f"replace(regexp_extract({value}, '{_ZONE}', 2), ':', '')"
    return sql.let("z", written, "CASE WHEN length(z) > 1 THEN z[:3] || ':' || rpad(z[4:], 2, '0') ELSE z END")


def _offset(value: str, field: str) -> str:
    compact = "replace(o, ':', '')"
    written = {"XXX": "o", "X": "replace(replace(o, ':00', ''), ':', '')"}.get(field, compact)
    utc = "+0000" if field == "Z" else "Z"
    return sql.let("o", zone(value), f"CASE WHEN o IN ('', 'Z', '+00:00') THEN '{utc}' ELSE {written} END")


def spelled(moment: str) -> str:
    return f"replace(({moment})::VARCHAR, ' ', 'T')"


def split(value: str, separator: str) -> str:
    """Some engines take the separator for a regular expression, so one that can be nothing else is read so."""
    if pattern := regex(separator):
        return f"string_split_regex({value}, {pattern})"
    is_pattern = _ESCAPE.search(separator) or (_SPACED_MARK.fullmatch(separator) and re.search(r"[*+?\[]", separator))
    return f"{'string_split_regex' if is_pattern else 'string_split'}({value}, {sql.text(separator)})"


def regex(pattern: str) -> str | None:
    """GREL writes one between slashes. So is a piece of an address written, such as /people/, which is plain text."""
    is_plain = re.fullmatch(r"/+|/(?=.*[^\W_])[\w~%./-]+/", pattern)
    return sql.text(pattern[1:-1]) if re.fullmatch(r"/.+/", pattern, re.DOTALL) and not is_plain else None
