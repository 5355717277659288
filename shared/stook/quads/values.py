"""Tells, in SQL, which literals a server may have spelled in its own way."""

from stook.quads.terms import may_be_rewritten
from stook.tables.engine import let

_XSD = "http://www.w3.org/2001/XMLSchema#"
_EXACT = r"decimal|\w*[iI]nteger|(unsigned)?(?i:long|int|short|byte)"
_UNITS = {"Y": 12, "M": 1}, {"D": 86400}, {"H": 3600, "M": 60, "S": 1}


def by_value(term: str) -> str:
    """Equal for an object and for what a server gives back of it, such as "01"^^xsd:int and "1"^^xsd:integer."""
    lexical = f"""regexp_extract({term}, '^"(.*)"', 1)"""
    kind = f"regexp_extract({term}, '<{_XSD}(\\w+)>$', 1)"
    zoned = "CASE WHEN regexp_matches(v, 'T.*[Z+-]') THEN 'Z' ELSE '' END"
    digits = r"regexp_replace(regexp_replace(v, '^\+?(-?)0*', '\1'), '\.0*$|(\.\d*[1-9])0+$', '\1')"
    value = f"""CASE WHEN regexp_full_match(k, '{_EXACT}') THEN 'number ' || regexp_replace({digits}, '^-$', '')
        WHEN k IN ('double', 'float') THEN 'float ' || printf('%.5e', try_cast(v AS DOUBLE)::DOUBLE + 0)
        WHEN k = 'boolean' THEN 'boolean ' || (v IN ('1', 'true'))
        WHEN starts_with(k, 'dateTime') THEN 'moment ' || try_cast(v AS TIMESTAMP) || {zoned}
        WHEN ends_with(k, 'uration') THEN 'duration ' || {_duration()}
        WHEN k = 'time' THEN 'time ' || regexp_replace(v, '\\.0+(Z|[+-].*|)$', '\\1') END"""
    spelled = f"regexp_replace(coalesce({value}, 'text ' || v), '[+-]00:00$', 'Z')"
    return f"""CASE WHEN {may_be_rewritten(term)} AND starts_with({term}, '"')
        THEN {let("v", f"trim({lexical})", let("k", kind, spelled))} ELSE {term} END"""


def valued(quads: str) -> str:
    """A relation of quads, with their objects by value as the column ``value``."""
    return f"(SELECT *, {by_value('object')} AS value FROM {quads})"


def without(quads: str, others: str) -> str:
    """The rows of one relation of quads that another does not have, in any spelling."""
    typed = f"WHERE {may_be_rewritten('object')}"
    rest = f"(FROM {quads} ANTI JOIN {others} USING (graph, subject, predicate, object))"
    return f"""(FROM {rest} WHERE NOT {may_be_rewritten("object")} UNION ALL
        SELECT * EXCLUDE (value) FROM {valued(f"(FROM {rest} {typed})")}
        ANTI JOIN {valued(f"(FROM (FROM {others} {typed}) SEMI JOIN {rest} USING (subject, predicate))")}
        USING (graph, subject, predicate, value))"""


def _duration() -> str:
    def total(part: int, units: dict[str, int]) -> str:
        found = f"regexp_extract(split_part(v, 'T', {part}), '([0-9.]+){{}}', 1)"
        return " + ".join(f"coalesce(try_cast({found.format(u)} AS DOUBLE), 0) * {n}" for u, n in units.items())

    months, days, time = _UNITS
    return f"concat_ws(' ', starts_with(v, '-'), {total(1, months)}, {total(1, days)} + {total(2, time)})"
