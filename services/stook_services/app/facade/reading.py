"""The operations that read the graph, its changes and its links."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import Event
from typing import IO, TYPE_CHECKING

from stook import reports
from stook.errors import SettingsError
from stook.project.shapes import listed
from stook_services.app.facade.opened import DEFAULT_LIMIT, Content, Destination, Opened, keeping, page_of

if TYPE_CHECKING:
    import rdflib

    from stook.results import Answer
    from stook_services.app.reconciling.reconciler import Reconciler
    from stook_services.loader.store.sparql import Written


class Reading(Opened):
    @keeping
    def diff(
        self,
        source: str,
        old: int | None = None,
        new: int | None = None,
        *,
        run: int | None = None,
        rows: bool = False,
        limit: int | None = DEFAULT_LIMIT,
        offset: int = 0,
    ) -> reports.DiffReport:
        """What changed, by entity or, with ``rows``, by file and row.

        By default that is the held run's change, or else the last version's. ``new`` defaults to the present.
        """
        from stook_services.app.diffs import versions

        return versions.diff(self.project, self._cache, source, old, new, run, rows, *page_of(limit, offset))

    @keeping
    def patch(
        self,
        source: str,
        output: Destination,
        old: int | None = None,
        new: int | None = None,
        *,
        run: int | None = None,
    ) -> None:
        """Write the change that ``diff`` describes as an RDF Patch."""
        from stook_services.app.diffs import versions

        versions.patch(self.project, self._site, source, old, new, run, output)

    def query(self, sparql: str) -> "Answer":
        """The rows of SELECT, the truth of ASK, or the statements of CONSTRUCT and DESCRIBE."""
        from stook_services.app import answers

        return answers.query(self, sparql)

    def answer(
        self,
        sparql: str,
        output: IO[bytes],
        formats: Sequence[str] = (),
        default_graphs: Sequence[str] = (),
        named_graphs: Sequence[str] = (),
        most: int = 0,
    ) -> "Written":
        """Write a query's answer in the first of these formats that fits: by default ``json``, or ``turtle``.

        With ``most``, it may end after that many rows or triples.
        """
        from stook.proto.v1.loader_pb2 import QueryRequest

        settings = self.project.settings
        if not settings.store:
            raise SettingsError(
                "This project has 'store: false', so there is nothing to query. Remove that, or export."
            )
        request = QueryRequest(
            query=sparql,
            formats=listed(formats),
            prefixes=settings.prefixes,
            default_graphs=listed(default_graphs),
            named_graphs=listed(named_graphs),
            most=most,
        )
        return self._wiring.query(request, output)

    def quads(self, source: str | None = None, version: int | None = None) -> "Answer":
        """What ``export`` writes, as rows of ``subject``, ``predicate``, ``object`` and ``graph``."""
        from stook_services.app import answers

        return answers.quads(self, source, version)

    def graph(self, source: str | None = None, version: int | None = None) -> "rdflib.Graph":
        """The triples of a source, or of all."""
        return self.quads(source, version).graph()

    @keeping
    def export(
        self, source: str | None = None, *, output: Destination, version: int | None = None, format: str | None = None
    ) -> int:
        """Write exact terms from the record, and return the number of statements."""
        from stook_services.app.exporting import export

        self._wiring.watcher("exporting", 0, None)
        return export(self.project, self._site, output, source, version, format)

    @keeping
    def inspect(
        self,
        source: str,
        *,
        output: Destination,
        stage: str = "fetch",
        document: str | None = None,
        run: int | None = None,
        version: int | None = None,
        format: str | None = None,
    ) -> int:
        """Write the quads that a stage or step left. Of ``fetch``: a document, or the list of them as JSON."""
        from stook_services.app.inspecting import inspect

        return inspect(self.project, self._site, output, source, stage, document, run, version, format)

    @keeping
    def documents(self, source: str, version: int | None = None, *, run: int | None = None) -> Iterator[Content]:
        """The documents that ``inspect`` lists, decompressed. They are read as they are asked for, in no set order."""
        from stook_services.app.inspecting import contents

        return contents(self.project, self._site, source, run, version)

    @keeping
    def why(self, iri: str, limit: int | None = DEFAULT_LIMIT, *, offset: int = 0) -> reports.WhyReport:
        """The sources, documents, runs and links behind what is said of an entity."""
        from stook_services.app.provenance import why

        return why(self.project, self._cache, iri, *page_of(limit, offset))

    @keeping
    def search(self, text: str, *, limit: int | None = 20, offset: int = 0) -> reports.SearchReport:
        """The entities with a name in which each word begins a word, or the one with this IRI. The closest first."""
        from stook_services.app.searching import search

        return search(self.project, self._cache, self._wiring.watcher, text, *page_of(limit, offset))

    def warm(self, until: Event | None = None) -> None:
        """Prepare what ``diff``, ``why``, ``search`` and ``reviews`` need, so that the next call need not.

        It is cheap when nothing has changed. From then on, this object keeps the changes that it works out.
        Setting ``until`` breaks it off.
        """
        from stook_services.app.warming import warm

        warm(self._cache, until or Event())

    @keeping
    def reviews(
        self, source: str | None = None, *, links: bool = False, limit: int | None = DEFAULT_LIMIT, offset: int = 0
    ) -> reports.ReviewReport:
        """The doubtful links on which nobody has decided, the likeliest first; with ``links``, those that were made."""
        from stook_services.app import reviewing

        return reviewing.reviews(self.project, self._cache, source, links, *page_of(limit, offset))

    @keeping
    def export_reviews(self, output: Destination, source: str | None = None, *, links: bool = False) -> int:
        """Write the same as CSV, with a column to fill in, and return the number of pairs."""
        from stook_services.app import reviewing

        return reviewing.export(self.project, self._cache, output, source, links)

    @keeping
    def decide(self, verdicts: list[reports.Verdict], who: str) -> reports.DecisionsReport:
        """Record these decisions on links, or none if one is wrong. They take effect at the next sync."""
        from stook_services.app import reviewing

        return reviewing.decide(self.project, self._cache, list(map(reports.Verdict.model_validate, verdicts)), who)

    def decisions(self) -> reports.DecisionsReport:
        """Every decision on a link, oldest first, withdrawals too."""
        from stook_services.app import reviewing

        return reviewing.decided(self._site)

    @cached_property
    def reconciler(self) -> "Reconciler":
        """The Reconciliation API's operations. It keeps its indexes for as long as this object lives."""
        from stook_services.app.reconciling.reconciler import Reconciler

        return Reconciler(lambda: self.project, self._cache)
