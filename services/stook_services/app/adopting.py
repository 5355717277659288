"""Reads what an earlier tool published, to be a source's first version."""

import re
from collections.abc import Sequence
from pathlib import Path

from stook.errors import InputError, StookError, UsageError, plural
from stook.plugin.documents import Document
from stook.project.prefixes import iri_of
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.quads.terms import has_blank_node
from stook.runs import records
from stook.runs.site import Site
from stook.tables.engine import text
from stook.targets.plans import plan_of
from stook_services.transformer.output import Output

_STRING_TYPE = re.compile(rb"[#:;]string\b")


def adoption(
    project: Project, site: Site, source: str, file: Path, graph: str, targets: Sequence[str]
) -> tuple[pb.RunRequest, list[str]]:
    """The request for the run, and notes for the operator."""
    project.choose([source])
    if not file.is_file():
        raise UsageError("There is no such file.", file=str(file))
    with site.catalog.read() as db:
        if version := records.get_source(db, source).state.version:
            raise StookError(
                f"The source {source!r} is at version {version}, and only a first version can be adopted. "
                "Give it a new name in stook.yaml, adopt under that, and run 'stook sync --prune'."
            )
    try:
        graph = iri_of(graph, project.prefixes)
    except ValueError as error:
        raise UsageError(f"--graph is not valid. {error}.") from None
    plans = [plan_of(project, name, site.plugins) for name in targets or project.settings.targets]
    if targets and (others := [plan.name for plan in plans if source not in plan.sources]):
        raise UsageError(f"The target {others[0]!r} does not take {source!r}. Add it to its 'sources'.")
    plans = [plan for plan in plans if source in plan.sources]

    own = project.recipe(source, site.plugins).graph
    request = pb.RunRequest()
    request.adoption.graph = graph
    request.adoption.targets.extend(plan.name for plan in plans)
    request.adoption.others.extend(name for name in project.settings.targets if targets and name not in targets)
    dump = Document(file.name, file, named=True)
    notes = _read(dump, source, own, project, site, request.adopted)
    request.adoption.has_typed_strings = _has_typed_strings(dump)
    for plan in plans:
        notes.append(f"{plan.name!r} is taken to hold these triples in <{graph}>. 'stook verify' shows if it does.")
        if (plan.graph or own) != graph:
            notes.append(
                f"{plan.name!r} keeps this source in <{plan.graph or own}>, so its next change moves them there. "
                f"To leave them where they are, give the target 'graph: {graph}'."
            )
    return request, notes


def _has_typed_strings(dump: Document) -> bool:
    """Parsers drop that datatype, so the text is searched. A false alarm only makes some removals go twice."""
    with dump.open() as file:
        return any(map(_STRING_TYPE.search, iter(lambda: file.read(1 << 20) + file.readline(), b"")))


def _read(dump: Document, source: str, graph: str, project: Project, site: Site, into: pb.Layer) -> list[str]:
    """The triples go in the source's own graph, so that the first sync shows only what really differs."""
    recipe = pb.Recipe(format=pb.Slot(use="rdf"), base=project.base, graph=graph)
    tools = Toolset(recipe, site.plugins, fetches=False)
    with site.engine() as engine, tools.context(source, engine) as ctx:
        if not tools.format.wants(dump, ctx):
            raise UsageError("Give it the ending of its syntax, such as .rdf, .ttl or .nt.", file=dump.key)
        output = Output(tools.format, [dump], ctx)
        for failed in output.failed.values():
            raise InputError(failed.message, file=dump.key, line=failed.line)
        rows = f"SELECT DISTINCT * REPLACE ({text(f'<{graph}>')} AS graph) FROM {output.rows()}"
        into.files.extend(layer.write(rows, engine, site.artifacts))
        if not into.files:
            raise InputError("It has no triples. A source with nothing to adopt is simply synced.", file=dump.key)
        blank, numbered = engine.row(
            f"""SELECT count(*) FILTER ({has_blank_node()}), count(DISTINCT subject) FILTER (subject ~ '.*/n\\d+>')
            FROM {layer.rows_of(into.files, site.artifacts)}"""
        )
    notes = {
        f"Blank nodes, in {plural(blank, 'triple')}, are found by their shape and replaced by IRIs.": blank,
        f"It names {plural(numbered, 'subject')} by a number, as in n12345. Those that the source names otherwise "
        "are replaced, unless a match rule keeps their IRIs: see 'Moving in' in docs/publishing.md.": numbered,
    }
    return [note for note, count in notes.items() if count]
