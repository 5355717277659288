"""Writes one generation.

Queries see the union of all graphs with each triple once. For that, the real default graph holds a copy
of every triple, except those of one graph, the largest, which queries read beside it.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyoxigraph as ox

from stook.plugin.base import ChangeSet, Target
from stook.plugin.context import Context
from stook.project import environment
from stook.quads.terms import has_blank_node, may_be_rewritten
from stook.runs.site import Progress
from stook.tables.engine import Engine, text
from stook_services.loader.net_change import NetChange

_DEFAULT = ox.DefaultGraph()
_LOADER_BYTES_PER_BYTE = 8  # memory that a bulk load takes, measured against its N-Quads
_LARGEST_LOAD = 128 << 20
_LARGEST_BLOCKING_LOAD = 16 << 20  # a service must go on answering, and acknowledging its work


class StoreTarget(Target):
    """The built-in store."""

    def __init__(self, path: Path, apart: str | None) -> None:
        self._store = ox.Store(path)
        self._apart = ox.NamedNode(apart) if apart else None

    def publish(self, change_set: ChangeSet, ctx: Context) -> None:
        store = self._store
        # In a store with no other graph, the one apart needs no copies looked after.
        alone = all(graph == self._apart for graph in store.named_graphs())
        graphs = set()
        for file in change_set.removed():
            quads = _parse(file)
            for quad in quads:
                store.remove(quad)
            graphs.update({quad.graph_name for quad in quads})
            self._settle([] if alone else quads)
        for file in change_set.added():
            quads = _parse(file)
            store.extend(quads)
            alone = alone and all(quad.graph_name == self._apart for quad in quads)
            self._settle([] if alone else quads)
        for graph in graphs:
            if next(store.quads_for_pattern(None, None, None, graph), None) is None:
                store.remove_graph(graph)
        store.flush()

    def fill(self, everything: NetChange, engine: Engine, progress: Progress) -> None:
        """Load an empty store in bulk."""
        rows = everything.added_rows
        apart = text(str(self._apart))
        others = (
            f"(SELECT DISTINCT NULL::VARCHAR AS graph, subject, predicate, object FROM {rows} WHERE graph <> {apart})"
        )
        copies, count = engine.table(f"FROM {others}")
        doubtful: list[Path] = []
        if count:
            own = f"(FROM {rows} WHERE graph = {apart})"
            copies, _ = engine.table(f"FROM {copies} ANTI JOIN {own} USING (subject, predicate, object)")
            typed = f"WHERE {may_be_rewritten('object')}"
            doubtful += everything.files(
                f"(FROM (FROM {copies} {typed}) SEMI JOIN (FROM {own} {typed}) USING (subject, predicate))"
            )
            rows = f"(FROM {rows} UNION ALL FROM {copies})"
        blank = has_blank_node()
        files, with_blanks = (list(everything.files(f"(FROM {rows} WHERE {test}({blank}))")) for test in ("NOT ", ""))
        engine.close()
        # Few large loads leave RocksDB least to merge, and equal ones keep every thread busy to the end.
        threads = min(environment.threads(), len(files) or 1, 8)
        largest = min(_LARGEST_LOAD, engine.memory // threads // _LOADER_BYTES_PER_BYTE)
        loads = [(self._load_keeping_labels, share) for share in _shares(with_blanks, _LARGEST_BLOCKING_LOAD, 1)]
        loads += [(self._load, share) for share in _shares(files, largest, threads)]
        pool = ThreadPoolExecutor(threads)
        try:
            for done, _ in enumerate(pool.map(lambda load: load[0](_consumed(load[1])), loads), 1):
                progress(done, len(loads))
        finally:
            pool.shutdown(cancel_futures=True)
        for file in doubtful:
            self._settle(_parse(file))
        self._store.flush()

    def compact(self) -> None:
        self._store.optimize()
        self._store.flush()

    def _load(self, nquads: bytes) -> None:
        self._store.bulk_load(nquads, ox.RdfFormat.N_QUADS, lenient=True)

    def _load_keeping_labels(self, nquads: bytes) -> None:
        """``bulk_load`` would rename blank nodes. This does not, but lets no other Python thread run."""
        self._store.bulk_extend(ox.parse(nquads, ox.RdfFormat.N_QUADS, lenient=True))

    def _settle(self, quads: list[ox.Quad]) -> None:
        """Make the default graph right for these triples. It is an index of the store, so the store decides."""
        store, wanted = self._store, []
        for quad in quads:
            subject, predicate, value = quad.subject, quad.predicate, quad.object
            copy = ox.Quad(subject, predicate, value, _DEFAULT)
            holders = store.quads_for_pattern(subject, predicate, value, None)
            held = any(holder.graph_name != _DEFAULT for holder in holders)
            if held and not (self._apart and ox.Quad(subject, predicate, value, self._apart) in store):
                wanted.append(copy)
            elif copy in store:
                store.remove(copy)
        store.extend(wanted)


def _shares(files: list[Path], largest: int, threads: int) -> list[list[Path]]:
    count = threads * math.ceil(sum(file.stat().st_size for file in files) / largest / threads)
    return [files[i * len(files) // count : (i + 1) * len(files) // count] for i in range(count)]


def _consumed(files: list[Path]) -> bytes:
    content = b"".join(file.read_bytes() for file in files)
    for file in files:
        file.unlink()
    return content


def _parse(file: Path) -> list[ox.Quad]:
    return list(ox.parse(path=file, format=ox.RdfFormat.N_QUADS, lenient=True))
