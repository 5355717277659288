"""JSONPath, parsed into the steps that most paths consist of, and a rest."""

import re
from enum import Enum
from functools import cache
from typing import NamedTuple

from stook_plugins.formats.rml.expressions import MappingError


class Wildcard(Enum):
    """They differ where an array is expected, and a lone item stands in its place."""

    ITEMS = "[*]"
    MEMBERS = ".*"


Step = str | int | Wildcard

_STEP = re.compile(
    r"""\.?\[\s*(?:'((?:[^'\\]|\\['\\])*)'|"((?:[^"\\]|\\["\\])*)"|(-?\d{1,15})|(\*))\s*\]|\.(\*)|\.([^.\[\]*]+)(?<!\(\))(?=[.\[]|$)"""
)


class Path(NamedTuple):
    steps: tuple[Step, ...]
    rest: str = ""  # a path from where the steps end

    @property
    def names(self) -> tuple[str, ...]:
        """Its first steps, as far as they are names."""
        end = next((i for i, step in enumerate(self.steps) if not isinstance(step, str)), None)
        return tuple(map(str, self.steps[:end]))

    @property
    def is_empty(self) -> bool:
        return not (self.steps or self.rest)

    @property
    def begins_with_filter(self) -> bool:
        """One that each item decides by itself."""
        return not self.steps and bool(re.fullmatch(r"\$\[\?[^$]*", self.rest))

    def after(self, count: int) -> "Path":
        return Path(self.steps[count:], self.rest)


@cache
def parse(written: str) -> Path:
    """As earlier engines do, it takes a path without its leading ``$.``, and a name with any characters."""
    text = "" if written in ("$", "@", ".") else written[1:] if written[:2] in ("$.", "$[", "@.", "@[") else written
    text = text if text.startswith((".", "[")) or not text else f".{text}"
    steps: list[Step] = []
    at = 0
    is_rooted = "$" in re.sub(r"""'[^']*'|"[^"]*\"""", "", text.partition("?")[2])
    while not is_rooted and (found := _STEP.match(text, at)):
        single, double, index, items, members, name = found.groups()
        quoted = single if double is None else double
        if items or members:
            steps.append(Wildcard.ITEMS if items else Wildcard.MEMBERS)
        else:
            steps.append(int(index) if index else name if quoted is None else re.sub(r"\\(.)", r"\1", quoted))
        at = found.end()
    rest = text[at:] and "$" + re.sub(r"(?<!\.)\.\[", "[", text[at:])
    if rest:
        import jsonpath

        try:
            jsonpath.compile(rest)
        except jsonpath.JSONPathError as error:
            raise MappingError(f"{written!r} is not a JSONPath: {error.message}.") from None
        except (re.error, ValueError, OverflowError) as error:  # of a regular expression or a number in it
            raise MappingError(f"{written!r} is not a JSONPath: {error}.") from None
    return Path(tuple(steps), rest)
