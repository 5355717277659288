"""What a mapping computes from a record: each expression gives no value, one, or several."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stook_plugins.functions import GREL, IDLAB, MORPH

Encoding = Literal["", "iri", "uri"]  # how a template percent-encodes its references
MAX_NESTING = 40
_MOST_REFERENCES = 400  # each is two levels of SQL, of which the engine takes a thousand


class MappingError(ValueError):
    """The reader that catches it adds the place."""


@dataclass(frozen=True)
class Constant:
    value: str


@dataclass(frozen=True)
class Reference:
    """A column, or a path from the record."""

    path: str


@dataclass(frozen=True)
class Template:
    parts: tuple[str | Reference, ...]
    encoding: Encoding = ""


@dataclass(frozen=True)
class Fresh:
    """A UUID of each record's own, which stays as long as the record does."""

    scope: str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[tuple[str, "Expression"], ...]  # by the local names of the parameters, which may repeat

    @property
    def builtin(self) -> str:
        return local_name(self.function) if self.function.startswith(GREL + IDLAB + MORPH) else ""

    def given(self, *names: str) -> "list[Expression]":
        return [value for name, value in self.arguments if name in names]


@dataclass(frozen=True)
class Choice:
    test: "Expression"
    then: "Expression"
    otherwise: "Expression | None" = None


@dataclass(frozen=True)
class Parent:
    """In a join: computed from the other side's record."""

    value: "Expression"


Expression = Constant | Reference | Template | Fresh | Call | Choice | Parent


def local_name(iri: str) -> str:
    return iri[max(map(iri.rfind, "#/:")) + 1 :]


def template(parts: Sequence[str | Reference], encoding: Encoding = "") -> Template | Constant:
    count = sum(isinstance(part, Reference) for part in parts)
    if not count:
        return Constant("".join(map(str, parts)))
    if count > _MOST_REFERENCES:
        raise MappingError(f"A template is past the limit of {_MOST_REFERENCES} references. Divide it.")
    return Template(tuple(part for part in parts if part != ""), encoding)


def call(function: str, arguments: Sequence[tuple[str, Expression]], scope: str) -> Expression:
    """The functions that choose among values, or make them up, become expressions of their own."""
    found = Call(function, tuple(sorted(((local_name(name), value) for name, value in arguments), key=lambda a: a[0])))
    if found.builtin in ("random", "uuid"):
        return Fresh(scope)
    names = {"trueCondition": ("strBoolean", "str"), "controls_if": ("bool_b", "any_true", "any_false")}.get(
        found.builtin
    )
    if names is None:
        return found
    chosen = [value for name in names for value in found.given(name)[:1]]
    if len(chosen) != len(arguments) or not (found.given(names[0]) and found.given(names[1])):
        raise MappingError(f"The function {found.builtin} takes {', '.join(names)}, each once.")
    return Choice(_comparison(chosen[0]), *chosen[1:])


def _comparison(test: Expression) -> Expression:
    """Morph-KGC evaluates a condition as Python. Of that, 'a' == 'b' and 'a' != 'b' are understood."""
    if not isinstance(test, Template):
        return test
    outline = "".join(part if isinstance(part, str) else "\0" for part in test.parts)
    found = re.fullmatch(r"""\s*('[^'\\]*'|"[^"\\]*")\s*([=!])=\s*('[^'\\]*'|"[^"\\]*")\s*""", outline)
    if not found:
        return test
    cells = (part for part in test.parts if isinstance(part, Reference))
    first, second = (
        template([next(cells) if part == "\0" else part for part in re.split("(\0)", quoted[1:-1])])
        for quoted in (found[1], found[3])
    )
    return equal(first, second) if found[2] == "=" else replace(equal(first, second), function=f"{IDLAB[0]}notEqual")


def equal(first: Expression, second: Expression) -> Call:
    return Call(f"{IDLAB[0]}equal", (("valueParameter", first), ("valueParameter2", second)))


def encoded(value: Expression, encoding: Encoding) -> Expression:
    """A value that becomes an IRI: the templates that give it percent-encode."""
    if isinstance(value, Choice):
        return Choice(value.test, encoded(value.then, encoding), value.otherwise and encoded(value.otherwise, encoding))
    return replace(value, encoding=encoding) if isinstance(value, Template) else value


def provided(value: Expression, tests: Iterable[Expression]) -> Expression:
    """The value, where every condition holds. Each is a level around it."""
    for test in tests:
        value = Choice(test, value)
        if _depth(value) > 2 * MAX_NESTING:
            raise MappingError(f"Conditions and functions are nested past the limit of {2 * MAX_NESTING} levels.")
    return value


def _depth(value: Expression) -> int:
    return 1 + max(map(_depth, operands(value)), default=-1)


def operands(value: Expression) -> list[Expression]:
    match value:
        case Template():
            return [part for part in value.parts if isinstance(part, Reference)]
        case Call():
            return [each for _, each in value.arguments]
        case Choice():
            return list(filter(None, (value.test, value.then, value.otherwise)))
        case Parent():
            return [value.value]
    return []


def walk(value: Expression) -> Iterator[Expression]:
    yield value
    for each in operands(value):
        yield from walk(each)


def references(*values: Expression) -> list[str]:
    return list(dict.fromkeys(each.path for value in values for each in walk(value) if isinstance(each, Reference)))


def side(value: Expression) -> Literal["child", "parent", "both", "neither"]:
    """Which record of a join the value is computed from."""
    if isinstance(value, Parent | Reference | Fresh):
        return "parent" if isinstance(value, Parent) else "child"
    sides = set(map(side, operands(value))) - {"neither"}
    return "both" if len(sides) > 1 else sides.pop() if sides else "neither"


def without_sides(value: Expression) -> Expression:
    match value:
        case Parent():
            return without_sides(value.value)
        case Call():
            return Call(value.function, tuple((name, without_sides(each)) for name, each in value.arguments))
        case Choice():
            return Choice(*map(without_sides, operands(value)))
    return value


def with_cells_tested(test: Expression) -> Expression:
    """A join's condition, in which one record decides if a cell is true: there, an unreadable one is reported."""
    if isinstance(test, Call) and test.builtin.startswith("boolean_"):
        return replace(test, arguments=tuple((name, with_cells_tested(each)) for name, each in test.arguments))
    is_cell = isinstance(without_sides(test), Reference | Template)
    return Call(f"{GREL[0]}boolean_or", (("param_rep_b", test),)) if is_cell else test


def one_sided(value: Expression) -> Iterator[Expression]:
    """The largest parts of a join's condition that one record decides."""
    if side(value) != "both":
        yield value
        return
    for each in operands(value):
        yield from one_sided(each)
