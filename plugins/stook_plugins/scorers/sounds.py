"""Codes for how a name sounds in English. A name in another script has an empty code."""

import unicodedata
from itertools import groupby

from metaphone import doublemetaphone

_GROUPS = ("AEIOUY", "BFPV", "CGJKQSXZ", "DT", "L", "MN", "R")
_DIGITS = {letter: str(digit) for digit, letters in enumerate(_GROUPS) for letter in letters}


def soundex(name: str) -> str:
    letters = [each for each in unicodedata.normalize("NFKD", name).upper() if "A" <= each <= "Z"]
    if not letters:
        return ""
    # A vowel parts two consonants of one group; H and W do not.
    digits = [_DIGITS.get(letters[0], "0"), *(_DIGITS[each] for each in letters[1:] if each in _DIGITS)]
    rest = "".join(digit for digit, _ in groupby(digits))[1:].replace("0", "")
    return f"{letters[0]}{rest}000"[:4]


def metaphone(name: str) -> str:
    return str(doublemetaphone(name.strip())[0]).replace(" ", "")[:4]
