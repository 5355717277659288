"""Turns the statements of many documents into columns in one pass."""

from itertools import chain, groupby, repeat
from typing import IO

from stook.artifacts.disk import new_file
from stook.errors import InputError
from stook.quads import blank_nodes
from stook.quads.terms import NO_ROWS, QUAD, has_blank_node
from stook.tables.engine import SEPARATOR, Engine, let, lines

MAX_STATEMENT_BYTES = 64 << 20
_CHUNK = 1 << 20
_UNLESS_QUOTED = """CASE WHEN NOT contains(word, '"') THEN word END"""


class Spool:
    """Collects canonical N-Quads, each line as its document's number, its subject, its predicate and the rest."""

    def __init__(self, engine: Engine, graph: str | None) -> None:
        self._engine = engine
        self._graph = graph
        self._path = new_file(engine.scratch)
        self._numbers: dict[str, int] = {}
        self._graphs: dict[str, str] = {}
        self._unwritten = bytearray()
        self._longest = 0
        self._has_blank_nodes = False

    def add(self, document: str, nquads: IO[bytes], graph: str | None = None) -> None:
        if graph := graph or self._graph:
            self._graphs[document] = f"<{graph}>"
        mark = b"%d%b" % (self._numbers.setdefault(document, len(self._numbers)), SEPARATOR)
        while chunk := nquads.read(_CHUNK):
            chunk += nquads.readline(MAX_STATEMENT_BYTES)
            if not chunk.endswith(b"\n"):
                raise InputError(f"A statement is larger than the limit of {MAX_STATEMENT_BYTES >> 20} MB.")
            if b"_:" in chunk:
                self._has_blank_nodes = True
                if b" <<( " in chunk:
                    _refuse_blank_nodes_in_triple_terms(chunk)
            self._longest = max(self._longest, len(chunk) + len(mark))
            # This loop runs in C, and splits a line faster than SQL does.
            cells = map(bytes.replace, chunk.split(b" .\n")[:-1], repeat(b" "), repeat(SEPARATOR), repeat(2))
            self._unwritten += b"%b%b\n" % (mark, (b"\n" + mark).join(cells))
            if len(self._unwritten) >= _CHUNK:
                self._write()

    def rows(self, scope: str, by_document: bool = True) -> str:
        """The quads as layer rows, with blank nodes labelled within ``scope`` and, ``by_document``, their document."""
        if not self._longest:
            return NO_ROWS
        self._write()
        keys, _ = self._engine.table(
            "SELECT unnest(?::VARCHAR[]) AS document, unnest(range(?))::VARCHAR AS number, unnest(?::VARCHAR[]) AS own",
            [list(self._numbers), len(self._numbers), list(map(self._graphs.get, self._numbers))],
        )
        # The last word is a graph unless it is the whole object, or the end of a literal or triple term.
        rows = f"""(
            SELECT document, coalesce(named, own) AS graph, subject, predicate,
                CASE WHEN named IS NULL THEN rest ELSE left(rest, -1 - length(named)) END AS object, 1::BIGINT AS n
            FROM (
                SELECT *, CASE WHEN contains(rest, ' ') AND NOT ends_with(rest, '"') AND NOT ends_with(rest, ' )>>')
                    THEN {let("word", "split_part(rest, ' ', -1)", _UNLESS_QUOTED)} END AS named
                FROM {lines(self._path, self._longest, ("number", "subject", "predicate", "rest"))})
            JOIN {keys} USING (number))"""
        return self._labelled(rows, scope, by_document) if self._has_blank_nodes else rows

    def _write(self) -> None:
        with self._path.open("ab") as file:
            file.write(self._unwritten)
        self._unwritten.clear()

    def _labelled(self, rows: str, scope: str, by_document: bool) -> str:
        table, _ = self._engine.table(f"FROM {rows}")
        # Parsers invent random labels, so the order of rows, and with it every tie, must not depend on them.
        query = f"""SELECT document, coalesce(graph, '-'), subject, predicate, object FROM {table}
            WHERE {has_blank_node()} GROUP BY document, {QUAD} ORDER BY document, min(rowid)"""
        found = chain.from_iterable(self._engine.batches(query, 50_000))
        path = new_file(self._engine.scratch)
        with path.open("w", encoding="utf-8") as file:
            for document, group in groupby(found, lambda row: row[0]):
                labels = blank_nodes.label((row[1:] for row in group), f"{scope}\n{document * by_document}")
                number = self._numbers[document]
                file.writelines(f"{number} {old} {new}\n" for old, new in labels.items())
        labels_table, _ = self._engine.table(
            f"""SELECT (?::VARCHAR[])[w[1]::INT + 1] AS document, w[2] AS old, w[3] AS new
            FROM (SELECT string_split(line, ' ') AS w FROM {lines(path, self._longest)})""",
            [list(self._numbers)],
        )
        positions = ("graph", "subject", "object")
        joins = " ".join(
            f"LEFT JOIN {labels_table} AS {term}s ON {term}s.document = q.document AND {term}s.old = q.{term}"
            for term in positions
        )
        replaced = ", ".join(f"coalesce({term}s.new, q.{term}) AS {term}" for term in positions)
        return f"(SELECT q.* REPLACE ({replaced}) FROM {table} AS q {joins})"


def _refuse_blank_nodes_in_triple_terms(chunk: bytes) -> None:
    for line in chunk.split(b"\n")[:-1]:
        term = line.split(b" ", 2)[2]
        if term.startswith(b"<<(") and b" _:" in term.partition(b'"')[0].partition(b")>>")[0]:
            raise InputError("A blank node inside an RDF 1.2 triple term is not supported. Give the node an IRI.")
