"""The records of an XML file. It is parsed a stretch at a time, and a stylesheet writes each record as a line."""

import secrets

from lxml import etree

from stook import plugin
from stook.plugin import Context, Document, InputError, sql, tables
from stook_plugins.formats.rml.expressions import MappingError
from stook_plugins.formats.rml.model import Source
from stook_plugins.formats.rml.sources import xml_path
from stook_plugins.formats.rml.sources.forms import BETWEEN_VALUES, XmlForm
from stook_plugins.formats.rml.sources.tree import Tree

_XSL = "http://www.w3.org/1999/XSL/Transform"
_BETWEEN_CELLS, _FOR_LF, _FOR_CR = "\x1e", "\x1d", "\x1c"


class XmlRecords(Tree):
    def __init__(self, document: Document, source: Source, references: list[str], ctx: Context) -> None:
        super().__init__(document.key, source, references, ctx)
        self.forms = [XmlForm() for _ in references]
        self._document = document
        self._namespaces = dict(source.namespaces)
        self._finds_nodes = [xml_path.finds_nodes(path, self._namespaces) for path in references]
        if not xml_path.finds_nodes(source.iterator, self._namespaces):
            raise MappingError(f"The iterator {source.iterator!r} does not lead to nodes.")
        self._mark = f"\ufdd0{secrets.token_urlsafe(4)}"  # a stylesheet cannot write control characters
        self._has_namespaces = False
        self._sample: list[str] = []

    def load(self, query: tables.Query = "FROM {}".format) -> tuple[str, int]:
        path, longest = self._ctx.engine.new_file(), 0
        plain, loose = (self._stylesheet(in_any_namespace=each) for each in (False, True))
        is_whole = xml_path.whole_elements(self._source.iterator, self.columns)
        try:
            with self._document.open() as file, path.open("wb") as lines:
                for piece in plugin.xml.pieces(file, is_whole, self._saw_namespace):
                    written = self._lines(bytes((loose if self._has_namespaces else plain)(piece)))
                    longest = max(longest, *map(len, written.split(b"\n")))
                    lines.write(written)
                    if written and not self._sample:
                        self._take_sample(piece)
        except InputError as error:
            error.file = self.name
            raise
        self._check_root(piece)
        text = f"replace(replace(line, '{_FOR_LF}', chr(10)), '{_FOR_CR}', chr(13))"
        cells = [f"nullif(rtrim(cells[{i + 2}], '{BETWEEN_VALUES}'), '') AS c{i}" for i in range(len(self.columns))]
        split = f"(SELECT string_split({text}, '{_BETWEEN_CELLS}') AS cells FROM {sql.lines(path, longest)})"
        return self._ctx.engine.table(query(f"(SELECT {', '.join(cells) or 'NULL::VARCHAR AS c0'} FROM {split})"))

    def _saw_namespace(self) -> None:
        self._has_namespaces = True

    def _stylesheet(self, *, in_any_namespace: bool) -> etree.XSLT:
        def add(parent: "plugin.xml.Element", name: str, path: str) -> "plugin.xml.Element":
            select = xml_path.as_spelled(path, self._namespaces, in_any_namespace=in_any_namespace)
            return etree.SubElement(parent, f"{{{_XSL}}}{name}", select=select)

        root = etree.Element(f"{{{_XSL}}}stylesheet", version="1.0", nsmap=self._namespaces)
        etree.SubElement(root, f"{{{_XSL}}}output", method="text", encoding="utf-8")
        record = add(etree.SubElement(root, f"{{{_XSL}}}template", match="/"), "for-each", self._source.iterator)
        record.text = f"-{self._mark}c"
        for path, finds_nodes in zip(self.columns, self._finds_nodes, strict=True):
            cell = add(record, "for-each" if finds_nodes else "value-of", path)
            cell.tail = f"{self._mark}c"
            if finds_nodes:
                add(cell, "value-of", ".").tail = f"{self._mark}v"
        etree.SubElement(record, f"{{{_XSL}}}text").text = f"{self._mark}r"
        return etree.XSLT(root, access_control=etree.XSLTAccessControl.DENY_ALL)  # type: ignore[attr-defined]

    def _lines(self, written: bytes) -> bytes:
        marks = {f"{self._mark}v": BETWEEN_VALUES, f"{self._mark}c": _BETWEEN_CELLS, f"{self._mark}r": "\n"}
        for old, new in ({"\n": _FOR_LF, "\r": _FOR_CR} | marks).items():
            written = written.replace(old.encode(), new.encode())
        return written

    def _take_sample(self, piece: "plugin.xml.Element") -> None:
        path = xml_path.as_spelled(self._source.iterator, self._namespaces)
        for record in piece.getroottree().xpath(path, namespaces=self._namespaces)[:100]:  # type: ignore[index]
            if isinstance(record, plugin.xml.Element):
                self._sample += [*map(_name, record), *(f"@{name!s}" for name in record.attrib)]
        self._sample = list(dict.fromkeys(self._sample)) or ["."]

    def _check_root(self, root: "plugin.xml.Element") -> None:
        first = self._source.iterator.split("/")[1].rpartition(":")[2] if self._source.iterator[0] == "/" else ""
        if first.isidentifier() and first != etree.QName(root).localname and not self._sample:
            self.misfit = f"The XML's root is <{_name(root)}>, and the iterator begins with {first!r}."

    def _fields(self) -> list[str]:
        return self._sample


def _name(element: "plugin.xml.Element") -> str:
    return ":".join(filter(None, [element.prefix, etree.QName(element).localname]))
