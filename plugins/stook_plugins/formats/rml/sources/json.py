"""The records of a JSON or JSON Lines file.

msgspec checks the file and finds the array that the iterator starts from, without building any of it. The engine then
streams that array's items.
"""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path

import msgspec

from stook.plugin import Context, InputError, plural, sql, suggest, tables
from stook_plugins.formats.rml.model import Source, is_json_lines
from stook_plugins.formats.rml.sources import json_path, json_sql
from stook_plugins.formats.rml.sources.forms import JsonForm
from stook_plugins.formats.rml.sources.json_numbers import tag_long_numbers
from stook_plugins.formats.rml.sources.json_path import Wildcard
from stook_plugins.formats.rml.sources.tree import Tree

MAX_RECORD_BYTES = 256 << 20
_USUAL_RECORD_BYTES = 4 << 20  # the engine's buffers grow with the largest record that it is told to expect
_SPACE = re.compile(rb"\s*")


class JsonRecords(Tree):
    is_exact = False  # keep every digit of a number, at the cost of one more pass
    _rounded = 0

    def __init__(
        self, path: Path, name: str, source: Source, references: list[str], encoding: str | None, ctx: Context
    ) -> None:
        super().__init__(name, source, references, ctx)
        self._path = path
        self._encoding = encoding
        self._paths = list(map(json_path.parse, references))
        self._records = ""
        self.forms = [
            JsonForm(written, len(each.names) < len(each.steps) or bool(each.rest), source.is_strict)
            for written, each in zip(references, self._paths, strict=True)
        ]

    def load(self, query: tables.Query = "FROM {}".format) -> tuple[str, int]:
        import duckdb

        try:
            path, layout, records = self._prepared()
        except InputError as error:
            error.file = self.name
            raise
        places: dict[str, int] = {}  # all that the cells need is found in one reading of the record

        def at(*names: str) -> str:
            return f"found[{places.setdefault(json_sql.pointer(names), len(places) + 1)}]::VARCHAR"

        cells = [f"{self._cell(each, at)} AS c{i}" for i, each in enumerate(self._paths)]
        extraction = f"json_extract(record, [{', '.join(places) or sql.text('')}])"
        for largest in (_USUAL_RECORD_BYTES, 8 * _USUAL_RECORD_BYTES, 25 * _USUAL_RECORD_BYTES, MAX_RECORD_BYTES):
            scan = f"""read_json_objects({sql.file(path)}, format = '{layout}', compression = 'uncompressed',
                hive_partitioning = false, maximum_object_size = {largest})"""
            self._records = f"(SELECT {records} AS record FROM (SELECT json::VARCHAR AS item FROM {scan}))"
            found = f"(SELECT record, {extraction} AS found FROM {self._records} WHERE record <> 'null')"
            try:
                return self._ctx.engine.table(
                    query(f"(SELECT {', '.join(cells) or 'NULL::VARCHAR AS c0'} FROM {found})")
                )
            except duckdb.InvalidInputException as error:
                if "maximum_object_size" not in str(error):
                    cause = str(error).partition("\n")[0].rpartition(": ")[2].partition(".")[0]
                    raise InputError(f"This is not valid JSON: {cause}. Mend the file.", file=self.name) from None
        raise InputError(
            f"One record is past the limit of {MAX_RECORD_BYTES >> 20} MB. Begin the iterator with the names that "
            "lead to an array, as in $.people[*].",
            file=self.name,
        )

    def _cell(self, path: json_path.Path, at: Callable[..., str]) -> str:
        """``at`` gives the node that some names lead to."""
        names, rest = path.names, path.after(len(path.names))
        node = at(*names)
        if len(names) > 1:
            has_array = " OR ".join(f"{at(*names[:end], '0')} IS NOT NULL" for end in range(1, len(names)))
            in_arrays = json_sql.select("record", json_path.Path(names), self._ctx)
            merged = _array(f"flatten([{json_sql.as_list('f')} FOR f IN l])")
            as_one = sql.let("l", in_arrays, f"CASE WHEN len(l) = 1 THEN l[1] ELSE {merged} END")
            node = f"coalesce({node}, {at('.'.join(names))}, CASE WHEN {has_array} THEN {as_one} END)"
        if rest.is_empty:
            return f"nullif({node}, 'null')"
        return _array(json_sql.select(node, rest, self._ctx))

    def _prepared(self) -> tuple[Path, str, str]:
        """A file for the engine, its layout, and the SQL that makes records of each ``item`` in it."""
        iterator = json_path.parse(self._source.iterator)
        path = self._in_utf8()
        if not path.stat().st_size:
            raise InputError("The file is empty. If there are no records, it should hold [].", line=1)
        path = self._with_all_digits(path) if self.is_exact else path
        with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
            if _has_several_values(content) or self._source.is_lines or is_json_lines("", self.name):
                return path, "unstructured", self._selection_from_line(iterator)
            part = self._ctx.engine.new_file()
            iterator, is_array = self._extract(content, iterator, part)
        takes_every_item = iterator.is_empty or any(isinstance(step, Wildcard) for step in iterator.steps[:1])
        if is_array and takes_every_item:
            return part, "array", self._selection("item", iterator.after(1))
        if is_array and iterator.begins_with_filter:
            return part, "array", self._selection("'[' || item || ']'", iterator)
        return part, "unstructured", self._selection("item", iterator)

    def _selection_from_line(self, iterator: json_path.Path) -> str:
        """A path for an array of records fits a file of them too."""
        if iterator == json_path.Path((Wildcard.ITEMS,)):
            return f"unnest({json_sql.as_list('item')})"
        if iterator.steps[:1] == (Wildcard.ITEMS,) or (not iterator.steps and iterator.rest.startswith("$[?")):
            return self._selection("CASE WHEN starts_with(item, '{') THEN '[' || item || ']' ELSE item END", iterator)
        return self._selection("item", iterator)

    def _selection(self, node: str, path: json_path.Path) -> str:
        if path.is_empty:
            return node
        fields = dict.fromkeys(name for each in self._paths for name in (*each.names[:1], ".".join(each.names)) if name)
        found = json_sql.select(node, path, self._ctx, list(fields))
        if not self._source.is_strict:  # earlier engines take an array that an iterator ends at for its items
            found = (
                f"flatten([CASE WHEN starts_with(r, '[{{') THEN {json_sql.items('r')} ELSE [r] END FOR r IN {found}])"
            )
        return f"unnest({found})"

    def _extract(self, content: mmap, path: json_path.Path, part: Path) -> tuple[json_path.Path, bool]:
        """Write what the path's first names lead to. Give the path from there, and whether that is an array."""
        node: mmap | msgspec.Raw = content
        try:
            for depth, name in enumerate(path.names):
                if depth and _first(node) == b"[":
                    path = json_path.Path((Wildcard.ITEMS, *path.steps), path.rest)
                    break
                fields = msgspec.json.decode(node, type=dict[str, msgspec.Raw]) if _first(node) == b"{" else {}
                if name not in fields and not depth:
                    self.misfit = f"The JSON has no {name!r} at its top. {suggest(name, fields)}"
                node, path = fields.get(name, msgspec.Raw(b"[]")), path.after(1)
            part.write_bytes(node)
            return path, _first(node) == b"["
        finally:
            node = fields = None  # type: ignore[assignment]  # they point into the mapped file, which cannot close before

    @property
    def notes(self) -> list[str]:
        what = f"{plural(self._rounded, 'number')} rounded to the digits of a double, as a path has a filter."
        return [f"{what} To keep them all, use a condition instead."] if self._rounded else []

    def _with_all_digits(self, path: Path) -> Path:
        count = tag_long_numbers(path, copy := self._ctx.engine.new_file())
        if any("?" in each.rest for each in (json_path.parse(self._source.iterator), *self._paths)):
            self._rounded = count  # a filter would compare them as text
            return path
        return copy if count else path

    def _in_utf8(self) -> Path:
        encoding = tables.encoding_of(self._path, self._encoding)
        with self._path.open("rb") as file:
            if encoding == "utf-8-sig" and file.read(1) != b"\xef":
                return self._path
        path = self._ctx.engine.new_file()
        try:
            with self._path.open(encoding=encoding, newline="") as source, path.open("w", encoding="utf-8") as copy:
                shutil.copyfileobj(source, copy)
        except UnicodeError:
            raise tables.undecodable(self._path, encoding) from None
        return path

    def _fields(self) -> list[str]:
        keys = f"SELECT DISTINCT unnest(json_keys(record)) FROM (FROM {self._records} LIMIT 1000) ORDER BY 1"
        return [key for [key] in self._ctx.engine.rows(keys)] if self._records else []


