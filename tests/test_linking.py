"""The linking engine on records that fit in a test, and the ``link`` command."""

import gzip
import random

import numpy as np
import pytest
import xlsxwriter

from linkage import Case, invented_people, products, results, rows_of, side
from stook.errors import StookError, UsageError
from stook_services.matcher import linking
from stook_services.matcher.linking import Field, Known, Model, Outcome
from support import stook

STAFF = [
    ("Ada", "Lovelace"), ("José", "García López"), ("Margaret", "O'Brien"), ("Wei", "Wang"), ("John", "Smith"),
    ("Jane", "Smith"), ("Priya", "Raman"), ("Søren", "Müller"), ("Ольга", "Иванова"), ("明", "李"), ("محمد", "حداد"),
]  # fmt: skip
SHAPES = {
    "two fields": lambda given, family: {"given": given, "family": family},
    "given first": lambda given, family: {"name": f"{given} {family}"},
    "family first": lambda given, family: {"label": f"{family}, {given}"},
}


def decided(known, incoming, **options):
    """For each record, its outcome and its known records."""
    found = results(Case(known, incoming, {}).match(**options))
    return [(outcome.name.lower(), sorted(each for each, _ in pairs)) for outcome, pairs in found]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_handful_of_names_is_decided_as_a_person_would(shape):
    expected = {
        ("ADA", "LOVELACE"): ("link", [0]),
        ("Jose", "Garcia-Lopez"): ("link", [1]),
        ("Margaret", "OBrien"): ("link", [2]),
        ("Priya", "Ramann"): ("link", [6]),
        ("Soren", "Muller"): ("link", [7]),
        ("ольга", "иванова"): ("link", [8]),
        ("明", "李"): ("link", [9]),
        ("محمد", "حداد"): ("link", [10]),
        ("J.", "Smith"): ("review", [4, 5]),
        ("Bob", "Wang"): ("review", [3]),
        ("Ada", "Okafor"): ("new", []),
        ("Hannah", "Kowalski"): ("new", []),
        ("芳", "王"): ("new", []),
    }
    found = decided([shape(*each) for each in STAFF], [shape(*each) for each in expected])
    assert dict(zip(expected, found, strict=True)) == expected


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("count", [1, 3, 11])
def test_one_record_is_enough(shape, count):
    known = [shape(*each) for each in STAFF[:count]]
    assert decided(known, [shape("Ada", "Lovelace")]) == [("link", [0])]
    assert decided(known, [shape("A", "Lovelace")])[0][1] == [0]
    assert decided(known, [shape("Hannah", "Kowalski")]) == [("new", [])]


@pytest.mark.parametrize(
    "written", ["Lovelace, Ada", "Lovelace A", "Dr. Ada Lovelace", "Lovelace, Adda", "Lovelace AK"]
)
def test_a_whole_name_is_found_in_any_order(written):
    assert decided([{"name": " ".join(each)} for each in STAFF], [{"name": written}])[0][1] == [0]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_an_equal_name_wins_over_a_like_one(shape):
    known = [shape(*each) for each in [*STAFF, ("Jon", "Smith")]]
    assert decided(known, [shape("Jon", "Smith"), shape("John", "Smith")]) == [("link", [11]), ("link", [4])]


def test_equal_candidates_go_to_review_until_a_field_tells_them_apart():
    known = [{"name": "Wei Wang", "born": born} for born in ("1980-11-23", "1965-01-30")]
    incoming = [{"name": "Wei Wang", "born": born} for born in (None, "NULL", "30 Jan 1965", "23/11/1980", "29548")]
    assert decided(known, incoming) == [*[("review", [0, 1])] * 2, ("link", [1]), ("link", [0]), ("link", [0])]


def test_a_namesake_born_on_another_day_is_only_reviewed():
    known = [{"name": " ".join(each), "born": "1970-01-12"} for each in STAFF]
    assert decided(known, [{"name": "Ada Lovelace", "born": "1988-07-23"}]) == [("review", [0])]


