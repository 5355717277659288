"""N-Triples terms in SQL, spelled exactly as the RDF parser spells them, so that equal terms are equal text."""

from collections.abc import Iterable

from stook.tables.engine import text

RDF_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
QUAD = "graph, subject, predicate, object"
COLUMNS = f"document, {QUAD}"
NO_ROWS = f"""(SELECT {", ".join(f"NULL::VARCHAR AS {name}" for name in COLUMNS.split(", "))},
    0::BIGINT AS n WHERE false)"""

# https://www.rfc-editor.org/rfc/rfc3987#section-2.2
_UCS = r"\x{A0}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFEF}\x{E1000}-\x{EFFFD}" + "".join(
    rf"\x{{{plane:X}0000}}-\x{{{plane:X}FFFD}}" for plane in range(1, 14)
)
_PRIVATE = r"\x{E000}-\x{F8FF}\x{F0000}-\x{FFFFD}\x{100000}-\x{10FFFD}"


def _characters(more: str) -> str:
    return rf"([A-Za-z0-9._~!$&'()*+,;={more}{_UCS}-]|%[0-9A-Fa-f]{{2}})"


_PATH = _characters(":@/")
_GROUP, _OCTET = "[0-9A-Fa-f]{1,4}", r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_LAST_TWO = rf"({_GROUP}:{_GROUP}|{_OCTET}(\.{_OCTET}){{3}})"
_ENDINGS = [*(f"({_GROUP}:){{{count}}}{_LAST_TWO}" for count in range(6, -1, -1)), _GROUP, ""]
_IPV6 = "|".join(
    [
        _ENDINGS[0],
        f"::{_ENDINGS[1]}",
        *(f"(({_GROUP}:){{0,{i}}}{_GROUP})?::{end}" for i, end in enumerate(_ENDINGS[2:])),
    ]
)
_HOST = rf"(\[({_IPV6})\]|{_characters('')}*)"
_SCHEME = "[A-Za-z][A-Za-z0-9+.-]*:"
_IRI = (
    rf"{_SCHEME}(//({_characters(':')}*@)?{_HOST}(:\d*)?(/{_PATH}*)?|/?({_characters(':@')}{_PATH}*)?)"
    rf"(\?{_characters(':@/?' + _PRIVATE)}*)?(#{_characters(':@/?')}*)?"
)
# No registered language has a longer code, so "english" is a mistake although the grammar allows it.
LANGUAGE = (
    r"[a-z]{2,3}(-[a-z]{3}){0,3}(-[a-z]{4})?(-([a-z]{2}|[0-9]{3}))?(-([a-z0-9]{5,8}|[0-9][a-z0-9]{3}))*"
    r"(-[0-9a-wy-z](-[a-z0-9]{2,8})+)*(-x(-[a-z0-9]{1,8})+)?|x(-[a-z0-9]{1,8})+"
)


def quoted(value: str) -> str:
    """A string as a plain literal. JSON's escapes are those of canonical N-Triples, but for three."""
    term = f"to_json({value})::VARCHAR"
    for code in (0x7F, 0xFFFE, 0xFFFF):
        term = f"replace({term}, chr({code}), '\\u{code:04X}')"
    return term


def iri_safe(value: str) -> str:
    """Percent-encode all but the unreserved characters of an IRI: https://www.w3.org/TR/r2rml/#dfn-iri-safe"""
    only_ascii_encoded = f"url_decode(regexp_replace(url_encode({value}), '%([0-7])', '%25\\1', 'g'))"
    one_by_one = f"""array_to_string([CASE WHEN regexp_matches(c, '[{_UCS}]') THEN c ELSE url_encode(c) END
        FOR c IN regexp_extract_all({value}, '(?s).')], '')"""
    return f"""CASE WHEN strlen({value}) = length({value}) THEN url_encode({value})
        WHEN regexp_matches({value}, '[^\\x00-\\x7F{_UCS}]') THEN {one_by_one} ELSE {only_ascii_encoded} END"""


def has_scheme(value: str) -> str:
    return f"regexp_matches({value}, '^{_SCHEME}')"


def checked_iri(value: str, base: str | None, *, spaces: bool = False) -> str:
    """A string as an IRI term, put after the base if it has no scheme; NULL if it is no valid IRI."""
    if base:
        value = f"CASE WHEN {has_scheme(value)} THEN {value} ELSE {text(base)} || {value} END"
    tested = f"replace({value}, ' ', '%20')" if spaces else value
    return f"CASE WHEN regexp_full_match({tested}, {text(_IRI)}) THEN '<' || {value} || '>' END"


def checked_language(tag: str) -> str:
    """A language tag in lower case; NULL if it is none. https://www.rfc-editor.org/rfc/rfc5646#section-2.1"""
    return f"CASE WHEN regexp_full_match(lower({tag}), {text(LANGUAGE)}) THEN lower({tag}) END"


def plain_text(term: str) -> str:
    """A literal's text, without its language or datatype; an IRI without its brackets; NULL for the rest."""
    return f"""CASE WHEN {is_iri(term)} THEN {term}[2:-2] WHEN NOT starts_with({term}, '"') THEN NULL
        WHEN contains({term}, '\\') THEN json_extract_string(regexp_extract({term}, '^".*"'), '$')
        ELSE regexp_extract({term}, '^"(.*)"', 1) END"""


def among(column: str, terms: Iterable[str]) -> str:
    """A condition that lets the reader skip parts of a file."""
    listed = ", ".join(map(text, sorted(terms)))
    return f"{column} IN ({listed})" if listed else "false"


def is_iri(term: str) -> str:
    return f"(starts_with({term}, '<') AND NOT starts_with({term}, '<<'))"


def is_blank(term: str) -> str:
    return f"starts_with({term}, '_')"


def has_blank_node() -> str:
    """Of a row of quads."""
    return "(" + " OR ".join(map(is_blank, ("subject", "object", "coalesce(graph, '')"))) + ")"


def may_be_rewritten(term: str) -> str:
    """Whether a store may take this object for another, as it takes "01" and "1" for one integer."""
    return f"""(ends_with({term}, '>') AND (starts_with({term}, '"') OR starts_with({term}, '<<')))"""


def statement(*terms: str) -> str:
    """A line of N-Quads. A graph that is NULL is left out."""
    return f"concat_ws(' ', {', '.join(terms or ('subject', 'predicate', 'object', 'graph'))}, '.')"
