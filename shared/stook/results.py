"""The tables that the Python API returns."""

import reprlib
from collections.abc import Iterator, KeysView
from functools import cache, cached_property
from html import escape
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

import pyarrow as pa

from stook.errors import UsageError, plural, suggest
from stook.quads import columns as terms
from stook.reports import LinkReport

if TYPE_CHECKING:
    import rdflib

_ROWS_SHOWN = 20
_ROWS_AT_ONCE = 20_000


class Row(tuple[Any, ...]):
    """A tuple whose values also go by name: ``row["label"]``, ``row.label``, ``dict(row)``."""

    def __getitem__(self, key: str | SupportsIndex | slice) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self.__dict__:
            raise KeyError(self._unknown(key))
        return self.__dict__[key]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(self._unknown(name))

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={value!r}' for name, value in self.__dict__.items())})"

    def keys(self) -> KeysView[str]:
        return self.__dict__.keys()

    @property
    def _fields(self) -> tuple[str, ...]:
        """As a named tuple's, which pandas takes for its columns."""
        return tuple(self.__dict__)

    def _unknown(self, name: str) -> str:
        return f"There is no column {name!r}. {suggest(name, self.__dict__)}"


class Rows:
    """Rows in memory. Iterate, index or ``len`` them; they are true if there are any."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    @property
    def columns(self) -> list[str]:
        return list(self._table.column_names)

    def rows(self) -> list[dict[str, Any]]:
        """Each row as a plain dictionary."""
        return [vars(row) for row in self]

    def arrow(self) -> pa.Table:
        return self._table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.arrow().__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Row]:
        starts = range(0, len(self), _ROWS_AT_ONCE)
        return (row for start in starts for row in self._some(start, _ROWS_AT_ONCE))

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> list[Row]: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    def __getitem__(self, key: int | slice | str) -> Any:
        """A row by its position, or a column by its name."""
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"There is no column {key!r}. {suggest(key, self.columns)}")
            return self._values(self._table[key].combine_chunks())
        if isinstance(key, slice):
            return self._all[key]
        if not -len(self) <= key < len(self):
            raise IndexError(f"There is no row {key} among {plural(len(self), 'row')}.")
        return self._all[key] if key not in (0, -1) else self._some(key % len(self), 1)[0]

    def __repr__(self) -> str:
        short = reprlib.Repr()
        short.maxstring = short.maxother = 80
        cells = [self.columns, *([short.repr(value) for value in row] for row in self._some(0, _ROWS_SHOWN))]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
        return "\n".join([*lines, f"({self._size()})"])

    def _repr_html_(self) -> str | None:
        def line(tag: str, values: Any) -> str:
            cells = (escape("" if value is None else str(value)[:300]) for value in values)
            return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in self._some(0, _ROWS_SHOWN))
        # The classes keep a notebook from reading what stands between two $ as a formula.
        table = f'<table class="tex2jax_ignore mathjax_ignore">{line("th", self.columns)}{body}</table>'
        return f"{table}<p>{self._size()}</p>"

    def _size(self) -> str:
        return plural(len(self), "row") + f", of which {_ROWS_SHOWN} are shown" * (len(self) > _ROWS_SHOWN)

    @cached_property
    def _all(self) -> list[Row]:
        return list(self)

    def _some(self, start: int, count: int) -> list[Row]:
        names, part = self.columns, self._table.slice(start, count)
        values = [self._values(column.combine_chunks()) for column in part.columns]
        rows = list(map(Row, zip(*values, strict=True) if names else [()] * min(count, len(self) - start)))
        for row in rows:  # as attributes, they come before a tuple's own "count" and "index"
            row.__dict__.update(zip(names, row, strict=True))
        return rows

    def _values(self, column: pa.Array) -> list[Any]:
        return list(column.to_pylist())


class Answer(Rows):
    """RDF terms as Python's values: an IRI or a text is a ``str``, and what is unbound is ``None``.

    Statements are rows of ``subject``, ``predicate`` and ``object``. The answer to ASK is only true or false.
    """

    def __init__(self, table: pa.Table, prefixes: dict[str, str] | None = None) -> None:
        """Only statements have ``prefixes``."""
        super().__init__(table)
        self._prefixes = prefixes

    def arrow(self) -> pa.Table:
        """A column has the type that all its values share, and is text if they share none."""
        columns = [terms.as_arrow(each.combine_chunks()) for each in self._table.columns]
        return pa.table(columns, self.columns) if columns else self._table

    def exact(self) -> Rows:
        """The same rows as N-Triples terms, with their brackets, language tags and datatypes."""
        return Rows(self._table)

    def graph(self) -> "rdflib.Graph":
        """The statements, with the project's prefixes."""
        if self._prefixes is None:
            raise UsageError("Only CONSTRUCT and DESCRIBE give a graph. For SELECT, use rows() or arrow().")
        import rdflib

        from stook.quads.nodes import node

        graph, known = rdflib.Graph(bind_namespaces="none"), cache(node)
        for prefix, iri in self._prefixes.items():
            graph.bind(prefix, iri)
        columns = (map(known, column.to_pylist()) for column in self._table.columns[:3])
        for subject, predicate, value in zip(*columns, strict=True):
            graph.add((subject, predicate, value))
        return graph

    def _values(self, column: pa.Array) -> list[Any]:
        return terms.as_python(column)


class Truth(Answer):
    """The answer to ASK."""

    def __init__(self, holds: bool) -> None:
        self._holds, self._prefixes = holds, None

    @property
    def _table(self) -> pa.Table:
        raise UsageError("The answer to ASK has no rows. Test it with 'if', or take bool() of it.")

    def __bool__(self) -> bool:
        return self._holds

    def __eq__(self, other: object) -> bool:
        return self._holds == other

    def __hash__(self) -> int:
        return hash(self._holds)

    def __repr__(self) -> str:
        return repr(self._holds)

    def _repr_html_(self) -> None:
        return None


class Links(Rows):
    """The accepted links: ``left_id``, ``right_id`` and ``score``."""

    def __init__(self, table: pa.Table, doubtful: pa.Table, report: LinkReport) -> None:
        super().__init__(table)
        self.doubtful = Rows(doubtful)
        """The pairs for a person to decide, with each field's two values and weight."""
        self.report = report
