"""Shares as relations of quads, in the form in which a target has them. Only the record is read."""

from collections.abc import Iterable

from stook.proto.v1.targets_pb2 import Refusal, Share
from stook.quads import layer
from stook.quads.terms import NO_ROWS, QUAD, is_blank
from stook.quads.values import without
from stook.runs import positions, records
from stook.runs.site import Site
from stook.tables.engine import Engine, text, union_all
from stook.versions import log
from stook.versions.log import Version


def together(relations: Iterable[str]) -> str:
    """The quads of all these relations, repeats included."""
    return f"({union_all(f'SELECT {QUAD} FROM {each}' for each in [NO_ROWS, *relations])})"


def as_sent(quads: str, share: Share) -> str:
    def named(term: str) -> str:
        iri = f"{text(f'<{share.skolem}')} || {term}[3:] || '>'"
        return f"if({is_blank(term)}, {iri}, {term})" if share.skolem else term

    graph = text(f"<{share.graph}>") if share.graph else named("graph")
    replaced = f"{graph} AS graph, {named('subject')} AS subject, {named('object')} AS object"
    return f"(SELECT * REPLACE ({replaced}) FROM {quads})"


class Holdings:
    """With ``subjects``, a table of that column, each relation is only about those."""

    def __init__(self, site: Site, engine: Engine, subjects: str | None = None) -> None:
        self._site = site
        self._engine = engine
        self._about = f"SEMI JOIN {subjects} USING (subject)" if subjects else ""

    def version(self, share: Share) -> Version:
        with self._site.catalog.read() as db:
            return log.get(db, share.source, share.version)

    def of(self, shares: Iterable[Share]) -> str:
        """A quad is there once for each share that has it."""
        return together(map(self._of, positions.distinct(shares)))

    def refused(self, refusals: Iterable[Refusal]) -> str:
        terms = [list(each.terms) for each in refusals]
        columns = "t[1] AS graph, t[2] AS subject, t[3] AS predicate, t[4] AS object"
        return self._engine.table(f"SELECT {columns} FROM (SELECT unnest(?::VARCHAR[][]) AS t)", [terms])[0]

    def foreign(self, readers: Iterable[str]) -> str:
        """What others have put in a target, as far as these sources have read it there."""
        with self._site.catalog.read() as db:
            sources = records.all_sources(db)
            files = [file for name in readers if name in sources for file in sources[name].state.transformed.files]
            adopted = [positions.adopted(db, name) for name, each in sources.items() if files and each.state.version]
        read = layer.summed(f"(FROM {layer.rows_of(files, self._site.artifacts)} {self._about})", QUAD)
        # It may have been read before it was adopted.
        return without(together([read]), self.of(filter(None, adopted))) if any(adopted) else together([read])

    def _of(self, share: Share) -> str:
        rows = layer.rows_of(self.version(share).state.published.files, self._site.artifacts)
        return layer.summed(f"(FROM {as_sent(rows, share)} {self._about})", QUAD)
