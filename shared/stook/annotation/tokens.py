"""Lays texts end to end and cuts them into words. Positions count code points, and never move."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from stook.annotation import english, words
from stook.ranges import Array

LETTER, SPACE, PAUSE, STOP, END, _UNSEEN = range(6)
"""The kinds of character, each a stronger divide than the one before. ``END`` divides paragraphs and texts."""

BLANK_LINE = r"\n(?=[^\S\n]*\n)"

_MANY_WORDS = 5000
_MARKS = {
    **dict.fromkeys(",()[]\t", PAUSE),
    **dict.fromkeys(".;:!?\u3002|\u00a6\u2502\u2503\u2551\uff5c\u2022", STOP),  # with the bars of tables, and a bullet
    **dict.fromkeys("\0\f\u2029", END),
}
_UNSEEN_IN_WORDS = "\u00ad\u200c\u200d\u2060\ufeff"  # the soft hyphen, and the joiners
_kinds = np.full(0x110000, _UNSEEN, np.uint8)
_PREFIX_ENDS = "".join({each[-1] + each[-1].upper() for each in english.PREFIXES})
_AFTER_PREFIX = "|".join(
    rf"(?<=\b(?i:{'|'.join(each for each in english.PREFIXES if len(each) == size)})-)"
    for size in sorted(set(map(len, english.PREFIXES)))
)
# Each is replaced by as many characters, and is looked for only in a text that has its mark.
_RESPELLINGS = [
    ("'", re.compile(r"'s\b"), "  "),
    ("\u2019", re.compile("\u2019s\\b"), "  "),
    ("+", re.compile(r"\+(?=\w)"), " "),  # but it is part of "CD4+"
    ("-", re.compile(rf"-(?<=[{_PREFIX_ENDS}]-)(?:{_AFTER_PREFIX})(?=\w)"), words.JOINER),
    ("\u00ad", re.compile(r"\u00ad\n(?<=\w.\n)(?=\w)"), words.JOINER * 2),
    ("\u00ad", re.compile(r"\u00ad\r\n(?<=\w.\r\n)(?=\w)"), words.JOINER * 3),
    *((mark, re.compile(rf"{mark}(?<=\w.)(?=\w)"), words.JOINER) for mark in _UNSEEN_IN_WORDS),
    ("\n", re.compile(BLANK_LINE), "\0"),
    ("\r", re.compile(r"\r(?=[ \t]*\r)(?![ \t]*\r\n)"), "\0"),
]


def _kind(character: str) -> int:
    is_emoji_mark = "\ufe00" <= character <= "\ufe0f"
    is_letter = unicodedata.category(character)[0] in "LNM" and not is_emoji_mark
    return LETTER if is_letter else _MARKS.get(character, SPACE)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def kinds_of(codes: Array) -> Array:
    kinds = _kinds.take(codes)
    if _UNSEEN in kinds.tobytes():
        unseen = list(set(codes[kinds == _UNSEEN].tolist()))
        _kinds[unseen] = [_kind(chr(code)) for code in unseen]
        return _kinds.take(codes)
    return kinds


class Texts:
    def __init__(self, texts: Sequence[str]) -> None:
        self.whole = "\0".join(["", *texts, ""])
        self.begins = np.array([*accumulate((len(text) + 1 for text in texts), initial=1)])

    def owners(self, positions: Array) -> Array:
        """Which text each position is in."""
        return self.begins[1:].searchsorted(positions, "right")


@dataclass
class Tokens:
    starts: Array
    ends: Array
    divides: Array  # the strongest kind of character between each word and the next
    columns: Array

    @classmethod
    def of(cls, texts: Texts) -> "Tokens":
        text = texts.whole
        for mark, pattern, replacement in _RESPELLINGS:
            if mark in text:
                text = pattern.sub(replacement, text)
        codes = code_points(text)
        kinds = kinds_of(codes)
        if "+" in text:
            kinds[codes == ord("+")] = LETTER
        in_word = kinds == LETTER
        starts, ends = ((in_word[1:] != in_word[:-1]).nonzero()[0] + 1).reshape(-1, 2).T.copy()
        spaced = np.maximum(codes * in_word, ord(" "))
        marks, divides = (kinds > SPACE).nonzero()[0], np.full(len(ends) + 1, SPACE, np.uint8)
        np.maximum.at(divides, ends.searchsorted(marks, "right"), kinds[marks])
        return cls(starts, ends, divides[1:], _columns(spaced, starts))


def _columns(spaced: Array, starts: Array) -> Array:
    """Of many words, only the distinct ones become Python strings."""
    if len(starts) < _MANY_WORDS:
        return words.columns(str(spaced.data, "utf-32-le").split())
    bounds = (np.append(starts, len(spaced)) * spaced.itemsize).astype(np.int32)
    each = pa.Array.from_buffers(pa.binary(), len(starts), [None, pa.py_buffer(bounds), pa.py_buffer(spaced)])
    encoded = each.dictionary_encode()
    distinct = str(encoded.dictionary.buffers()[2], "utf-32-le").split()
    return words.columns(distinct).take(np.asarray(encoded.indices), 0)
