"""A notebook's session reads the same on a folder and on a gateway."""

import pytest

import stook
from stook.errors import HeldError, SettingsError, StookError, SyncError, UnknownError, UsageError


def test_a_notebook(university):
    university.configure(s="in/", fields={"from": "fields.obo", "ontology": "FIELD"})
    first = university.turtle("in/a b.ttl", ':a :seats 12; :name "Aula"@de .').read_bytes()
    suite = university.environment
    where, token = suite.get("STOOK_URL", university.folder), suite.get("STOOK_TOKEN")
    project = stook.open(where, token=token)
    assert isinstance(project, stook.Stook)
    assert [each.status for each in project.sync().raise_for_status().sources] == ["changed", "changed"]
    assert list(project.query("SELECT ?room ?n ?x { ?room e:seats ?n }")) == [("http://e/a", 12, None)]
    assert (project.query("ASK { e:a ?p ?o }"), project.query("ASK { e:b ?p ?o }")) == (True, False)
    assert set(project.query("DESCRIBE e:a").graph()) == set(project.graph("s"))
    assert [each["concept"] for each in project.annotate("\ud800 optics", ontologies="FIELD")] == ["FIELD:2"]
    assert project.annotate(text="optics", ontology="FIELD") == project.annotate("optics")
    assert [each.name for each in project.sync(["s"]).sources] == ["s"]
    assert [each.label for each in project.concepts("FIELD:2")] == ["optics"]
    assert "rml" in [each.name for each in project.plugins().plugins]
    assert "sources" in project.schema()["properties"]
    assert project.annotate([None, "x"]) == [[], []]

    second = university.turtle("in/a b.ttl", ':a :seats 14; :name "Aula"@de .').read_bytes()
    project.sync("s")
    assert (project.diff("s").added, project.diff("s", 0).added) == (1, 2)
    assert dict(stook.open(where, token=token).documents("s")) == {"a b.ttl": second}
    project.close()
    assert dict(project.documents("s", version=1)) == {"a b.ttl": first}
    assert set(project.quads("s", 1)["object"]) == {12, "Aula"}

    university.write("in/a b.ttl", "broken")
    with pytest.raises(SyncError, match=r"s \(failed\): a b.ttl, line 1"):
        project.sync("s").raise_for_status()
    [error] = project.errors().errors
    assert [each.id for each in project.dismiss_errors(error.id).errors] == [error.id]
    for wrong in ("..", "a/b"):
        with pytest.raises(UsageError, match="There is no source"):
            project.trigger(wrong)
    with pytest.raises(UsageError, match="no such file"):
        project.adopt("s", university.folder / "missing.ttl", graph="http://e/g")
    university.turtle("in/a b.ttl", "")
    with pytest.raises(HeldError, match=r"s \(held\): \w"):
        project.sync("s").raise_for_status()
    university.configure({"store": False}, s="in/")
    for kind, use in {
        UsageError: lambda: project.documents("t"),
        UnknownError: lambda: project.annotate("", ontologies="HP"),
        StookError: lambda: project.approve("fields"),
        SettingsError: lambda: project.query("ASK {}"),
    }.items():
        with pytest.raises(StookError) as raised:
            use()
        assert raised.type is kind
    project.close()
