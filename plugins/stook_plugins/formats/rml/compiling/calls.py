"""Finds a mapping's functions among the plugins, and applies them."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from stook.plugin import (
    Checked,
    Context,
    Function,
    Integer,
    Test,
    Tests,
    Texts,
    declaration_of,
    functions_of,
    sql,
    suggest,
    values,
)
from stook_plugins.formats.rml.compiling.lookups import Lookups
from stook_plugins.formats.rml.expressions import Call, Choice, Constant, Expression, MappingError, local_name
from stook_plugins.formats.rml.value import Value, failures, first_failure, for_each, shown
from stook_plugins.functions import STOOK

_IN_PYTHON = {str: "VARCHAR", list[str]: "VARCHAR[]", bool: "BOOLEAN", int: "BIGINT"}
_DATATYPES = {Test: "boolean", bool: "boolean", Integer: "integer", int: "integer"}
_WHOLE_NUMBER = r" *[+-]?0*\d{1,9}(\.0*)? *"


class Functions:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._lookups = Lookups(ctx)
        self._registered: dict[tuple[str, tuple[str, ...]], str] = {}

    def apply(self, expression: Call | Choice, operands: Sequence[Value]) -> Value:
        if isinstance(expression, Choice):
            return _chosen(operands[0].as_test, *operands[1:])
        if expression.function.startswith(STOOK):
            return self._lookups.apply(expression, operands)
        library, called = self._find(expression.function)
        method, declared = getattr(library, called), declaration_of(library, called)
        types, result, is_sql = declared.types, declared.result, declared.is_sql
        given = _matched(expression, operands, library, method)
        constants = {name: _constant(name, given.pop(name)) for name in list(given) if declared.is_constant(name)}
        inputs = {name: [_checked(*each, types[name]) for each in repeats] for name, repeats in given.items()}
        arguments = [_argument(types[name], each) for name, each in inputs.items()]

        def made(*texts: str) -> str:
            typed = {name: _cast(text, types[name]) for name, text in zip(given, texts, strict=True)}
            if not is_sql:
                return self._in_python(expression.function, method, typed, types, result)
            try:
                return f"({method(**typed, **constants)})"
            except ValueError as error:
                raise MappingError(f"In the function {local_name(expression.function)}: {error}") from None

        def fails(*texts: str) -> str:
            lost = f"{made(*texts)}.failure IS NOT NULL" if not is_sql else f"{made(*texts)} IS NULL"
            cause = f" || {made(*texts)}.failure" if not is_sql else ""
            read = " || ', ' || ".join(map(shown, texts)) or "''"
            what = sql.text(f"The function {local_name(expression.function)} cannot read ")
            return f"CASE WHEN {lost} THEN {what} || {read}{cause} END"

        gives_many = result in (Texts, list[str])
        cast = f"{'' if is_sql else '.value'}::VARCHAR{'[]' * gives_many}"
        value = for_each(arguments, lambda *texts: made(*texts) + cast, gives_many=gives_many)
        causes = [each for repeats in inputs.values() for each in repeats]
        # These would pass for false, or for an input that is left out.
        if unread := first_failure(each for name in inputs if _is_read(types[name]) for each in inputs[name]):
            value = value._replace(sql=f"(CASE WHEN {unread} IS NULL THEN {value.sql} END)")
        if result is Checked or not is_sql:
            causes.append(failures(arguments, fails))
        failure = first_failure(causes)
        if failure and not value.many:  # a function such as coalesce makes up for what failed
            failure = f"CASE WHEN {value.sql} IS NULL THEN {failure} END"
        datatype = values.XSD + _DATATYPES[result] if result in _DATATYPES else ""
        return value._replace(failure=failure, datatype=datatype, is_test=result in (Test, bool))

    def _find(self, iri: str) -> tuple[Function, str]:
        known = []
        for library in self._ctx.functions():
            for namespace in filter(iri.startswith, library.namespaces):
                names = functions_of(library)
                name = library.synonyms.get(iri.removeprefix(namespace), iri.removeprefix(namespace))
                if name in names:
                    return library, name
                known += names
        advice = suggest(local_name(iri), known) if known else "'stook plugins' lists the installed sets of functions."
        raise MappingError(f"The function <{iri}> is not supported. {advice}")

    def _in_python(
        self, iri: str, method: Callable[..., Any], given: dict[str, str], types: dict[str, Any], result: Any
    ) -> str:
        names = tuple(given)
        needed = [name for name in names if _is_required(inspect.signature(method).parameters[name])]

        def called(row: dict[str, Any]) -> dict[str, Any]:
            cells = list(row.values())[1:]  # a struct needs at least one field
            cleaned = ([v for v in cell if v is not None] or None if isinstance(cell, list) else cell for cell in cells)
            present = {name: cell for name, cell in zip(names, cleaned, strict=True) if cell is not None}
            try:
                return {"value": method(**present) if present.keys() >= set(needed) else None, "failure": None}
            except ValueError as error:
                return {"value": None, "failure": f" ({error})"}

        if (iri, names) not in self._registered:
            fields = ["INT", *(_IN_PYTHON[types[name]] for name in names)]
            row = f"STRUCT({', '.join(f'a{place} {field}' for place, field in enumerate(fields))})"
            shape = f"STRUCT(value {_IN_PYTHON[result]}, failure VARCHAR)"
            self._registered[iri, names] = self._ctx.engine.function(called, [row], shape)
        return f"({self._registered[iri, names]}(row({', '.join(['0', *given.values()])})))"


def _chosen(test: Value, *branches: Value) -> Value:
    many = any(each.many for each in branches)

    otherwise = f" WHEN {test.failure} IS NULL THEN " if test.failure else " ELSE "

    def case(*results: str) -> str:
        return f"(CASE WHEN {test.is_true} THEN {otherwise.join(results)} END)"

    failure = case(*(each.failure or "NULL" for each in branches)) if first_failure(branches) else ""
    text = case(*(each.listed if many else each.sql for each in branches))
    return Value(text, many, first_failure([test, Value("", failure=failure)]))


def _matched(
    call: Call, operands: Sequence[Value], library: Function, method: Callable[..., Any]
) -> dict[str, list[tuple[Expression, Value]]]:
    parameters = inspect.signature(method).parameters
    published = {name: name for name in parameters} | {
        other: name for other, name in library.synonyms.items() if name in parameters
    }
    given: dict[str, list[tuple[Expression, Value]]] = {}
    for (name, expression), value in zip(call.arguments, operands, strict=True):
        if name not in published:
            problem = f"The function {local_name(call.function)} has no parameter {name!r}."
            raise MappingError(f"{problem} {suggest(name, published)}")
        given.setdefault(published[name], []).append((expression, value))
    for name, parameter in parameters.items():
        if name not in given and _is_required(parameter):
            raise MappingError(f"The function {local_name(call.function)} needs the parameter {name!r}.")
    return given


def _constant(name: str, given: list[tuple[Expression, Value]]) -> str:
    match given:
        case [(Constant(value), _)]:
            return value
    raise MappingError(f"The parameter {name!r} is supported only with one constant.")


def _argument(kind: Any, given: list[Value]) -> Value:
    """A parameter that repeats has all those values. A list is passed whole, as one value."""
    takes_list = kind in (Texts, Tests, list[str])
    if len(given) == 1 and not takes_list:
        return given[0]
    return Value(f"({' || '.join(each.listed for each in given)})", many=not takes_list)


def _is_read(kind: Any) -> bool:
    return kind in (Integer, int, Test, Tests, bool)


def _checked(expression: Expression, value: Value, kind: Any) -> Value:
    if kind not in (Integer, int):
        return value.as_test if _is_read(kind) else value
    if not isinstance(expression, Constant):
        return value.checked(_integer, "a whole number of up to 9 digits")
    if expression.value and not re.fullmatch(_WHOLE_NUMBER, expression.value, re.ASCII):
        raise MappingError(f"A function needs a whole number of up to 9 digits, and is given {expression.value!r}.")
    return value


def _cast(text: str, kind: Any) -> str:
    if kind in (Integer, int):
        return _integer(text)
    if kind is Tests:
        return f"[{_cast('b', Test)} FOR b IN {text}]"
    return Value(text).is_true if kind in (Test, bool) else text


def _integer(text: str) -> str:
    """A cast alone would round 1.5."""
    return f"(CASE WHEN regexp_full_match({text}, '{_WHOLE_NUMBER}') THEN try_cast({text} AS BIGINT) END)"


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty
