"""What every kind of table offers. Every cell is text, and an empty cell is NULL."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

Query = Callable[[str], str]  # makes a query from the SQL of a relation

TAG = "\x7f^^"  # between a cell's text and a type that is not its column's. Neither CSV nor JSON escapes it.
NUMBERS = ("integer", "decimal", "double")


@dataclass(frozen=True)
class Dialect:
    """What the user says about a file. The rest is found from the file."""

    separator: str | None = None
    encoding: str | None = None
    names: tuple[str, ...] | None = None  # for a file without a header row; if empty, the columns are 1, 2, ...
    sheet: str | None = None
    strict: bool = False  # refuse a file in which no row has as many cells as the header
    # Stook wrote it, from a database that gave these: the first row is the header, all others count, and no line does
    types: tuple[str, ...] | None = None
    keeps_tags: bool = False  # the caller takes each TAG out of the cells


class Table(ABC):
    """Its SQL columns are ``c0``, ``c1``, ... in the order of ``columns``. Errors carry ``name`` as their file."""

    name: str
    columns: list[str]

    @property
    def types(self) -> list[str]:
        """What the source says that each column holds: the name of an XSD datatype, "char" for padded text, "list"
        for JSON arrays, or nothing. In a column that has a type, a cell of another has a ``TAG``.
        """
        return [""] * len(self.columns)

    @property
    def notes(self) -> list[str]:
        """What was passed over or filled in, among the rows read so far."""
        return []

    @abstractmethod
    def load(self, query: Query = "FROM {}".format) -> tuple[str, int]:
        """Keep the rows, or the result of a query over them, in a table of the engine."""

    def changes_since(self, old: "Table") -> tuple[str, int] | None:
        """A table of the rows that differ, with n for how many more times each now stands, at a cost that follows
        the change. None if there is no such shortcut: then ``load`` both, and compare.
        """
        return None

    def with_lines(self) -> str | None:
        """The rows with one more column, ``line``, if the file has lines. Slow: for placing an error."""
        return None


def untagged(cell: str) -> str:
    return f"split_part({cell}, '{TAG}', 1)"


def difference(new: str, old: str) -> str:
    """The query for the rows that stand more often in one relation than in the other, and n for how much more."""
    both = f"SELECT *, 1 AS n FROM {new} UNION ALL SELECT *, NULL FROM {old}"
    more = "2 * count(n) - count(*)"  # a quarter faster than adding up ones and minus ones
    return f"SELECT * EXCLUDE n, {more} AS n FROM ({both}) GROUP BY ALL HAVING {more} <> 0"
