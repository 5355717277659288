"""EDN as plain values. A keyword is a text that begins with a colon, and each map has its line under ``LINE``."""

import json
from bisect import bisect_left
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from stook.artifacts.store import digest
from stook.errors import SettingsError
from stook.project.secrets import Secrets

LINE = ":stook/line"
MAX_BYTES = 1 << 20
MAX_NESTING = 100
# The library hands a tag's value to Python's own functions unchecked.
UNREADABLE = (ValueError, TypeError, AttributeError, ArithmeticError, NotImplementedError, RecursionError)


def read(content: bytes, name: str, kept_in: Path) -> Any:
    """The library takes as long to import as a sync with nothing to do, so what it read is kept in a folder."""
    kept = kept_in / f"edn-{digest(name.encode())[:16]}.json"
    with suppress(OSError, ValueError, LookupError):
        return json.loads(kept.read_bytes())[digest(content)]
    if len(content) > MAX_BYTES:
        raise SettingsError(f"The file is larger than the limit of {MAX_BYTES >> 20} MB.", file=name)
    try:
        value = _parsed("\n".join(content.decode("utf-8-sig").splitlines()), name)
    except UnicodeDecodeError:
        raise SettingsError("The file is not in UTF-8, as EDN must be. Save it again.", file=name) from None
    secrets, text = Secrets(), json.dumps({digest(content): value}, ensure_ascii=False)
    secrets.hide_credentials(value)
    if secrets.redact(text) == text:
        with suppress(OSError, UnicodeEncodeError):
            kept.write_bytes(text.encode())
    return value


def _parsed(text: str, name: str) -> Any:
    text, entries = _with_lines(text, name)
    try:
        return _value(text)
    except UNREADABLE as error:
        cause = str(error)
    # The library does not say where, so find the first entry up to which the text cannot be read.
    first_bad = bisect_left(entries, True, key=lambda entry: not _is_sound(f"{text[: entry[1]]}]"))
    problem = "Each key needs one value" if "Even number" in cause else "Check the brackets, quotes and tags"
    line = entries[min(first_bad, len(entries) - 1)][0] if entries else None
    raise SettingsError(f"This is not valid EDN. {problem}, from here on.", file=name, line=line)


def _with_lines(text: str, name: str) -> tuple[str, list[tuple[int, int]]]:
    """The text with a line number in each map, and the line and the end of each map in the outermost brackets."""
    from edn_format.edn_lex import lex

    lexer, pieces, entries = lex(text), [], []
    depth, line, taken, added = 0, 1, 0, 0
    try:
        for token in lexer:
            depth += token.type.endswith("_START") - token.type.endswith("_END")
            if depth > MAX_NESTING:
                raise SettingsError(f"The EDN is nested past the limit of {MAX_NESTING} levels.", file=name)
            if token.type == "MAP_START":
                line += text.count("\n", taken, token.lexpos)
                pieces += [text[taken : token.lexpos + 1], f"{LINE} {line} "]
                taken, added = token.lexpos + 1, added + len(pieces[-1])
                entries += [(line, taken + added)] * (depth == 2)
            elif token.type == "MAP_OR_SET_END" and depth == 1 and entries:
                entries[-1] = entries[-1][0], token.lexpos + 1 + added
    except (ValueError, ArithmeticError):
        line = text.count("\n", 0, lexer.lexpos) + 1
        raise SettingsError("This is not valid EDN. Check the quotes up to here.", file=name, line=line) from None
    return "".join(pieces) + text[taken:], entries


def _value(text: str) -> Any:
    import edn_format

    values = edn_format.loads_all(text, write_ply_tables=False)
    if len(values) > 1:
        raise ValueError
    return _plain(values[0]) if values else None


def _is_sound(text: str) -> bool:
    with suppress(*UNREADABLE):
        _value(text)
        return True
    return False


def _plain(value: Any) -> Any:
    if isinstance(value, str):  # Clojure writes an emoji as two escapes
        return value.encode("utf-16", "surrogatepass").decode("utf-16")
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, Sequence | Set) else str(value)
