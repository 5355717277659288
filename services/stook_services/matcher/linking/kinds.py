"""The kinds of field: how each is spelled, and how it is recognised."""

import re
from collections.abc import Callable

import pyarrow.compute as pc

from stook.likeness import emails, forms
from stook.likeness.arrays import Strings, strings
from stook_services.matcher.linking.records import Field, Kind, Side, Values

FORMS: dict[Kind, Callable[[Strings], Strings]] = {
    "identifier": forms.identifier,
    "name": forms.name,
    "text": forms.words,
    "date": forms.date,
    "phrase": forms.words,
    "code": forms.code,
    "email": emails.form,
    "tokens": forms.token,
    "scorer": forms.words,
}
WORDED: tuple[Kind, ...] = ("name", "phrase", "text", "scorer")
GRADED: tuple[Kind, ...] = ("text", "scorer")

_SAMPLE = 200
_LONGEST = 200
_NAMED_IDENTIFIER = re.compile(r"\b(orcid(id)?|doi)\b")
_NAMED_NAME = re.compile(r"\b(given|family|first|last|middle|initials?|label|author|person)\b|name\b")
_NAMED_THING = re.compile(r"\b(org\w*|dep\w*|city|country|state|place|street|venue|journal|institution|unit)\b")
_DATE = r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|(1[5-9]|20)\d\d[01]\d[0-3]\d\b)"
_WRITTEN_DATE = r"^\s*(\d\d?\w* [A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?\w*),? \d{4}\s*$"


def kind_of(field: Field, *sides: Side) -> Kind:
    """The kind that the field states, or else the one that its name and values suggest."""
    if field.kind:
        return field.kind
    if field.scorer:
        return field.scorer.kind or "scorer"
    title = re.sub(r"[\W_\d]+", " ", re.sub(r"([a-z])([A-Z])", r"\1 \2", field.name)).lower()
    sample = [value for side in sides for value in _sample(side, field.name)]

    def share(pattern: str) -> float:
        return sum(map(bool, map(re.compile(pattern).search, sample))) / max(len(sample), 1)

    def mean(pattern: str) -> float:
        return len(re.findall(pattern, " ".join(sample))) / max(len(sample), 1)

    if _NAMED_IDENTIFIER.search(title) or share(forms.ORCID) > 0.7 or share(forms.DOI) > 0.7:
        return "identifier"
    if share(_DATE) + share(_WRITTEN_DATE) > 0.6:
        return "date"
    if share(r"^(https?://|urn:)\S+$") > 0.7:
        return "tokens"
    letters, words = mean(r"\w"), mean(r"\w{2,}")
    if share(r"^\s*\S+@\S+\s*$") > 0.7:
        return "email"
    if mean(r"\d") > 0.3 * letters and letters < 20:
        return "code"
    if words >= 2.5 and letters >= 16:
        return "text"
    return "name" if _NAMED_NAME.search(title) and not _NAMED_THING.search(title) else "phrase"


def _sample(side: Side, name: str) -> list[str]:
    values = side.fields.get(name, Values([])).values
    for step in (max(len(values) // (8 * _SAMPLE), 1), 1):  # the second for a field that is almost empty
        filled = strings(values[::step])
        filled = filled.filter(pc.not_equal(filled, ""))
        if len(filled) >= _SAMPLE // 10:
            break
    return [value[:_LONGEST] for value in filled[:: max(len(filled) // _SAMPLE, 1)].to_pylist()]
