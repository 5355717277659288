"""What match rules read, and how that has changed since they last did."""

from collections.abc import Sequence
from dataclasses import dataclass

from stook.artifacts.store import Artifacts
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.triples import Triples
from stook.runs import decisions
from stook.runs.decisions import Decision
from stook.tables.engine import Engine
from stook_services.matcher import selecting


@dataclass
class World:
    own: Triples
    old: pb.Pinned
    new: pb.Pinned
    decisions: Sequence[Decision]  # all that were ever made
    fresh_decisions: Sequence[Decision]
    engine: Engine
    artifacts: Artifacts

    def __post_init__(self) -> None:
        self._others: dict[tuple[str, ...], Triples] = {}
        made = decisions.standing(self.decisions).values()
        self.accepted, self.rejected = (
            decisions.table([each for each in made if each.verdict == verdict], self.engine)
            for verdict in ("accept", "reject")
        )

    def others(self, names: Sequence[str] | None = None) -> Triples:
        """These sources, or all that were pinned."""
        key = tuple(sorted({*self.old.sources, *self.new.sources} if names is None else names))
        new, old = ([each.sources[name] for name in key if name in each.sources] for each in (self.new, self.old))
        return self._others.setdefault(key, Triples(new, self.engine, self.artifacts, old))

    def known(self, rule: pb.Rule) -> Triples:
        return self.others(rule.against) if rule.against else self.own

    def have_classes_changed(self) -> bool:
        return any(
            self.engine.has_rows(f"(FROM {graph.unsummed_change} WHERE {selecting.STATES_CLASSES})")
            for graph in (self.own, self.others())
            if not graph.is_same
        )
