"""The kinds of field: how each is spelled, and how it is recognised."""

import re
from collections.abc import Callable

import pyarrow.compute as pc

from stook.likeness import emails, forms, numbers
from stook.likeness.arrays import Strings, strings
from stook_services.matcher.linking.records import Field, Kind, Side, Values

FORMS: dict[Kind, Callable[[Strings], Strings]] = {
    "identifier": forms.identifier,
    "name": forms.name,
    "text": forms.words,
    "date": forms.date,
    "phrase": forms.words,
    "code": forms.code,
    "number": numbers.form,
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
_NAMED_GIVEN = re.compile(r"\b(given|first|fore|middle|nick|initial|fname)")
_NAMED_THING = re.compile(r"\b(org\w*|dep\w*|city|country|state|place|street|venue|journal|institution|unit)\b")
_NAMED_DATE = re.compile(r"date\b|\b(dob|born|birthday)\b")
_NAMED_NUMBER = re.compile(r"\b(price|cost|amount|age|weight|height|length|salary)\b")
_DECIMAL = r"^\W{0,2}\d[\d,]*\.\d+\W{0,2}$"
_BUSINESS = r"(?i)[ ,](inc|ltd|llc|plc|gmbh|corp|corporation|company|university|college|restaurant|cafe|grill)\b"
_DATE = r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|(1[5-9]|20)\d\d[01]\d[0-3]\d\b)"
_WRITTEN_DATE = r"^\s*(\d\d?\w* [A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?\w*),? \d{4}\s*$"


def kind_of(field: Field, *sides: Side) -> Kind:
    """The kind that the field states, or else the one that its name and values suggest."""
    if field.kind:
        return field.kind
    if field.scorer:
        return field.scorer.kind or "scorer"
    title = _title(field.name)
    sample = [value for side in sides for value in _sample(side, field.name)]

    def share(pattern: str) -> float:
        return sum(map(bool, map(re.compile(pattern).search, sample))) / max(len(sample), 1)

    def mean(pattern: str) -> float:
        return len(re.findall(pattern, " ".join(sample))) / max(len(sample), 1)

    if _NAMED_IDENTIFIER.search(title) or share(forms.ORCID) > 0.7 or share(forms.DOI) > 0.7:
        return "identifier"
    dates = share(_DATE) + share(_WRITTEN_DATE)
    if dates > 0.6 or (_NAMED_DATE.search(title) and dates + share(r"^\d{4,5}$") > 0.6):
        return "date"
    if share(r"^(https?://|urn:)\S+$") > 0.7:
        return "tokens"
    letters, words = mean(r"\w"), mean(r"\w{2,}")
    if share(r"^\s*\S+@\S+\s*$") > 0.7:
        return "email"
    if share(_DECIMAL) > 0.5 or (_NAMED_NUMBER.search(title) and share(r"^\D{0,4}[\d.,]+\D{0,6}$") > 0.7):
        return "number"
    if mean(r"\d") > 0.3 * letters and letters < 20:
        return "code"
    if share(_BUSINESS) > 0.15:
        return "text"
    is_long = words >= 2.5 and letters >= 16
    if _NAMED_NAME.search(title) and not _NAMED_THING.search(title):
        # A person may have three or four names, but seldom a number or an "of" among them.
        return "text" if is_long and (words > 4 or share(r"(?i)\d|&|\b(of|and|the|for|in)\b") > 0.15) else "name"
    return "text" if is_long else "phrase"


def is_given_name(name: str) -> bool:
    return bool(_NAMED_GIVEN.search(_title(name)))


def _title(name: str) -> str:
    return re.sub(r"[\W_\d]+", " ", re.sub(r"([a-z])([A-Z])", r"\1 \2", name)).lower()


def _sample(side: Side, name: str) -> list[str]:
    values = side.fields.get(name, Values([])).values
    for step in (max(len(values) // (8 * _SAMPLE), 1), 1):  # the second for a field that is almost empty
        filled = forms.filled(strings(values[::step]))
        filled = filled.filter(pc.not_equal(filled, ""))
        if len(filled) >= _SAMPLE // 10:
            break
    return [value[:_LONGEST] for value in filled[:: max(len(filled) // _SAMPLE, 1)].to_pylist()]
