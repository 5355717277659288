import random
import socket
import sys

import pyshacl
import pytest
import rdflib

from support import mapped, table, yarrrml

SH = "@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
NAMED = ':S sh:targetClass :P ; sh:property [ sh:path :name ; sh:minCount 1 ; sh:message "Needs a name" ] .'
STEP = {"use": "shacl", "shapes": "shapes.ttl"}


def shaped(project, shapes=NAMED, source=None):
    project.turtle("shapes.ttl", SH + shapes)
    return project.configure(s={**(source or {"from": "data/"}), "steps": [STEP]})


def test_an_invalid_document_keeps_its_old_triples_and_the_rest_is_committed(project):
    shaped(project)
    for name in "ab":
        project.turtle(f"data/{name}.ttl", f':{name} a :P ; :name "old" .')
    assert project.change() == ("changed", 4, 0)
    project.turtle("data/a.ttl", ":a a :P ; :age 1 .")
    project.edit("data/b.ttl", "old", "new")
    assert project.change(code=1) == ("changed", 1, 1)
    assert project.select("SELECT * { ?a e:name ?b }") == [("http://e/a", "old"), ("http://e/b", "new")]
    [error] = project.errors()
    assert error["file"] == "a.ttl"
    assert error["message"] == "It violates the SHACL shapes: <http://e/a>, path <http://e/name>: Needs a name."
    project.turtle("data/a.ttl", ':a a :P ; :name "new" .')
    assert (project.change(), project.errors()) == (("changed", 1, 1), [])


def test_changed_shapes_validate_everything_again(project):
    shaped(project).turtle("data/a.ttl", ':a a :P ; :name "A" .')
    project.sync()
    project.edit("shapes.ttl", "minCount 1", "minCount 2")
    assert project.change(code=1) == ("failed", 0, 0)
    project.edit("shapes.ttl", "minCount 2", "maxCount 1")
    assert (project.change(), project.errors()) == (("unchanged", 0, 0), [])


def on(constraint):
    return f":S sh:targetClass :P ; sh:property [ sh:path :v ; {constraint} ] ."


QUERY = ':S sh:targetClass :P ; sh:sparql [ sh:select "%s" ] .'
VERDICTS = [
    (on("sh:minCount 1 ; sh:severity sh:Warning"), ":a a :P .", True),
    (on("sh:minCount 1 ; sh:severity sh:Info"), ":a a :P .", True),
    (on("sh:minCount 1"), ":g { :a a :P } :h { :a :v 1 }", True),
    (on("sh:maxCount 1"), ":g { :a a :P ; :v 1 } :h { :a :v 1 }", True),
    (on("sh:minCount 1"), ":g { :a a :P }", False),
    (on("sh:minCount 1"), ":a a :Q . :Q rdfs:subClassOf :P .", False),
    (on("sh:datatype xsd:integer"), ':a a :P ; :v "x"^^xsd:integer .', False),
    (on("sh:datatype xsd:int ; sh:pattern '^01$'"), ':a a :P ; :v "01"^^xsd:int .', True),
    (on("sh:datatype xsd:string ; sh:in ('a\\\"\\n')"), ':a a :P ; :v "a\\"\\n" .', True),
    (on("sh:hasValue 'a'^^xsd:string"), ':a a :P ; :v "a" .', True),
    (on("sh:languageIn ('en')"), ':a a :P ; :v "a"@de .', False),
    (on("sh:node [ sh:property [ sh:path (:w :x) ; sh:minCount 1 ] ]"), ":a a :P ; :v [ :w [ :x 1 ] ] .", True),
    (on("sh:node [ sh:property [ sh:path (:w :x) ; sh:minCount 1 ] ]"), ":a a :P ; :v [ :w [] ] .", False),
    (on("sh:lessThan :w"), ":a a :P ; :v 2 ; :w 1 .", False),
    (on("sh:nodeKind sh:Literal"), ":a a :P ; :v <<( :a :b :c )>> .", False),
    (":S sh:targetSubjectsOf :v ; sh:closed true ; sh:property [ sh:path :v ] .", ":a :v 1 ; :w 1 .", False),
    (":S sh:targetNode :a ; sh:property [ sh:path [ sh:inversePath :v ] ; sh:minCount 1 ] .", ":b :w 1 .", False),
    (QUERY % "SELECT $this { $this e:services ?n FILTER (?n > 1) }", ":a a :P ; :services 1 .", True),
    (QUERY % "SELECT $this { $this e:services ?n FILTER (?n > 1) }", ":a a :P ; :services 2 .", False),
    (
        ':S sh:target [ a sh:SPARQLTarget ; sh:select "SELECT ?this { ?this e:v 1 }" ] ; sh:class :P .',
        ":a :v 1 .",
        False,
    ),
]


@pytest.mark.parametrize(("shapes", "data", "passes"), VERDICTS)
def test_verdicts(project, shapes, data, passes):
    shaped(project, shapes).turtle("data/a.trig", SH + data)
    outcome = project("sync", "--dry-run", code=0 if passes else 1)
    assert ("violates the SHACL shapes" in outcome.out + outcome.err) != passes
    assert ("1 warning" in outcome.out + outcome.err) == ("severity" in shapes)


