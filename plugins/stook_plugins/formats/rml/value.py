"""A compiled expression, and the ways to combine those that may have several values."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from stook.plugin import sql


class Value(NamedTuple):
    sql: str  # text, which is NULL if there is none; or a list of such
    many: bool = False
    failure: str = ""  # SQL for why a value was lost, which is NULL if none was
    datatype: str = ""  # what its source says that it is: one IRI for all, or
    datatypes: str = ""  # SQL for the IRI of each, in the shape of ``sql``
    number: str = ""  # SQL in that shape for those that the source has as numbers, if it can have any
    stored: str = ""  # SQL for the source's own spelling, where ``sql`` has the canonical one of a double

    @property
    def listed(self) -> str:
        """The values as a list, or one NULL if there are none: the same however many other records have."""
        if not self.many:
            return f"[{self.sql}]"
        return sql.let("l", f"[v FOR v IN {self.sql} IF v IS NOT NULL]", "CASE WHEN len(l) > 0 THEN l ELSE [NULL] END")

    @property
    def is_true(self) -> str:
        if self.many:
            return f"coalesce(list_bool_or([{is_true('v')} FOR v IN {self.sql}]), false)"
        return is_true(self.sql)


def is_true(text: str) -> str:
    return f"coalesce({text} IN ('true', 'True', 'TRUE', '1'), false)"


def for_each(operands: Sequence[Value], make: Callable[..., str], *, gives_many: bool = False) -> Value:
    """Apply a function of single values to every combination of the operands' values."""
    result = make(*(f"a{i}_" if each.many else each.sql for i, each in enumerate(operands)))
    for i, each in reversed(list(enumerate(operands))):
        if each.many:
            result = f"[{result} FOR a{i}_ IN {each.listed}]"
            result, gives_many = f"flatten({result})" if gives_many else result, True
    return Value(result, gives_many)


def first_failure(operands: Iterable[Value]) -> str:
    failures = [each.failure for each in operands if each.failure]
    return f"coalesce({', '.join(failures)})" if failures else ""


def spread(rows: str, lists: Iterable[str]) -> str:
    """A row for every combination of the lists' values. Each item is a clause that unnests one."""
    for clause in lists:
        rows = f"(SELECT *, {clause} FROM {rows})"
    return rows
