"""An ontology is a source: in any way of running Stook, a sync makes it searchable."""

from clinic import found, listed

TITLE = "Slow light in cold gases"


def test_an_ontology_changes_and_is_rolled_back(university, tmp_path):
    project = university.configure(fields={"from": "fields.obo", "ontology": "FIELD"})
    assert project.sync()["status"] == "changed"
    assert listed(project, "status", "concepts", "release") == [(28, 7, "2026-01")]
    assert found(project, TITLE) == ["FIELD:3", "FIELD:4"]
    assert project.select("SELECT ?label { obo:FIELD_3 rdfs:subClassOf/rdfs:label ?label }") == [("optics",)]
    [mention] = project("annotate", "--text", "not optics", "--negation", "--ancestors", 1).json["mentions"]
    assert (mention["negated"], mention["ancestors"]) == (True, [{"concept": "FIELD:1", "distance": 1}])
    assert project("ontology", "paths", "FIELD:1").lines == ["FIELD:1 physics > FIELD:0 field of research"]
    assert "Wrote 12 terms" in project("ontology", "dictionary", tmp_path / "mgrep").out
    assert "Did you mean 'FIELD'" in project("annotate", "--text", "", "--ontology", "FEILD", code=2).err

    project.edit("fields.obo", "slow light", "fast light")
    project.sync()
    assert found(project, TITLE) == ["FIELD:4"]
    project("rollback", "fields", 1)
    assert found(project, TITLE) == ["FIELD:3", "FIELD:4"]

    project.write("fields.obo", "ontology: other\n[Term]\nid: OTHER:1\nname: light\n")
    project.sync(code=3)
    assert found(project, TITLE) == ["FIELD:3", "FIELD:4"]
    project("approve", "fields")
    assert found(project, TITLE) == ["OTHER:1"]


def test_the_annotate_step_follows_the_ontology(whole_university):
    project = whole_university
    areas = "SELECT ?area { ex:grant-G-2041 vivo:hasSubjectArea ?area }"
    project.sync()
    assert [iri[-7:] for [iri] in project.select(areas)] == ["FIELD_3", "FIELD_4"]
    project.edit("fields.obo", "slow light", "fast light")
    assert [each["name"] for each in project("sync", "fields", "--json").json["sources"]] == ["fields", "grants"]
    assert [iri[-7:] for [iri] in project.select(areas)] == ["FIELD_4"]
