"""Finds entities by name."""

from stook import reports
from stook.project.prefixes import shorten
from stook.project.project import Project
from stook_services.app.reconciling.reconciler import Reconciler
from stook_services.app.reconciling.shapes import Search


def search(project: Project, reconciler: Reconciler, text: str, limit: int | None, offset: int) -> reports.SearchReport:
    found = reconciler.suggest("entity", Search(prefix=text, cursor=offset)).result
    hits = [
        reports.Hit(
            iri=each.id, label=each.name, kind=each.description or None, short=shorten(each.id, project.prefixes)
        )
        for each in found[:limit]
    ]
    return reports.SearchReport(hits=hits, more=len(found) >= min(limit or 20, 20))
