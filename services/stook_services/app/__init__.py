"""The ``Stook`` class: each operation, written once. Commands only parse and print.

An operation's module is imported when it is called, so that a command pays only for what it uses.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, wraps
from os import PathLike
from pathlib import Path
from threading import Event
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, Unpack, cast, overload

from stook import ontology_reports, reports, safety_reports
from stook.annotation.options import AnnotateKeywords, AnnotateOptions, Mention
from stook.errors import SettingsError, UsageError
from stook.plugin.host import Plugins
from stook.project.environment import database_url, memory_limit
from stook.project.project import Project
from stook.proto.v1.runs_pb2 import RunRequest
from stook.runs.site import Site

if TYPE_CHECKING:
    import rdflib

    from stook.load_reports import FileLoadReport, LoadReport
    from stook.results import Answer, Links
    from stook.runs.marks import Move
    from stook_services.app.indexes.cache import Cache
    from stook_services.app.linking import TableLike
    from stook_services.app.reconciling.reconciler import Reconciler
    from stook_services.app.syncing import Syncer
    from stook_services.app.wiring import Wiring
    from stook_services.loader.store.sparql import Written

Watcher = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and of how much if that is known."""
Destination = str | PathLike[str] | IO[bytes]
DEFAULT_LIMIT = 1000
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _keeping(method: _Method) -> _Method:
    """For an operation that uses artifacts outside a run: gc waits for it."""

    @wraps(method)
    def kept(self: "Stook", *positional: Any, **named: Any) -> Any:
        with self._site.catalog.keeping():
            return method(self, *positional, **named)

    return cast(_Method, kept)


class Content(NamedTuple):
    """A stored document."""

    key: str
    content: bytes


def _page(limit: int | None, offset: int) -> tuple[int | None, int]:
    """A limit of 0 is none."""
    if min(limit or 0, offset) < 0:
        raise UsageError("Neither the limit nor the offset can be below 0.")
    return min(limit or 0, 2**40) or None, min(offset, 2**40)


