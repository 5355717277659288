"""JSONPath. The steps that most paths consist of become SQL; a library takes the rest of a path, record by record."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from stook.plugin import Context, sql
from stook_plugins.formats.rml.expressions import MappingError

ALL = None  # the wildcard, as a step
Step = str | int | None

_STEP = re.compile(
    r"""\.?\[\s*(?:'((?:[^'\\]|\\['\\])*)'|"((?:[^"\\]|\\["\\])*)"|(-?\d+)|(\*))\s*\]|\.(\*)|\.([^.\[\]*]+)(?<!\(\))(?=[.\[]|$)"""
)


class Path(NamedTuple):
    steps: tuple[Step, ...]
    rest: str = ""  # a path from where the steps end

    @property
    def names(self) -> tuple[str, ...]:
        """Its first steps, as far as they are names."""
        end = next((i for i, step in enumerate(self.steps) if not isinstance(step, str)), None)
        return tuple(map(str, self.steps[:end]))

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
        single, double, index, *_, name = found.groups()
        quoted = single if double is None else double
        steps.append(int(index) if index else name if quoted is None else re.sub(r"\\(.)", r"\1", quoted))
        at = found.end()
    rest = text[at:] and "$" + re.sub(r"(?<!\.)\.\[", "[", text[at:])
    if rest:
        import jsonpath

        try:
            jsonpath.compile(rest)
        except jsonpath.JSONPathError as error:
            raise MappingError(f"{written!r} is not a JSONPath: {error.message}.") from None
    return Path(tuple(steps), rest)


def pointer(names: tuple[str, ...]) -> str:
    return sql.text("".join("/" + name.replace("~", "~0").replace("/", "~1") for name in names))


def items(node: str) -> str:
    """The list of an array's items, or of an object's values."""
    each = (f"json_extract({node}, '{path}')::VARCHAR[]" for path in ("$[*]", "$.*"))
    return "CASE WHEN starts_with({}, '[') THEN {} ELSE {} END".format(node, *each)


def select(node: str, path: Path, ctx: Context) -> str:
    """The list of all that a path finds from one node. Nodes are JSON text."""
    nodes, is_one = f"[{node}]", True
    while path.steps:
        step, taken = path.steps[0], max(1, len(path.names))
        if step is ALL:
            nodes, is_one = items(node) if is_one else f"flatten([{items('j')} FOR j IN {nodes}])", False
        else:
            where = pointer(path.names) if path.names else f"'$[{step}]'"
            node = f"json_extract({node}, {where})::VARCHAR"
            nodes = f"[{node}]" if is_one else f"[json_extract(j, {where})::VARCHAR FOR j IN {nodes}]"
        path = path.after(taken)
    if path.rest:
        find = ctx.engine.function(_finder(path.rest), ["VARCHAR"], "VARCHAR[]")
        nodes = f"flatten([{find}(j) FOR j IN {nodes}])"
    return f"[j FOR j IN {nodes} IF j <> 'null']"


def _finder(path: str) -> Callable[[str | None], list[str]]:
    import jsonpath
    import msgspec

    compiled = jsonpath.compile(path)

    def find(node: str | None) -> list[str]:
        if not node or node[0] not in "[{":  # the library would parse a string again
            return []
        return [msgspec.json.encode(each).decode() for each in compiled.findall(msgspec.json.decode(node))]

    return find
