"""Expressions as SQL. What is costly is computed once, as a further column of the records."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from stook.plugin import sql, terms
from stook_plugins.formats.rml.compiling.calls import Functions
from stook_plugins.formats.rml.expressions import (
    Call,
    Choice,
    Constant,
    Expression,
    Fresh,
    Reference,
    Template,
    operands,
)
from stook_plugins.formats.rml.value import Value, first_failure, for_each

_TYPED_NULLS = ["NULL", "\\N"]


class Columns:
    """``cell`` gives a reference's value as it is written; ``identity`` is SQL that tells each record from the rest."""

    def __init__(
        self,
        cell: Callable[[str], Value],
        identity: str,
        functions: Functions,
        nulls: Sequence[str] | None = None,
        *,
        encode_non_ascii: bool = False,
    ) -> None:
        self._cell = cell
        self._identity = identity
        self._functions = functions
        self._nulls = nulls
        self._encode_non_ascii = encode_non_ascii
        self._names: dict[str, str] = {}
        self._layers: dict[int, list[str]] = defaultdict(list)
        self._values: dict[tuple[Expression, bool], Value] = {}

    def added_to(self, rows: str) -> str:
        """A relation with the columns of all the values that have been asked for so far."""
        for _, layer in sorted(self._layers.items()):
            rows = f"(SELECT *, {', '.join(layer)} FROM {rows})"
        return rows

    def value(self, expression: Expression, *, typed: bool = False) -> Value:
        """With ``typed``, a template's references are read as the parts of a typed literal."""
        key = expression, typed and isinstance(expression, Template)
        if key not in self._values:
            self._values[key] = self._compiled(*key)
        return self._values[key]

    def written(self, path: str) -> Value:
        """Before null markers are taken out."""
        value = self._cell(path)
        return value if value.sql.isalnum() else self._kept(value, 0)

    def nulls(self, *, typed: bool) -> list[str]:
        usual = _TYPED_NULLS if typed and self._nulls != [] else []
        return list(dict.fromkeys([*(self._nulls or ()), *usual]))

    def present(self, text: str, *, typed: bool = False) -> str:
        """NULL where the text is a null marker."""
        absent = ", ".join(map(sql.text, self.nulls(typed=typed) + [""] * typed))
        return f"(CASE WHEN {trimmed(text) if typed else text} NOT IN ({absent}) THEN {text} END)" if absent else text

    def _compiled(self, expression: Expression, typed: bool) -> Value:
        parts = [self.value(each) for each in operands(expression)]
        match expression:
            case Constant():
                return Value(f"({sql.text(expression.value)})")
            case Reference():
                value = self.written(expression.path)
                if not self.nulls(typed=False):
                    return value
                text = f"[{self.present('v')} FOR v IN {value.sql}]" if value.many else self.present(value.sql)
                return value._replace(sql=text)
            case Fresh():
                digits = f"md5({sql.text(expression.scope)} || {self._identity})"
                return self._kept(Value(f"{digits}::UUID::VARCHAR"), 0)
            case Template():
                value = for_each(parts, partial(self._filled, expression, typed))._replace(failure=first_failure(parts))
                return self._kept(value, _height(expression)) if value.many else value
        assert isinstance(expression, Call | Choice)
        value = self._functions.apply(expression, parts)
        return self._kept(value, _height(expression))

    def _filled(self, template: Template, typed: bool, *texts: str) -> str:
        cells = (self.present(text, typed=True) if typed else text for text in texts)
        if template.encoding:
            is_ascii = template.encoding == "uri" or self._encode_non_ascii
            cells = (f"url_encode({cell})" if is_ascii else terms.iri_safe(cell) for cell in cells)
        return f"({' || '.join(sql.text(part) if isinstance(part, str) else next(cells) for part in template.parts)})"

    def _kept(self, value: Value, height: int) -> Value:
        def column(expression: str, layer: int) -> str:
            if expression not in self._names:
                self._names[expression] = f"x{len(self._names)}"
                self._layers[layer].append(f"{expression} AS {self._names[expression]}")
            return self._names[expression]

        name = column(value.sql, 2 * height)
        failure = value.failure and column(value.failure.replace(value.sql, name), 2 * height + 1)
        if value.stored:  # a database's cell, whose other spellings are as long, and are named many times
            stored = value.stored if value.stored.isalnum() else column(value.stored, 0)
            value = value._replace(stored=stored, number=column(value.number, 0))
        elif value.number == value.sql:
            value = value._replace(number=name)
        return value._replace(sql=name, failure=failure, datatypes=value.datatypes and column(value.datatypes, 0))


def trimmed(cell: str) -> str:
    """Testing first is several times as fast as trimming every cell."""
    return f"(CASE WHEN starts_with({cell}, ' ') OR ends_with({cell}, ' ') THEN trim({cell}) ELSE {cell} END)"


def _height(expression: Expression) -> int:
    return 1 + max(map(_height, operands(expression)), default=-1)
