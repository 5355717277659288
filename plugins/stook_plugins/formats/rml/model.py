"""One model for every mapping language: a flat list of rules, each of which makes one kind of quad."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import product
from typing import Literal, NamedTuple

from stook_plugins.fetchers.exports import without_terminator
from stook_plugins.formats.rml.expressions import (
    Call,
    Constant,
    Expression,
    MappingError,
    one_sided,
    references,
    side,
    with_cells_tested,
    without_sides,
)
from stook_plugins.formats.rml.terms import TermMap
from stook_plugins.functions import GREL

Kind = Literal["table", "json", "xml", "sql"]
_DEFAULT_GRAPHS = (Constant("http://www.w3.org/ns/r2rml#defaultGraph"), Constant("http://w3id.org/rml/defaultGraph"))


@dataclass(frozen=True)
class Source:
    """A file or a database's table, and how it is cut into records."""

    kind: Kind
    name: str  # of the file or the table
    iterator: str = ""  # the path to the records, the sheet, or the SQL query
    separator: str | None = None
    encoding: str | None = None
    names: tuple[str, ...] | None = None  # the columns of a table without a header row
    nulls: tuple[str, ...] = ()
    namespaces: tuple[tuple[str, str], ...] = ()
    is_lines: bool = False  # JSON Lines, however few lines there are
    is_strict: bool = False  # read as w3id.org/rml says, where that differs from what earlier engines do

    def __post_init__(self) -> None:
        if self.separator is not None and len(self.separator) != 1:
            raise MappingError(f"The delimiter {self.separator!r} is not one character.")


def is_json_lines(formulation: str, file: str) -> bool:
    return bool(re.search(r"\.(jsonl|ndjson)\b", f"{file}.{formulation}".lower()))


def file_source(kind: Kind, file: str, iterator: str = "") -> Source:
    if re.match(r"(?!file:)\w+://", file):
        raise MappingError(f"The mapping names the address {file}. Give it a file name; the URL goes in 'from'.")
    if kind == "table":  # other engines ignore a table's iterator
        sheet = re.fullmatch(r"(.*\.(?:xls[xmb]?|ods))#(.+)", file, re.IGNORECASE)
        file, iterator = sheet.groups() if sheet else (file, "")
    elif not iterator.strip():
        iterator = "$" if kind == "json" else "/*"
    return Source(kind, posixpath.normpath(file.removeprefix("file://").replace("\\", "/")), iterator.strip())


def sql_source(*, table: str = "", query: str = "") -> Source:
    query = without_terminator(query)
    if not (query or table.strip()):
        raise MappingError("A database source needs a table or a query.")
    name = f"query-{blake2b(query.encode(), digest_size=4).hexdigest()}" if query else table.strip()
    return Source("sql", name, query)


class Join(NamedTuple):
    source: Source
    subject: TermMap
    on: tuple[tuple[Expression, Expression], ...]  # (child's, parent's): some value of each is equal
    tests: tuple[Expression, ...]  # what else must hold

    @property
    def is_conditional(self) -> bool:
        return bool(self.on) or any(side(test) in ("parent", "both") for test in self.tests)


def join(source: Source, subject: TermMap, conditions: Sequence[Expression]) -> Join:
    """Finds the equalities among the conditions, as those need no comparison of every pair."""
    on, tests, waiting = [], [], list(conditions)
    while waiting:
        test = waiting.pop(0)
        if isinstance(test, Call) and test.builtin == "boolean_and":
            waiting[:0] = [value for _, value in test.arguments]
            continue
        pair = sorted(_compared(test), key=lambda value: side(value) == "parent")
        if len(pair) == 2 and side(pair[0]) in ("child", "neither") and side(pair[1]) == "parent":
            on.append((pair[0], without_sides(pair[1])))
        else:
            tests.append(with_cells_tested(test))
    return Join(source, subject, tuple(on), tuple(tests))


def _compared(test: Expression) -> list[Expression]:
    if not isinstance(test, Call):
        return []
    if test.builtin == "stringContainsOtherString" and len(found := test.given("delimiter", "otherStr", "str")) == 3:
        return [Call(f"{GREL[0]}string_split", (("p_string_sep", found[0]), ("valueParameter", found[2]))), found[1]]
    return [value for _, value in test.arguments] if test.builtin in ("equal", "listContainsElement") else []


class Rule(NamedTuple):
    source: Source
    subject: TermMap
    predicate: TermMap
    object: TermMap | Join
    graph: TermMap | None  # None: the source's

    def terms(self) -> Iterator[tuple[Source, TermMap]]:
        for term in (self.subject, self.predicate, self.object, self.graph):
            if isinstance(term, Join):
                yield term.source, term.subject
            elif term:
                yield self.source, term


@dataclass
class Use:
    """All that is computed from one source's records."""

    terms: dict[TermMap, None] = field(default_factory=dict)
    join_values: dict[Expression, None] = field(default_factory=dict)

    @property
    def expressions(self) -> list[Expression]:
        return [*(value for term in self.terms for value in term.expressions), *self.join_values]

    @property
    def references(self) -> list[str]:
        return references(*self.expressions)


@dataclass
class Mapping:
    database: str = ""  # a URL
    passwords: set[str] = field(default_factory=set)  # those that are given apart from an address
    notes: list[str] = field(default_factory=list)  # on what is valid, but may not be meant
    rules: dict[Rule, None] = field(default_factory=dict)
    sources: dict[Source, Use] = field(default_factory=dict)

    def connect(self, url: str, password: str) -> None:
        self.passwords.add(password)
        if url and self.database not in ("", url):
            raise MappingError("The mapping names two databases. Make it two mappings, each a source of its own.")
        self.database = url or self.database

    def add(
        self,
        source: Source,
        subject: TermMap,
        predicates: Sequence[TermMap],
        objects: Sequence[TermMap | Join],
        graphs: Sequence[TermMap],
    ) -> None:
        if subject.type == "literal":
            raise MappingError("A subject cannot be a literal.")
        if any(term.type != "iri" for term in (*predicates, *graphs)):
            raise MappingError("A predicate or a graph must be an IRI.")
        self.sources.setdefault(source, Use())
        targets = [None if graph.value in _DEFAULT_GRAPHS else graph for graph in graphs] or [None]
        for predicate, value, graph in product(predicates, objects, targets):
            if isinstance(value, Join) and not value.is_conditional and value.source == source:
                value = replace(value.subject, conditions=value.tests + value.subject.conditions)
            rule = Rule(source, subject, predicate, value, graph)
            self.rules[rule] = None
            for each, term in rule.terms():
                self.sources.setdefault(each, Use()).terms[term] = None
            if isinstance(value, Join):
                self._add_join(self.sources[source], self.sources[value.source], value)

    def _add_join(self, child: Use, parent: Use, link: Join) -> None:
        for own, theirs in link.on:
            child.join_values[own] = parent.join_values[theirs] = None
        for part in (part for test in link.tests for part in one_sided(test)):
            (parent if side(part) == "parent" else child).join_values[without_sides(part)] = None
