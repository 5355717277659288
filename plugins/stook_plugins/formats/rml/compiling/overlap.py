"""Which rules can give the same quad. Only theirs need to be grouped."""

from collections import defaultdict
from itertools import combinations

from stook_plugins.formats.rml.expressions import Constant, Reference, Template, references
from stook_plugins.formats.rml.model import Join, Rule
from stook_plugins.formats.rml.terms import TermMap


def overlapping(rules: list[Rule]) -> list[list[Rule]]:
    """Groups of rules such that no quad can come from two groups."""
    by_predicate = defaultdict(list)
    fixed = all(isinstance(rule.predicate.value, Constant) and rule.predicate.is_always_valid for rule in rules)
    for rule in rules:
        by_predicate[rule.predicate.value if fixed else None].append(rule)
    groups = {rule: [rule] for rule in rules}
    for alike in by_predicate.values():
        for first, second in combinations(alike, 2):
            if groups[first] is not groups[second] and _may_meet(first, second):
                merged = groups[first] + groups[second]
                groups.update(dict.fromkeys(merged, merged))
    return list({id(group): group for group in groups.values()}.values())


def is_one_to_one(term: TermMap) -> bool:
    """Whether a subject is made from one reference, with another term for each value."""
    if not isinstance(term.value, Reference | Template) or len(references(term.value)) != 1:
        return False
    return term.type == "blank" or term.is_always_valid


def _may_meet(first: Rule, second: Rule) -> bool:
    objects = (rule.object.subject if isinstance(rule.object, Join) else rule.object for rule in (first, second))
    return (
        _may_equal(first.subject, second.subject)
        and _may_equal(first.predicate, second.predicate)
        and _may_equal(*objects)
    )


def _may_equal(a: TermMap, b: TermMap) -> bool:
    if a.type != b.type or (a.language and b.language and a.language != b.language):
        return False
    if a.datatype or b.datatype or (a.type == "iri" and not (a.is_always_valid and b.is_always_valid)):
        return True  # another spelling, or the base, may be put in
    return a.start.startswith(b.start) or b.start.startswith(a.start)
