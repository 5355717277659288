"""What a client means by a property or a type."""

import re
from dataclasses import dataclass
from typing import get_args

from stook.errors import UsageError, suggest
from stook.project import paths
from stook.project.prefixes import iri_of
from stook.project.project import Project
from stook.quads.triples import Triples
from stook_services.matcher import selecting
from stook_services.matcher.linking import Kind

MOST_STEPS = 8
_PREDICATE = re.compile("<[^>]*>")


@dataclass(frozen=True)
class Property:
    """The same however a client spells it."""

    paths: tuple[str, ...]
    word: str  # with the values, it suggests the kind
    kind: Kind | None = None

    def values(self, entities: str, graph: Triples) -> str:
        """A relation (entity, term)."""
        reached = selecting.values_of(entities, paths.Automaton.of(self.paths), graph)
        return f"(SELECT DISTINCT entity, term FROM {reached})"


class Vocabulary:
    def __init__(self, project: Project) -> None:
        self.prefixes = project.prefixes
        self.fields = _fields(project)

    def property(self, pid: str) -> Property:
        """A field of the match rules, a predicate or a property path."""
        if pid in self.fields:
            return self.fields[pid]
        try:
            path = paths.in_full(pid, self.prefixes)
        except ValueError as error:
            fields = f" As a field of a match rule: {suggest(pid, self.fields)}" if self.fields else ""
            raise UsageError(f"The property {pid!r} is not valid. {error}.{fields}") from None
        predicates = _PREDICATE.findall(path)
        # A path is walked from every entity, so one that repeats may cost the square of their number.
        if len(predicates) > MOST_STEPS or re.search("[*+]", _PREDICATE.sub("", path)):
            raise UsageError(
                f"The property {pid!r} is past the limit of {MOST_STEPS} predicates, without '*' or '+'. "
                "Shorten it, or make it a field of a match rule."
            )
        return Property((path,), re.split("[/#:]", predicates[-1][1:-1])[-1])

    def type(self, name: str) -> str:
        try:
            return f"<{iri_of(name.strip(), self.prefixes)}>"
        except ValueError as error:
            raise UsageError(f"The type {name!r} is not valid. {error}.") from None


def _fields(project: Project) -> dict[str, Property]:
    """The graph holds both sides of every rule, so a field's name stands for all of its paths."""
    found: dict[str, Property] = {}
    for source in project.settings.sources.values():
        for name, field in (each for rule in source.match for each in rule.fields.items()):
            try:
                own = {paths.in_full(each, project.prefixes) for each in (field.path, field.against_path) if each}
            except ValueError:
                continue  # that source's sync reports it
            scorer = field.scorer.get("use") if isinstance(field.scorer, dict) else field.scorer
            kind = next((each for each in get_args(Kind) if each == scorer != "scorer"), None)
            before = found.get(name, Property((), name))
            found[name] = Property(tuple(sorted({*before.paths, *own})), name, before.kind or kind)
    return found
