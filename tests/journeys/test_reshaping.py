"""Validating, cleaning and adding to a source, and looking at each stage, in any way of running Stook."""

from support import short

SETTINGS = """
  guests:
    from: guests/
    match:
      - {type: "foaf:Person", against: hr, threshold: 1, fields: {email: {path: "vcard:email", scorer: EqualityTest}}}
    steps:
      - {use: shacl, shapes: shapes.ttl}
      - {use: qualify, predicate: "vcard:email", regex: '^(\\w+) at ', value: "$1@"}
      - {use: smush, predicate: "vcard:email"}
      - {use: construct, when: after_match, query: "CONSTRUCT { ?o ex:hosts ?s } { ?s <http://e/visits> ?o }"}
"""
SHAPES = """@prefix sh: <http://www.w3.org/ns/shacl#> .
:S sh:targetSubjectsOf :visits ; sh:property [ sh:path :visits ; sh:nodeKind sh:IRI ] ."""
GUEST = ':%s a <http://xmlns.com/foaf/0.1/Person> ; <http://www.w3.org/2006/vcard/ns#email> "%s" ; :visits %s .'
HOSTS = "SELECT * { ?place ex:hosts/rdfs:label ?who }"


def test_validate_clean_link_construct_and_inspect(university, tmp_path):
    project = university
    project.write("stook.yaml", (project.folder / "stook.yaml").read_text() + SETTINGS)
    project.turtle("shapes.ttl", SHAPES)
    project.turtle("guests/a.ttl", GUEST % ("a", "ana at example.edu", ":lab"))
    project.turtle("guests/b.ttl", GUEST % ("b", "ana@example.edu", ":farm"))
    project.sync()
    hosts = [("http://e/farm", "Ana Quillfeather"), ("http://e/lab", "Ana Quillfeather")]
    assert project.select(HOSTS) == hosts

    def visits(stage):
        lines = short(project("inspect", "guests", "--stage", stage, "--document", "b.ttl", "--format", "ntriples"))
        return [line for line in lines if " visits " in line]

    linked = "<https://example.edu/individual/person-101> visits farm"
    assert list(map(visits, ["transform", "smush", "match"])) == [["b visits farm"], ["a visits farm"], [linked]]

    invalid = project.turtle("guests/b.ttl", GUEST % ("b", "ana@example.edu", '"é"')).read_text()
    assert project.sync("guests", code=1)["status"] == "failed"
    assert project.select(HOSTS) == hosts
    documents = project("inspect", "guests", "--json").json["documents"]
    assert [(each["key"], bool(each["error"])) for each in documents] == [("a.ttl", False), ("b.ttl", True)]
    assert project("inspect", "guests", "--document", "b.ttl").out == invalid

    project.edit("shapes.ttl", "sh:IRI", "sh:IRIOrLiteral")
    project.remove("guests/b.ttl")
    assert project.change("guests", "--from-stage", "transform") == ("changed", 1, 2)
    project("inspect", "guests", "--stage", "load", "--version", 1, "-o", copy := tmp_path / "first.ttl")
    assert "ex:hosts ex:person-101" in copy.read_text()
