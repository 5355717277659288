"""Spells out what the settings abbreviate, for a recipe. What is wrong is an error at its line."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from stook.project import paths
from stook.project.dependencies import Dependencies
from stook.project.prefixes import iri_of
from stook.project.rules import RuleSettings
from stook.project.yaml import Parsed
from stook.proto.v1.runs_pb2 import Rule, Slot


@dataclass
class Speller:
    file: Parsed
    prefixes: Mapping[str, str]
    dependencies: Dependencies

    def iri(self, written: str, *place: str | int) -> str:
        return self._read(iri_of, written, *place)

    def rules(self, source: str, place: int, written: RuleSettings) -> list[Rule]:
        """A rule against other sources and the source itself is two: the others come first."""
        at = ("sources", source, "match", place)

        def terms(key: str) -> list[str]:
            return [f"<{self.iri(name, *at, key)}>" for name in getattr(written, key)]

        rule = Rule(
            number=place + 1,
            types=terms("type"),
            against_types=terms("against_type") or terms("type"),
            threshold=written.threshold,
            renames=written.action == "rename",
            keeps_both=written.keep == "both",
            link=terms("link"),
        )
        for name, field in written.fields.items():
            path, against_path = (
                self._read(paths.in_full, each, *at, "fields", name)
                for each in (field.path, field.against_path or field.path)
            )
            scorer = slot_of(field.scorer) if field.scorer else None
            rule.fields.add(name=name, path=path, against_path=against_path, scorer=scorer, weight=field.weight)
        for side in zip(*((each.path, each.against_path) for each in rule.fields), strict=True):
            try:
                paths.Automaton.of(side)
            except ValueError as error:
                raise self.file.error((*at, "fields"), f"{error}.") from None
        against = set(written.against) - {source}
        others = Rule(against=sorted(against), behind=sorted(self.dependencies.behind(against) - against))
        others.MergeFrom(rule)
        if not others.against and (written.against_type or any(each.against_path for each in written.fields.values())):
            problem = (
                "A source is matched with itself by one type and one path. Remove 'against_type' and 'against_path'."
            )
            raise self.file.error(at, problem)
        return [others] * bool(others.against) + [rule] * (source in written.against)

    def _read(self, read: Callable[[str, Mapping[str, str]], str], written: str, *place: str | int) -> str:
        try:
            return read(written, self.prefixes)
        except ValueError as error:
            raise self.file.error(place, f"{place[-1]!r} is not valid. {error}.") from None


def slot_of(written: str | dict[str, object]) -> Slot:
    if isinstance(written, str):
        return Slot(use=written)
    options = dict(written)
    return Slot(use=str(options.pop("use")), options=json.dumps(options, sort_keys=True))
