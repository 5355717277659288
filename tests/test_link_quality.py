"""How well the linking engine does on whole sets of records, all with its one setting."""

import pytest

import linkage
from stook_services.matcher import linking
from stook_services.matcher.linking import Outcome, learning


@pytest.fixture
def people(tmp_path):
    return lambda count=10_000, **options: linkage.invented_people(tmp_path, count, **options)


@pytest.mark.parametrize(("name", "f1"), [("febrl4", 0.999), ("dblp_acm", 0.99), ("historical_50k", 0.965)])
def test_public_sets(real_data, name, f1):
    assert linkage.read(real_data / "linkage" / name).quality().f1 >= f1


def test_a_hundred_thousand_people(people):
    quality = people(100_000).quality()
    assert quality.f1 >= 0.97
    assert quality.precision >= 0.99


@pytest.mark.parametrize(
    ("make", "count", "overlap", "f1"),
    [
        (linkage.restaurants, 500, 0.2, 0.97),
        (linkage.voters, 4000, 0.9, 0.98),
        (linkage.voters, 4000, 0.2, 0.8),
        (linkage.products, 1500, 0.9, 0.98),
        (linkage.organisations, 2000, 0.9, 0.96),
    ],
)
def test_other_kinds_of_record(make, count, overlap, f1):
    assert make(count, overlap).quality().f1 >= f1


@pytest.mark.parametrize(
    ("staff", "fields", "swapped", "least_links"),
    [
        (None, "given family", False, 0),
        (None, "label", False, 0),
        (None, "given family affiliation", False, 60),
        (None, "given family affiliation orcid email coauthors", False, 230),
        (None, "label affiliation orcid email", False, 130),
        (2000, "given family affiliation", False, 170),
        (300, "given family", False, 80),
        (300, "label affiliation orcid email", True, 270),
    ],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_staff_are_found_among_real_authors(real_data, staff, fields, swapped, least_links, seed):
    case = linkage.planted_authors(real_data / "harvest", seed, staff).only(*fields.split())
    quality = (case.swapped() if swapped else case).quality()
    assert quality.reached >= 0.95
    assert quality.precision >= 0.98
    assert quality.links >= least_links


@pytest.mark.parametrize("make", [None, linkage.voters, linkage.restaurants, linkage.products])
def test_next_to_nothing_is_linked_when_nothing_matches(people, make):
    case = make(2000, 0) if make else people(overlap=0)
    assert case.quality().links <= 0.005 * len(case.incoming)


def test_next_to_nothing_is_linked_in_a_list_without_duplicates(people):
    case = people(3000, overlap=0)
    known = linking.prepare(linkage.side(case.known + case.incoming), case.fields)
    assert (linking.link(known, None, case.fields)[1].outcomes == Outcome.LINK).mean() <= 0.005


def test_a_small_overlap_is_found(people):
    quality = people(overlap=0.02).quality()
    assert quality.f1 >= 0.83
    assert quality.precision >= 0.97
    assert quality.reached >= 0.95


@pytest.mark.parametrize("garbled", [False, True])
def test_duplicated_known_records_are_still_reached(people, garbled):
    assert linkage.with_duplicates(people(), garbled=garbled).quality().f1_with_reviews >= 0.93


def test_twenty_records_do_as_well_as_a_batch(people):
    case = people()
    model, known = case.learn(), linking.prepare(linkage.side(case.known), case.fields)
    whole = linkage.results(case.match(model))
    right = links = partners = 0
    for start in range(0, 400, 20):
        few = case.part(range(start, start + 20))
        incoming = linkage.side(few.incoming)
        assert linkage.results(linking.match(model, known, incoming)) == whole[start : start + 20]
        for i, (outcome, pairs) in enumerate(linkage.results(linking.link(known, incoming, case.fields)[1])):
            links += outcome == Outcome.LINK
            right += outcome == Outcome.LINK and pairs[0][0] in few.truth.get(i, ())
        partners += len(few.truth)
    assert 2 * right / (links + partners) >= 0.9, "without a kept model"


@pytest.mark.parametrize("name", ["organisations", "products", "restaurants", "employers"])
def test_the_refit_does_not_hurt_free_text(people, monkeypatch, name):
    if name == "employers":
        case = people(3000).only("given_name", "family_name", "organisation")
    else:
        case = getattr(linkage, name)(1000, 0.6)
    refitted = case.quality().f1
    monkeypatch.setattr(learning, "refit", lambda *_: None)
    assert refitted >= case.quality().f1
