"""Runs a stylesheet on records, in a worker process that is started anew if it dies."""

import hashlib
import html
import marshal
import os
import posixpath
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from stook.plugin import Context, PluginError, SettingsError, StookError
from stook_plugins.formats.xslt.rewriting import rewritten
from stook_plugins.formats.xslt.stylesheet import Stylesheet

_HERE = Path(__file__).parent
_FUNCTIONS = "stook:/functions.xsl"
_DEPTH = "/stook" * 12  # room for the files that lie above the project's folder
_LEAST_MEMORY = 2 << 30
_MOST_DEATHS = 3
_PLACE = re.compile(r"^Error\b.*? line (\d+)(?: column \d+)?(?: of \S*?module(\d+)\S*|:)? *\n((?:  .*\n?)+)", re.M)
_TRACE = re.compile(r"\n\s+(?:In (?:template|function|variable)|at |invoked by|Focus).*", re.S)


@dataclass
class Answer:
    results: list[bytes]  # the principal one, and those of xsl:result-document
    error: str = ""
    messages: str = ""


class Saxon:
    def __init__(self, stylesheet: Stylesheet, ctx: Context) -> None:
        if not find_spec("saxonche"):
            raise PluginError("The format 'xslt' needs Saxon. Install it: pip install 'stook[xslt]'")
        self._stylesheet = stylesheet
        self._options = stylesheet.options
        self._ctx = ctx
        # With file: as the scheme, an absolute path in a trusted stylesheet leads to that file.
        self._root = f"{'file' if self._options.trusted else 'stook'}:"
        self._lines: list[tuple[str, dict[int, int]]] = []
        self._setup = self._prepared()

    def compile(self) -> None:
        list(self._run([]))

    def translate(self, records: Sequence[tuple[str, bytes]]) -> Iterator[Answer]:
        """An answer for each key and XML, in their order."""
        done = deaths = 0
        while done < len(records):
            if deaths == _MOST_DEATHS:
                reason = f"It was not tried, as Saxon died on {deaths} records in a row. Mend the stylesheet."
                yield from (Answer([], reason) for _ in records[done:])
                return
            start = done
            for answer in self._run(records[done:]):
                done += 1
                yield answer
            deaths = deaths + 1 if done == start + 1 else 1

    def _run(self, records: Sequence[tuple[str, bytes]]) -> Iterator[Answer]:
        """If the worker dies, the last answer says so.

        The answers are read once it has ended: two processes that take turns at each record slow each other.
        """
        new_file = self._ctx.engine.new_file
        with new_file().open("w+b") as given, new_file().open("w+b") as answers, new_file().open("a+b") as told:
            for file in (given, answers):
                Path(file.name).unlink()
            marshal.dump(self._setup, given)
            for key, content in records:
                marshal.dump(("r" + hashlib.sha256(key.encode()).hexdigest()[:16], content), given)
            marshal.dump(None, given)
            given.seek(0)
            command = [sys.executable, "-P", str(_HERE / "worker.py")]
            code = subprocess.call(command, stdin=given, stdout=answers, stderr=told)
            answers.seek(0)
            is_compiled = False
            try:
                if error := marshal.load(answers)[1]:
                    raise self._placed(error, error, SettingsError)
                is_compiled = True
                for _ in records:
                    results, error, trace, messages = marshal.load(answers)
                    yield Answer(results, error and str(self._placed(error, trace, StookError)), messages)
            except EOFError:
                told.seek(0)
                cause = self._death(code, told.read(1 << 16).decode(errors="replace"))
                if not is_compiled:
                    raise StookError(cause, file=self._stylesheet.name) from None
                yield Answer([], cause)

    def _death(self, code: int, told: str) -> str:
        if code == -signal.SIGPROF:
            return (
                f"The stylesheet ran past the limit of {self._options.timeout:g} seconds. "
                "Look for an endless recursion, or raise 'timeout'."
            )
        if "OutOfMemory" in told or "MemoryError" in told:
            return "Saxon ran out of memory. Look for an endless recursion, set 'records', or raise STOOK_MEMORY."
        lines = told.strip().splitlines() or [""]
        return f"Saxon ended with code {code}. {lines[-1 if code == 1 else 0][:300]}".strip()

    def _placed(self, error: str, trace: str, kind: type[StookError]) -> StookError:
        """Saxon's complaint, with the file and line as the user knows them."""
        file, line = self._stylesheet.name, None
        places = _PLACE.findall(trace.lstrip())
        if places:
            number, module, told = places[0 if kind is SettingsError else -1]
            code = re.match(r"\s*(\w{4}\d{4}\s|)", told)
            error = told if kind is SettingsError or not code else code[1] + error  # the trace loses non-ASCII
            file, lines = self._lines[int(module or 0)]
            line = lines.get(int(number))
        cause = " ".join(_TRACE.sub("", error).split()).partition(". External function calls")[0]
        cause = re.sub(r"(?: at line \d+)?(?: in| of)? \S*module\d+\S*", "", cause)
        if unknown := re.search(rf"{self._root}(/stook/[^\s\"')]*[^\s\"').:])", cause):
            name = posixpath.relpath(unquote(unknown[1], "latin-1"), _DEPTH)
            cause = f"The stylesheet cannot read {name!r}. See that it is sound, and listed under 'files'."
        elif not self._options.trusted and re.search("prohibited|disallowed|Too many open files", cause):
            cause += ". A stylesheet reads only its 'files', unless it is marked 'trusted: true'."
        elif "XPST0017" in cause and "Q{java:" in cause:
            cause = cause.partition("()")[0] + "(). Java cannot be called: write it as an xsl:function."
        return kind(cause[:600], file=file, line=line)

    def _prepared(self) -> dict[str, Any]:
        stylesheet, options = self._stylesheet, self._options
        contents = {self._address(name): stylesheet.look_up(name) for name in stylesheet.files}
        for name, root in stylesheet.modules.items():
            address = self._address(name)
            contents[address], lines = rewritten(root, address, None if self._lines else _FUNCTIONS, options.now)
            # Saxon calls a module by the end of its address, which here is the end of its text.
            contents[address] += b"<!--/module%d-->" % len(self._lines)
            self._lines.append((name, lines))
        contents[_FUNCTIONS] = (_HERE / "functions.xsl").read_bytes()
        entries = "".join(
            f'<uri name="{html.escape(spelling)}" uri="data:application/xml;charset=utf-8,{quote(content)}"/>'
            for address, content in contents.items()
            for spelling in _spellings(address)
        )
        catalog = self._ctx.engine.new_file()
        catalog.write_text(f'<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">{entries}</catalog>', "utf-8")
        parameters = {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in options.parameters.items()
        }
        return {
            "text": contents[self._address(stylesheet.name)].decode(),
            "address": f"{self._root}/module0",
            "functions": _FUNCTIONS,
            "catalog": catalog.as_uri(),
            "parameters": parameters | ({"{urn:stook}now": options.now.isoformat()} if options.now else {}),
            "makes_ids": any(b"{urn:stook}id(" in content for content in contents.values()),
            "parent": os.getpid(),
            "trusted": options.trusted,
            "timeout": options.timeout,
            "memory": max(self._ctx.engine.memory, _LEAST_MEMORY),
        }

    def _address(self, name: str) -> str:
        return self._root + quote(posixpath.normpath(posixpath.join(_DEPTH, name)), safe="/!$&'()*+,;=@:")


def _spellings(address: str) -> set[str]:
    """Saxon leaves what is not ASCII as it is in some functions, and writes its code point after a % in others."""
    plain = re.sub(r"(%[89A-F][0-9A-F])+", lambda found: unquote(found[0]), address)
    return {address, plain, re.sub(r"[^\0-\x7f]", lambda found: f"%{ord(found[0]):X}", plain)}
