"""Turns a target's settings into a plan, and a plan into a configured plugin."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urljoin

from stook.artifacts.store import key_of
from stook.errors import StookError, UsageError, suggest
from stook.plugin.base import Fetcher, Target
from stook.plugin.blame import blaming, origin_of
from stook.plugin.context import Context
from stook.plugin.host import Plugins
from stook.project.prefixes import iri_of, is_iri
from stook.project.project import Project
from stook.project.recipe import OptionsError, Toolset, configured, guarded
from stook.project.secrets import Secrets
from stook.project.shapes import listed as listed_of
from stook.proto.v1.targets_pb2 import TargetPlan
from stook.tables.engine import Engine

_OWN_KEYS = ("use", "sources", "publish", "graph")
_GENID = ".well-known/genid/"  # https://www.w3.org/TR/rdf11-concepts/#section-skolemization


def plan_of(project: Project, name: str, plugins: Plugins) -> TargetPlan:
    """Raises SettingsError for what is wrong in ``stook.yaml``, and StookError for what is wrong elsewhere."""
    listed, at = project.settings.targets, ("targets", name)
    if name not in listed:
        raise UsageError(f"There is no target {name!r}. {suggest(name, listed)}")
    if name == "store":
        raise project.error(at, "'store' is the name of the built-in store. Choose another.")
    settings, base = listed[name], project.base
    plan = TargetPlan(
        name=name,
        use=settings.use,
        options=json.dumps(settings.model_extra, default=str),
        skolem=urljoin(base, f"/{_GENID}") if base.startswith("http") else base + _GENID,
        manual=settings.publish == "manual",
        takes_all=settings.sources is None,
        listed=listed,
        unguarded=[each for each in project.order if project.settings.sources[each].guard is False],
    )
    try:
        target = _plugin(plan, plugins, Secrets())
    except OptionsError as error:
        raise project.error((*at, *error.path), error.message) from None
    with blaming(origin_of(target)):
        plan.graph, plan.address = target.graph, key_of(listed_of(target.addresses)[0])
    if plan.graph and not is_iri(plan.graph):
        raise origin_of(target).breach(f"has the graph {plan.graph!r}. Write an absolute IRI, without brackets.")
    try:
        plan.graph = iri_of(settings.graph, project.prefixes) if settings.graph else plan.graph
    except ValueError as error:
        raise project.error((*at, "graph"), f"'graph' is not valid. {error}.") from None
    readers = [each for each in project.order if _reads_back(project, each, plugins)]
    if settings.sources is None and "sources" in settings.model_fields_set:
        raise project.error((*at, "sources"), "'sources' is blank. Write [] for none, or leave it out for all.")
    for source in settings.sources or ():
        if source not in project.order:
            raise project.error((*at, "sources"), f"There is no source {source!r}. {suggest(source, project.order)}")
        if project.settings.sources[source].into:
            raise project.error(
                (*at, "sources"), f"{source!r} fills SQL tables, and has no triples to publish. Take it off the list."
            )
        if source in readers and Toolset(project.recipe(source, plugins), plugins).fetcher.reads_from(target):
            raise project.error((*at, "sources"), f"{source!r} is read from this target. Take it off the list.")
    # One server often has two addresses, so any source that reads a server may be reading this one.
    plan.sources.extend(sorted(set(project.order) - set(readers) if settings.sources is None else settings.sources))
    plan.readers.extend(each for each in readers if each not in plan.sources)
    return plan


@contextmanager
def opened(plan: TargetPlan, plugins: Plugins, engine: Engine) -> Iterator[tuple[Target, Context]]:
    """No error that leaves this block holds a secret."""
    target = _plugin(plan, plugins, secrets := Secrets())
    with guarded(Context(engine, graph=plan.graph or None, secrets=secrets)) as ctx:
        yield target, ctx


def _plugin(plan: TargetPlan, plugins: Plugins, secrets: Secrets) -> Target:
    options = secrets.resolve(json.loads(plan.options))
    return configured(Target, plan.use, options, plugins, secrets, beside=_OWN_KEYS)  # type: ignore[type-abstract]


def _reads_back(project: Project, source: str, plugins: Plugins) -> bool:
    location = project.settings.sources[source].location
    try:
        return isinstance(location, dict) and plugins.get(Fetcher, location["use"]).reads_back  # type: ignore[type-abstract]
    except StookError:  # it fails that source alone
        return False
