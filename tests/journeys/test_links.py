"""Linking a source's people to known ones, in any way of running Stook."""

import csv

INVESTIGATORS = "SELECT ?name { [] a vivo:Grant ; vivo:relates/rdfs:label ?name }"
MINTED = "SELECT ?who { ?who rdfs:label 'F. Oakenshale' }"


def investigators(project):
    return [name for [name] in project.select(INVESTIGATORS)]


def test_link_review_decide(whole_university, tmp_path):
    project = whole_university
    project.edit("exports/people.csv", "106,", "108,Finn,Oakenshale,\n106,")
    assert project.sync()["matching"] == {"linked": 3, "reviews": 1, "scored": 5}
    known = ["Ana Quillfeather", "Bo Thistlewick", "Dána Ó Fernhollow"]
    assert investigators(project) == [*known, "F. Oakenshale", "Hal Brackenwold"]
    [[minted]] = project.select(MINTED)
    assert "F. | Finn" in project("why", minted).out

    project("review", "export", sheet := tmp_path / "review.csv")
    header, *rows = csv.reader(sheet.read_text().splitlines())
    fen, finn = sorted(rows)
    assert (fen[1][-10:], finn[1][-10:]) == ("person-106", "person-108")
    fen[header.index("decision")] = "accept"
    sheet.write_text("".join(f"{','.join(row)}\n" for row in [header, *rows]))
    project("review", "import", sheet, "--by", "Ada")
    assert project("review", "--json").json["reviews"] == []
    assert project.sync("grants")["status"] == "changed"
    assert investigators(project) == [*known, "Fen Oakenshale", "Hal Brackenwold"]
    assert project.select(f"SELECT ?p {{ <{minted}> owl:sameAs ?p }}") == [(fen[1],)]
    assert "accepted by Ada" in project("why", "ex:person-106").out

    project.edit("exports/people.csv", "106,Fen,", "116,Fen,")
    assert [each["name"] for each in project("sync", "hr", "--json").json["sources"]] == ["hr", "grants"]
    assert project.select(MINTED) == [(minted,)]
    project.assert_store_agrees()
