"""The form in which values are compared: what is only a matter of spelling is taken out."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stook.likeness.arrays import SPACE, Strings, flags, pack, unpack, without
from stook.ranges import Array

_DASH = "[-\u2010-\u2015]"
ORCID = r"(?i)^\s*(\S*orcid\S*[/:]\s*)?((\d{4}" + _DASH + r"){3}\d{3}[\dx]|000[09]\d{11}[\dx])/?\s*$"
DOI = r"(?i)^\s*(\S*doi\S*[/:]\s*)?10\.\d{4,9}(/|%2f)\S+\s*$"

_RESOLVER = r"^((https?://)?(www\.|dx\.)?(orcid|doi)\.org/|(urn:|info:)?(orcid|doi|issn|isbn|pmid)[:/ ]\s*)+"
_SUFFIX = r"(?i),\s*(jr|sr|ii+|ph\.?d|inc|ltd|llc)\b"
_ESCAPES = {"%2f": "/", "%28": "(", "%29": ")", "%3a": ":", "%3b": ";", "%3c": "<", "%3e": ">"}
_NO_VALUE = pa.array(["NULL", "null", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "\\N", "-"], pa.large_string())
_PLACEHOLDERS = pa.array(["null", "none", "na", "n/a", "nan", "unknown", "?", "0" * 16], pa.large_string())
# Letters that Unicode does not decompose.
_LETTERS = dict(zip("ßøłđðþæœıς’", ["ss", "o", "l", "d", "d", "th", "ae", "oe", "i", "σ", ""], strict=True))  # noqa: RUF001
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_PLAIN_BYTES = np.array(
    [byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() else SPACE for byte in range(256)], np.uint8
)


def filled(values: Strings) -> Strings:
    """Trimmed, and empty in place of what programs write for no value."""
    values = pc.utf8_trim_whitespace(values)
    absent = pc.is_in(values, _NO_VALUE)
    return pc.if_else(absent, "", values) if absent.true_count else values


def words(values: Strings) -> Strings:
    """Lower case, without accents or punctuation, and with one space between words."""
    foreign = pc.invert(pc.string_is_ascii(values))
    data, bounds = unpack(_where(values, foreign, _unaccented(values.filter(foreign))))
    data, bounds = without(data, bounds, data == ord("'"))
    data = _PLAIN_BYTES.take(data)
    spaces = data == SPACE
    spaces[1:] &= spaces[:-1].copy()
    spaces[:1] = False
    return pc.ascii_trim(pack(*without(data, bounds, spaces)), " ")


def squeezed(forms: Strings) -> Strings:
    data, bounds = unpack(forms)
    return pack(*without(data, bounds, data == SPACE))


def code(values: Strings) -> Strings:
    """Letters and digits only: for telephone numbers, postcodes and the like."""
    return squeezed(words(values))


def name(values: Strings) -> Strings:
    """As ``words``, with the initials of ``Smith JA`` set apart, and ``Smith, John`` turned round."""
    cited = pc.ascii_is_upper(pc.utf8_slice_codeunits(values, -2))
    apart = pc.replace_substring_regex(values.filter(cited), r"(\p{Ll},? [A-Z])([A-Z])([A-Z]?)$", r"\1 \2 \3")
    values = _where(values, cited, apart)
    listed = pc.match_substring(values, ",")
    turned = pc.replace_substring_regex(values.filter(listed), _SUFFIX, r" \1")
    return words(_where(values, listed, pc.replace_substring_regex(turned, r"^([^,]*),([^,]*)$", r"\2 \1")))


def identifier(values: Strings) -> Strings:
    """Without case or resolver, and without hyphens or spaces unless it is a DOI or a URL, where they count."""
    values = pc.utf8_lower(pc.utf8_trim_whitespace(values))
    pasted = pc.or_(pc.invert(pc.string_is_ascii(values)), pc.match_substring(values, "?"))
    dashed = pc.replace_substring_regex(values.filter(pasted), r"[\p{Pd}\x{2212}\p{Zs}]", "-")
    values = _where(values, pasted, pc.replace_substring_regex(dashed, r"(orcid\.org/[^?]*)\?.*|\p{Cf}", r"\1"))
    prefixed = pc.ascii_is_alpha(pc.utf8_slice_codeunits(values, 0, 1))
    values = pc.utf8_rtrim(_where(values, prefixed, _without_resolver(values.filter(prefixed))), "/")
    data, bounds = unpack(values)
    bare = pack(*without(data, bounds, (data == SPACE) | (data == ord("-"))))
    values = pc.if_else(pc.or_(pc.starts_with(values, "10."), pc.starts_with(values, "http")), values, bare)
    escaped = pc.match_substring(values, "%")
    decoded = values.filter(escaped)
    for escape, character in _ESCAPES.items():
        decoded = pc.replace_substring(decoded, escape, character)
    values = _where(values, escaped, decoded)
    return pc.if_else(pc.is_in(values, _PLACEHOLDERS), "", values)


def date(values: Strings) -> Strings:
    """``YYYYMMDD``, or as much of it as is given. ``03/04/2020`` is read day first, unless it cannot be."""
    values = pc.utf8_trim_whitespace(values)
    # A spreadsheet's count of days, where the cell lost its format.
    serial = pc.and_(pc.equal(pc.binary_length(values), 5), pc.ascii_is_decimal(values))
    days = values.filter(serial).cast(pa.int32()).to_numpy()
    values = _where(values, serial, pa.array((np.datetime64("1899-12-30") + days).astype(str), values.type))
    unusual = pc.invert(pc.match_substring_regex(values, r"^(\d{4}-\d\d-\d\d|\d+)$"))
    written = values.filter(unusual)
    if len(written):
        written = words(pc.replace_substring_regex(written, r"[T ]\d\d?:\d\d.*$", ""))
        written = pc.replace_substring_regex(written, r"(\d)(st|nd|rd|th)\b", r"\1")
        written = pc.replace_substring_regex(written, r"^([a-z]+) (\d\d?) (\d{4})$", r"\2 \1 \3")
        for number, month in enumerate(_MONTHS, 1):
            written = pc.replace_substring_regex(written, rf"\b{month}[a-z]*", f"{number:02}")
        for pattern, replacement in [
            (r"\b(\d)\b", r"0\1"),
            (r"^(\d\d) (1[3-9]|[23]\d) (\d{4})$", r"\3\1\2"),
            (r"^(?:(\d\d) )?(\d\d) (\d{4})$", r"\3\2\1"),
        ]:
            written = pc.replace_substring_regex(written, pattern, replacement)
    return code(_where(values, unusual, written))


def token(values: Strings) -> Strings:
    return values


def lengths(forms: Strings) -> Array:
    return flags(pc.utf8_length(forms))


def _where(values: Strings, mask: pa.Array, replacements: Strings) -> Strings:
    """Regular expressions are slow, so they are run only on the values that need them."""
    return pc.replace_with_mask(values, mask, replacements) if len(replacements) else values


def _without_resolver(values: Strings) -> Strings:
    return pc.replace_substring_regex(values, _RESOLVER, "")


def _unaccented(values: Strings) -> Strings:
    if not len(values):
        return values
    # Only the accents of Latin, Greek and Cyrillic: in other scripts, marks are vowels.
    values = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(values, "NFKD")), "[\u0300-\u036f]+", "")
    foreign = pc.invert(pc.string_is_ascii(values))
    rest = values.filter(foreign)
    for letter, plain in _LETTERS.items():
        rest = pc.replace_substring(rest, letter, plain)
    return _where(values, foreign, pc.replace_substring_regex(rest, r"[^\pL\pN\pM']+", " "))
