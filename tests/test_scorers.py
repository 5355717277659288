"""The built-in scorers, a stranger's, and explicit rules."""

import re

import pyarrow as pa
import pytest

from linkage import organisations, results, side
from stook.errors import PluginError, UsageError
from stook.plugin import Scorer
from stook.plugin.host import Plugins
from stook_services.matcher import linking
from stook_services.matcher.linking import Field, Outcome, Rule
from support import ROOT

PAIRS = ["Smith/smith", "Smith/Smyth", "Smith/Smtih", "Smith/Smoth", "Smith/Schmidt", "Jon/Jonathan", "j/John"]
HARVESTER = {
    "EqualityTest": [0, 0, 0, 0, 0, 0, 0],
    "EqualityExtraTest": [0, 0, 0, 0, 0, 0, 0],
    "EqualityIgnoreCaseTest": [1, 0, 0, 0, 0, 0, 0],
    "NormalizedLevenshteinDifference": [0.8, 0.8, 0.6, 0.8, 0.4286, 0.375, 0],
    "NormalizedDamerauLevenshteinDifference": [0.8, 0.8, 0.8, 0.8, 0.4286, 0.375, 0],
    "NormalizedTypoDifference": [0.8, 0.8, 0.8, 0.86, 0.4286, 0.375, 0],
    "NormalizedSoundExDifference": [1, 1, 1, 1, 1, 0.5, 0.75],
    "NormalizedDoubleMetaphoneDifference": [1, 1, 0.6667, 1, 0.3333, 0.5, 0.5],
    "NameCompare": [0.8, 0.8, 0.8, 0.8, 0.4286, 0.375, 1],
    "NameExtraCompare": [0.8, 0.8, 0.8, 0.8, 0.4286, 0.375, 0.9],
    "CaseInsensitiveInitialTest": [1, 1, 1, 1, 1, 1, 1],
    "InitialCompare": [0, 1, 1, 1, 1, 1, 0],
    "SubstringCompare": [0, 0, 0, 0, 0, 1, 0],
}


def made(plugin, **options):
    return plugin(plugin.Options(**options))


def scorer(name, **options):
    return made(Plugins().get(Scorer, name), **options)


@pytest.mark.parametrize(("name", "values"), HARVESTER.items())
def test_the_harvesters_algorithms_give_its_values(name, values):
    pairs = [each.split("/") for each in [*PAIRS, "Smith/Smith", "/", "Smith/"]]
    left, right = (pa.array(each, pa.large_string()) for each in zip(*pairs, strict=True))
    expected = pytest.approx([*values, 1, 0, 0], abs=5e-5)
    assert list(scorer(name).score(left, right)) == expected
    assert list(scorer(name).score(right, left)) == expected
    assert [scorer(name).compare(a, b) for a, b in pairs] == expected


@pytest.mark.parametrize(
    ("name", "a", "b", "value"),
    [
        ("NormalizedLevenshteinDifference", "Müller", "Muller", 0.8333),
        ("NormalizedDoubleMetaphoneDifference", "Müller", "Muller", 1),
        ("NormalizedSoundExDifference", "Müller", "Muller", 1),
        ("NormalizedTypoDifference", "Frederick", "Fredericl", 0.9222),
        # The Harvester gives .6667 and .575, by the two quirks that are left out.
        ("NormalizedDamerauLevenshteinDifference", "aba", "bab", 0.3333),
        ("NormalizedTypoDifference", "were", "ewer", 0.5),
        ("identifier", "https://orcid.org/0000-0002-1825-0097", "0000000218250097", 1),
        ("identifier", "10.1/a", "10.1/b", 0),
        ("name", "Smith, John", "john smith", 1),
        ("name", "Smith JA", "John Smith", 0.9),
        ("name", "K", "John", 0),
        ("text", "Oslo, University", "university oslo", 1),
        ("date", "4 March 1971", "1971-03-04", 1),
        ("date", "1971", "1971-03-04", 0.8),
        ("date", "1971-04-03", "1971-03-04", 0.7),
        ("date", "1984-11-23", "1971-03-04", 0),
    ],
)
def test_single_values(name, a, b, value):
    assert scorer(name).compare(a, b) == pytest.approx(value, abs=5e-5)


def test_a_name_that_is_not_listed_as_common_counts_for_more():
    extra = scorer("EqualityExtraTest", common_names=["Lee", "Wang"])
    assert [extra.compare(name, name) for name in ("Lee", "Pence")] == pytest.approx([1, 1.1])


def test_a_rule_takes_the_best_total_and_sends_ties_to_review():
    edits = scorer("NormalizedLevenshteinDifference")
    rule = Rule([Field("given", scorer=edits, weight=0.3), Field("family", scorer=edits, weight=0.5)], 0.7)
    known, incoming = (
        side([dict(zip(("given", "family"), name.split(), strict=True)) for name in names])
        for names in (["John Smith", "Jon Smith", "Ann Lee", "Ann Lee"], ["Jon Smith", "Joan Smyth", "Ann Lee"])
    )
    matches = linking.match(rule, known, incoming)
    assert [(outcome, sorted(pairs)) for outcome, pairs in results(matches)] == [
        (Outcome.LINK, [(1, pytest.approx(0.8))]),
        (Outcome.NEW, []),
        (Outcome.REVIEW, [(2, pytest.approx(0.8)), (3, pytest.approx(0.8))]),
    ]
    assert matches.evidence("given").weight.tolist() == pytest.approx([0.3] * 3)
    assert results(linking.candidates(rule, known, incoming, most=2))[0][1][1] == (0, pytest.approx(0.725))


def of_the_manual(name):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    found = {}
    exec(next(each for each in blocks if f"class {name}(Scorer)" in each), found)
    return made(found[name])


@pytest.mark.parametrize("name", ["SharedWords", "Levenshtein"])
def test_a_strangers_scorer_serves_a_rule_and_a_learned_model(name):
    case, fields = organisations(300, 0.9), [Field("name", scorer=of_the_manual(name))]
    known, incoming = side(case.known), side(case.incoming)
    model = linking.learn(known, incoming, fields)
    for by in (model, Rule(fields, 0.75)):
        matches = linking.match(by, known, incoming, fields)
        links = matches.pairs_of(Outcome.LINK)
        right = sum(
            b in case.truth.get(a, ()) for a, b in zip(matches.incoming[links], matches.known[links], strict=True)
        )
        assert right >= max(0.9 * len(links), 100)
    with pytest.raises(UsageError, match="compared by a scorer plugin"):
        linking.match(model, known, incoming)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({}, "neither compare nor score"),
        ({"score": lambda *_: [1, 1]}, "one finite number"),
        ({"compare": lambda *_: None}, "one finite number"),
    ],
)
def test_a_faulty_scorer_is_named(methods, message):
    rule, rows = Rule([Field("x", scorer=made(type("Faulty", (Scorer,), methods)))], 1), side([{"x": "a"}])
    with pytest.raises(PluginError, match=f"Faulty.*{message}"):
        linking.match(rule, rows, rows)
