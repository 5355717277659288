"""Reads the texts that ``stook annotate`` is given."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from stook.errors import InputError, located
from stook.plugin.documents import Document, plain_name
from stook.tables.text import text_of

_BATCH_BYTES = 2 << 20


class Text(msgspec.Struct):
    text: str
    id: str | int | float | None = None


def batches(file: Path, name: str, scratch: Path, is_lines: bool, faults: list[str]) -> Iterator[list[Text]]:
    """A line that is no document joins ``faults``, and the others are read."""
    try:
        plain = Document(name, file).file(scratch)
        if not (is_lines or plain_name(name).lower().endswith((".jsonl", ".ndjson"))):
            yield [Text(text_of(plain), name)]
            return
        with plain.open("rb") as lines:
            is_wide = 0 in lines.peek(4)[:4]  # UTF-16, as PowerShell writes it
            yield from _in_batches(text_of(plain).encode().split(b"\n") if is_wide else lines, name, faults)
    except InputError as error:
        error.file = name
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"The file cannot be read ({error.strerror}).", file=name) from None


def _in_batches(lines: Iterable[bytes], name: str, faults: list[str]) -> Iterator[list[Text]]:
    decode = msgspec.json.Decoder(Text).decode
    batch: list[Text] = []
    size = 0
    for number, line in enumerate(lines, 1):
        try:
            batch.append(decode(line.removeprefix(b"\xef\xbb\xbf")))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            if line.strip():
                faults.append(located(f'{error}. Write {{"id": ..., "text": "..."}}, in UTF-8.', name, number))
            continue
        if batch[-1].id is None:
            batch[-1].id = number
        size += len(line)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
