"""Sources that follow a portal: what it offers, and the choice of what to follow."""

from collections.abc import Sequence
from typing import Any

from stook import ontology_reports as reports
from stook.errors import UnknownError, UsageError, suggest
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.runs import choices, ontologies
from stook.runs.site import Site
from stook_services.app.ontologies import listed


def offers(project: Project, site: Site, source: str | None) -> reports.OffersReport:
    found = []
    for name in _portals(project, site, source):
        with site.catalog.read() as db:
            loaded, chosen = ontologies.of_source(db, name), choices.standing(db, name)
        tools = Toolset(project.recipe(name, site.plugins), site.plugins)
        with site.engine() as engine, tools.context(name, engine, project.folder) as ctx:
            ctx.choices = chosen
            offered = {each.name: each for each in tools.fetcher.offers(ctx)}
        for acronym in sorted(offered.keys() | loaded.keys()):
            offer, have = offered.get(acronym), loaded[acronym].draft.submission if acronym in loaded else None
            state: Any = (
                "gone" if not offer else "new" if have is None else "current" if have == offer.number else "outdated"
            )
            found.append(
                reports.OfferReport(
                    source=name,
                    acronym=acronym,
                    state=state,
                    followed=bool(offer and offer.is_followed),
                    submission=offer.number if offer else None,
                    release=offer.release if offer else None,
                    loaded_submission=have,
                )
            )
    return reports.OffersReport(offers=found)


def choose(project: Project, site: Site, acronyms: Sequence[str], source: str | None, followed: bool) -> list[str]:
    """Record the choice, and return the sources that it concerns. A portal that is down leaves none."""
    if not acronyms:
        raise UsageError("Name at least one ontology. 'stook ontology offers' lists them.")
    offered = offers(project, site, source).offers
    by_source: dict[str, list[str]] = {}
    for acronym in acronyms:
        fitting = [each for each in offered if each.acronym == acronym and not (followed and each.state == "gone")]
        if not fitting:
            portals = _portals(project, site, None)
            for each in listed(project, site).ontologies:
                if each.acronym == acronym and each.source not in portals:
                    raise UsageError(f"{acronym} is not from a portal. Edit its source {each.source!r} in stook.yaml.")
            raise UnknownError(f"No portal offers {acronym!r}. {suggest(acronym, (each.acronym for each in offered))}")
        by_source.setdefault(min(fitting, key=lambda each: each.state == "new").source, []).append(acronym)
    with site.catalog.write() as db:
        for name, chosen in by_source.items():
            choices.record(db, name, chosen, followed)
    return list(by_source)


def _portals(project: Project, site: Site, source: str | None) -> list[str]:
    names = [name for name in project.choose([source] if source else []) if project.holds_many(name, site.plugins)]
    if source and not names:
        raise UsageError(f"The source {source!r} follows no portal. That takes 'from: {{use: ontoportal, url: URL}}'.")
    return names
