"""XPath 1.0: checks a path, lets its names match as the file spells them, and says how much of a file it needs."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from lxml import etree

from stook import plugin
from stook_plugins.formats.rml.expressions import MappingError

_NAME = r"[^\W\d][\w.-]*"
# https://www.w3.org/TR/1999/REC-xpath-19991116/#exprlex
_TOKEN = re.compile(rf"""'[^']*'|"[^"]*"|{_NAME}(?::(?:{_NAME}|\*))?|\d+\.?\d*|\.\d+|\.\.|//|::|[!<>]=|\S""")
_BEFORE_AN_OPERAND = {"", "@", "::", "(", "[", ",", "/", "//", "|", "+", "-", "=", "!=", "<", ">", "<=", ">=", "op"}
_DOWNWARD_AXES = {"child", "attribute", "descendant", "descendant-or-self", "self"}
_FUNCTIONS = re.compile(
    "text|node|comment|processing-instruction|last|position|count|local-name|namespace-uri|name|string|concat|"
    "starts-with|contains|substring(-before|-after)?|string-length|normalize-space|translate|boolean|not|true|false|"
    "lang|number|sum|floor|ceiling|round"
)


def tokens(path: str) -> Iterator[tuple[str, str]]:
    """Each with its role: element, attribute, function, axis, root, or nothing."""
    found, before, axis = _TOKEN.findall(path), "", ""
    for token, following in pairwise([*found, ""]):
        role, is_operand = "", before in _BEFORE_AN_OPERAND
        if re.match(_NAME, token) and is_operand:
            is_attribute = before == "@" or (before == "::" and axis == "attribute")
            role = {"(": "function", "::": "axis"}.get(following, "attribute" if is_attribute else "element")
        elif token in ("/", "//") and is_operand:
            role = "root"
        yield token, role
        axis = token if role == "axis" else axis
        before = "op" if not is_operand and token in ("and", "or", "div", "mod", "*") else token


def as_spelled(path: str, namespaces: dict[str, str], *, in_any_namespace: bool = True) -> str:
    return " ".join(spelled(*each, namespaces, in_any_namespace=in_any_namespace) for each in tokens(path))


def spelled(token: str, role: str, namespaces: dict[str, str], *, in_any_namespace: bool) -> str:
    """A prefix that the mapping does not declare is the file's own, and so is a default namespace."""
    prefix = token.rpartition(":")[0]
    is_loose = prefix not in (*namespaces, "xml") and (prefix or (role == "element" and in_any_namespace))
    if role not in ("element", "attribute") or not is_loose:
        return token
    return f"*[starts-with(name(), '{prefix}:')]" if token.endswith("*") else f"*[name() = '{token}']"


def finds_nodes(path: str, namespaces: dict[str, str]) -> bool:
    """Rather than a string, a number or a truth value. Raises if the path is not valid."""
    for token, role in tokens(path):
        if role == "function" and not _FUNCTIONS.fullmatch(token):
            raise MappingError(f"In {path!r}, the function {token} is not supported; those of XPath 1.0 are.")
    placed = re.sub(r"\b(position|last) \( \)", "1", as_spelled(path, namespaces))  # a lone element has no place
    try:
        return isinstance(etree.XPath(placed, namespaces=namespaces)(etree.Element("a")), list)
    except (etree.XPathError, ValueError):
        raise MappingError(f"{path!r} is not a path in XPath 1.0.") from None


def first_name(iterator: str) -> str:
    """The local name that the iterator's first step asks for, if all its records depend on that."""
    found = re.match(rf"(?:\.?/)?(?:{_NAME}:)?({_NAME})(?=$|[/\[])", iterator)
    return found[1] if found and "|" not in iterator else ""


def whole_elements(iterator: str, references: Sequence[str]) -> Callable[["plugin.xml.Element", int], bool]:
    """The test for the elements that hold all that one record's paths can reach. At worst that is the root."""
    steps = _plain_steps(iterator)
    climbs = [_climb(path) for path in references]
    if not steps or None in climbs:
        return lambda element, depth: True
    last = len(steps) - 1 - max(filter(None, climbs), default=0)
    if last < 0:
        return lambda element, depth: True
    if any(is_anywhere for is_anywhere, _ in steps[: last + 1]):
        name = steps[last][1].rpartition(":")[2]
        is_known = not any(is_anywhere for is_anywhere, _ in steps[last + 1 :]) and name != "*"
        return lambda element, depth: not is_known or str(element.tag).rpartition("}")[2] == name
    return lambda element, depth: depth > last


def _plain_steps(iterator: str) -> list[tuple[bool, str]]:
    """The steps (whether any depth lies before it, and its name) as far as each element decides them by itself."""
    steps: list[tuple[bool, str]] = []
    rest = re.sub(r"/\.(?=/)", "", iterator if iterator.startswith("/") else f"/{iterator}")
    while found := re.match(rf"(//?)((?:{_NAME}:)?{_NAME}|\*)(?=$|[/\[])", rest):
        steps.append((found[1] == "//", found[2]))
        rest = rest[found.end() :]
    if rest and ("|" in rest or _climb(f"x{rest}") != 0):
        return []
    # Only a comparison is sure not to count an element's place among its siblings.
    by_itself = re.match(r"""(\[\s*[\w@/:.-]+\s*(!?=\s*('[^']*'|"[^"]*")\s*)?(?<![\d\s])\s*\])*(/|$)""", rest)
    return steps if by_itself else [] if steps and steps[-1][0] else steps[:-1]


def _climb(path: str) -> int | None:
    """How many levels above the record a path reads more than attributes. None if it may read anything."""
    path = path.removeprefix("./")
    rest = re.sub(r"^(\.\.(/|$))*", "", path)
    predicates = 0
    for token, role in tokens(rest):
        if token == ".." or role == "root" or (role == "axis" and token not in _DOWNWARD_AXES):
            return None
        predicates += (token == "[") - (token == "]")
        if role == "function" and token in ("position", "last") and not predicates:
            return None
    return 0 if re.fullmatch(rf"@{_NAME}(:{_NAME})?", rest) else path.removesuffix(rest).count("..")
