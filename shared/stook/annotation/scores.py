"""The scores of AnnotatorPlus, each for a concept within one text. https://github.com/sifrproject/annotators"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from stook.annotation.options import Mention, Related, Score

_LABEL, _SYNONYM, _MAPPED = 10, 8, 7
_FARTHEST = 12


def add_scores(mentions: list[Mention], preferred: list[bool], text: str, method: Score) -> None:
    """To the mentions, their ancestors and their mappings."""
    points: dict[str, float] = defaultdict(float)
    phrases: dict[str, list[str]] = defaultdict(list)
    for mention, is_label in zip(mentions, preferred, strict=True):
        concept = mention["concept"]
        points[concept] += _LABEL if is_label else _SYNONYM
        for ancestor in mention.get("ancestors", ()):
            distance = ancestor["distance"]
            points[ancestor["concept"]] += 1 + 10 * math.exp(-0.2 * distance) * (distance <= _FARTHEST)
        for mapped in () if concept in phrases else {each["concept"] for each in mention.get("mappings", ())}:
            points[mapped] += _MAPPED
        phrases[concept].append(" ".join(text[mention["start"] : mention["end"]].lower().split()))
    if method != "old":
        values = _c_values(phrase for each in phrases.values() for phrase in each)
        weights: dict[str, float] = defaultdict(float)
        for concept, mention in {each["concept"]: each for each in mentions}.items():
            others = {each["concept"] for each in _related(mention)} if method == "cvalue" else set()
            for weighted in {concept} | others:
                weights[weighted] += sum(values[phrase] for phrase in set(phrases[concept]))
        points = {concept: math.log2(value) * (weights[concept] or 1) for concept, value in points.items()}
    for mention in mentions:
        mention["score"] = points[mention["concept"]]
        for each in _related(mention):
            each["score"] = points[each["concept"]]


def _related(mention: Mention) -> list[Related]:
    return [*mention.get("ancestors", ()), *mention.get("mappings", ())]


def _c_values(phrases: Iterable[str]) -> dict[str, float]:
    """A phrase counts by its words and its frequency, less the mean frequency of the longer ones that hold it."""
    frequencies = Counter(tuple(phrase.split()) for phrase in phrases)
    holders = defaultdict(list)
    for phrase, frequency in frequencies.items():
        parts = {phrase[first:end] for first in range(len(phrase)) for end in range(first + 1, len(phrase) + 1)}
        for part in parts - {phrase}:
            holders[part].append(frequency)
    return {
        " ".join(phrase): math.log2(len(phrase)) * (frequency - sum(holders[phrase]) / (len(holders[phrase]) or 1))
        for phrase, frequency in frequencies.items()
    }
