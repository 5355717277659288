"""Keeps the digits of JSON numbers that a double cannot hold, as the engine reads each fraction into one."""

import re
from decimal import Decimal
from mmap import ACCESS_READ, mmap
from pathlib import Path

from stook.plugin import tables

_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_SAFE = rb"[-.\d]{1,16}+(?:[eE][+-]?\d\d?)?+(?![.\deE])|-?\d++(?![.eE])"  # any fifteen digits fit
_UP_TO_A_LONG_NUMBER = re.compile(rb'(?:[^-"\d]++|%b|%b)*+([-+.\deE]*)' % (_STRING, _SAFE), re.DOTALL)


def tag_long_numbers(path: Path, copy: Path) -> int:
    """Count those numbers and, if there are any, write a copy in which each is a string that ends in a tag."""
    count = done = 0
    with (
        path.open("rb") as file,
        mmap(file.fileno(), 0, access=ACCESS_READ) as content,
        memoryview(content) as view,
        copy.open("wb") as out,
    ):
        for start, end in (found.span(1) for found in _UP_TO_A_LONG_NUMBER.finditer(content)):
            if end > start and _loses_digits(number := content[start:end].decode()):
                out.write(view[done:start])
                out.write(f'"{number}{tables.TAG}"'.encode())
                count, done = count + 1, end
        out.write(view[done:] if count else b"")
    return count


def _loses_digits(number: str) -> bool:
    try:
        return Decimal(number) != Decimal(repr(float(number)))
    except ArithmeticError:  # the parser will say what is wrong with it
        return False
