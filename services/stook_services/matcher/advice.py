"""Says when a rule, or one of its fields, finds nothing."""

from collections.abc import Iterable

from stook.project.prefixes import PREFIXES, shorten
from stook.proto.v1 import runs_pb2 as pb
from stook.quads.terms import RDF_TYPE
from stook.quads.triples import Triples
from stook.tables.engine import text
from stook_services.matcher.world import World


def notes_on(rule: pb.Rule, state: pb.RuleState, world: World) -> list[str]:
    notes = _on_side("this source", rule.types, world.own, state.entities, state.empty_fields)
    if rule.against:
        where, graph = " or ".join(rule.against), world.others(rule.against)
        notes += _on_side(where, rule.against_types, graph, state.known.rows, state.empty_known_fields)
    return [f"Match rule {rule.number} {note}" for note in notes]


def _on_side(where: str, classes: Iterable[str], graph: Triples, count: int, empty: Iterable[str]) -> list[str]:
    if count:
        return [f"finds no value for {name!r} in {where}. Check the field's path." for name in empty]
    typed = graph.where(f"predicate = {text(RDF_TYPE)}")
    usual = graph.engine.rows(f"SELECT object FROM {typed} GROUP BY ALL ORDER BY count(*) DESC, object LIMIT 5")
    advice = (
        f"The commonest classes there are {_listed(t for [t] in usual)}." if usual else "Nothing there has a class."
    )
    return [f"selects nothing in {where}: no entity is of {_listed(classes)}, or of a known subclass. {advice}"]


def _listed(terms: Iterable[str]) -> str:
    return ", ".join(shorten(term[1:-1], PREFIXES) for term in terms)
