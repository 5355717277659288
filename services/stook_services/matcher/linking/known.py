"""The known side, prepared once. It can be kept in a file, which opens without being read."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from stook import arrays as files
from stook.errors import StookError
from stook.likeness.arrays import sizes_of
from stook.ranges import Array, firsts
from stook_services.matcher.linking.columns import Column, fingerprints, in_parallel
from stook_services.matcher.linking.frequencies import Counts, Frequencies
from stook_services.matcher.linking.index import Index
from stook_services.matcher.linking.keys import Plan
from stook_services.matcher.linking.kinds import GRADED
from stook_services.matcher.linking.postings import Postings
from stook_services.matcher.linking.records import Kind, Side
from stook_services.matcher.linking.spellings import Spellings

FORMAT = 1  # of models and prepared sides; raise it when forms, keys or grades change
_MOST_PAIRED = 8
_MOSTLY_UNIQUE = 0.6
_BYTES_WITH_GRAMS = 1_500_000
_BYTES_OF_TEXT_WITH_GRAMS = 30_000_000  # free text has few other keys to be found by


@dataclass(frozen=True)
class Known:
    count: int
    names: list[str]
    columns: list[Column]
    frequencies: list[Frequencies]
    fingerprints: Array
    index: Index

    @classmethod
    def of(cls, side: Side, kinds: Mapping[str, Kind]) -> "Known":
        if not kinds:
            raise ValueError("Records cannot be matched without a field to compare.")
        columns = columns_of(side, kinds)
        prints = fingerprints(columns, side.count)
        # Copies of a record do not make its values common.
        order = np.argsort(prints)
        originals = np.sort(order[firsts(prints[order])])
        frequencies = in_parallel(
            lambda each: Frequencies.of(each[0], each[1], originals), zip(columns, kinds.values(), strict=True)
        )
        index = Index.of(columns, frequencies, side.count, _plan(columns, frequencies))
        return cls(side.count, list(kinds), columns, frequencies, prints, index)

    @property
    def kinds(self) -> dict[str, Kind]:
        return dict(zip(self.names, self.index.plan.kinds, strict=True))

    @cached_property
    def leading(self) -> int | None:
        """The field of free text that names a record, such as a title, if there is one."""
        kinds = self.index.plan.kinds
        singles = {
            field: each.single_share * each.total
            for field, each in enumerate(self.frequencies)
            if each.kind in GRADED and each.single_share > _MOSTLY_UNIQUE and "name" not in kinds[:field]
        }
        # Of those that are about as often unique, the first: a title comes before a description.
        return next((field for field, count in singles.items() if count > 0.9 * max(singles.values())), None)

    def save(self, path: Path) -> None:
        arrays: list[pa.Array] = []
        outline = json.dumps({"format": FORMAT, "known": _outline(self, arrays)})
        files.save({str(i): each for i, each in enumerate(arrays)}, path, outline)

    @staticmethod
    def open(path: Path) -> "Known":
        try:
            outline = json.loads(files.note_of(path) or "{}")
        except pa.ArrowInvalid:
            outline = {}
        if outline.get("format") != FORMAT:
            raise StookError("The index is damaged, or another release made it. Prepare it again.", file=str(path))
        known: Known = _rebuilt(outline["known"], files.load(path))
        return known


def columns_of(side: Side, kinds: Mapping[str, Kind]) -> list[Column]:
    return in_parallel(lambda each: Column.of(side, *each), kinds.items())


def _plan(columns: Sequence[Column], frequencies: Sequence[Frequencies]) -> Plan:
    """A field is paired with others if its values alone often find too many records."""
    shared = [
        (-each.total * each.typical, field)
        for field, each in enumerate(frequencies)
        if each.kind != "identifier" and each.single_share < 0.9
    ]
    size = sum(int(sizes_of(column.forms).take(column.codes[:-1]).sum()) for column in columns)
    paired = sorted(field for _, field in sorted(shared)[:_MOST_PAIRED])
    kinds = [each.kind for each in frequencies]
    is_text = "name" not in kinds and any(kind in GRADED for kind in kinds)
    return Plan(kinds, paired, size < (_BYTES_OF_TEXT_WITH_GRAMS if is_text else _BYTES_WITH_GRAMS))


_PARTS = {part.__name__: part for part in (Known, Column, Frequencies, Counts, Index, Plan, Postings, Spellings)}


def _outline(part: Any, arrays: list[pa.Array]) -> Any:
    """What JSON can hold. Arrays are set aside, and named by their place."""
    if isinstance(part, np.ndarray | pa.Array):
        arrays.append(part)
        return {"array": len(arrays) - 1}
    if is_dataclass(part):
        return {type(part).__name__: [_outline(getattr(part, each.name), arrays) for each in fields(part)]}
    return [_outline(each, arrays) for each in part] if isinstance(part, list) else part


def _rebuilt(outline: Any, arrays: files.Arrays) -> Any:
    if isinstance(outline, list):
        return [_rebuilt(each, arrays) for each in outline]
    if not isinstance(outline, dict):
        return outline
    [(name, content)] = outline.items()
    if name != "array":
        return _PARTS[name](*_rebuilt(content, arrays))
    return arrays[str(content)]
