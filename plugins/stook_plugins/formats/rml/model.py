"""One model for every mapping language: a flat list of rules, each of which makes one kind of quad."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

import pyoxigraph as ox

from stook.plugin import PREFIXES, is_iri, suggest, values

TermType = Literal["iri", "blank", "literal"]
DEFAULT_GRAPHS = ("http://www.w3.org/ns/r2rml#defaultGraph", "http://w3id.org/rml/defaultGraph")


class MappingError(ValueError):
    """The reader that catches it adds the place."""


class Column(NamedTuple):
    name: str


class TermMap(NamedTuple):
    """Text and columns, joined. A blank node without parts is a new one for each row."""

    type: TermType
    parts: tuple[str | Column, ...]
    is_template: bool = False  # then columns are percent-encoded in an IRI
    datatype: str = ""
    language: str = ""
    scope: str = ""  # tells the new blank nodes of one triples map from those of another

    @property
    def columns(self) -> list[str]:
        return [part.name for part in self.parts if isinstance(part, Column)]

    @property
    def start(self) -> str:
        """The text before the first column."""
        return self.parts[0] if self.parts and isinstance(self.parts[0], str) else ""


class Join(NamedTuple):
    table: str
    subject: TermMap
    on: tuple[tuple[str, str], ...]  # (child column, parent column)


class Rule(NamedTuple):
    table: str
    subject: TermMap
    predicate: TermMap
    object: TermMap | Join
    graph: TermMap | None  # None: the source's

    def terms(self) -> Iterator[tuple[str, TermMap]]:
        """Each term map with the table that it reads."""
        for term in (self.subject, self.predicate, self.object, self.graph):
            if isinstance(term, Join):
                yield term.table, term.subject
            elif term:
                yield self.table, term


@dataclass
class TableUse:
    separator: str | None = None
    columns: list[str] = field(default_factory=list)
    terms: dict[TermMap, None] = field(default_factory=dict)


@dataclass
class Mapping:
    base: str | None = None
    rules: dict[Rule, None] = field(default_factory=dict)
    tables: dict[str, TableUse] = field(default_factory=dict)

    def table(self, file: str, separator: str | None = None) -> str:
        if re.match(r"\w+://", file):
            raise MappingError(f"The mapping names the address {file}. Give it a file name; the URL goes in 'from'.")
        if separator is not None and len(separator) != 1:
            raise MappingError(f"The delimiter {separator!r} is not one character.")
        name = posixpath.normpath(file.replace("\\", "/"))
        use = self.tables.setdefault(name, TableUse())
        use.separator = separator or use.separator
        return name

    def add(
        self,
        table: str,
        subject: TermMap,
        predicates: Sequence[TermMap],
        objects: Sequence[TermMap | Join],
        graphs: Sequence[TermMap],
    ) -> None:
        if subject.type == "literal":
            raise MappingError("A subject cannot be a literal.")
        if any(term.type != "iri" for term in (*predicates, *graphs)):
            raise MappingError("A predicate or a graph must be an IRI.")
        targets = [None if graph.parts[0] in DEFAULT_GRAPHS else graph for graph in graphs] or [None]
        for predicate, value, graph in product(predicates, objects, targets):
            if isinstance(value, Join) and not value.on:
                if value.table != table:
                    raise MappingError(f"A link from {table} to {value.table} needs a join condition.")
                value = value.subject
            rule = Rule(table, subject, predicate, value, graph)
            self.rules[rule] = None
            for name, term in rule.terms():
                self.tables[name].terms[term] = None
                self._reads(name, term.columns)
            if isinstance(value, Join):
                self._reads(table, [child for child, _ in value.on])
                self._reads(value.table, [parent for _, parent in value.on])

    def _reads(self, table: str, columns: list[str]) -> None:
        known = self.tables[table].columns
        known.extend(column for column in dict.fromkeys(columns) if column not in known)


def term_map(
    kind: TermType,
    parts: Sequence[str | Column],
    *,
    is_template: bool,
    datatype: str = "",
    language: str = "",
) -> TermMap:
    """A checked term map, in the one spelling that its terms have."""
    if (datatype or language) and kind != "literal":
        raise MappingError("Only a literal can have a datatype or a language.")
    if datatype and language:
        raise MappingError("A literal has a datatype or a language, never both.")
    # No registered language has a longer code, so "english" is a mistake although the grammar allows it.
    if language and not (_is_language(language) and len(language.partition("-")[0]) <= 3):
        raise MappingError(f"{language!r} is not a language tag. Write one such as en or pt-BR.")
    if datatype and not is_iri(datatype):
        raise MappingError(f"The datatype {datatype!r} is not an IRI. Write one such as xsd:date.")
    if datatype.startswith(values.XSD) and (name := datatype.removeprefix(values.XSD)) not in values.DATATYPES:
        raise MappingError(f"There is no datatype xsd:{name}. {suggest(name, values.DATATYPES)}")
    datatype = "" if datatype == f"{PREFIXES['xsd']}string" else datatype
    term = TermMap(kind, tuple(part for part in parts if part != "") or ("",), is_template, datatype, language.lower())
    # What is no IRI alone may yet be one after the base, or with a scheme from a column.
    sample = "".join(part if isinstance(part, str) else "00" for part in term.parts)
    if kind == "iri" and not is_iri(sample) and not is_iri(f"http://base/{sample}"):
        written = "".join(part if isinstance(part, str) else f"{{{part.name}}}" for part in term.parts)
        raise MappingError(
            f"{written!r} cannot give a valid IRI. Look for a space or a bracket; "
            "if it is meant as text, give it the term type Literal."
        )
    return term


def _is_language(tag: str) -> bool:
    try:
        ox.Literal("", language=tag)
    except ValueError:
        return False
    return True


RDF_TYPE = TermMap("iri", (f"{PREFIXES['rdf']}type",))
