"""Parts for a costly format: of one weight, and so many that no core waits for another."""

import math
from itertools import accumulate, groupby

from stook.project.environment import threads
from stook.proto.v1.runs_pb2 import Entry

_DOCUMENT_BYTES = 1000  # what a document costs, however small it is
_LEAST_BYTES = 2 << 20  # this outweighs the start of a process


def even_parts(entries: dict[str, Entry], most_bytes: int) -> list[list[Entry]]:
    ordered = sorted(entries.values(), key=lambda entry: (entry.artifact, entry.key))  # a part then opens few packs
    starts = [0, *accumulate(entry.size + _DOCUMENT_BYTES for entry in ordered)]
    total, cores = starts[-1], threads()
    count = max(1, min(total // _LEAST_BYTES, cores * math.ceil(total / most_bytes / cores)))
    places = groupby(zip(starts, ordered, strict=False), lambda each: each[0] * count // total)
    return [[entry for _, entry in part] for _, part in places]
