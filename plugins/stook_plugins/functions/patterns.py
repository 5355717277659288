"""Java's patterns for dates and separators, as SQL."""

import re

from stook.plugin import sql

_FIELDS = {
    "y": "%Y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y", "uuuu": "%Y", "YYYY": "%Y",
    "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "d": "%-d", "dd": "%d", "E": "%a", "EEE": "%a", "EEEE": "%A",
    "H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S",
    "SSS": "%g", "SSSSSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z",
}  # fmt: skip


def date_format(pattern: str) -> str:
    def translated(found: re.Match[str]) -> str:
        if not found[2]:
            return (found[1] or found[0][0]).replace("%", "%%")
        if found[0] not in _FIELDS:
            raise ValueError(f"The date pattern {pattern!r} has {found[0]!r}. Use these: {' '.join(_FIELDS)}.")
        return _FIELDS[found[0]]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*|%", translated, pattern)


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


def spelled(moment: str) -> str:
    return f"replace(({moment})::VARCHAR, ' ', 'T')"


def split(value: str, separator: str) -> str:
    """Some engines take the separator for a regular expression, so one that can be nothing else is read so."""
    is_pattern = re.search(r"\\.|\[.+\]|[^*+?][*+]", separator)
    return f"{'string_split_regex' if is_pattern else 'string_split'}({value}, {sql.text(separator)})"


def regex(pattern: str) -> str | None:
    """GREL writes one between slashes."""
    return sql.text(pattern[1:-1]) if re.fullmatch(r"/.+/", pattern, re.DOTALL) else None
