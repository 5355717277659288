"""Which sources wait for which, and the order in which they run."""

import graphlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from stook.errors import StookError, suggest
from stook.plugin.base import Format, Step
from stook.plugin.host import Plugins
from stook.project.settings import SourceSettings
from stook.project.yaml import Parsed


class Dependencies:
    def __init__(self, sources: Mapping[str, SourceSettings], file: Parsed) -> None:
        """No plugin is loaded until the order is needed."""
        self._plugins = Plugins()
        self._sources = sources
        self._file = file
        self.needs = {name: self._needs(name) for name in sources}
        self._by_needs = self._ordered(self.needs)

    @cached_property
    def looks_in(self) -> dict[str, list[str]]:
        """What each source's look-ups read: those that it waits for, and theirs in turn."""
        found: dict[str, list[str]] = {}
        for name in self._by_needs:
            found[name] = sorted({each for other in self.needs[name] for each in (other, *found[other])})
        if self._unguided:
            asking = set(filter(self._looks_up, self._sources))
            rest = [name for name in self._by_needs if asking.isdisjoint([name, *found[name]])]
            found |= {name: sorted({*found[name], *rest}) for name in self._unguided}
        return found

    @cached_property
    def reads(self) -> dict[str, list[str]]:
        """What each source with rules or steps reads.

        Subclasses and ontologies may be anywhere. So rules read every source that has none and waits for none that
        has, whatever its steps are. Steps read those of them whose own steps read nothing.
        """
        matching = [name for name, source in self._sources.items() if source.match]
        readers = [name for name, source in self._sources.items() if source.match or self._steps_read_others(source)]
        for_rules, for_steps = self._clear_of(matching), self._clear_of(readers)
        return {
            name: sorted({name, *(for_rules if name in matching else for_steps), *self.behind(self.needs[name])})
            for name in readers
        }

    @cached_property
    def order(self) -> list[str]:
        """That of the file, with each source behind those that it needs or reads."""
        reads = {name: [each for each in read if each != name] for name, read in self.reads.items()}
        return self._ordered({name: [*self.looks_in[name], *reads.get(name, ())] for name in self._sources})

    @cached_property
    def _unguided(self) -> list[str]:
        """The sources that make look-ups, and do not say where."""
        return [name for name, source in self._sources.items() if not source.after and self._looks_up(name)]

    def linking(self, names: Iterable[str]) -> list[str]:
        """The sources that may read others and are among these, or follow them, in the order that they run."""
        changing = set(names)
        for name in self.order:
            changing.update([] if changing.isdisjoint([*self.reads.get(name, ()), *self.looks_in[name]]) else [name])
        return [name for name in self.order if name in changing and (name in self.reads or self.looks_in[name])]

    def upstream(self, name: str) -> list[str]:
        """The sources that it needs, and the ontologies that its steps may read."""
        ontologies = [other for other in self.reads.get(name, ()) if other != name and self._sources[other].ontology]
        annotates = ontologies and self._steps_read_others(self._sources[name])
        return list(dict.fromkeys(self.needs[name] + (ontologies if annotates else [])))

    def behind(self, names: Iterable[str]) -> set[str]:
        """These sources, and those that they are matched against, however indirectly."""
        found = list(names)
        for name in found:  # it grows meanwhile
            found += {other for rule in self._sources[name].match for other in rule.against} - set(found)
        return set(found)

    def _clear_of(self, readers: list[str]) -> list[str]:
        """The sources that can run before all these."""
        clear: list[str] = []
        for name in self._by_needs:
            if name not in readers + self._unguided and all(other in clear for other in self.needs[name]):
                clear.append(name)
        return clear

    def _needs(self, name: str) -> list[str]:
        """The sources that must have a version before this one runs."""
        sources = self._sources
        named: dict[str, tuple[str | int, ...]] = dict.fromkeys(sources[name].after, ("after",))
        for place, rule in enumerate(sources[name].match):
            named |= {other: ("match", place, "against") for other in rule.against if other != name}
        for other, at in named.items():
            if other not in sources:
                problem = f"There is no source {other!r}. {suggest(other, sources)}"
                raise self._file.error(("sources", name, *at), problem)
        return list(named)

    def _ordered(self, needs: dict[str, list[str]]) -> list[str]:
        depth: dict[str, int] = {}
        try:
            for name in graphlib.TopologicalSorter(needs).static_order():
                depth[name] = 1 + max((depth[other] for other in needs[name]), default=0)
        except graphlib.CycleError as error:
            cycle = error.args[1]
            problem = f"These sources wait for each other: {' > '.join(cycle)}. Remove one 'after' or 'against'."
            raise self._file.error(("sources", cycle[0], "after"), problem) from None
        return sorted(needs, key=depth.__getitem__)

    def _looks_up(self, name: str) -> bool:
        written = self._sources[name].format
        try:
            return written is not None and self._plugins.get(Format, _use(written)).looks_up
        except StookError:  # the source's recipe reports it
            return False

    def _steps_read_others(self, source: SourceSettings) -> bool:
        try:
            return any(self._plugins.get(Step, _use(step)).reads_others for step in source.steps)
        except StookError:  # likewise; an ontology must stay in sight of those that annotate with it
            return not source.ontology


def _use(slot: str | Mapping[str, Any]) -> str:
    return slot if isinstance(slot, str) else str(slot["use"])