def test_a_few_organisations_are_linked_by_the_words_that_tell_them_apart():
    known = ["University of Florida", "Florida State University", "University of Oslo", "Department of Biology"]
    incoming = ["Univ. of Florida", "Oslo University", "Dept of Biology", "University of Texas", "Department of Law"]
    found = decided(*([{"name": each} for each in names] for names in (known, incoming)))
    assert found[:3] == [("link", [0]), ("link", [2]), ("link", [3])]
    assert "link" not in dict(found[3:])


def test_an_initial_stands_for_the_given_name_and_not_for_a_middle_one():
    known = [{"label": each} for each in ("Liu, Wajd D", "Liu, Diyar K R", "Lovelace, Ada", "Smith, John")]
    assert decided(known, [{"label": "Liu, D"}])[0][1] == [1]


def test_shared_coauthors_tell_namesakes_apart():
    teams = [["Okafor", "Lindqvist"], ["Tanaka", "Moreau", "Silva"], ["Cohen"], ["Novak"], ["Haddad"]]
    names = ["Wei Wang", "Wei Wang", "Ada Lovelace", "Priya Raman", "John Smith"]
    known = [{"name": name, "coauthors": team} for name, team in zip(names, teams, strict=True)]
    assert decided(known, [{"name": "Wang W", "coauthors": ["Silva", "Tanaka", "Berg"]}]) == [("link", [1])]


@pytest.mark.parametrize(
    ("field", "ours", "theirs"),
    [
        *(
            ("orcid", "0000-0002-1694-233X", each)
            for each in [
                "https://orcid.org/0000-0002-1694-233X", "http://orcid.org/0000-0002-1694-233x/", "000000021694233X",
                "ORCID: 0000 0002 1694 233X", "orcid.org/0000-0002-1694-233X",
            ]
        ),
        *(
            ("key", "10.1000/Ab-1(2)", each)
            for each in ["https://doi.org/10.1000/ab-1(2)", "doi:10.1000/AB-1(2)", "http://dx.doi.org/10.1000%2Fab-1%282%29"]
        ),
    ],
)  # fmt: skip
def test_an_identifier_links_in_any_spelling_whatever_the_names(field, ours, theirs):
    assert decided([{"name": "Ada Lovelace", field: ours}], [{"name": "Augusta King", field: theirs}]) == [
        ("link", [0])
    ]


def test_identifiers_that_differ_forbid_a_link():
    ada = {"name": "Ada Lovelace", "born": "1815-12-10", "email": "ada@example.edu"}
    incoming = [ada | {"orcid": each} for each in ("0000-0002-1825-0098", None, "n/a")]
    assert decided([ada | {"orcid": "0000-0002-1825-0097"}], incoming) == [("new", []), ("link", [0]), ("link", [0])]


@pytest.mark.parametrize(
    "kind", [None, "identifier", "name", "text", "date", "phrase", "code", "number", "email", "tokens"]
)
@pytest.mark.parametrize("values", [[], [None], ["", " ", "NULL", "NULL"]], ids=["no records", "null", "blank"])
def test_nothing_to_compare_gives_new_records(kind, values):
    empty, filled = side([{"x": each} for each in values]), side([{"x": "Ada 1"}, {"x": "李 2"}])
    fields = [Field("x", kind)]
    for known, incoming in [(empty, filled), (filled, empty), (empty, empty), (empty, None)]:
        matches = linking.match(linking.learn(known, incoming, fields), known, incoming)
        assert matches.outcomes.tolist() == [Outcome.NEW] * (incoming or known).count


