"""Moving in and publishing, in any way of running Stook."""

import json

from endpoints import KB2, PASSWORD
from suites import eventually


def test_adopt_publish_and_catch_up(university, vivo_site, oxigraph, tmp_path):
    project, graph = university, oxigraph.new_graph()
    targets = {
        "vivo": {**vivo_site.target, "sources": ["hr"], "retries": 0},
        "portal": {**oxigraph.target, "graph": graph, "publish": "manual"},
    }
    project.edit("stook.yaml", "sources:\n", f"targets: {json.dumps(targets)}\nsources:\n")
    vivo_site.insert(KB2, ":left :p :o . :by :p :hand .")
    (dump := tmp_path / "previous.nt").write_text("<http://e/left> <http://e/p> <http://e/o> .\n")
    project("adopt", "hr", dump, "--graph", KB2, "--target", "vivo")
    project("sync", "--accept")
    assert len(vivo_site.triples(KB2)) == len(project.export("hr")) + 1
    assert "by p hand" in vivo_site.triples(KB2)

    planned = project("publish", "portal", "--dry-run", "--json").json
    assert oxigraph.triples(graph) == []
    project("publish", "portal")
    assert len(oxigraph.triples(graph)) == planned["added"] == len(project.export())

    vivo_site.fault = lambda _: (503, "")
    project.edit("exports/people.csv", "Quillfeather", "Quill")
    assert "The target 'vivo' is behind" in project("sync", code=1).err
    status = project("status", "--json")
    assert [each["lag"] for each in status.json["targets"]] == [0, 1, 1]
    assert "503" in status.out and PASSWORD not in status.out
    vivo_site.fault = lambda _: None
    if "STOOK_URL" not in project.environment:  # a suite needs no asking
        project("sync")
    eventually(lambda: project("status", "--json").json["targets"][1]["lag"] == 0)
    assert any(each.endswith("label Ana Quill") for each in vivo_site.triples(KB2))

    vivo_site.insert(KB2, ":left :p :o")
    assert "still there: <http://e/left>" in project("verify", code=1).out
    project("verify", "--repair")
    project("verify")