def _array(nodes: str) -> str:
    return f"nullif('[' || array_to_string({nodes}, ',') || ']', '[]')"


def _first(node: mmap | msgspec.Raw) -> bytes:
    with memoryview(node) as view:
        start = _SPACE.match(view).end()  # type: ignore[union-attr]
        return bytes(view[start : start + 1])


def _has_several_values(content: mmap) -> bool:
    """Check the file, and say whether it holds one value after another."""
    with _explained(content):
        try:
            msgspec.json.decode(content, type=msgspec.Raw)
            return False
        except msgspec.DecodeError as error:
            if "trailing characters" not in str(error):
                raise
    decoder, start = msgspec.json.Decoder(msgspec.Raw), 0
    while start < len(content):
        end = content.find(b"\n", start + (1 << 22)) + 1 or len(content)
        with _explained(content, start, end):
            decoder.decode_lines(content[start:end])
        start = end
    return True


@contextmanager
def _explained(content: mmap, start: int = 0, end: int | None = None) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError("The JSON is nested past the limit, which is over 500 levels.") from None
    except msgspec.DecodeError as error:
        found = re.search(r": (.*) \(byte (\d+)\)", str(error))
        at = start + int(found[2]) if found else (end or len(content)) - 1
        line = 1 + sum(content[i : min(i + (1 << 20), at)].count(b"\n") for i in range(0, at, 1 << 20))
        problem = f"This is not valid JSON: {found[1]}" if found else "The JSON ends too soon, as if it were cut off"
        raise InputError(f"{problem}. Mend the file, or get it again.", line=line) from None
