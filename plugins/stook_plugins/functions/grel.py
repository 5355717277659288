"""OpenRefine's functions: https://users.ugent.be/~bjdmeest/function/grel.ttl"""

import re
from typing import ClassVar

from stook.plugin import Checked, Function, Integer, Test, Tests, Text, Texts, sql
from stook_plugins.functions import GREL, patterns

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_UNITS = {
    "year": ("y",), "month": (), "week": ("w",), "day": ("d",), "hour": ("h",), "minute": ("m", "min"),
    "second": ("s", "sec"),
}  # fmt: skip


class Grel(Function):
    """GREL's functions on text, lists, truth values and dates."""

    namespaces = GREL
    synonyms: ClassVar[dict[str, str]] = {
        "valueParam": "valueParameter",
        "p_any_e": "valueParameter",
        "modeParam": "modeParameter",
        "param_find": "p_string_find",
        "param_replace": "p_string_replace",
        "param_string_sep": "p_string_sep",
        "param_string_sub": "string_sub",
        "p_int_i_from": "param_int_i_from",
        "p_int_i_opt_to": "param_int_i_opt_to",
        "param_a": "p_array_a",
        "p_regex": "p_string_regex",
        "p_datetime_d": "p_date_d",
        "p_string_timeunit": "p_string_unit",
        "string_strip": "string_trim",
        "string_slice": "string_substring",
        "string_get": "string_substring",
        "toTitlecase": "string_toTitlecase",
    }

    def toUpperCase(self, valueParameter: Text) -> Text:
        return f"upper(replace({valueParameter}, 'ß', 'SS'))"

    def toLowerCase(self, valueParameter: Text) -> Text:
        return f"lower({valueParameter})"

    def string_toTitlecase(self, valueParameter: Text) -> Text:
        return f"array_to_string([upper(w[1]) || lower(w[2:]) FOR w IN string_split({valueParameter}, ' ')], ' ')"

    def string_trim(self, valueParameter: Text) -> Text:
        ends = f"{valueParameter} < '!' OR right({valueParameter}, 1) < '!'"
        return f"CASE WHEN {ends} THEN trim({valueParameter}, ' \t\r\n\f\v') ELSE {valueParameter} END"

    def string_chomp(self, valueParameter: Text, p_string_sep: Text) -> Text:
        kept = f"length({valueParameter}) - length({p_string_sep}) * ends_with({valueParameter}, {p_string_sep})::INT"
        return f"left({valueParameter}, {kept})"

    def string_length(self, valueParameter: Text) -> Integer:
        return f"length({valueParameter})"

    def string_substring(
        self, valueParameter: Text, param_int_i_from: Integer, param_int_i_opt_to: Integer = ""
    ) -> Text:
        return _slice(valueParameter, param_int_i_from, param_int_i_opt_to)

    def string_indexOf(self, valueParameter: Text, string_sub: Text) -> Integer:
        return f"strpos({valueParameter}, {string_sub}) - 1"

    def string_lastIndexOf(self, valueParameter: Text, string_sub: Text) -> Integer:
        found = f"strpos(reverse({valueParameter}), reverse({string_sub}))"
        return f"CASE WHEN {found} = 0 THEN -1 ELSE length({valueParameter}) - length({string_sub}) - {found} + 1 END"

    def string_contains(self, valueParameter: Text, string_sub: Text) -> Test:
        return f"contains(coalesce({valueParameter}, ''), {string_sub})"

    def string_startsWith(self, valueParameter: Text, string_sub: Text) -> Test:
        return f"starts_with(coalesce({valueParameter}, ''), {string_sub})"

    def string_endsWith(self, valueParameter: Text, string_sub: Text) -> Test:
        return f"ends_with(coalesce({valueParameter}, ''), {string_sub})"

    def string_replace(self, valueParameter: Text, p_string_find: str, p_string_replace: Text) -> Text:
        if pattern := patterns.regex(p_string_find):
            groups = rf"regexp_replace(replace({p_string_replace}, '\', '\\'), '\$(\d)', '\\\1', 'g')"
            return f"regexp_replace({valueParameter}, {pattern}, {groups}, 'g')"
        return f"replace({valueParameter}, {sql.text(p_string_find)}, {p_string_replace})"

    def string_replaceChars(self, valueParameter: Text, p_string_find: Text, p_string_replace: Text) -> Text:
        return f"translate({valueParameter}, {p_string_find}, {p_string_replace})"

    def string_match(self, valueParameter: Text, p_string_regex: str) -> Texts:
        pattern = re.sub(r"(?s)^/(.+)/$", r"\1", p_string_regex)
        groups = len(re.findall(r"\((?!\?[^P<])", re.sub(r"\\.|\[.*?\]", "", pattern)))
        whole = sql.text(f"^(?:{pattern})$")
        found = ", ".join(f"regexp_extract({valueParameter}, {whole}, {i + bool(groups)})" for i in range(groups or 1))
        return f"CASE WHEN regexp_matches({valueParameter}, {whole}) THEN [{found}] END"

    def string_split(self, valueParameter: Text, p_string_sep: str) -> Texts:
        return patterns.split(valueParameter, p_string_sep)

    def escape(self, valueParameter: Text, modeParameter: str) -> Text:
        mode = modeParameter.lower()
        if mode not in ("html", "xml", "url"):
            raise ValueError(f"The mode {modeParameter!r} is not supported. Choose from: html, xml, url.")
        if mode == "url":
            valueParameter = f"url_encode({valueParameter})"
        unreserved = {f"%{ord(mark):02X}": mark for mark in "!*'()"}
        for old, new in {"url": unreserved, "html": _ENTITIES, "xml": _ENTITIES | {"'": "&apos;"}}[mode].items():
            valueParameter = f"replace({valueParameter}, {sql.text(old)}, {sql.text(new)})"
        return valueParameter

    def string_md5(self, valueParameter: Text) -> Text:
        return f"md5({valueParameter})"

    def string_sha1(self, valueParameter: Text) -> Text:
        return f"sha1({valueParameter})"

    def string_toString(self, valueParameter: Text, p_string_pattern: str = "") -> Checked:
        if not p_string_pattern:
            return valueParameter
        return patterns.formatted_date(valueParameter, p_string_pattern)

    def string_toNumber(self, valueParameter: Text) -> Checked:
        return rf"nullif(regexp_extract(trim({valueParameter}), '^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$'), '')"

    def array_join(self, p_array_a: Texts, p_string_sep: Text = "''") -> Text:
        whole = f"list_count({p_array_a}) = len({p_array_a})"
        return f"CASE WHEN {whole} THEN list_reduce({p_array_a}, lambda a, b: a || {p_string_sep} || b) END"

    def array_get(self, p_array_a: Texts, param_int_i_from: Integer, param_int_i_opt_to: Integer = "") -> Texts:
        return _slice(p_array_a, param_int_i_from, param_int_i_opt_to or f"nullif({param_int_i_from} + 1, 0)")

    def array_slice(self, p_array_a: Texts, param_int_i_from: Integer, param_int_i_opt_to: Integer = "") -> Texts:
        return _slice(p_array_a, param_int_i_from, param_int_i_opt_to)

    def array_length(self, p_array_a: Texts) -> Integer:
        return f"list_count({p_array_a})"

    def array_reverse(self, p_array_a: Texts) -> Texts:
        return f"list_reverse({p_array_a})"

    def array_sort(self, p_array_a: Texts) -> Texts:
        return f"list_sort({p_array_a})"

    def array_uniques(self, p_array_a: Texts) -> Texts:
        # Sorting brings equal values together; a search for each would take quadratic time.
        placed = f"list_sort(list_transform({p_array_a}, lambda a, i: {{'text': a, 'place': i}}))"
        is_first = "p[2] IS NULL OR p[1].text IS DISTINCT FROM p[2].text"
        firsts = f"[{{'place': p[1].place, 'text': p[1].text}} FOR p IN list_zip(s, [NULL] || s, true) IF {is_first}]"
        return f"[f.text FOR f IN list_sort({sql.let('s', placed, firsts)})]"

    def boolean_and(self, param_rep_b: Tests) -> Test:
        return f"list_bool_and({param_rep_b})"

    def boolean_or(self, param_rep_b: Tests) -> Test:
        return f"list_bool_or({param_rep_b})"

    def boolean_xor(self, param_rep_b: Tests) -> Test:
        return f"list_sum({param_rep_b}::INT[]) % 2 = 1"

    def boolean_not(self, bool_b: Test) -> Test:
        return f"NOT {bool_b}"

    def other_coalesce(self, p_any_rep_e: Texts) -> Text:
        return f"[a FOR a IN {p_any_rep_e} IF a <> ''][1]"

    def date_toDate(self, valueParameter: Text, p_string_pattern: str) -> Checked:
        return patterns.parsed_date(valueParameter, p_string_pattern, with_time=True)

    def date_datePart(self, p_date_d: Text, p_string_unit: str) -> Checked:
        if _unit(p_string_unit) == "week":  # of the month, as GREL has it
            return f"(day({patterns.local_time(p_date_d)}) - 1) // 7 + 1"
        return f"{_unit(p_string_unit)}({patterns.local_time(p_date_d)})"

    def date_inc(self, p_date_d: Text, p_dec_n: Integer, p_string_unit: str) -> Checked:
        later = f"try({patterns.local_time(p_date_d)} + to_{_unit(p_string_unit)}s({p_dec_n}::INT))"
        return f"{patterns.spelled(later)} || {patterns.zone(p_date_d)}"

    def date_diff(self, p_date_d: Text, p_datetime_d2: Text, p_string_unit: str) -> Checked:
        first, second = map(patterns.in_utc, (p_date_d, p_datetime_d2))
        return f"abs(date_sub('{_unit(p_string_unit)}', {first}, {second}))"


def _slice(value: str, start: str, end: str) -> str:
    """From 0, up to but without the end; below 0, from the back."""
    last = f"coalesce(CASE WHEN {end} < 0 THEN {end} - 1 ELSE {end} END, -1)" if end else "-1"
    return f"array_slice({value}, CASE WHEN {start} < 0 THEN {start} ELSE {start} + 1 END, {last})"


def _unit(written: str) -> str:
    for unit, short in _UNITS.items():
        if written.lower() in (unit, f"{unit}s", *short):
            return unit
    raise ValueError(f"There is no unit {written!r}. Choose from: {', '.join(_UNITS)}.")
