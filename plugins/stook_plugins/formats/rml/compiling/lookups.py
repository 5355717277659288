"""The functions that read other sources. Each is a join with a table of what those say by a predicate."""

from collections.abc import Sequence

from stook.plugin import PREFIXES, Context, iri_of, sql, suggest, terms
from stook_plugins.formats.rml.expressions import Call, Constant, MappingError, local_name
from stook_plugins.formats.rml.value import Value, first_failure, shown

_SIDES = {"subjectOf": ("object", "subject"), "objectOf": ("subject", "object")}
_PARAMETERS = ("value", "predicate", "otherwise")


class Lookups:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._tables: dict[tuple[str, ...], str] = {}

    def apply(self, call: Call, operands: Sequence[Value]) -> Value:
        """A value with no answer, or with several, gives none and is reported."""
        function, names = local_name(call.function), [name for name, _ in call.arguments]
        if function not in _SIDES:
            raise MappingError(f"The function <{call.function}> is not supported. {suggest(function, _SIDES)}")
        if sorted(names) not in (sorted(_PARAMETERS), sorted(_PARAMETERS[:2])):
            raise MappingError(f"The function {function} takes value, predicate and perhaps otherwise, each once.")
        predicates = [_predicate(each) for name in _PARAMETERS[1:] for each in call.given(name)]
        table, value = self._table(function, *predicates), operands[names.index("value")]
        by = " or ".join(map(local_name, predicates))
        complaint = f"""CASE WHEN answers IS NULL
            THEN {shown("asked")} || {sql.text(f" is not found by {by} in the sources that this one runs after")}
            WHEN len(answers) > 1 THEN {shown("asked")} || {sql.text(f" is ambiguous by {by}: ")}
                || array_to_string(answers[:5], ', ') END"""
        asked = f"unnest({value.sql}) AS asked" if value.many else f"{value.sql} AS asked"
        place = f"generate_subscripts({value.sql}, 1)" if value.many else "1"
        rows = f"(SELECT {asked}, {place} AS place) LEFT JOIN {table} ON given = trim(asked) WHERE trim(asked) <> ''"
        answer = "list(answers[1] ORDER BY place)" if value.many else "min(answers[1])"
        failure = Value("", failure=f"(SELECT min({complaint}) FROM {rows})")
        return Value(f"(SELECT {answer} FROM {rows} AND len(answers) = 1)", value.many, first_failure([value, failure]))

    def _table(self, function: str, *predicates: str) -> str:
        """Each text has the answers by the first predicate that gives any."""
        if (function, *predicates) not in self._tables:
            given, answer = map(terms.plain_text, _SIDES[function])
            pairs = sql.union_all(
                f"SELECT {given} AS given, {answer} AS answer, {rank} AS rank FROM {self._ctx.pairs(predicate)}"
                for rank, predicate in enumerate(predicates)
            )
            self._tables[function, *predicates], _ = self._ctx.engine.table(
                f"""SELECT given, list_sort(list(DISTINCT answer)) AS answers FROM (FROM ({pairs})
                    WHERE answer IS NOT NULL QUALIFY rank = min(rank) OVER (PARTITION BY given)) GROUP BY given"""
            )
        return self._tables[function, *predicates]


def _predicate(written: object) -> str:
    if not isinstance(written, Constant):
        raise MappingError("A look-up's predicate must be a constant.")
    try:
        return iri_of(written.value, PREFIXES)
    except ValueError as error:
        raise MappingError(f"In a look-up: {error}") from None
