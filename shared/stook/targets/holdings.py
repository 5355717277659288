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

AS_STRING = "^^<http://www.w3.org/2001/XMLSchema#string>"
_FEW_TERMS = 100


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
    """With ``near``, a relation of quads, each relation has only those with the graph and subject of one of them."""

    def __init__(self, site: Site, engine: Engine, near: str | None = None) -> None:
        self._site = site
        self._engine = engine
        self._about = ""
        self._few: dict[str, list[str]] = {}
        if near:
            places, _ = engine.table(f"SELECT DISTINCT graph, subject FROM {near}")
            self._about = f"SEMI JOIN {places} USING (graph, subject)"
            for column in ("graph", "subject"):
                terms = engine.rows(f"SELECT DISTINCT {column} FROM {places} LIMIT {_FEW_TERMS + 1}")
                if len(terms) <= _FEW_TERMS:
                    self._few[column] = [term for [term] in terms]

    def version(self, share: Share) -> Version:
        with self._site.catalog.read() as db:
            return log.get(db, share.source, share.version)

    def of(self, shares: Iterable[Share]) -> str:
        """A quad is there once for each share that has it."""
        return together(map(self._of, positions.distinct(shares)))

    def refused(self, refusals: Iterable[Refusal]) -> str:
        terms = [[term.removesuffix(AS_STRING) for term in each.terms] for each in refusals]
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
        # Spelled out, as they are stored, a few terms let the reader skip most of each file.
        for column, terms in self._few.items():
            if column == "subject" or not share.graph:
                genid = f"<{share.skolem}"
                stored = terms + [f"_:{term[len(genid) : -1]}" for term in terms if term.startswith(genid)]
                rows = f"(FROM {rows} WHERE {column} IN ({', '.join(map(text, stored or ['']))}))"
        return layer.summed(f"(FROM {as_sent(rows, share)} {self._about})", QUAD)
