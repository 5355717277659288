"""Finds the ends of rows in a delimited file's bytes, without parsing its cells.

That shows whether a file is regular, and in which rows two editions of it differ. Exports mostly keep their
order, so equal stretches are skipped by comparing bytes. Any alignment gives a right answer, as only equal
whole rows are ever cancelled; a poor one only leaves more rows to parse.
"""

import re
from mmap import mmap

Bytes = bytes | mmap

_LONE_CR = re.compile(rb"\r(?!\n)")
_MOST_RETREATS = 16
_FIRST_BLOCK = 1 << 12
_LARGEST_BLOCK = 1 << 20
_BYTES_PER_STEP = 256  # stepping through more of a file than this allows is slower than parsing all of it


class _UnalignedError(Exception):
    """The files differ too much, or have a quote that only a real parser can judge."""


class RowEnds:
    """Knows only regular quotes: those around a whole cell, and doubled ones inside it."""

    def __init__(self, separator: bytes) -> None:
        mark = re.escape(separator)
        quoted_cell = rb'(?<![^%b\n])(?:"[^"]*+")++(?![^%b\r\n])' % (mark, mark)
        self._regular = re.compile(rb'(?:[^"]*+%b)*+[^"]*+' % quoted_cell)  # ends before an open or stray quote
        self.row = re.compile(rb'(?:[^"\n]*+%b)*+[^"\n]*+(?:\n|\Z)' % quoted_cell)

    def last(self, content: Bytes, start: int, end: int) -> int:
        """The last end of a row up to ``end`` or the first stray quote, given that a row begins at ``start``."""
        for _ in range(_MOST_RETREATS):
            end = content.rfind(b"\n", start, end) + 1
            found = self._regular.match(content, start, end) if end > start else None
            if not found:
                break
            if found.end() == end:
                return end
            end = found.end()
        return start

    def is_regular(self, content: Bytes, start: int, longest: int) -> bool:
        """Whether all quotes from ``start`` on are regular, no row is longer than this, and no CR stands alone."""
        if _LONE_CR.search(content, start):
            return False
        while len(content) - start > longest:
            if start == (start := self.last(content, start, start + longest)):
                return False
        return bool(self._regular.fullmatch(content, start))


def differing_rows(old: mmap, new: mmap, starts: tuple[int, int], ends: RowEnds) -> tuple[bytes, bytes] | None:
    """The rows of each file from ``starts`` on, less some that both have. None if a parser would do better."""
    try:
        return _Alignment(old, new, ends).run(*starts)
    except _UnalignedError:
        return None


class _Alignment:
    def __init__(self, old: mmap, new: mmap, ends: RowEnds) -> None:
        self._files = old, new
        self._ends = ends
        self._steps_left = 1000 + len(new) // _BYTES_PER_STEP

    def run(self, i: int, j: int) -> tuple[bytes, bytes]:
        old, new = self._files
        removed, added = [], []
        while i < len(old) and j < len(new):
            shared = self._ends.last(old, i, i + self._equal_bytes(i, j)) - i
            i, j = i + shared, j + shared
            next_i, next_j = self._meet(i, j)
            removed.append(old[i:next_i])
            added.append(new[j:next_j])
            i, j = next_i, next_j
        if len(old) - i + len(new) - j > len(new) // 4 + _LARGEST_BLOCK:
            raise _UnalignedError
        return b"".join([*removed, old[i:]]), b"".join([*added, new[j:]])

    def _equal_bytes(self, i: int, j: int) -> int:
        old, new = self._files
        most = min(len(old) - i, len(new) - j)
        length, block = 0, _FIRST_BLOCK
        while length + block <= most and old[i + length : i + length + block] == new[j + length : j + length + block]:
            length += block
            block = min(2 * block, _LARGEST_BLOCK)
        while block := block // 2:
            if length + block <= most and old[i + length : i + length + block] == new[j + length : j + length + block]:
                length += block
        return length

    def _meet(self, i: int, j: int) -> tuple[int, int]:
        """Step through both files until one has a row that the other has had, and return where that row is."""
        places = [i, j]
        seen: tuple[dict[bytes, int], dict[bytes, int]] = {}, {}
        while places[0] < len(self._files[0]) or places[1] < len(self._files[1]):
            self._steps_left -= 2
            if self._steps_left < 0:
                raise _UnalignedError
            for side, file in enumerate(self._files):
                if places[side] == len(file):
                    continue
                found = self._ends.row.match(file, places[side])
                if not found:
                    raise _UnalignedError
                row = found[0]
                if row in seen[1 - side] and row.endswith(b"\n"):
                    places[1 - side] = seen[1 - side][row]
                    return places[0], places[1]
                seen[side].setdefault(row, places[side])
                places[side] = found.end()
        return places[0], places[1]