def test_an_empty_field_changes_nothing():
    known, incoming = ([{"name": " ".join(each)} for each in rows] for rows in (STAFF, [*STAFF[:3], ("Al", "Bo")]))
    padded = ([row | {"note": ""} for row in rows] for rows in (known, incoming))
    assert decided(*padded) == decided(known, incoming) == [("link", [0]), ("link", [1]), ("link", [2]), ("new", [])]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("familyName", ["Smith", "van der Berg"], "name"),
        ("name", ["Maria del Carmen Ortega", "Christopher James Alexander"], "name"),
        ("name", ["Acme Inc", "Globex Corp", "Initech"], "text"),
        ("title", ["A relational model of data for large shared data banks"], "text"),
        ("city", ["Oslo", "New York"], "phrase"),
        ("phone", ["212-555-0100", " "], "code"),
        ("price", ["$1,299.00", "5"], "number"),
        ("when", ["March 4, 1971", "1980-11-23"], "date"),
        ("contact", ["ada@example.edu", "NULL"], "email"),
        ("page", ["https://example.edu/ada"], "tokens"),
    ],
)
def test_a_kind_is_told_from_the_name_and_the_values(name, values, kind):
    assert linking.prepare(side([{name: each} for each in values]), [Field(name)]).kinds == {name: kind}


def test_an_excluded_pair_gives_way_to_the_next():
    known, incoming = [{"name": "Wei Wang"}] * 2 + [{"name": "Ada Lovelace"}], [{"name": "Wei Wang"}]
    assert decided(known, incoming, exclude=(np.array([0]), np.array([0]))) == [("link", [1])]


def test_records_are_matched_with_each_other_but_not_with_themselves():
    rows = side([{"name": " ".join(each)} for each in [*STAFF, ("Ada", "Lovelace")]])
    _, matches = linking.link(linking.prepare(rows, [Field("name")]), None, [Field("name")])
    links = matches.pairs_of(Outcome.LINK)
    assert list(zip(matches.incoming[links], matches.known[links], strict=True)) == [(0, 11), (11, 0)]


@pytest.fixture(scope="module", params=["people", "products"])
def learned(request, tmp_path_factory):
    case = products(400, 0.7) if request.param == "products" else invented_people(tmp_path_factory.mktemp("p"), 1500)
    return case, case.learn()


def test_a_result_does_not_depend_on_the_batch(learned):
    case, model = learned
    whole = results(case.match(model))
    for size in (1, 20, len(whole)):
        chosen = random.Random(size).sample(range(len(whole)), size)
        assert results(case.part(chosen).match(model)) == [whole[i] for i in chosen]


def test_the_order_of_records_changes_neither_model_nor_results(learned):
    case, model = learned
    turned = Case(case.known[::-1], case.incoming[::-1], {})
    assert turned.learn() == model
    last = len(case.known) - 1
    found = [
        (outcome, [(last - known, score) for known, score in pairs]) for outcome, pairs in results(turned.match(model))
    ]
    assert found[::-1] == results(case.match(model))


def test_a_model_and_an_index_can_be_kept(learned, tmp_path):
    case, model = learned
    assert model.worth_keeping
    linking.prepare(side(case.known), model).save(tmp_path / "known")
    kept = Model.model_validate_json(model.model_dump_json())
    assert results(linking.match(kept, Known.open(tmp_path / "known"), side(case.incoming))) == results(
        case.match(model)
    )
    with pytest.raises(UsageError, match="another release"):
        case.match(kept.model_copy(update={"format": 0}))
    (tmp_path / "cut").write_bytes((tmp_path / "known").read_bytes()[:999])
    with pytest.raises(StookError, match="damaged"):
        Known.open(tmp_path / "cut")


def test_candidates_are_offered_for_new_records_too(learned):
    case, model = learned
    found = results(linking.candidates(model, side(case.known), side(case.incoming), most=3))
    assert [outcome for outcome, _ in found] == [outcome for outcome, _ in results(case.match(model))]
    assert {len(pairs) for outcome, pairs in found if outcome == Outcome.NEW} <= {0, 1, 2, 3}
    assert any(len(pairs) == 3 for outcome, pairs in found if outcome == Outcome.NEW)


