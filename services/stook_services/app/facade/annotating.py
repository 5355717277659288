"""The operations on ontologies and texts."""

from collections.abc import Iterable
from typing import Unpack, overload

from stook import ontology_reports, reports
from stook.annotation.options import AnnotateKeywords, AnnotateOptions, Mention
from stook.project.shapes import listed
from stook_services.app.facade.changing import Changing
from stook_services.app.facade.opened import DEFAULT_LIMIT, Destination, Names, each_of


class Annotating(Changing):
    @overload
    def annotate(  # type: ignore[overload-overlap]
        self, text: str, options: AnnotateOptions | None = None, **keywords: Unpack[AnnotateKeywords]
    ) -> list[Mention]: ...

    @overload
    def annotate(
        self, text: Iterable[str | None], options: AnnotateOptions | None = None, **keywords: Unpack[AnnotateKeywords]
    ) -> list[list[Mention]]: ...

    def annotate(
        self, text: Iterable[str | None], options: AnnotateOptions | None = None, **keywords: Unpack[AnnotateKeywords]
    ) -> list[Mention] | list[list[Mention]]:
        """The concepts in a text, or a list of them for each of many. Keywords override ``options``."""
        from stook_services.app.annotating import annotate

        found = annotate(self, [text] if isinstance(text, str) else text, options, keywords)
        return found[0] if isinstance(text, str) else found

    def mentions(self, texts: list[str], options: AnnotateOptions | None = None) -> list[list[Mention]]:
        """The concepts in each text of one batch."""
        from stook.annotation.describing import annotate

        return annotate(texts, self._site.shelf.library(), options or AnnotateOptions())

    def ontologies(self, *acronyms: Names) -> ontology_reports.OntologiesReport:
        """The stage and size of these ontologies, or of all."""
        from stook_services.app import ontologies

        self._wiring.machine.notice_interruptions()
        return ontologies.listed(self.project, self._site, each_of(acronyms))

    def concepts(
        self, names: list[str], ontology: str | None = None, *, current: bool = True
    ) -> list[ontology_reports.ConceptReport]:
        """Concepts by CURIE or IRI. With ``current``, an id that was replaced gives its successor."""
        from stook_services.app import concepts

        library = self._site.shelf.library()
        return [concepts.concept(library, name, ontology, current) for name in listed(names)]

    def roots(self, ontology: str, *, offset: int = 0, limit: int | None = None) -> list[ontology_reports.Named]:
        """The concepts that have no parent, and are not obsolete."""
        from stook_services.app import concepts

        return concepts.roots(self._site.shelf.library().get(ontology), offset, limit)

    def ancestors(
        self, concept: str, *ontologies: Names, levels: int | None = None, current: bool = True
    ) -> ontology_reports.RelativesReport:
        """All that lies above a concept, each with its least distance."""
        from stook_services.app import concepts

        index, number = concepts.locate(self._site.shelf.library(), concept, each_of(ontologies), current)
        return concepts.relatives(index, number, index.ancestors(number, levels))

    def descendants(
        self,
        concept: str,
        *ontologies: Names,
        levels: int | None = None,
        offset: int = 0,
        limit: int | None = None,
        current: bool = True,
    ) -> ontology_reports.RelativesReport:
        """All that lies below a concept, or a page of it, each with its least distance."""
        from stook_services.app import concepts

        index, number = concepts.locate(self._site.shelf.library(), concept, each_of(ontologies), current)
        return concepts.relatives(index, number, index.descendants(number, levels), offset, limit)

    def paths(
        self,
        concept: str,
        *ontologies: Names,
        to: str = "root",
        offset: int = 0,
        limit: int | None = DEFAULT_LIMIT,
        current: bool = True,
    ) -> ontology_reports.PathsReport:
        """A page of the paths from a concept to each ``root`` or ``leaf``."""
        from stook_services.app import concepts

        index, number = concepts.locate(self._site.shelf.library(), concept, each_of(ontologies), current)
        return concepts.paths(index, number, to, offset, limit or None)

    def dictionary(self, *acronyms: Names, output: Destination) -> int:
        """Write a tar file of mgrep's dictionaries and the table from their ids to concepts. Returns the terms."""
        from stook_services.app import dictionaries

        return dictionaries.pack(self._site, each_of(acronyms), output)

    def reset_ontology(self, acronym: str, to: int = 3) -> ontology_reports.OntologiesReport:
        """Take an ontology back to status 3 or 14. Its index serves until the next sync has built another."""
        from stook_services.app import ontologies

        with self._wiring.turn():
            ontologies.reset(self.project, self._site, acronym, to)
        return self.ontologies()

    def index(self, *acronyms: Names, only_concepts: bool = False) -> ontology_reports.OntologiesReport:
        """Build what is missing of these ontologies, or of all, without fetching."""
        from stook_services.app import ontologies

        if due := ontologies.due(self.project, self._site, each_of(acronyms), only_concepts):
            self._syncer().index(*due)
        return self.ontologies()

    def offers(self, source: str | None = None) -> ontology_reports.OffersReport:
        """What the portals have, set against what is loaded."""
        from stook_services.app import portals

        return portals.offers(self.project, self._site, source)

    def follow(self, *acronyms: Names, source: str | None = None, stop: bool = False) -> reports.SyncReport:
        """Add these ontologies of a portal or, with ``stop``, remove them; and sync."""
        from stook_services.app import portals

        return self.sync(*portals.choose(self.project, self._site, each_of(acronyms), source, not stop))
