"""Decisions on links, one by one and through a spreadsheet."""

import csv
import io

import pytest

from vivo import links, pairs, person, rule, write

AUTHORS = [person("j0", "J", "Marrowgate"), person("k1", "K", "=Thistlewick")]


@pytest.fixture
def doubtful(project):
    staff = [person(f"{given}0", given, "Marrowgate") for given in ("John", "Jane")]
    staff += [person(f"{given}1", given, "=Thistlewick") for given in ("Karl", "Kate")]
    project.configure(hr="hr.ttl", papers={"from": "papers.ttl", "match": [rule()], "steps": ["change_namespace"]})
    write(project, "hr.ttl", *staff)
    write(project, "papers.ttl", *AUTHORS)
    project.sync()
    return project


def decisions(project):
    made = project("review", "--decisions", "--json").json["decisions"]
    return [(each["verdict"], each["incoming"][9:], each["existing"][9:], each["who"]) for each in made]


def test_a_decision_lasts_until_it_is_withdrawn(doubtful):
    doubtful("review", "accept", "e:j0", "http://e/John0", "--by", "Ada")
    doubtful("review", "accept", "<http://e/j0>", "e:Jane0", "--by", "Ben")
    assert pairs(doubtful) == [("k1", "Karl1"), ("k1", "Kate1")]
    assert doubtful("sync", "--from-stage", "load", "--json").json["sources"][1]["status"] == "changed"
    [link] = doubtful("why", "e:Jane0", "--json").json["links"]
    assert (link["decision"]["who"], link["fields"][0]["incoming"]) == ("Ben", "J")

    write(doubtful, "papers.ttl", AUTHORS[1])
    doubtful.sync("--accept")
    write(doubtful, "papers.ttl", person("j0", "Quite", "Another"), AUTHORS[1])
    doubtful.sync("--force")
    assert links(doubtful) == {"j0": "Jane0"}

    doubtful("review", "withdraw", "e:j0", "e:Jane0", "--by", "Ada")
    doubtful.sync()
    assert links(doubtful) == {}
    assert decisions(doubtful) == [
        ("accept", "j0", "John0", "Ada"),
        ("withdraw", "j0", "John0", "Ben"),
        ("accept", "j0", "Jane0", "Ben"),
        ("withdraw", "j0", "Jane0", "Ada"),
    ]


def test_an_accepted_link_waits_while_the_known_entity_is_gone(doubtful):
    [(minted,)] = doubtful.select("SELECT ?p { ?p rdfs:label 'Marrowgate, J' }")
    doubtful("review", "accept", minted, "e:Jane0")
    doubtful.sync()
    doubtful.edit("hr.ttl", ":Jane0 a foaf:Person", ":Jane0 a :Alumna")
    doubtful("sync", "hr")
    assert not [line for line in doubtful.export("papers") if "Jane0" in line]
    doubtful("rollback", "hr", "1")
    assert links(doubtful) == {"j0": "Jane0"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("accept e:j9 e:John0", "No match rule selects http://e/j9"),
        ("accept e:John0 e:j0", "Name the incoming entity first"),
        ("reject e:j0 e:John0-card", "none of the known entities"),
        ("withdraw e:j0 e:John0", "No decision on this pair stands"),
        ("accept e:j0", "INCOMING_IRI EXISTING_IRI"),
        ("export", "export|import FILE"),
        ("import nothing.csv", "There is no such file"),
        ("paper", "Did you mean 'papers'?"),
    ],
)
def test_a_wrong_call_records_nothing(doubtful, words, message):
    assert message in doubtful("review", *words.split(), code=2).err
    assert decisions(doubtful) == []


def filled_in(project, verdicts, encoding="utf-8", **dialect):
    rows = list(csv.DictReader(io.StringIO(project("review", "export", "-").out)))
    writer = csv.DictWriter(sheet := io.StringIO(), rows[0], **dialect)
    writer.writeheader()
    writer.writerows(row | {"decision": verdicts.get(row["existing"][9:], "")} for row in rows)
    return project.write("sheet.csv", sheet.getvalue().encode(encoding))


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8", ","), ("utf-8-sig", ";"), ("utf-16", "\t")])
def test_a_spreadsheet(doubtful, encoding, separator):
    sheet = filled_in(doubtful, {"Jane0": "Accept ", "Kate1": "no", "Karl1": "REJECT"}, encoding, delimiter=separator)
    assert f"{separator}'=Thistlewick{separator}" in sheet.read_text(encoding)
    assert "Recorded 3 decisions" in doubtful("review", "import", sheet).out
    assert "No new decision" in doubtful("review", "import", sheet).out
    doubtful.sync()
    assert (links(doubtful), pairs(doubtful)) == ({"j0": "Jane0"}, [])


@pytest.mark.parametrize(
    ("verdicts", "message"),
    [({"Jane0": "accept", "Kate1": "maybe"}, "'maybe' is none of"), ({"Karl1": "yes", "Kate1": "yes"}, "Accept one")],
)
def test_a_spreadsheet_with_a_wrong_row_is_refused_whole(doubtful, verdicts, message):
    sheet = filled_in(doubtful, verdicts)
    line = next(number for number, text in enumerate(sheet.read_text().split("\n"), 1) if "Kate1" in text)
    outcome = doubtful("review", "import", sheet, code=None)
    assert outcome.code
    assert f"line {line}: " in outcome.err
    assert message in outcome.err
    assert decisions(doubtful) == []


def test_new_reviews_are_told_once(doubtful, listener):
    doubtful.edit("stook.yaml", '"base"', f'"notify": "{listener.url}", "base"')
    doubtful.sync()
    write(doubtful, "papers.ttl", *AUTHORS, person("j2", "J.", "Marrowgate"))
    doubtful.sync()
    doubtful.sync("--force")
    assert [each.json()["text"].partition(" of ")[2].strip() for each in listener.posts] == [
        "papers has 2 new reviews.",
        "papers has 1 new review.",
    ]
    assert "papers: 3 to review" in doubtful("status").out


def test_a_decision_needs_no_fetch(doubtful):
    doubtful("review", "accept", "e:j0", "e:Jane0")
    doubtful.remove("papers.ttl")
    report = doubtful.sync(code=1)
    assert (report["status"], report["version"], links(doubtful)) == ("failed", 2, {"j0": "Jane0"})
