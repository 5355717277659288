"""What is assumed before any record is seen. With a handful of records, this is all that a model has."""

import numpy as np

from stook.likeness.grades import GRADES, RUNGS, Grade
from stook.ranges import Array
from stook_services.matcher.linking.kinds import GRADED
from stook_services.matcher.linking.records import Kind

# For each grade: its share among pairs that are one entity, and among pairs that are not.
_SHARES = {
    Grade.EQUAL: (0.7, 1),
    Grade.ALIAS: (0.01, 1e-4),
    Grade.CROSSED: (0.01, 1),
    Grade.PART: (0.04, 1),
    Grade.PREFIX: (0.02, 1e-3),
    Grade.OVERLAP: (0.01, 1),
    Grade.SAME_DOMAIN: (0.02, 0.05),
    Grade.ONE_EDIT: (0.07, 2e-4),
    Grade.TWO_EDITS: (0.02, 2e-3),
    Grade.CLOSE: (0.01, 2e-3),
    Grade.FAINT: (0.01, 0.02),
    Grade.REMOTE: (0.01, 0.1),
    Grade.DIFFERENT: (0.09, 0.9),
}
_NAMES_DIFFER = 0.02  # people move house more often than they change their name

FIXED = {Grade.MISSING: 0.0, Grade.INITIAL: -0.1, Grade.ABBREVIATED: -0.2, Grade.OTHER_INITIAL: -3.0}
"""How often a source abbreviates says nothing of who is who, so these weights do not follow their grades' shares."""


def assumed(kind: Kind) -> tuple[Array, Array]:
    """The shares of the grades among matches, and among other pairs."""
    matches, others = np.full(GRADES, 1e-9), np.ones(GRADES)
    if kind in GRADED:
        similarity = np.linspace(1, 0, RUNGS + 1)
        matches[Grade.EQUAL], matches[Grade.ALIAS], others[Grade.ALIAS] = 0.3, 0.01, 1e-4
        matches[Grade.ONE_EDIT :] = 0.03 + 0.06 * np.minimum(2 * similarity, 1)
        others[Grade.ONE_EDIT :] = 0.7 * np.exp(-14 * similarity)
    elif kind == "tokens":
        matches[Grade.EQUAL] = matches[Grade.DIFFERENT] = 0.5
    else:
        for grade, shares in _SHARES.items():
            matches[grade], others[grade] = shares
        if kind == "name":
            matches[Grade.DIFFERENT] = _NAMES_DIFFER
    return matches / matches.sum(), others
