"""NumPy kernels on the bytes of Arrow strings, and on hashes."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from stook.ranges import Array, bounds_of, spread

Strings: TypeAlias = pa.Array

SPACE = 32
_ODD = np.uint64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def strings(values: Any) -> Strings:
    """One array with 64-bit offsets, in which a null is an empty string."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values, pa.large_string())
    values = values.cast(pa.large_string())
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    return values.fill_null("") if values.null_count else values


def unpack(values: Strings) -> tuple[Array, Array]:
    """The bytes of all values, and where each starts, with the end as a last entry."""
    if not len(values):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = values.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(values) + 1, 8 * values.offset)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def sizes_of(values: Strings) -> Array:
    return np.diff(unpack(values)[1])


def pack(data: Array, bounds: Array) -> Strings:
    return pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(data))


def without(data: Array, bounds: Array, dropped: Array) -> tuple[Array, Array]:
    """Take out the bytes that a mask marks."""
    at = np.flatnonzero(dropped)
    return (data[~dropped], bounds - np.searchsorted(at, bounds)) if len(at) else (data, bounds)


def word_spans(data: Array, bounds: Array) -> tuple[Array, Array]:
    """The start and size of each word, where one space stands between words."""
    gaps = np.flatnonzero(data == SPACE)
    filled = bounds[1:] > bounds[:-1]
    starts = np.sort(np.concatenate([bounds[:-1][filled], gaps + 1]))
    return starts, np.sort(np.concatenate([bounds[1:][filled], gaps])) - starts


def flags(mask: pa.Array) -> Array:
    found: Array = mask.to_numpy(zero_copy_only=False)
    return found


def distinct(numbers: Array) -> tuple[Array, Array]:
    """The distinct numbers as they first appear, and the place of each number among them."""
    encoded = pa.array(numbers).dictionary_encode()
    return encoded.dictionary.to_numpy(), encoded.indices.to_numpy()


def sums(owners: Array, values: Array, count: int) -> Array:
    return np.bincount(owners, values, count).astype(np.float64, copy=False)


def mix(numbers: Array) -> Array:
    """Scatter 64-bit numbers. Stored indexes and models hold such hashes, so they must not vary by process."""
    mixed: Array = numbers * _ODD
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(32)
    return mixed


def eights_of(data: Array) -> Array:
    """For each position, the eight bytes from there on, as one number."""
    return np.ndarray(len(data) + 1, "<u8", np.concatenate([data, np.zeros(8, np.uint8)]), strides=(1,))


def low_bytes(counts: Array) -> Array:
    """Masks that keep so many of those bytes."""
    return _LOW_BYTES.take(counts, mode="clip")


def hash_spans(data: Array, starts: Array, sizes: Array) -> Array:
    """A 64-bit hash of each stretch of bytes, read eight at a time. An empty one has the hash 0."""
    eights = eights_of(data)
    hashes = mix(eights[starts] & low_bytes(sizes))
    long = np.flatnonzero(sizes > 8)
    if len(long):
        more = (sizes[long] - 1) >> 3
        owners, step = spread(np.ones(len(long), np.int64), more)
        owners, step = long[owners], step << 3
        pieces = eights[starts[owners] + step] & low_bytes(sizes[owners] - step)
        hashes[long] += np.add.reduceat(mix(mix(pieces) + step.view(np.uint64)), bounds_of(more)[:-1])
    return hashes


def hashed(values: Strings) -> Array:
    data, bounds = unpack(values)
    return hash_spans(data, bounds[:-1], np.diff(bounds))