class Stook:
    """A project. Without a ``wiring``, it is run in this process."""

    def __init__(
        self,
        project: str | PathLike[str] | Project = ".",
        *,
        watcher: Watcher = lambda *_: None,
        wiring: "Wiring | None" = None,
    ) -> None:
        from stook_services.app.wiring import Wiring

        self._project = project if isinstance(project, Project) else Project(Path(project))
        self._wiring = wiring or Wiring(Site(self._project.folder, Plugins(), memory_limit()), watcher)
        self._site = self._wiring.site
        if not wiring:  # a notebook never says when it is done
            weakref.finalize(self, self._site.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._site.close()

    @property
    def project(self) -> Project:
        """An object that lives long must not go by settings that have since been edited."""
        self._project = self._wiring.reloaded(self._project)
        return self._project

    def prefixes(self) -> dict[str, str]:
        """The project's prefixes, with the built-in ones."""
        return self.project.prefixes

    def check(self) -> reports.CheckReport:
        """Validate settings and mappings, without fetching."""
        from stook_services.app.checking import check

        return check(self._project.current(), self._site)

    def sync(
        self,
        *sources: str,
        dry_run: bool = False,
        force: bool = False,
        accept: bool = False,
        prune: bool = False,
        from_stage: str = "fetch",
        relearn: bool = False,
    ) -> reports.SyncReport:
        """Bring these sources, or all, up to date. One failure does not stop the others."""
        options = RunRequest(dry_run=dry_run, force=force, accept=accept, relearn=relearn)
        return self._syncer().sync(list(sources), options, prune, from_stage)

    def consume(self, *sources: str, until: Event, told: Callable[[reports.SyncReport], None]) -> None:
        """Sync these streams, or all, whenever they have new messages, and tell how each batch ended."""
        from stook_services.app.following import Following

        Following(lambda: self.project, self._wiring, told).run(sources, until)

    def dump(self, source: str, output: Destination) -> int:
        """Write all that the broker has of a stream as JSON Lines, and return the number of messages."""
        from stook_services.app import streams

        return streams.dump(self.project, self._site, source, output)

    @_keeping
    def replay(self, source: str, messages: list[reports.StreamMessage]) -> reports.SyncReport:
        """Take messages of a dump as one batch. The broker is not asked, and the position stays."""
        from stook_services.app import streams

        return self._syncer().on_stream(source, streams.replay(self.project, self._site, source, messages))

    def seek(self, source: str, to: str) -> reports.SyncReport:
        """Move a stream's position: to earliest, latest, a time, PARTITION:OFFSET,... or the offsets in EDN text."""
        from stook_services.app import seeking

        return self._syncer().on_stream(source, seeking.request(self.project, self._site, source, to))

    def approve(self, source: str, run: int | None = None) -> reports.SyncReport:
        """Commit the source's held run; with ``run``, only if it is still that one."""
        return self._syncer().approve(source, run)

    def discard(self, source: str, run: int | None = None) -> reports.RunReport:
        """Drop the source's held run; with ``run``, only if it is still that one."""
        return self._syncer().discard(source, run)

    def rollback(self, source: str, version: int) -> reports.SyncReport:
        """Commit a new version equal to an old one, which stands until the input or the recipe changes."""
        return self._syncer().rollback(source, version)

    def publish(
        self, target: str, *, dry_run: bool = False, accept: bool = False, limit: int | None = DEFAULT_LIMIT
    ) -> reports.PublishReport:
        """Bring a target up to date with the committed versions; or with ``dry_run``, show the change by entity."""
        from stook_services.app import publishing

        if dry_run:
            with self._site.catalog.keeping():
                return publishing.preview(self.project, self._site, target, accept, limit or None)
        return publishing.publish(self.project, self._wiring, target, accept=accept)

    def verify(self, *targets: str, repair: bool = False) -> reports.VerifyReport:
        """Hash every artifact, and compare these targets, or all and the store, with what they were sent."""
        from stook_services.app.safety.verifying import verify

        return verify(self.project, self._wiring, targets, repair)

    def mend(self, backup: str | PathLike[str], *targets: str, repair: bool = False) -> reports.VerifyReport:
        """As ``verify``, but take damaged and missing artifacts from a backup."""
        from stook_services.app.safety.verifying import verify

        return verify(self.project, self._wiring, targets, repair, Path(backup))

    def backup(self, output: Destination) -> int:
        """Write the settings, the mapping files and the state as a gzipped tar file. Returns the artifacts in it."""
        from stook_services.app.safety.backup import backup

        return backup(self.project, self._site, output, self._wiring.watcher)

    def gc(self, *, dry_run: bool = False) -> safety_reports.GcReport:
        """Remove the versions that ``keep`` gives up, and whatever nothing needs any more."""
        from stook_services.app.safety.collecting import gc

        return gc(self._project.current(), self._wiring, dry_run)

    @staticmethod
    def restore(
        backup: str | PathLike[str], folder: str | PathLike[str] = ".", *, watcher: Watcher = lambda *_: None
    ) -> safety_reports.BackupReport:
        """Fill an empty folder from a backup, and build its store."""
        from stook_services.app.safety.restore import restore

        with closing(Site(Path(folder).absolute(), Plugins(), memory_limit())) as site:
            return restore(Path(backup), site, watcher)

    def adopt(
        self, source: str, file: str | PathLike[str], *, graph: str, targets: Sequence[str] = ()
    ) -> reports.SyncReport:
        """Make an RDF file the source's first version, which its targets, or these, have in that graph already."""
        return self._syncer().adopt(source, Path(file), graph, targets)

    def trigger(self, source: str, *, stepwise: bool = False, once: "Move | None" = None) -> reports.TriggerReport:
        """Ask for a sync. Where services do the work, this does not wait for it."""
        return reports.TriggerReport(run=self._syncer().trigger(source, stepwise, once))

    def run(self, run: int) -> reports.RunReport:
        """How far a run has come, or how it ended."""
        from stook_services.app import history

        return history.run_by_id(self._site, run)

    def status(self) -> reports.StatusReport:
        """The state of each source and target."""
        from stook_services.app import history, publishing

        self._wiring.machine.notice_interruptions()
        report = history.status(self.project, self._site, self._wiring.position)
        publishing.add_status(self.project, self._site, report)
        report.notes += filter(None, [self._wiring.project_problem])
        return report

    def log(
        self, source: str | None = None, runs: int | None = 20, *, versions: int | None = None, offset: int = 0
    ) -> reports.LogReport:
        """The last ``runs`` runs, and every version or the last ``versions``. ``offset`` skips the newest of each."""
        from stook_services.app import history

        self._wiring.machine.notice_interruptions()
        return history.log_of(self.project, self._site, source, runs or None, versions or None, offset)

    def errors(self, *which: str, dismissed: bool = False) -> reports.ErrorsReport:
        """The error queue, or the entries with these ids or of these sources."""
        from stook_services.app import history

        return history.errors(self.project, self._site, which, dismissed=dismissed)

    def dismiss_errors(self, *which: str) -> reports.ErrorsReport:
        """Stop these errors, or all, from failing a sync until their document or recipe changes."""
        from stook_services.app import history

        return history.dismiss(self.project, self._site, which)

    def retry_errors(self, *which: str) -> reports.SyncReport:
        """Sync the sources of these errors, or of all open ones. A dismissal of a named error is withdrawn."""
        from stook_services.app import history

        sources = history.reopen(self.project, self._site, which)
        if not sources:
            return reports.SyncReport(sources=[], notes=["There is nothing to retry."])
        return self._syncer().sync(sources, RunRequest(retry=True), False, "fetch")

    @_keeping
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

        return versions.diff(self.project, self._cache, source, old, new, run, rows, *_page(limit, offset))

    @_keeping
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
            formats=formats,
            prefixes=settings.prefixes,
            default_graphs=default_graphs,
            named_graphs=named_graphs,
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

    @_keeping
    def export(
        self, source: str | None = None, *, output: Destination, version: int | None = None, format: str | None = None
    ) -> int:
        """Write exact terms from the record, and return the number of statements."""
        from stook_services.app.exporting import export

        self._wiring.watcher("exporting", 0, None)
        return export(self.project, self._site, output, source, version, format)

    @_keeping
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

    @_keeping
    def documents(self, source: str, version: int | None = None, *, run: int | None = None) -> Iterator[Content]:
        """The documents that ``inspect`` lists, decompressed. They are read as they are asked for, in no set order."""
        from stook_services.app.inspecting import contents

        return contents(self.project, self._site, source, run, version)

    @_keeping
    def why(self, iri: str, limit: int | None = DEFAULT_LIMIT, *, offset: int = 0) -> reports.WhyReport:
        """The sources, documents, runs and links behind what is said of an entity."""
        from stook_services.app.provenance import why

        return why(self.project, self._cache, iri, *_page(limit, offset))

    @_keeping
    def search(self, text: str, *, limit: int | None = 20, offset: int = 0) -> reports.SearchReport:
        """The entities with a name in which each word begins a word, or the one with this IRI. The closest first."""
        from stook_services.app.searching import search

        return search(self.project, self._cache, text, *_page(limit, offset))

    @_keeping
    def warm(self, until: Event | None = None) -> None:
        """Prepare what ``diff``, ``why``, ``search`` and ``reviews`` need, so that the next call need not.

        It is cheap when nothing has changed. From then on, this object keeps the changes that it works out.
        Setting ``until`` breaks it off.
        """
        from stook_services.app.warming import warm

        self._cache.until = until or Event()
        warm(self._cache)

    @_keeping
    def reviews(
        self, source: str | None = None, *, links: bool = False, limit: int | None = DEFAULT_LIMIT, offset: int = 0
    ) -> reports.ReviewReport:
        """The doubtful links on which nobody has decided, the likeliest first; with ``links``, those that were made."""
        from stook_services.app import reviewing

        return reviewing.reviews(self.project, self._cache, source, links, *_page(limit, offset))

    @_keeping
    def export_reviews(self, output: Destination, source: str | None = None, *, links: bool = False) -> int:
        """Write the same as CSV, with a column to fill in, and return the number of pairs."""
        from stook_services.app import reviewing

        return reviewing.export(self.project, self._cache, output, source, links)

    @_keeping
    def decide(self, verdicts: list[reports.Verdict], who: str) -> reports.DecisionsReport:
        """Record these decisions on links, or none if one is wrong. They take effect at the next sync."""
        from stook_services.app import reviewing

        return reviewing.decide(self.project, self._cache, verdicts, who)

    def decisions(self) -> reports.DecisionsReport:
        """Every decision on a link, oldest first, withdrawals too."""
        from stook_services.app import reviewing

        return reviewing.decided(self._site)

    @overload
    def annotate(  # type: ignore[overload-overlap]
        self, texts: str, options: AnnotateOptions | None = None, **keywords: Unpack[AnnotateKeywords]
    ) -> list[Mention]: ...
    @overload
    def annotate(
        self, texts: Iterable[str | None], options: AnnotateOptions | None = None, **keywords: Unpack[AnnotateKeywords]
    ) -> list[list[Mention]]: ...
    def annotate(
        self, texts: Iterable[str | None], options: AnnotateOptions | None = None, **keywords: Unpack[AnnotateKeywords]
    ) -> list[Mention] | list[list[Mention]]:
        """The concepts in a text, or a list of them for each of many. Keywords override ``options``."""
        from stook_services.app.annotating import annotate

        found = annotate(self, [texts] if isinstance(texts, str) else texts, options, keywords)
        return found[0] if isinstance(texts, str) else found

    def mentions(self, texts: list[str], options: AnnotateOptions | None = None) -> list[list[Mention]]:
        """The concepts in each text of one batch."""
        from stook.annotation.describing import annotate

        return annotate(texts, self._site.shelf.library(), options or AnnotateOptions())

    def ontologies(self, *acronyms: str) -> ontology_reports.OntologiesReport:
        """The stage and size of these ontologies, or of all."""
        from stook_services.app import ontologies

        self._wiring.machine.notice_interruptions()
        return ontologies.listed(self.project, self._site, acronyms)

    def concepts(
        self, names: list[str], ontology: str | None = None, *, current: bool = True
    ) -> list[ontology_reports.ConceptReport]:
        """Concepts by CURIE or IRI. With ``current``, an id that was replaced gives its successor."""
        from stook_services.app import concepts

        library = self._site.shelf.library()
        return [concepts.concept(library, name, ontology, current) for name in names]

    def roots(self, ontology: str, *, offset: int = 0, limit: int | None = None) -> list[ontology_reports.Named]:
        """The concepts that have no parent, and are not obsolete."""
        from stook_services.app import concepts

        return concepts.roots(self._site.shelf.library().get(ontology), offset, limit)

    def ancestors(
        self, concept: str, *ontologies: str, levels: int | None = None, current: bool = True
    ) -> ontology_reports.RelativesReport:
        """All that lies above a concept, each with its least distance."""
        from stook_services.app import concepts

        index, number = concepts.locate(self._site.shelf.library(), concept, ontologies, current)
        return concepts.relatives(index, number, index.ancestors(number, levels))

    def descendants(
        self,
        concept: str,
        *ontologies: str,
        levels: int | None = None,
        offset: int = 0,
        limit: int | None = None,
        current: bool = True,
    ) -> ontology_reports.RelativesReport:
        """All that lies below a concept, or a page of it, each with its least distance."""
        from stook_services.app import concepts

        index, number = concepts.locate(self._site.shelf.library(), concept, ontologies, current)
        return concepts.relatives(index, number, index.descendants(number, levels), offset, limit)

    def paths(
        self,
        concept: str,
        *ontologies: str,
        to: str = "root",
        offset: int = 0,
        limit: int | None = DEFAULT_LIMIT,
        current: bool = True,
    ) -> ontology_reports.PathsReport:
        """A page of the paths from a concept to each ``root`` or ``leaf``."""
        from stook_services.app import concepts

        index, number = concepts.locate(self._site.shelf.library(), concept, ontologies, current)
        return concepts.paths(index, number, to, offset, limit or None)

    def dictionary(self, *acronyms: str, output: Destination) -> int:
        """Write a tar file of mgrep's dictionaries and the table from their ids to concepts. Returns the terms."""
        from stook_services.app import dictionaries

        return dictionaries.pack(self._site, acronyms, output)

    def reset_ontology(self, acronym: str, to: int = 3) -> ontology_reports.OntologiesReport:
        """Take an ontology back to status 3 or 14. Its index serves until the next sync has built another."""
        from stook_services.app import ontologies

        with self._wiring.turn():
            ontologies.reset(self.project, self._site, acronym, to)
        return self.ontologies()

    def index(self, *acronyms: str, only_concepts: bool = False) -> ontology_reports.OntologiesReport:
        """Build what is missing of these ontologies, or of all, without fetching."""
        from stook_services.app import ontologies

        if due := ontologies.due(self.project, self._site, acronyms, only_concepts):
            self._syncer().index(*due)
        return self.ontologies()

    def offers(self, source: str | None = None) -> ontology_reports.OffersReport:
        """What the portals have, set against what is loaded."""
        from stook_services.app import portals

        return portals.offers(self.project, self._site, source)

    def follow(self, *acronyms: str, source: str | None = None, stop: bool = False) -> reports.SyncReport:
        """Add these ontologies of a portal or, with ``stop``, remove them; and sync."""
        from stook_services.app import portals

        return self.sync(*portals.choose(self.project, self._site, acronyms, source, not stop))

    @cached_property
    def reconciler(self) -> "Reconciler":
        """The Reconciliation API's operations. It keeps its indexes for as long as this object lives."""
        from stook_services.app.reconciling.reconciler import Reconciler

        return Reconciler(lambda: self.project, self._cache)

    @staticmethod
    def migrate(folder: str | PathLike[str] = ".") -> reports.MigrationReport:
        """Upgrade a shared catalog to this release's format. An embedded one upgrades itself."""
        if not database_url():
            Project(Path(folder))
        with closing(Site(Path(folder), Plugins(), memory_limit())) as site, site.catalog.turn():
            before, after = site.catalog.migrate()
        return reports.MigrationReport(before=before, after=after)

    @staticmethod
    def init(folder: str | PathLike[str] = ".", table: str | PathLike[str] | None = None) -> list[Path]:
        """Write a small working project, or draft one for a table, and return its files."""
        from stook_services.app.scaffold import init

        return init(Path(folder), None if table is None else Path(table))

    @staticmethod
    def map(
        mapping: str | PathLike[str] | Sequence[str | PathLike[str]],
        output: Destination,
        *,
        base: str | None = None,
        folder: str | PathLike[str] | None = None,
        database: str | None = None,
        **options: Any,
    ) -> reports.MapReport:
        """Run a mapping on the files in a folder, or beside it. ``options`` are those of its format."""
        from stook_services.app.mapping import run_mapping
        from stook_services.app.translating import is_stylesheet, run_stylesheet

        files = list(map(Path, [mapping] if isinstance(mapping, str | PathLike) else mapping))
        if is_stylesheet(files[0]):
            return run_stylesheet(files, output, base, str(folder or ""), database or "", options)
        return run_mapping(files, output, base, Path(folder or files[0].parent), database or "", options)

    @staticmethod
    def link(
        left: "TableLike",
        right: "TableLike",
        output: Destination | None = None,
        *,
        review: Destination | None = None,
        one_to_one: bool = False,
    ) -> "Links":
        """Link the rows of the right table to those of the left, on the columns that they share.

        Each is a file, a table of Arrow, pandas or Polars, or a list of dictionaries, and has a column ``id``.
        """
        from stook_services.app.linking import link_tables

        return link_tables(left, right, output, review, one_to_one)

    @staticmethod
    def load(
        database: str,
        path: str | PathLike[str],
        *,
        output: str | PathLike[str] | None = None,
        dry_run: bool = False,
        on_file: Callable[["FileLoadReport"], None] = lambda _: None,
        **options: Any,
    ) -> "LoadReport":
        """Load a file, or a folder's files, into SQL tables. ``options`` are those of a source's ``into``."""
        from stook_services.app.loading import load

        return load(database, Path(path), options, Path(output) if output else None, dry_run, on_file)

    @staticmethod
    def diff_files(
        old: str | PathLike[str],
        new: str | PathLike[str],
        *,
        patch: Destination | None = None,
        limit: int | None = DEFAULT_LIMIT,
    ) -> reports.DiffReport:
        """Compare two RDF files, tables or folders. With ``patch``, write the change there too."""
        from stook_services.app.diffs.files import diff_files

        return diff_files(Path(old), Path(new), patch, limit)

    @staticmethod
    def plugins() -> reports.PluginsReport:
        from stook_services.app.plugins import installed_plugins

        return installed_plugins(Plugins())

    @staticmethod
    def schema() -> dict[str, Any]:
        """The JSON Schema of ``stook.yaml``, with the options of the installed plugins."""
        from stook_services.app.plugins import settings_schema

        return settings_schema(Plugins())

    @staticmethod
    def new_plugin(kind: str, name: str, folder: str | PathLike[str] = ".") -> list[Path]:
        """Write a package with a working plugin and its test under a folder, and return its files."""
        from stook_services.app.plugin_starter import write_package

        return write_package(kind, name, Path(folder), Plugins())

    @cached_property
    def _cache(self) -> "Cache":
        from stook_services.app.indexes.cache import Cache

        return Cache(self._site, keeps=self._wiring.is_served)

    def _syncer(self) -> "Syncer":
        from stook_services.app.syncing import Syncer

        return Syncer(self.project, self._wiring)
