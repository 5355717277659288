"""What every user's query is held to: it reads only what it is given, and runs where it can be stopped."""

import re
import resource
import signal
from collections.abc import Mapping
from itertools import accumulate

import pyoxigraph as ox

from stook.errors import StookError

MAX_DEPTH = 200
MAX_ANSWER_BYTES = 1 << 30
SECONDS = 30
LEAST_MEMORY = 1 << 30  # for a store on disk: RocksDB's threads reserve much of this without using it
_UPDATE = re.compile(  # only to word the refusal: the query parser accepts no update
    r"(?i)(\s|#[^\n]*|(prefix|base)[^<]*<[^>]*>)*+(insert|delete|load|clear|drop|create|copy|move|add|with)\b"
)


def refuse_unsafe(query: str, prefixes: Mapping[str, str], base: str | None = None) -> None:
    """``base`` must be the one that the query will run with."""
    depths = accumulate(1 if bracket in "({[" else -1 for bracket in re.findall(r"[][(){}]", query))
    if max(depths, default=0) > MAX_DEPTH:
        raise StookError(f"The query nests brackets deeper than the limit of {MAX_DEPTH}. Simplify it.")
    if has_keyword(query, "service", prefixes, base):
        raise StookError("SERVICE is not allowed: a query reads only this project. Add the other data as a source.")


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
