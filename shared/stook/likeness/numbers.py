"""Grades pairs of quantities, such as prices and ages, by how far apart they are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stook.likeness.arrays import Strings, strings
from stook.likeness.grades import Grade
from stook.ranges import Array

_GAPS = [0.001, 0.06, 0.15, 0.35, 0.7]  # as shares of the larger, for each second rung of the ladder


def form(values: Strings) -> Strings:
    """The first number in each value. A comma before three digits parts thousands; any other is a decimal point."""
    values = pc.replace_substring(pc.replace_substring_regex(values, r",(\d{3})\b", r"\1"), ",", ".")
    found = pc.struct_field(pc.extract_regex(values, r"(?P<number>-?\d{0,30}\.?\d{1,30})"), "number")
    return strings(found.cast(pa.float64()))


def grade(left: Strings, right: Strings) -> Array:
    """The grade of each pair of forms that are not equal."""
    a, b = (each.cast(pa.float64()).to_numpy() for each in (left, right))
    gap = np.abs(a - b) / np.maximum(np.maximum(np.abs(a), np.abs(b)), 1e-30)
    return np.asarray(Grade.ONE_EDIT + 2 * np.searchsorted(_GAPS, gap), np.float32)
