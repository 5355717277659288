"""Grades pairs of e-mail addresses. Colleagues share a domain, and people who move often keep their mailbox's name."""

import numpy as np
import pyarrow.compute as pc

from stook.likeness.arrays import Strings, hash_spans, unpack
from stook.likeness.grades import Grade, by_edits
from stook.ranges import Array


def form(values: Strings) -> Strings:
    return pc.replace_substring(pc.ascii_lower(pc.ascii_trim_whitespace(values)), "mailto:", "")


def grade(left: Strings, right: Strings) -> Array:
    """The grade of each pair of forms that are not equal."""
    (our_name, our_domain, a), (their_name, their_domain, b) = _halves(left), _halves(right)
    grades = np.full(len(left), Grade.DIFFERENT, np.float32)
    grades[our_domain == their_domain] = Grade.SAME_DOMAIN
    grades[our_name == their_name] = Grade.PREFIX
    near = np.flatnonzero(((our_domain == their_domain) | (our_name == their_name)) & (np.abs(a - b) <= 1))
    grades[near[by_edits(left.take(near), right.take(near)) == Grade.ONE_EDIT]] = Grade.ONE_EDIT
    return grades


def _halves(addresses: Strings) -> tuple[Array, Array, Array]:
    data, bounds = unpack(addresses)
    starts, sizes = bounds[:-1], np.diff(bounds)
    sign = np.maximum(pc.find_substring(addresses, "@").to_numpy(), 0)
    name = hash_spans(data, starts, np.where(sign > 0, sign, sizes))
    return name, hash_spans(data, starts + sign, sizes - sign), sizes
