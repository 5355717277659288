"""Runs a CONSTRUCT query on a relation of quads, in a process of its own. Run as a module, it is that process."""

import itertools
import json
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pyoxigraph as ox

from stook.errors import SettingsError, StookError
from stook.quads import sparql

if TYPE_CHECKING:
    from stook.tables.engine import Engine

_QUADS_A_TURN = 500_000  # each such lot earns the time of one query
_BYTES_A_QUAD = 500  # in a store in memory, beside its text
_LOT = 100_000
_UNSTEADY = {"now": "NOW()", "rand": "RAND()", "uuid": "UUID() or STRUUID()"}


def construct(
    query: str, quads: str, engine: "Engine", prefixes: Mapping[str, str], base: str | None, seconds: float | None
) -> str:
    """A table of the distinct triples. The default graph is the union of the quads' graphs."""
    from stook.project.environment import number
    from stook.quads.terms import statement

    given, made = engine.new_file(), engine.new_file()
    lines = f"SELECT DISTINCT {statement('subject', 'predicate', 'object')} FROM {quads}"
    if any(word in query.lower() for word in ("graph", "from")):
        lines += f" UNION SELECT {statement()} FROM {quads}"
    count = engine.write_lines(f"{lines} ORDER BY ALL", given)  # so that LIMIT and SAMPLE choose alike each time
    seconds = seconds or number("STOOK_QUERY_SECONDS", sparql.SECONDS) * (1 + count // _QUADS_A_TURN)
    size = given.stat().st_size
    most = max(sparql.MAX_ANSWER_BYTES, 4 * size)
    job = {"query": query, "prefixes": dict(prefixes), "base": base, "given": str(given), "made": str(made)}
    folder = "" if size + count * _BYTES_A_QUAD < engine.memory / 2 else str(engine.new_file())
    if folder:  # here, since the threads that write to disk reserve more memory than a query may have
        _filled(ox.Store(folder), str(given)).flush()
    memory = max(engine.memory, sparql.LEAST_MEMORY if folder else 0)
    limits = {"folder": folder, "seconds": seconds, "memory": memory, "most": most}
    ended = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps(job | limits).encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    if ended.returncode:
        cause = sparql.why_stopped(ended.returncode, f"{seconds:g} s ('timeout')", memory, most)
        raise StookError(f"The query was stopped: {cause}. Look for patterns that share no variable.")
    if ended.stdout:
        raise SettingsError(json.loads(ended.stdout))
    table, _ = engine.table(f"SELECT DISTINCT * FROM {triples_in(made)}")
    given.unlink()
    made.unlink()
    return table


def triples_in(path: Path) -> str:
    """A relation for a file of canonical N-Triples."""
    from stook.tables.engine import lines

    with path.open("rb") as file:
        longest = max(map(len, file), default=0)
    return f"""(SELECT split_part(line, ' ', 1) AS subject, split_part(line, ' ', 2) AS predicate,
        line[length(subject) + length(predicate) + 3 : -3] AS object FROM {lines(path, longest)})"""


def _work(
    query: str,
    prefixes: dict[str, str],
    base: str | None,
    given: str,
    made: str,
    folder: str,
    seconds: float,
    memory: int,
    most: int,
) -> None:
    if not query.strip():
        raise StookError("The query is empty. Write CONSTRUCT { ... } WHERE { ... }.")
    sparql.refuse_unsafe(query, prefixes, base)
    for keyword, call in _UNSTEADY.items():
        if sparql.has_keyword(query, keyword, prefixes, base):
            raise StookError(f"{call} would give another graph at each run. Derive the value from the data.")
    store = ox.Store.read_only(folder) if folder else _filled(ox.Store(), given)
    sparql.confine(memory, most)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        result = store.query(query, prefixes=prefixes, base_iri=base)
    except SyntaxError as error:
        raise sparql.refusal(error, query) from None
    if not isinstance(result, ox.QueryTriples):
        raise StookError("The query gives no triples. Write CONSTRUCT { ... } WHERE { ... }.")
    result.serialize(made, ox.RdfFormat.N_TRIPLES)


def _filled(store: ox.Store, nquads: str) -> ox.Store:
    """In lots, which bound the memory. Loading the file itself would rename its blank nodes."""
    quads = ox.parse(path=nquads, format=ox.RdfFormat.N_QUADS, lenient=True)
    for first in quads:
        store.bulk_extend(itertools.chain([first], itertools.islice(quads, _LOT)))
    return store


if __name__ == "__main__":
    try:
        _work(**json.load(sys.stdin))
    except (StookError, OSError, RuntimeError, ValueError) as error:
        json.dump(str(error) if isinstance(error, StookError) else f"The query failed: {error}", sys.stdout)
