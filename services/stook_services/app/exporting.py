"""Exact terms, from the record."""

from stook.artifacts.disk import new_file
from stook.errors import StookError, UsageError, suggest
from stook.project.project import Project
from stook.quads import layer
from stook.quads.terms import statement
from stook.runs import records
from stook.runs.site import Site
from stook.versions import log
from stook_services.app import Destination, history
from stook_services.app.delivery import EXTENSIONS, delivering, format_by_name

_WITHOUT_GRAPHS = ("ntriples", "turtle", "rdfxml")


def export(
    project: Project,
    site: Site,
    output: Destination,
    source: str | None,
    version: int | None,
    form: str | None,
) -> int:
    if source:
        history.require_source(project, site, source)
        history.require_graph(project, source)
    elif version is not None:
        raise UsageError("Each source has versions of its own. Name one: stook export SOURCE --version N")
    with site.catalog.read() as db:
        if source is None:
            states = [each.state for each in records.all_sources(db).values()]
        else:
            states = [(records.get_source(db, source) if version is None else log.get(db, source, version)).state]
            if not states[0].version:
                raise StookError(f"The source {source!r} has no version yet. Run 'stook sync {source}'.")
    rows = layer.rows_of((file for state in states for file in state.published.files), site.artifacts)
    return write(rows, project, site, output, form)


def write(rows: str, project: Project, site: Site, output: Destination, form: str | None) -> int:
    """Write the quads that a layer's rows add up to, sorted."""
    form = form or format_by_name(output)
    if form not in EXTENSIONS:
        raise UsageError(f"There is no format {form!r}. {suggest(form, EXTENSIONS)}")
    terms = ["subject", "predicate", "object", *["graph"] * (form not in _WITHOUT_GRAPHS)]
    order = "subject, predicate, object" if form in _WITHOUT_GRAPHS else "graph, subject, predicate, object"
    lines = f"SELECT {statement(*terms)} FROM {layer.summed(rows, ', '.join(terms))} ORDER BY {order}"
    with site.engine() as engine, delivering(output, engine.scratch) as path:
        if form in ("nquads", "ntriples"):
            return engine.write_lines(lines, path)
        import pyoxigraph as ox

        count = engine.write_lines(lines, nquads := new_file(engine.scratch))
        statements = ox.parse(path=nquads, format=ox.RdfFormat.N_QUADS, lenient=True)
        prefixes = None if form == "jsonld" else project.prefixes
        ox.serialize(statements, path, ox.RdfFormat.from_extension(EXTENSIONS[form]), prefixes=prefixes)
        return count
