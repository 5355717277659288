"""Divides documents into parts of one weight, and so many that no core waits for another."""

import math
from itertools import accumulate, groupby

from stook.project.environment import threads
from stook.proto.v1.runs_pb2 import Entry

# A part must outweigh the start of a process, and fit in memory.
LEAST_PART_BYTES = 12 << 20
_MOST_PART_BYTES = 48 << 20
_SMALL_PART_BYTES = 2 << 20  # for a costly format, and for replicas, which are running already
_DOCUMENT_BYTES = 2000  # what a document costs, however small it is


def even_parts(entries: dict[str, Entry], *, is_costly: bool, spread: bool) -> list[list[Entry]]:
    """To ``spread`` them is to make many, for any number of replicas."""
    ordered = sorted(entries.values(), key=lambda entry: (entry.artifact, entry.key))  # a part then opens few packs
    starts = [0, *accumulate(entry.size + _DOCUMENT_BYTES for entry in ordered)]
    total, cores = starts[-1], threads()
    if spread:
        count = math.ceil(total / _SMALL_PART_BYTES)
    else:
        least = _SMALL_PART_BYTES if is_costly else LEAST_PART_BYTES
        count = min(total // least, cores * math.ceil(total / _MOST_PART_BYTES / cores))
    places = groupby(zip(starts, ordered, strict=False), lambda each: each[0] * count // total)
    return [[entry for _, entry in part] for _, part in places]
