"""The records of an XML file. It is parsed a stretch at a time, and a stylesheet writes each record as a line."""

import secrets
from pathlib import Path

from lxml import etree

from stook import plugin
from stook.plugin import Context, Document, InputError, sql, tables
from stook_plugins.formats.rml.expressions import MappingError
from stook_plugins.formats.rml.model import Source
from stook_plugins.formats.rml.sources import xml_path
from stook_plugins.formats.rml.sources.forms import BETWEEN_VALUES, XmlForm
from stook_plugins.formats.rml.sources.tree import Tree
from stook_plugins.formats.rml.sources.xml_stylesheet import Stylesheet

_BETWEEN_CELLS, _FOR_LF, _FOR_CR = "\x1e", "\x1d", "\x1c"


class XmlRecords(Tree):
    def __init__(self, document: Document, source: Source, references: list[str], ctx: Context) -> None:
        super().__init__(document.key, source, references, ctx)
        self.forms = [XmlForm() for _ in references]
        self._document = document
        self._namespaces = dict(source.namespaces)
        for path in references:
            xml_path.finds_nodes(path, self._namespaces)
        if not xml_path.finds_nodes(source.iterator, self._namespaces):
            raise MappingError(f"The iterator {source.iterator!r} does not lead to nodes.")
        self._mark = f"\ufdd0{secrets.token_urlsafe(4)}"  # a stylesheet cannot write control characters
        self._has_namespaces = False
        self._sample: list[str] = []

    def load(self, query: tables.Query = "FROM {}".format) -> tuple[str, int]:
        path = self._ctx.engine.new_file()
        try:
            for context in self._contexts():
                if longest := self._write(context, path):
                    break
        except InputError as error:
            error.file = self.name
            raise
        except (etree.XSLTError, etree.XPathError) as error:  # some mistakes show only where a path finds something
            paths = ", ".join(map(repr, [self._source.iterator, *self.columns]))
            raise MappingError(f"One of these is not a path in XPath 1.0 ({error}): {paths}.") from None
        text = f"replace(replace(line, '{_FOR_LF}', chr(10)), '{_FOR_CR}', chr(13))"
        cells = [f"nullif(rtrim(cells[{i + 2}], '{BETWEEN_VALUES}'), '') AS c{i}" for i in range(len(self.columns))]
        split = f"(SELECT string_split({text}, '{_BETWEEN_CELLS}') AS cells FROM {sql.lines(path, longest)})"
        return self._ctx.engine.table(query(f"(SELECT {', '.join(cells) or 'NULL::VARCHAR AS c0'} FROM {split})"))

    def _contexts(self) -> list[str]:
        """Where the iterator may start: at the document, as XPath says, or at its root element, as in Morph-KGC."""
        with self._document.open() as file:
            root = plugin.xml.root_element(file)
        first = xml_path.first_name(self._source.iterator)
        fits = first in ("", etree.QName(root).localname)
        if not self._source.iterator.startswith("/"):
            return ["/", "/*"] if fits else ["/*"]
        if not fits:
            self.misfit = f"The XML's root is <{_name(root)}>, and the iterator begins with {first!r}."
        return ["/"]

    def _write(self, context: str, path: Path) -> int:
        """Write the records, and give the length of the longest line."""
        iterator, longest = self._source.iterator, 0
        plain, loose = (
            Stylesheet(self._namespaces, self._mark, in_any_namespace=each).compiled(context, iterator, self.columns)
            for each in (False, True)
        )
        is_whole = xml_path.whole_elements(iterator if context == "/" else f"{context}/{iterator}", self.columns)
        with self._document.open() as file, path.open("wb") as lines:
            for piece in plugin.xml.pieces(file, is_whole, self._saw_namespace, verbatim=True):
                written = self._lines(bytes((loose if self._has_namespaces else plain)(piece)))
                longest = max(longest, *map(len, written.split(b"\n")))
                lines.write(written)
                if written and not self._sample:
                    self._take_sample(piece)
        return longest

    def _saw_namespace(self) -> None:
        self._has_namespaces = True

    def _lines(self, written: bytes) -> bytes:
        marks = {f"{self._mark}v": BETWEEN_VALUES, f"{self._mark}c": _BETWEEN_CELLS, f"{self._mark}r": "\n"}
        for old, new in ({"\n": _FOR_LF, "\r": _FOR_CR} | marks).items():
            written = written.replace(old.encode(), new.encode())
        return written

    def _take_sample(self, piece: "plugin.xml.Element") -> None:
        iterator = self._source.iterator
        begins_with_root = iterator[0] != "/" and xml_path.first_name(iterator) == etree.QName(piece).localname
        path = xml_path.as_spelled("/" * begins_with_root + iterator, self._namespaces)
        for record in piece.getroottree().xpath(path, namespaces=self._namespaces)[:100]:  # type: ignore[index]
            if isinstance(record, plugin.xml.Element):
                self._sample += [*map(_name, record.iterchildren("*")), *(f"@{name!s}" for name in record.attrib)]
        self._sample = list(dict.fromkeys(self._sample)) or ["."]

    def _fields(self) -> list[str]:
        return self._sample


def _name(element: "plugin.xml.Element") -> str:
    return ":".join(filter(None, [element.prefix, etree.QName(element).localname]))