def test_a_document_cannot_lean_on_another(project):
    shaped(project).turtle("data/a.ttl", ":a a :P .")
    project.turtle("data/b.ttl", ':a :name "A" .')
    project.sync(code=1)
    assert [error["file"] for error in project.errors()] == ["a.ttl"]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (":S sh:targetClass", "shapes.ttl, line"),
        (on('sh:minCount "many"'), "minCount"),
        (on('sh:pattern "("'), "not valid"),
        (":S sh:targetClass :P ; sh:property [ sh:minCount 1 ] .", "PropertyShape"),
        (QUERY % "SELECT $this {", "not valid SPARQL"),
        (QUERY % "SELECT $this { $this no:v 1 }", "not valid SPARQL"),
        (QUERY % "SELECT $this { SERVICE <URL> { ?s ?p ?o } }", "SERVICE"),
        (QUERY % "SELECT $this { FILTER EXISTS { SERVICE#\\n<URL> { ?s ?p ?o } } }", "SERVICE"),
        (QUERY % "SELECT $this FROM <URL> { ?s ?p ?o }", "FROM"),
    ],
)
def test_broken_shapes_are_named_and_fetch_nothing(project, shapes, message):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        shaped(project, shapes.replace("URL", f"http://127.0.0.1:{server.getsockname()[1]}/"))
        project.turtle("data/a.ttl", ":a a :P .")
        for command in ("check", "sync"):
            outcome = project(command, code=None)
            assert outcome.code and message in outcome.out + outcome.err
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("shapes", "note"),
    [
        (on("sh:mincount 1"), "Did you mean 'minCount'?"),
        (":S a sh:NodeShape .", "No shape has a target"),
        (NAMED + " :o <http://www.w3.org/2002/07/owl#imports> :more .", "http://e/more is not fetched"),
    ],
)
def test_shapes_that_check_less_than_they_seem_to_are_pointed_out(project, shapes, note):
    outcome = shaped(project, shapes)("check")
    assert note in " ".join((outcome.out + outcome.err).split())


def test_validation_comes_before_the_other_steps(project):
    project.turtle("shapes.ttl", SH + NAMED)
    project.turtle("a.ttl", ':a a :P ; :name "A" .')
    project.configure(s={"from": "a.ttl", "steps": [{"use": "qualify", "drop_predicates": "e:name"}, STEP]})
    assert "before any other step" in project("check", "--json").json["notes"][0]
    assert project.change() == ("changed", 1, 0)


def test_a_missing_extra_gives_its_install_command(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyshacl", None)
    outcome = shaped(project)("check", code=None)
    assert outcome.code and "stook[shacl]" in outcome.out + outcome.err


def test_a_validated_source_does_not_follow_the_others(project):
    project.turtle("shapes.ttl", SH + NAMED)
    project.configure(s={"from": "a.ttl", "steps": [STEP]}, other="b.ttl")
    for name in "ab":
        project.turtle(f"{name}.ttl", ":a :v 1 .")
    project.sync()
    project.turtle("b.ttl", ":a :v 2 .")
    assert [each["name"] for each in project("sync", "other", "--json").json["sources"]] == ["other"]


LINKED = """
:S sh:targetClass :P ; sh:property [ sh:path (:boss :dept) ; sh:minCount 1 ],
    [ sh:path [ sh:inversePath :boss ] ; sh:maxCount 3 ] .
:D sh:targetObjectsOf :dept ; sh:property [ sh:path :title ; sh:minCount 1 ] ."""


def test_a_mapping_is_judged_whole_after_any_change_of_rows(project):
    """The verdict on a re-sync, which looks only near the change, is that of pySHACL on all of it."""
    chance = random.Random(1)
    shaped(project, LINKED, mapped(mapping=["m.yml", "d.yml"], guard=False))
    project.write("m.yml", yarrrml(["a", "e:P"], ["e:boss", "e:$(boss)~iri"], ["e:dept", "e:$(dept)~iri"]))
    project.write("d.yml", yarrrml(["e:title", "$(title)"], source="d.csv").replace('"m":', '"d":'))
    shapes = rdflib.Graph().parse(project.folder / "shapes.ttl")
    valid = {"t": [[n, n // 3, f"d{n % 3}"] for n in range(9)], "d": [[f"d{n}", "T"] for n in range(3)]}
    verdicts = []
    for turn in range(16):
        rows = {name: [list(row) for row in each] for name, each in valid.items()}
        if turn:
            name, column, values = chance.choice(
                [("t", 1, range(11)), ("t", 1, range(11)), ("t", 2, ["", "d1", "d7"]), ("d", 1, ["", "U"])]
            )
            chance.choice(rows[name])[column] = chance.choice(values)
        project.write("data/t.csv", table("id,boss,dept", rows["t"]))
        project.write("data/d.csv", table("id,title", rows["d"]))
        data = "".join(f":{n} a :P ; :boss :{boss} {f'; :dept :{dept}' * bool(dept)} . " for n, boss, dept in rows["t"])
        data += "".join(f':{name} :title "{title}" . ' for name, title in rows["d"] if title)
        graph = rdflib.Graph().parse(data=f"@prefix : <http://e/> . {data}")
        verdicts.append(pyshacl.validate(graph, shacl_graph=shapes)[0])
        project.sync(code=0 if verdicts[-1] else 1)
        valid = rows if verdicts[-1] else valid
    assert 3 < sum(verdicts) < 13
