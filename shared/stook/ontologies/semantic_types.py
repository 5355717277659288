"""The UMLS Semantic Network's types, by number: T047 is 47. https://lhncbc.nlm.nih.gov/semanticnetwork/"""

import re
from collections.abc import Iterable

from stook.errors import UsageError, suggest

GROUPS = {
    "ACTI": [51, 52, 53, 54, 55, 56, 57, 64, 66],
    "ANAT": [17, 18, 21, 22, 23, 24, 25, 26, 29, 30, 31],
    "CHEM": [103, 104, 109, 110, 111, 114, 115, 116, *range(118, 128), 129, 130, 131, 192, 195, 196, 197, 200],
    "CONC": [77, 78, 79, 80, 81, 82, 89, 102, 169, 170, 171, 185],
    "DEVI": [74, 75, 203],
    "DISO": [19, 20, 33, 37, 46, 47, 48, 49, 50, 184, 190, 191],
    "GENE": [28, 85, 86, 87, 88],
    "GEOG": [83],
    "LIVB": [1, 2, 4, 5, 7, 8, *range(10, 17), *range(96, 102), 194, 204],
    "OBJC": [71, 72, 73, 167, 168],
    "OCCU": [90, 91],
    "ORGA": [92, 93, 94, 95],
    "PHEN": [34, 38, 67, 68, 69, 70],
    "PHYS": [32, 39, 40, 41, 42, 43, 44, 45, 201],
    "PROC": [58, 59, 60, 61, 62, 63, 65],
}
KNOWN = frozenset(number for members in GROUPS.values() for number in members)
_CHILDREN = {
    51: [52, 67], 52: [53, 56, 57, 66], 53: [54, 55], 57: [58, 62, 64, 65], 58: [59, 60, 61], 62: [63],
    67: [37, 68, 70], 68: [69], 70: [38], 38: [39, 46], 39: [40, 42, 43, 44], 40: [41], 44: [45], 46: [47, 49, 50],
    47: [48, 191], 71: [72, 77], 72: [1, 17, 73, 167], 1: [5, 7, 194, 204], 204: [2, 4, 8], 8: [10],
    10: [11, 12, 13, 14, 15], 15: [16], 17: [18, 21, 190], 21: [23, 24, 25, 26, 28], 190: [19, 20], 73: [74, 75, 200],
    74: [203], 167: [31, 103, 168], 103: [104, 120], 104: [109, 196, 197], 109: [114, 116],
    120: [121, 122, 123, 130, 131], 121: [195], 123: [125, 126, 127, 129, 192],
    77: [32, 33, 78, 90, 92, 96, 102, 170, 171], 32: [201], 33: [34, 184], 78: [79, 80, 81, 82, 169],
    82: [29, 30, 83, 85], 85: [86, 87, 88], 169: [22], 90: [91], 92: [93, 94, 95], 96: [97, 98, 99, 100, 101],
    170: [89, 185],
}  # fmt: skip


def code_of(number: int) -> str:
    return f"T{number:03}"


def chosen(names: Iterable[str]) -> list[int]:
    """The types that these codes and groups stand for."""
    numbers = []
    for name in names:
        if name.upper() in GROUPS:
            numbers += GROUPS[name.upper()]
        elif re.fullmatch("[Tt][0-9]{3}", name) and int(name[1:]) in KNOWN:
            numbers.append(int(name[1:]))
        else:
            raise UsageError(f"{name!r} is no UMLS semantic type, such as T047, and no group. {suggest(name, GROUPS)}")
    return numbers


def with_children(numbers: Iterable[int]) -> list[int]:
    return [each for number in numbers for each in (number, *_CHILDREN.get(number, ()))]
