"""How the methods of a ``Function`` say what they take and give. Their annotations are the declaration.

The simple form is plain Python, called once for each row: parameters of type ``str`` or ``list[str]``, and a result
of ``str``, ``list[str]``, ``bool`` or ``int``, or None. A ``ValueError`` reports the row as a bad value.

The fast form is given SQL and returns SQL, in the types below, and must never raise an error for a value.
A parameter of type ``str`` is then one that the mapping must give as a constant.

A parameter with a default may be left out. A function of one value is applied to each of several.
"""

import inspect
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from stook.plugin.base import Function
from stook.plugin.blame import blaming, origin_of

Text = Annotated[str, "text"]
Texts = Annotated[str, "texts"]  # a list, in which an absent value is NULL
Test = Annotated[str, "test"]  # a boolean
Tests = Annotated[str, "tests"]  # a list of booleans
Integer = Annotated[str, "integer"]
Checked = Annotated[str, "checked"]  # a result that is NULL for a value that it cannot read; that row is reported

_IN_PYTHON = (str, list[str], bool, int)
_IN_SQL = (Text, Texts, Test, Tests, Integer, Checked)


class Declaration(NamedTuple):
    types: dict[str, Any]  # of its parameters
    result: Any

    @property
    def is_sql(self) -> bool:
        return self.result in _IN_SQL

    def is_constant(self, parameter: str) -> bool:
        return self.is_sql and self.types[parameter] is str


def functions_of(library: Function) -> list[str]:
    return [name for name in dir(type(library)) if name[0] != "_" and not hasattr(Function, name)]


def declaration_of(library: Function, name: str) -> Declaration:
    with blaming(origin := origin_of(library)):
        method = getattr(library, name)
        hints = {each: _without_none(hint) for each, hint in get_type_hints(method, include_extras=True).items()}
    found = Declaration({each: hints.get(each) for each in inspect.signature(method).parameters}, hints.get("return"))
    known = (*_IN_SQL, str) if found.is_sql else _IN_PYTHON
    if not all(each in known for each in [found.result, *found.types.values()]):
        raise origin.breach(
            f"lacks annotations that Stook knows on {name}. Give its result and each parameter str, list[str], bool "
            "or int; or, for SQL, the types of stook.plugin.functions."
        )
    return found


def _without_none(hint: Any) -> Any:
    others = [each for each in get_args(hint) if each is not NoneType]
    return others[0] if get_origin(hint) in (Union, UnionType) and len(others) == 1 else hint
