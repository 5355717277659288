"""What the ``sql`` fetcher asks of a database, and what it tells a format about the CSV that it writes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from stook import plugin
from stook.plugin import Document, Selection

_START = "text/csv; types="
_RECORDS = "; records="
_SQL_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/|(?<=;)\s*#[^\n]*)|'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\2|\S""", re.DOTALL
)


@dataclass(frozen=True)
class Request(Selection):
    """A selection, with what the fetcher's own options say of it."""

    where: Sequence[str] = ()
    key: Sequence[str] = ()
    relations: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.table or " ".join((self.name if self.as_records else self.query).split())[:60]


@dataclass(frozen=True)
class Export:
    """It travels as the document's media type."""

    types: Sequence[str] = ()  # see Table.types
    key: Sequence[str] = ()
    fields: Sequence[str] = ()  # the columns whose text belongs in a record
    relations: Mapping[str, str] = field(default_factory=dict)  # the table that a column refers to

    @classmethod
    def of(cls, document: Document) -> "Export":
        types, _, records = document.media_type.removeprefix(_START).partition(_RECORDS)
        return cls(types.split(","), *json.loads(unquote(records) or "[]"))

    @property
    def media_type(self) -> str:
        records = [self.key, self.fields, self.relations]
        return _START + ",".join(self.types) + (_RECORDS + quote(json.dumps(records)) if any(records) else "")

    def dialect(self, *, keeps_tags: bool = False) -> "plugin.tables.Dialect":
        return plugin.tables.Dialect(separator=",", encoding="utf-8", types=tuple(self.types), keeps_tags=keeps_tags)


def is_export(document: Document) -> bool:
    return document.media_type.startswith(_START)


def without_terminator(query: str) -> str:
    """A query stands inside another, so it loses its last semicolon and the comments after that."""
    end = None
    for token in _SQL_TOKEN.finditer(query):
        if token[0] == ";":
            end = token.start() if end is None else end
        elif not token["comment"]:
            end = None
    return query[:end].strip().rstrip("; \t\r\n")