LEFT = 'id,given_name,family_name\n"a,1",Ada,Lovelace\nb,John,Smith\nc,Jane,Smith\n'
RIGHT = [each.split(",") for each in ("ID,Given Name,familyName,room", "1,Ada,Lovelace,7", "=2,J,Smith,", "3,Bo,Yu,")]


@pytest.fixture
def link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "left.csv").write_text(LEFT)

    def link(right, *flags, name="right.csv", code=0):
        if right is not None:
            (tmp_path / name).write_bytes(right if isinstance(right, bytes) else right.encode())
        return stook("link", "left.csv", name, "-o", "links.csv", *flags, code=code)

    return link


@pytest.mark.parametrize("name", ["right.csv", "right.csv.gz", "right.xlsx"])
def test_the_command_writes_links_and_reviews(link, tmp_path, name):
    content = "".join(";".join(row) + "\r\n" for row in RIGHT).encode("utf-8-sig")
    if name.endswith("xlsx"):
        with xlsxwriter.Workbook(tmp_path / "book", {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(RIGHT):
                sheet.write_row(number, 0, row)
        content = (tmp_path / "book").read_bytes()
    report = link(gzip.compress(content) if name.endswith("gz") else content, "--review", "r.csv", "--json", name=name)
    assert report.json == {
        "links": 1, "reviews": 1, "new": 1, "fields": {"given_name": "name", "family_name": "name"},
        "notes": [f"{name}: not compared, for want of a like-named column in left.csv: 'room'."],
    }  # fmt: skip
    [row] = rows_of(tmp_path / "links.csv")
    assert (list(row), row["left_id"], row["right_id"]) == (["left_id", "right_id", "score"], "a,1", "1")
    shown = ["left_id", "right_id", "given_name (left)", "given_name (right)"]
    reviews = sorted([row[each] for each in shown] for row in rows_of(tmp_path / "r.csv"))
    assert reviews == [["b", "'=2", "John", "J"], ["c", "'=2", "Jane", "J"]]


def test_one_to_one_keeps_the_better_of_two_claims(link, tmp_path):
    (tmp_path / "left.csv").write_text("id,name,born\na,Ada Lovelace,1815-12-10\nb,John Smith,1970-05-06\n")
    right = "id,name,born\n1,Ada Lovelace,\n2,Ada Lovelace,1815-12-10\n"
    for flags, linked in [([], ["1", "2"]), (["--one-to-one"], ["2"])]:
        link(right, *flags)
        assert [row["right_id"] for row in rows_of(tmp_path / "links.csv")] == linked


def test_a_table_without_rows_gives_a_header(link, tmp_path):
    link("id,given_name\n")
    assert (tmp_path / "links.csv").read_text() == "left_id,right_id,score\n"


@pytest.mark.parametrize(
    ("right", "flags", "code", "message"),
    [
        (None, [], 2, "right.csv: There is no such file"),
        ("key,given_name\n1,Ada\n", [], 1, "There is no column 'id', only 'key', 'given_name'"),
        ("id,town\n1,Oslo\n", [], 1, "share no column besides 'id'"),
        ("id,given_name\n1,Ada\n2,Bo\n1,Cy\n", [], 1, "right.csv, line 4: The id '1' is on line 2 too"),
        ("id,given_name\n1,Ada\n,Bo\n", [], 1, "right.csv, line 3: The id is empty"),
        ("id,given_name,Given Name\n1,Ada,Ada\n", [], 1, "Two columns are named"),
        ("id,given_name\n1,Ada\n", ["--review", "left.csv"], 2, "would be overwritten"),
    ],
)
def test_a_bad_table_is_named_and_nothing_is_written(link, tmp_path, right, flags, code, message):
    assert message in link(right, *flags, code=code).err
    assert not (tmp_path / "links.csv").exists()
    assert (tmp_path / "left.csv").read_text() == LEFT
