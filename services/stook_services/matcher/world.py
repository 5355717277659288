"""What match rules read, and how that has changed since they last did."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from stook.proto.v1 import runs_pb2 as pb
from stook.quads.triples import Triples
from stook.runs import decisions
from stook.runs.site import Site
from stook.tables.engine import union_all
from stook_services.matcher import ledger, selecting
from stook_services.matcher.ledger import MINTED, no_rows


class World:
    def __init__(self, own: Triples, old: pb.Pinned, new: pb.Pinned, site: Site) -> None:
        self.own, self.engine, self.artifacts = own, own.engine, site.artifacts
        self._old, self._new = old, new
        self._others: dict[tuple[str, ...], Triples] = {}
        with site.catalog.read() as db:
            history = decisions.history(db, new.decisions)
            self.fresh_decisions = decisions.history(db, new.decisions, after=old.decisions)
        names = ledger.present_names(new.edits.values(), {each.known for each in history}, self.engine, self.artifacts)
        made = decisions.standing(each._replace(known=names.get(each.known, each.known)) for each in history)
        self.accepted, self.rejected = decisions.tables(made.values(), self.engine)

    def others(self, names: Iterable[str] | None = None) -> Triples:
        """These sources, or all that were pinned."""
        key = tuple(sorted({*self._old.sources, *self._new.sources} if names is None else set(names)))
        new, old = ([each.sources[name] for name in key if name in each.sources] for each in (self._new, self._old))
        return self._others.setdefault(key, Triples(new, self.engine, self.artifacts, old))

    def known(self, rule: pb.Rule) -> Triples:
        """What is said of a rule's known entities. Where a source has linked one, the source behind it has its name."""
        return self.others([*rule.against, *rule.behind]) if rule.against else self.own

    @cached_property
    def have_classes_changed(self) -> bool:
        return any(
            self.engine.has_rows(f"(FROM {graph.unsummed_change} WHERE {selecting.STATES_CLASSES})")
            for graph in (self.own, self.others())
            if not graph.is_same
        )

    def retyped(self, rules: Sequence[tuple[pb.Rule, pb.RuleState]]) -> str:
        """The entities that may have become known to a rule, or ceased to be, and those accepted as them."""
        found = [f"FROM {no_rows(MINTED)}"]
        for rule, state in rules:
            if rule.against and not (graph := self.others(rule.against)).is_same:
                found.append(f"SELECT subject FROM {graph.change} WHERE {selecting.types_as(state.known_classes)}")
        retyped = f"({union_all(found)})"
        return f"(FROM {retyped} UNION ALL SELECT entity FROM {self.accepted} WHERE known IN (FROM {retyped}))"
