"""Transforms documents that each replace a graph, and finds which one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pyoxigraph as ox

from stook.artifacts.packs import read_documents
from stook.artifacts.store import Artifacts
from stook.errors import plural
from stook.plugin.context import Context
from stook.plugin.documents import Failed
from stook.project.recipe import Toolset
from stook.proto.v1.runs_pb2 import Entry, Problem
from stook.quads.terms import COLUMNS, NO_ROWS, RDF_TYPE, is_blank
from stook.tables.engine import text, union_all
from stook_services.transformer.asking import Asking
from stook_services.transformer.messages import Isolating, Pieces, split
from stook_services.transformer.output import Output

_CHUNK_BYTES = 32 << 20
_CHUNK_DOCUMENTS = 10_000


class Namer:
    def __init__(self, tools: Toolset, asking: Asking, artifacts: Artifacts, ctx: Context) -> None:
        self.problems: list[Problem] = []
        self.keys: set[str] = set()  # of all that were read
        self.failed: set[str] = set()
        self._tools = tools
        self._root_type = tools.recipe.root_type
        self._asking = asking
        self._artifacts = artifacts
        self._ctx = ctx
        self._tables: list[str] = []

    def read(self, entries: Sequence[Entry]) -> None:
        """Set each entry's ``graph`` and ``retracts``. One that was skipped, or has failed, names no graph."""
        ctx, tools = self._ctx, self._tools
        for chunk in _chunks(entries, 1 if tools.format.together else _CHUNK_DOCUMENTS):
            by_key = {entry.key: entry for entry in chunk}
            documents = read_documents(chunk, self._artifacts, ctx.engine)
            for document in documents:
                document.named |= tools.format.together  # each is a whole input
            for pieces in split(tools.format, documents, ctx) if tools.recipe.stream else [Pieces.whole(documents)]:
                self._transform([by_key[key] for key in pieces.messages], pieces)

    def rows(self, winners: Iterable[Entry]) -> str:
        """The quads of these documents, under the graphs that they name."""
        graphs = {entry.key: entry.graph for entry in winners}
        if not graphs:
            return NO_ROWS
        names, _ = self._ctx.engine.table(
            "SELECT unnest(?::VARCHAR[]) AS document, unnest(?::VARCHAR[]) AS name",
            [list(graphs), list(graphs.values())],
        )

        def scoped(term: str) -> str:  # so that a label depends on the graph, and not on the message or the file
            return f"CASE WHEN {is_blank(term)} THEN '_:b' || md5({term} || name) ELSE {term} END"

        graph = f"CASE WHEN graph = {text(f'<{self._ctx.graph}>')} THEN '<' || name || '>' ELSE {scoped('graph')} END"
        return f"""(SELECT name AS document, {graph} AS graph, {scoped("subject")} AS subject, predicate,
            {scoped("object")} AS object, n
            FROM ({union_all(f"FROM {table}" for table in self._tables)}) JOIN {names} USING (document))"""

    def _transform(self, entries: list[Entry], pieces: Pieces) -> None:
        ctx, tools = self._ctx, self._tools
        self._asking.answer(pieces.owners)
        plugin = Isolating(tools.format) if tools.recipe.stream else tools.format
        output = Output(plugin, pieces.documents, ctx, tools.verifiers, by_document=False)
        if plugin.together and output.failed:  # it may blame the name that its mapping has for the input
            output.failed = {entries[0].key: replace(next(iter(output.failed.values())), key=entries[0].key)}
        table, _ = ctx.engine.table(f"SELECT {COLUMNS}, n FROM {pieces.join(output, ctx)}")
        roots = self._roots(table)
        for entry in entries:
            entry.graph, entry.retracts = "", False
            if entry.key not in output.failed and entry.key not in output.skipped:
                self._name(entry, output, roots.get(entry.key, []))
        self.keys.update(pieces.messages)
        self._tables.append(table)
        self.failed.update(output.failed)
        found = output.problems(entries, tools.transform_key)
        self.problems += [p for p in found if p.kind == Problem.KIND_DOCUMENT or p.document not in output.failed]

    def _roots(self, rows: str) -> dict[str, list[str]]:
        typed = f"predicate = {text(RDF_TYPE)} AND object = {text(f'<{self._root_type}>')}"
        query = f"SELECT document, list(DISTINCT subject) FROM {rows} WHERE {typed} GROUP BY document"
        return dict(self._ctx.engine.rows(query)) if self._root_type else {}

    def _name(self, entry: Entry, output: Output, roots: list[str]) -> None:
        retracts, graph = entry.key in output.retracted, output.graphs.get(entry.key)
        try:
            if self._root_type and not (retracts and graph):
                graph = self._root(roots)
            graph = ox.NamedNode(graph or self._ctx.graph or "").value
        except ValueError as error:
            output.failed[entry.key] = Failed(entry.key, f"It names no graph: {error}.")
        else:
            entry.graph, entry.retracts = graph, retracts

    def _root(self, roots: list[str]) -> str:
        kind = f"of the root type <{self._root_type}>"
        if not roots:
            raise ValueError(f"it has no node {kind}. Mend it, or correct 'root_type'")
        if len(roots) > 1:
            some = ", ".join(sorted(root if root[0] == "<" else "a blank node" for root in roots)[:3])
            raise ValueError(f"it has {plural(len(roots), 'node')} {kind} ({some}), and may have only one")
        if roots[0][0] != "<":
            raise ValueError(f"its node {kind} is blank. Give that an IRI")
        return roots[0][1:-1]


def _chunks(entries: Sequence[Entry], most: int) -> Iterator[Sequence[Entry]]:
    start = size = 0
    for end, entry in enumerate(entries, 1):
        size += entry.size
        if size >= _CHUNK_BYTES or end - start >= most or end == len(entries):
            yield entries[start:end]
            start, size = end, 0
