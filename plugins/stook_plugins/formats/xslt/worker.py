"""The process in which Saxon runs, so that no stylesheet can take Stook down with it.

Standard input holds the setup and then the records, and standard output gets an answer for each, all marshalled.
Standard error must be a file: Saxon names the place of a fault only there. This imports nothing of Stook's.
"""

import hashlib
import json
import marshal
import os
import re
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote_to_bytes

_FEATURE = "http://saxon.sf.net/feature/"
_QUESTION = re.compile(r"urn:stook:digest:((\w+):([^;]*));")
_RESULT = re.compile(r"urn:stook:result:([^;]*);")
_MOST_ROUNDS = 20


class Translator:
    def __init__(self, setup: dict[str, Any]) -> None:
        if not setup["trusted"]:
            os.environ.clear()
        os.environ["TZ"] = "UTC"
        import saxonche

        self._setup = setup
        self._saxon = saxon = saxonche.PySaxonProcessor(license=False)
        saxon.set_catalog_files([setup["catalog"]])
        saxon.new_xpath_processor().evaluate(f"doc('{setup['functions']}')")  # the catalog is read at its first use
        if not setup["trusted"]:
            saxon.set_configuration_property(f"{_FEATURE}allowedProtocols", "stook")
            saxon.set_configuration_property(f"{_FEATURE}allow-external-functions", "false")
            # fn:transform can start a Saxon with settings of its own, so the system has to refuse files and sockets.
            resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))

    def compile(self) -> None:
        saxon, setup = self._saxon, self._setup
        builder = saxon.new_document_builder()
        builder.set_base_uri(setup["address"])
        builder.set_line_numbering(True)
        compiler = saxon.new_xslt30_processor()
        for name, text in setup["parameters"].items():
            compiler.set_parameter(name, saxon.make_atomic_value("untypedAtomic", text))
        tree = builder.parse_xml(xml_text=setup["text"], encoding="utf-8")
        self._program = program = compiler.compile_stylesheet(stylesheet_node=tree)
        for name, value in {"encoding": "utf-8", "indent": "no", "omit-xml-declaration": "no"}.items():
            program.set_property(f"!{name}", value)
        program.set_save_xsl_message(True)

    def translate(self, name: str, content: bytes) -> tuple[list[bytes], str, str]:
        """The results, the error and the stylesheet's messages."""
        if self._setup["makes_ids"]:  # a parameter costs a twentieth of a record's time
            self._set("record", name)
        digests: dict[str, str] = {}
        for _ in range(_MOST_ROUNDS):
            results, error = [], ""
            try:
                results = [self._result(content)]
            except Exception as fault:
                error = str(fault) or "Saxon failed."
            said = str(self._program.get_xsl_messages() or "")
            if said:
                self._program.clear_xsl_messages()
            if not (questions := _QUESTION.findall(said)):
                break
            for question, algorithm, text in questions:
                digests[question] = hashlib.new(algorithm, unquote_to_bytes(text), usedforsecurity=False).hexdigest()
            self._set("digests", json.dumps(digests))
        else:
            error, said = f"Digests are nested past the limit of {_MOST_ROUNDS}, or are taken of the time.", ""
        if digests:
            self._set("digests", "{}")
        return results + list(map(unquote_to_bytes, _RESULT.findall(said))), error, _RESULT.sub("", said)

    def _result(self, content: bytes) -> bytes:
        tree = self._saxon.parse_xml(xml_text=content.decode(), encoding="utf-8")
        self._program.set_global_context_item(xdm_item=tree)
        result: str = self._program.apply_templates_returning_string(xdm_value=tree, encoding="utf-8") or ""
        return result.encode()

    def _set(self, name: str, text: str) -> None:
        self._program.set_parameter(f"{{urn:stook}}{name}", self._saxon.make_string_value(text))


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """The signal ends the process. It counts processor time, so a busy machine fails no record."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)


def _told() -> str:
    """What Saxon has written to standard error since the last call."""
    size = os.fstat(2).st_size
    told = os.pread(2, size, 0).decode(errors="replace")
    if size:
        os.ftruncate(2, 0)
    return told


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def answer(results: list[bytes], error: str, said: str) -> None:
        told = _told()
        marshal.dump((results, error, told if error else "", said), answers)
        answers.flush()

    setup = marshal.load(sys.stdin.buffer)
    with suppress(ValueError, OSError):  # a lower limit stands already
        resource.setrlimit(resource.RLIMIT_DATA, (setup["memory"], setup["memory"]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    translator = Translator(setup)
    try:
        with _limited(max(setup["timeout"], 20)):
            translator.compile()
    except Exception as error:
        return answer([], str(error), "")
    answer([], "", "")
    while os.getppid() == setup["parent"] and (record := marshal.load(sys.stdin.buffer)):
        with _limited(setup["timeout"] * (1 + len(record[1]) / 1e6)):
            outcome = translator.translate(*record)
        answer(*outcome)
    return None


if __name__ == "__main__":
    main()
    os._exit(0)  # Saxon's own ending takes time, and saves nothing
