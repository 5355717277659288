"""What can be known without fetching: whether a project is sound."""

import tempfile
from pathlib import Path

from stook import reports
from stook.errors import StookError
from stook.plugin.context import Context
from stook.plugin.documents import Document
from stook.project.project import Project
from stook.project.recipe import Toolset
from stook.quads.terms import NO_ROWS
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook_services.app import publishing
from stook_services.fetcher.archives import is_archive, unpacked
from stook_services.fetcher.streaming import doubt_naming


def check(project: Project, site: Site) -> reports.CheckReport:
    problems, notes = [], []
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch), site.memory) as engine:
        for name in project.order:
            try:
                tools = Toolset(recipe := project.recipe(name, site.plugins), site.plugins)
                with tools.context(name, engine, project.folder) as ctx:
                    ctx.pairs = (lambda _: NO_ROWS) if project.dependencies.looks_in[name] else _nowhere
                    scorers = [scorer for each in tools.scorers for scorer in each.values()]
                    plugins = [tools.fetcher, tools.format, *(step.plugin for step in tools.steps), *scorers]
                    found = [problem for plugin in plugins for problem in plugin.check(ctx)]
                    found = found or _inspected(tools, ctx)
                    if recipe.HasField("into"):
                        from stook_services.loader.tables.service import check_tables

                        found += check_tables(recipe, _at_hand(tools, ctx), ctx)
                    problems += [f"{name}: {ctx.secrets.redact(str(error))}" for error in found]
                    if tools.verifiers and tools.steps[len(tools.verifiers) - 1].plugin is not tools.verifiers[-1]:
                        ctx.warn("Documents are validated before any other step, wherever that stands in 'steps'.")
                    if recipe.stream:
                        doubt_naming(tools, ctx)
                    notes += [f"{name}: {note}" for note in ctx.notes]
            except StookError as error:
                problems.append(f"{name}: {error}")
    problems += publishing.problems(project, site)
    notes += [f"The plugin package {name} does not load: {cause}" for name, cause in site.plugins.broken.items()]
    return reports.CheckReport(sources=project.order, problems=problems, notes=notes)


def _nowhere(predicate: str) -> str:
    raise StookError(f"It looks up <{predicate}>, and has no source to look in. Name one in 'after'.")


def _inspected(tools: Toolset, ctx: Context) -> list[StookError]:
    return list(tools.format.inspect(_at_hand(tools, ctx), ctx)) if tools.format.inputs(ctx) else []


def _at_hand(tools: Toolset, ctx: Context) -> list[Document]:
    ctx.wants = lambda document: document.named or is_archive(document) or tools.format.wants(document, ctx)
    return [each for found in tools.fetcher.peek(ctx) for each in unpacked(found, ctx.wants, ctx.scratch)]
