"""What holds of people whatever the weights say. Without labels, a model can learn that relatives are matches."""

from collections.abc import Sequence

import numpy as np

from stook.likeness.grades import CONTRARY, Grade
from stook.ranges import Array
from stook_services.matcher.linking.comparing import Compared
from stook_services.matcher.linking.kinds import is_given_name
from stook_services.matcher.linking.model import SUPPORT, Model
from stook_services.matcher.linking.pairs import Pairing

_LINK = 0.65
_LINK_ON_NAMES = 0.98  # namesakes are common, and nothing else in the records could show one up
_LINK_ON_EXPECTED_NAMES = 0.8  # once most records are seen to be known
_LINK_AGAINST_A_NAME = 0.9999  # while it is not known how often names change
_LINK_AGAINST_A_FIELD = 0.999999  # in which links hardly ever differ, such as the year of a paper
_NEVER_VARIES = 0.985
_CROWD = 500  # records
_AGAINST = -0.5
_STRONG_SUPPORT = 2.5
_SHARED = ["text", "phrase", "tokens"]  # workplaces, addresses and co-authors: others have them too, and they change
_SHORT = 5  # letters
_FORGIVEN = 0.25
_LOOSE = Grade.CLOSE  # a similarity of 0.6


def allowed(model: Model, compared: Sequence[Compared], weights: Array) -> Array:
    """Not those whose identifiers differ, nor those with little more in common than a given name."""
    found = ~(_surnames_differ(model, compared) & model.by_names_alone(weights, _STRONG_SUPPORT))
    for field, each in zip(model.fields, compared, strict=True):
        if field.kind == "identifier":
            found &= each.grades != Grade.DIFFERENT
    return np.asarray(found)


def needed(model: Model, compared: Sequence[Compared], weights: Array) -> Array:
    """The score that each pair needs for a link."""
    found = np.full(weights.shape[1], _LINK)
    contrary, agreeing = np.zeros((2, len(found)), bool)
    alone = model.by_names_alone(weights)
    if model.leans_on_names:
        found[alone] = _LINK_ON_EXPECTED_NAMES if model.worth_keeping and model.prior > 0 else _LINK_ON_NAMES
    among_strangers = model.leans_on_names and model.prior < 0 and model.records >= _CROWD
    for field, each, row in zip(model.fields, compared, weights, strict=True):
        if field.kind != "identifier" and field.grades[Grade.EQUAL] > np.log(_NEVER_VARIES):
            found[row < _AGAINST] = _LINK_AGAINST_A_FIELD
        if field.kind == "name":
            contrary |= CONTRARY[each.grades.astype(np.intp)]
            # In a crowd, Xin Li is sooner a stranger than a slip for Xinbin Li.
            contrary |= among_strangers & alone & (each.grades >= Grade.PREFIX)
        if field.kind not in _SHARED:
            agreeing |= (row > SUPPORT) & (each.grades != Grade.INITIAL) & (each.grades != Grade.SAME_DOMAIN)
    if not model.worth_keeping:
        found[contrary] = np.maximum(found[contrary], _LINK_AGAINST_A_NAME)
        found[_need_experience(model, compared, weights)] = np.inf
    found[contrary & (alone | ~agreeing)] = np.inf
    return found


def may_be_other_names(model: Model, pairing: Pairing, compared: Sequence[Compared], among: Array) -> Array:
    """Of some pairs, those that differ in a short word, as Li and Liu do, or of which one has no given name."""
    found = np.zeros(len(among), bool)
    for field, ours, theirs, each in zip(model.fields, pairing.known.columns, pairing.incoming, compared, strict=True):
        if field.kind == "name":
            found |= among & is_given_name(field.name) & ((each.ours < 0) != (each.theirs < 0))
            at = np.flatnonzero(among & (each.grades >= Grade.PREFIX))
            pairs = zip(
                ours.forms.take(each.ours[at]).to_pylist(), theirs.forms.take(each.theirs[at]).to_pylist(), strict=True
            )
            found[at] |= np.array(
                [max(map(len, {*a.split()} ^ {*b.split()}), default=0) <= _SHORT for a, b in pairs], bool
            )
    return found


def unopposed(model: Model, plain: Array) -> Array:
    """An initial and a surname rarely make a link, but while nothing lasting is against them, someone should look."""
    kinds = list(model.kinds.values())
    changing = np.isin(kinds, [*_SHARED, "email"]) & ("name" in kinds)
    weights = np.where(changing[:, None], np.maximum(plain, plain * _FORGIVEN), plain)
    return np.where((plain[~changing] > _AGAINST).all(0), sum(weights), -np.inf)


def _need_experience(model: Model, compared: Sequence[Compared], weights: Array) -> Array:
    """The pairs that only many links could vouch for: what is assumed beforehand is too weak to settle them."""
    kinds = np.array(list(model.kinds.values()))
    grades = np.stack([each.grades for each in compared])
    other_date = (grades[kinds == "date"] > Grade.TWO_EDITS).any(0)
    shortened = np.isin(grades[kinds == "name"], [Grade.INITIAL, Grade.ABBREVIATED]).any(0)
    doubted = other_date | (shortened & (weights < _AGAINST).any(0))
    is_loose = (kinds == "text")[:, None] & (grades > _LOOSE)
    on_loose_text = ~((weights > _STRONG_SUPPORT) & ~is_loose).any(0) & (is_loose & (weights > SUPPORT)).any(0)
    return np.asarray((doubted & model.by_names_alone(weights)) | on_loose_text)


def _surnames_differ(model: Model, compared: Sequence[Compared]) -> Array:
    differ, agree = np.zeros((2, len(compared[0].grades)), bool)
    for field, each in zip(model.fields, compared, strict=True):
        if field.kind == "name" and not is_given_name(field.name):
            differ |= each.grades > Grade.CLOSE
            agree |= (each.grades <= Grade.CLOSE) & (each.grades != Grade.MISSING)
    return np.asarray(differ & ~agree)
