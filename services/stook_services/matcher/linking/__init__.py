"""Links incoming records to known ones, by a model learned without labels or by an explicit rule.

    known = prepare(staff, fields, authors)
    model = learn(known, authors, fields)
    matches = match(model, known, authors)

Wherever ``incoming`` is None, the known records are matched with each other, and never one with itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from stook.errors import UsageError
from stook_services.matcher.linking.kinds import kind_of
from stook_services.matcher.linking.known import FORMAT, Known
from stook_services.matcher.linking.learning import learned
from stook_services.matcher.linking.matching import best_candidates, matched
from stook_services.matcher.linking.model import Model
from stook_services.matcher.linking.pairs import Excluded, Pairing
from stook_services.matcher.linking.records import Field, Kind, Side, Values
from stook_services.matcher.linking.results import Evidence, Matches, Outcome
from stook_services.matcher.linking.rules import best_by_rule, ruled

__all__ = [
    "FORMAT", "Evidence", "Excluded", "Field", "Kind", "Known", "Matches", "Model", "Outcome", "Rule", "Side",
    "Values", "candidates", "learn", "link", "match", "prepare",
]  # fmt: skip


@dataclass(frozen=True)
class Rule:
    """Stands in for a model. Every field has a scorer."""

    fields: Sequence[Field]
    threshold: float

    def __post_init__(self) -> None:
        for field in self.fields:
            if field.scorer is None:
                raise UsageError(f"The field {field.name!r} has no scorer. In a rule with a threshold, each needs one.")

    @property
    def kinds(self) -> dict[str, Kind]:
        return {field.name: kind_of(field) for field in self.fields}


def prepare(known: Side, by: Model | Rule | Sequence[Field], incoming: Side | None = None) -> Known:
    """Index the known side. Given fields, their kinds are inferred, from ``incoming`` too if that is given."""
    if isinstance(by, Model | Rule):
        return Known.of(known, by.kinds)
    return Known.of(known, {field.name: kind_of(field, *filter(None, (known, incoming))) for field in by})


def learn(known: Side | Known, incoming: Side | None, fields: Sequence[Field]) -> Model:
    prepared = known if isinstance(known, Known) else prepare(known, fields, incoming)
    return learned(Pairing.of(prepared, incoming, fields), fields)


def match(
    by: Model | Rule,
    known: Side | Known,
    incoming: Side | None,
    fields: Sequence[Field] = (),
    *,
    exclude: Excluded | None = None,
    one_to_one: bool = False,
) -> Matches:
    """``fields`` are needed only by a model that was learned with scorer plugins, which it cannot hold."""
    pairing = _pairing(by, known, incoming, fields, exclude)
    if isinstance(by, Rule):
        return ruled(pairing, by.fields, by.threshold, one_to_one)
    return matched(by, pairing, one_to_one)


def link(
    known: Known,
    incoming: Side | None,
    fields: Sequence[Field],
    *,
    exclude: Excluded | None = None,
    one_to_one: bool = False,
) -> tuple[Model, Matches]:
    """``learn`` and then ``match``, normalising the incoming values only once."""
    pairing = Pairing.of(known, incoming, fields)
    model = learned(pairing, fields)
    return model, matched(model, pairing.excluding(exclude), one_to_one)


def candidates(
    by: Model | Rule,
    known: Side | Known,
    incoming: Side | None,
    fields: Sequence[Field] = (),
    *,
    most: int = 5,
    exclude: Excluded | None = None,
) -> Matches:
    """The outcomes of ``match``, but with each record's best pairs whatever its outcome."""
    pairing = _pairing(by, known, incoming, fields, exclude)
    if isinstance(by, Rule):
        return best_by_rule(pairing, by.fields, by.threshold, most)
    return best_candidates(by, pairing, most)


def _pairing(
    by: Model | Rule, known: Side | Known, incoming: Side | None, fields: Sequence[Field], exclude: Excluded | None
) -> Pairing:
    if isinstance(by, Model) and by.format != FORMAT:
        raise UsageError("The match model was learned by another release. Learn it again.")
    prepared = known if isinstance(known, Known) else prepare(known, by)
    if list(prepared.kinds.items()) != list(by.kinds.items()):
        raise UsageError("The known records were prepared for other fields. Prepare them again.")
    return Pairing.of(prepared, incoming, by.fields if isinstance(by, Rule) else fields).excluding(exclude)
