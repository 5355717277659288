"""The Harvester's record layout: a row or an item as one rdf:Description, named under a namespace."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from xml.sax.saxutils import quoteattr

from stook.plugin import PREFIXES, Context, Document, InputError, SettingsError, plain_name, suggest, tables
from stook_plugins.fetchers.exports import is_export
from stook_plugins.formats.xslt.stylesheet import Stylesheet

FILE_ENDINGS: dict[str, Literal["table", "json", "xml"]] = {
    ".xml": "xml", ".rdf": "xml", ".json": "json", ".jsonl": "json", ".ndjson": "json",
    **dict.fromkeys(tables.EXTENSIONS, "table"),
}  # fmt: skip
JOINER = "_-_"
NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_NOT_IN_NAMES = re.compile(
    r"[^A-Za-z0-9_.\-\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02ff\u0370-\u037d\u037f-\u1fff\u3041-\ud7a3]"
)


@dataclass(frozen=True)
class Layout:
    kind: str  # "db" for rows, "node" for items
    namespace: str
    table: str
    read: frozenset[str] = field(default=frozenset(), compare=False)  # the fields that the stylesheet names

    @cached_property
    def prefix(self) -> str:
        return f"{self.kind}-{_NOT_IN_NAMES.sub('_', self.table)}"

    @cached_property
    def declaration(self) -> str:
        return f"xmlns:{self.prefix}={quoteattr(f'{self.namespace}fields/{self.table}/')}"

    def element(self, name: str) -> str:
        """A field's name, as the stylesheet spells it if that differs only in letter case or punctuation."""
        name = _NOT_IN_NAMES.sub("_", name)
        name = name if name[:1].isalpha() or name[:1] == "_" else f"_{name}"
        alike = [each for each in self.read if folded(each) == folded(name)]
        return alike[0] if len(alike) == 1 else name

    def description(self, identity: str, fields: str) -> str:
        return f"<rdf:Description {identity}>{self._type}{fields}</rdf:Description>"

    @cached_property
    def _type(self) -> str:
        return f"<rdf:type rdf:resource={quoteattr(f'{self.namespace}types#{self.table}')}/>"


@dataclass
class Row:
    key: str  # of its document
    layout: Layout
    id: str
    fields: str  # XML
    link: str = ""  # its values in the columns that ``merge`` names

    def document(self) -> Document:
        layout = self.layout
        base = f"xml:base={quoteattr(layout.namespace + layout.table)}"
        return wrapped(
            self.key, [layout.declaration, base], [layout.description(f"rdf:ID={quoteattr(self.id)}", self.fields)]
        )


def wrapped(key: str, attributes: Iterable[str], descriptions: Iterable[str]) -> Document:
    start = f'<rdf:RDF xmlns:rdf="{PREFIXES["rdf"]}" {" ".join(attributes)}>'
    return Document(key, f"{start}{''.join(descriptions)}</rdf:RDF>".encode())


def folded(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").casefold()


def layout_of(document: Document, kind: str, name: str, stylesheet: Stylesheet, ctx: Context) -> Layout:
    """The options decide; what they leave open is read off the prefixes that the stylesheet declares.

    ``name`` is what ``records`` calls the items, if anything.
    """
    options, known = stylesheet.options, declared(stylesheet)
    stem, ending = posixpath.splitext(posixpath.basename(plain_name(document.name)))
    is_file = ending.lower() in FILE_ENDINGS
    given = document.key if is_export(document) else options.table or name
    name = given or (stem if is_file or kind == "db" else "item")
    found = [each for each in known if each[1] == name] or [each for each in known if folded(each[1]) == folded(name)]
    if not found and is_export(document):
        found = [each for each in known if folded(each[1]) == folded(name.rpartition(".")[2])]  # without its schema
    # What has no file name of its own, such as an API's item, can only be meant for the one table.
    if not (found or given) and len(known) == 1 and (document.named or not is_file):
        found = list(known)
    if found:
        return Layout(kind, *found[0], frozenset(known[found[0]]))
    if any(known.values()) and not is_export(document):
        problem = f"The stylesheet declares no fields for a table {name!r}. {suggest(name, [t for _, t in known])}"
        raise InputError(f"{problem} Set 'table', or rename the file.")
    if known and is_export(document):
        ctx.warn(f"{name}: {stylesheet.name} declares no prefix for the fields of this table.")
    default = next(iter(known))[0] if known else ctx.base or ""
    return Layout(kind, default if options.namespace is None else options.namespace, name)


def declared(stylesheet: Stylesheet) -> dict[tuple[str, str], set[str]]:
    """The stylesheet's tables under the namespace in the options."""
    namespace = stylesheet.options.namespace
    known = {each: fields for each, fields in stylesheet.tables.items() if namespace in (None, each[0])}
    if stylesheet.tables and not known:
        expected = " or ".join(sorted({repr(each) for each, _ in stylesheet.tables}))
        problem = f"It would see no field: it expects the namespace {expected}. Correct 'namespace', or remove that."
        raise SettingsError(problem, file=stylesheet.name)
    names = [table for _, table in known]
    for name in stylesheet.options.key if any(known.values()) else ():
        if name and name.casefold() not in map(str.casefold, names):
            raise SettingsError(
                f"'key' names {name!r}, which is none of its tables. {suggest(name, names)}", file=stylesheet.name
            )
    return known


def joined(start: str, values: Sequence[str]) -> str:
    return JOINER.join([start, *values])
