"""Where words may be passed over, so that "hand and foot pain" is also read as "hand pain"."""

import numpy as np

from stook.annotation import words
from stook.annotation.tokens import PAUSE, Texts, Tokens, code_points
from stook.ranges import Array

_LONGEST_LIST = 6


def holes(texts: Texts, tokens: Tokens) -> tuple[Array, Array]:
    """The first and the last word of each stretch that one reading of a phrase leaves out."""
    roles, has_comma = words.traits(tokens.columns)[:, words.ROLE], tokens.divides == PAUSE
    joints, asides = (roles == words.CONJUNCTION).nonzero()[0], (roles == words.ASIDE).nonzero()[0]
    # With only two items, a comma before "and" ends a clause.
    joints = joints[~has_comma[joints - 1] | has_comma.take(joints - 2, mode="clip")]
    items = [(joints - 1, joints)]
    for _ in range(_LONGEST_LIST - 2):
        item, joint = items[-1]
        is_listed = has_comma.take(item - 1, mode="clip")
        items.append((item[is_listed] - 1, joint[is_listed]))
    found = [(asides, asides)]  # "pain in the [left] foot"
    for item, joint in items:
        found.append((item + 1, joint + 1))  # this item, with what follows the last: "hand [and foot] pain"
        found.append((item, joint))  # what precedes this item, with the last: "pain in [hand and] foot"
    found += [(item, item) for item, _ in items[1:]]  # or with the next: "pain in [hand,] foot and hip"
    # A slash offers a choice of two words: "palmar[/plantar] pits", "renal [hypoplasia/]dysplasia".
    slashes = (code_points(texts.whole)[tokens.ends] == ord("/")).nonzero()[0]
    found += [(slashes, slashes), (slashes + 1, slashes + 1)]
    both = slashes[roles[slashes] == words.CONJUNCTION]  # "and/or"
    found += [(both, both + 2), (both - 1, both + 1)]
    firsts, lasts = map(np.concatenate, zip(*found, strict=True))
    return firsts, lasts
