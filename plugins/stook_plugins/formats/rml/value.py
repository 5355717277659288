"""A compiled expression, and the ways to combine those that may have several values."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from stook.plugin import sql, values

BOOLEAN = f"{values.XSD}boolean"


class Value(NamedTuple):
    sql: str  # text, which is NULL if there is none; or a list of such
    many: bool = False
    failure: str = ""  # SQL for why a value was lost, which is NULL if none was
    datatype: str = ""  # what its source says that it is: one IRI for all, or
    datatypes: str = ""  # SQL for the IRI of each, in the shape of ``sql``
    number: str = ""  # SQL in that shape for those that the source has as numbers, if it can have any
    stored: str = ""  # SQL for the source's own spelling, where ``sql`` has the canonical one of a double
    is_test: bool = False  # a function has made it 'true' or 'false'

    @property
    def listed(self) -> str:
        """The values as a list, or one NULL if there are none: the same however many other records have."""
        if not self.many:
            return f"[{self.sql}]"
        return sql.let("l", f"[v FOR v IN {self.sql} IF v IS NOT NULL]", "CASE WHEN len(l) > 0 THEN l ELSE [NULL] END")

    @property
    def is_true(self) -> str:
        read = "({} = 'true')".format if self.is_test else truth
        if self.many:
            return f"coalesce(list_bool_or([{read('v')} FOR v IN {self.sql}]), false)"
        return f"coalesce({read(self.sql)}, false)"

    @property
    def as_test(self) -> "Value":
        return self if self.is_test else self.checked(truth, "true or false")

    def checked(self, read: Callable[[str], str], wanted: str) -> "Value":
        """With a failure too where ``read`` gives NULL for a value that is there."""

        def complaint(text: str) -> str:
            message = f"{shown(text)} || {sql.text(f' is not {wanted}')}"
            return f"CASE WHEN {text} <> '' AND {read(text)} IS NULL THEN {message} END"

        return self._replace(failure=first_failure([self, failures([self], complaint)]))


def truth(text: str) -> str:
    """By the spellings of xsd:boolean, and NULL for any other. Testing for the usual two first is faster."""
    reading = values.reading(BOOLEAN)
    assert reading
    other = f"({reading.value(text, None)}) IN ('true', '1')"
    return f"(CASE WHEN {text} = 'true' THEN true WHEN {text} = 'false' THEN false ELSE {other} END)"


def shown(text: str) -> str:
    return f"'''' || left({text}::VARCHAR, 200) || ''''"


def for_each(operands: Sequence[Value], make: Callable[..., str], *, gives_many: bool = False) -> Value:
    """Apply a function of single values to every combination of the operands' values."""
    result = make(*(f"a{i}_" if each.many else each.sql for i, each in enumerate(operands)))
    for i, each in reversed(list(enumerate(operands))):
        if each.many:
            result = f"[{result} FOR a{i}_ IN {each.listed}]"
            result, gives_many = f"flatten({result})" if gives_many else result, True
    return Value(result, gives_many)


def failures(operands: Sequence[Value], complaint: Callable[..., str]) -> Value:
    """No value, but the first complaint about any combination of the operands' values."""
    found = for_each(operands, complaint)
    return Value("", failure=f"list_min({found.sql})" if found.many else found.sql)


def first_failure(operands: Iterable[Value]) -> str:
    found = [each.failure for each in operands if each.failure]
    return f"coalesce({', '.join(found)})" if found else ""


def spread(rows: str, lists: Iterable[str]) -> str:
    """A row for every combination of the lists' values. Each item is a clause that unnests one."""
    for clause in lists:
        rows = f"(SELECT *, {clause} FROM {rows})"
    return rows
