"""What every user's query is held to: it reads only what it is given, and runs where it can be stopped."""

import re
import resource
import signal
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from itertools import accumulate
from typing import TypeVar

import pyoxigraph as ox

from stook.errors import StookError

MAX_DEPTH = 200
MAX_OPERATORS = 10_000
MAX_ANSWER_BYTES = 1 << 30
SECONDS = 30
LEAST_MEMORY = 1 << 30  # for a store on disk: RocksDB's threads reserve much of this without using it
_STACK_BYTES = 128 << 20  # Oxigraph recurses along a chain of operators, by up to 4 KB for each
_SETTING_STACK = threading.Lock()  # the size is one setting for the whole process
_SHORT = 1000  # characters, which any stack holds
_WORDING = re.compile(  # strings, IRIs, comments, prefixed names and decimals
    r"""(\"{3}|'{3})(?:\\.|(?!\1)[^\\])*+\1?|(["'])(?:\\.|(?!\2)[^\\\n])*+\2?|<[^<>"\s:#]*+[:#][^<>"\s]*+>|\#[^\n\r]*"""
    r"|(?:[^\W\d][\w.-]{0,50})?:(?:[\w:%-]|\\.|\.(?=\w))*+|\.\d",
    re.DOTALL,
)
_DATA = re.compile(r"(?i)\bvalues\b[\s\w?$()]*+\{[^{}]*+\}")
_OPERATOR = re.compile(r"(?i)\|\||&&|[-+*/|!{.;]|\b(?:bind|filter)\b")
_UPDATE = re.compile(  # only to word the refusal: the query parser accepts no update
    r"(?i)(\s|#[^\n]*|(prefix|base)[^<]*<[^>]*>)*+(insert|delete|load|clear|drop|create|copy|move|add|with)\b"
)

T = TypeVar("T")


def refuse_unsafe(query: str, prefixes: Mapping[str, str], base: str | None = None) -> None:
    """``base`` must be the one that the query will run with."""
    bare = _DATA.sub("{}", _WORDING.sub(" ", query))
    depths = accumulate(1 if bracket[0] in "({[<" else -1 for bracket in re.findall(r"[][(){}]|<<|>>", bare))
    if max(depths, default=0) > MAX_DEPTH:
        raise StookError(f"The query nests brackets deeper than the limit of {MAX_DEPTH}. Simplify it.")
    if len(_OPERATOR.findall(bare)) > MAX_OPERATORS:
        raise StookError(
            f"The query is past the limit of {MAX_OPERATORS:,} operators and patterns. List values with VALUES or IN."
        )
    if has_keyword(query, "service", prefixes, base):
        raise StookError("SERVICE is not allowed: a query reads only this project. Add the other data as a source.")


def with_room_for(query: str, work: Callable[[], T]) -> T:
    """Do what parses or runs a query on a stack that is deep enough: overflowing one ends the process."""
    if len(query) <= _SHORT:
        return work()
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    with _SETTING_STACK:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            threading.Thread(target=run, daemon=True).start()  # a pool's thread would keep Ctrl-C waiting
        finally:
            threading.stack_size(usual)
    return outcome.result()


def refusal(error: SyntaxError, query: str) -> StookError:
    if _UPDATE.match(query):
        return StookError("Updates are not allowed: the graph follows its sources. Edit those, and sync.")
    return StookError(f"The query is not valid SPARQL: {_explained(str(error), query)}")


def confine(memory: int, answer: int = MAX_ANSWER_BYTES) -> None:
    """Have the kernel end this process when it passes these numbers of bytes."""
    for limit, size in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_FSIZE, answer), (resource.RLIMIT_CORE, 0)):
        resource.setrlimit(limit, (size, size))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def why_stopped(code: int, time_limit: str, memory: int, answer: int = MAX_ANSWER_BYTES) -> str:
    """From the exit code of a confined process."""
    causes: dict[int, str] = {
        -signal.SIGALRM: f"it ran past the limit of {time_limit}",
        -signal.SIGXFSZ: f"its answer passed the limit of {answer >> 30} GB",
        -signal.SIGSEGV: "it is too deeply nested",
    }
    return causes.get(code, f"it crashed its process, or passed the limit of {memory >> 20} MB (STOOK_MEMORY)")


def _explained(complaint: str, query: str) -> str:
    """The parser lists every token that it tried, and names a place a little past the mistake."""
    found = re.match(r"error at (\d+):(\d+): ", complaint)
    if not found:
        return " ".join(complaint.split())[:300]
    line, column = int(found[1]), int(found[2])
    before = query.split("\n")[line - 1][: column - 1]
    place = f"line {line}, at the end of {before[-40:].strip()!r}" if before.strip() else f"the start of line {line}"
    if "Prefix not found" in complaint and (prefixes := re.findall(r"([\w.-]*):", before)):
        return f"the prefix {prefixes[-1]!r} is not declared ({place}). Add a PREFIX line, or declare it in stook.yaml."
    if "variable that is unbound" in complaint:
        return "it selects a variable that is neither in GROUP BY nor aggregated. Add it there."
    return f"it stops making sense near {place}. Check the keywords, dots and brackets up to there."


def has_keyword(query: str, keyword: str, prefixes: Mapping[str, str], base: str | None = None) -> bool:
    """Ask the parser that will run the query: only a keyword stops it earlier for being misspelled.

    In a name, an IRI, a string or a comment, a consistent misspelling changes nothing. A character that no
    query may end with keeps both parses from being evaluated.
    """
    last = keyword[-1]
    word = re.compile(f"(?<={keyword[:-1]})[{last}q]", re.IGNORECASE | re.ASCII)
    swap = str.maketrans(f"{last}q{last.upper()}Q", f"q{last}Q{last.upper()}")  # so that no two names merge
    if not word.search(query):
        return False

    def stop(text: str, names: Mapping[str, str]) -> str:
        try:
            ox.Store().query(f"{text}\n\0", prefixes=dict(names), base_iri=base)
        except SyntaxError as error:
            return str(error).partition(": ")[0]
        raise AssertionError("A query that ends in NUL was parsed.")

    def misspelled(text: str) -> str:
        return word.sub(lambda found: found[0].translate(swap), text)

    renamed = {misspelled(name): iri for name, iri in prefixes.items()}
    return stop(query, prefixes) != stop(misspelled(query), renamed)
