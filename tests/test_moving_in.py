"""A server's own content as a source, and an earlier tool's harvest as a first version."""

import json

import pyoxigraph as ox
import pytest

from endpoints import KB2, PASSWORD
from stook.project.prefixes import PREFIXES

HEAD = "".join(f"@prefix {prefix}: <{PREFIXES[prefix]}> ." for prefix in ("foaf", "rdfs")) + "@prefix : <http://e/> ."
PERSON = f"<{PREFIXES['foaf']}Person>"
BY_ID = {"type": "foaf:Person", "fields": {"id": {"path": "e:id", "scorer": "identifier"}}, "threshold": 1}


@pytest.fixture(autouse=True)
def _password(monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)


def reader(server, **settings):
    login = {key: value for key, value in server.target.items() if key != "update_url"}
    login |= {"password": "${SITE_PASSWORD}"} if "password" in login else {}
    return {"from": {"url": getattr(server, "query_url", None), **login, "retries": 0, **settings}}


def dump(project, turtle, name="previous-harvest.rdf.xml"):
    triples = ox.parse(HEAD + turtle, ox.RdfFormat.TURTLE)
    return project.write(name, ox.serialize(triples, format=ox.RdfFormat.RDF_XML))


def statuses(project, *arguments):
    return {each["status"] for each in project("sync", "--json", *arguments).json["sources"]}


@pytest.mark.parametrize("endpoint", ["virtuoso", "vivo_site"], indirect=True)
def test_an_endpoint_is_matched_against_without_what_stook_put_there(project, endpoint):
    graph = endpoint.new_graph()
    endpoint.insert(graph, f':n1 a {PERSON} ; :id "1" ; :home [ :town "é\\n\\"" ; :name "x"@en-US ] .')
    endpoint.insert(graph, " ".join(f":x{i} :p {i} ." for i in range(60)))
    entered = endpoint.triples(graph)
    papers = {"from": "p.ttl", "guard": False, "match": {**BY_ID, "against": "site", "keep": "both"}}
    targets = {"t": {**endpoint.target, "graph": graph}}
    project.configure(
        {"store": False, "targets": targets}, site=reader(endpoint, graph=graph, page_size=55), papers=papers
    )
    project.write("p.ttl", HEAD + ':a a foaf:Person ; :id "1" ; :wrote :w . :b a foaf:Person ; :id "2" ; :n 01, [] .')
    project("sync")
    assert len(project.export("site")) == 65
    assert "n1 wrote w" in endpoint.triples(graph)
    assert len(endpoint.triples(graph)) == 65 + 5
    assert statuses(project) == {"unchanged"}

    endpoint.insert(graph, ':b :nick "by hand"')
    assert project.change("site") == ("changed", 1, 0)
    project.write("p.ttl", HEAD + ":w :p :o .")
    project("sync")
    assert endpoint.triples(graph) == sorted([*entered, "b nick by hand", "w p o"])
    assert statuses(project) == {"unchanged"}
    project("verify")


def test_every_graph_is_read_unless_some_are_named(project, endpoint):
    graph = endpoint.new_graph() if "sparql" in endpoint.target["use"] else KB2
    endpoint.insert(graph, ":s :p :o")
    project.configure({"store": False}, site=reader(endpoint))("sync")
    assert f"<http://e/s> <http://e/p> <http://e/o> <{graph}> ." in project.export()
    assert not any("virtrdf" in line for line in project.export())


def test_the_default_graph_is_read_and_goes_only_to_another_server_that_names_it(project, vivo_site, oxigraph):
    vivo_site.change("INSERT DATA { <http://e/s> <http://e/p> 1 }")
    here = {"use": "sparql", "url": f"{vivo_site.url}/sparql"}
    targets = {"here": here, "there": {**oxigraph.target, "sources": "site", "graph": (graph := oxigraph.new_graph())}}
    project.configure({"store": False, "targets": targets}, site={"from": here})("sync")
    assert (vivo_site.updates, oxigraph.triples(graph)) == ([], ["s p 1"])
    project.configure({"targets": {"here": {**here, "sources": "site"}}}, site={"from": here})
    assert "'site' is read from this target" in project("check", code=2).err


def test_a_server_under_two_addresses_is_never_sent_its_own_content(project, vivo_site):
    vivo_site.insert(KB2, ":hand :p 1 . :hand :p 2 .")
    settings = {"store": False, "targets": {"t": {"use": "sparql", "url": f"{vivo_site.url}/sparql", "graph": KB2}}}
    project.configure(settings, site=reader(vivo_site), a="a.ttl").turtle("a.ttl", ":hand :p 01 . :a :p 1 .")
    project("sync")
    assert statuses(project) == {"unchanged"}
    assert statuses(project.configure({"store": False}, site=reader(vivo_site), a="a.ttl")) == {"unchanged"}
    project.configure(settings, site=reader(vivo_site), a="a.ttl")
    project.turtle("a.ttl", ":a :p 1 .")
    project("sync")
    project.configure(settings, site="missing.ttl", a="a.ttl")("sync", code=1)
    project.configure(settings, a="a.ttl")("sync", "--prune")
    assert vivo_site.sent() == (2, 0)


def test_a_sources_password_is_not_stored_though_it_is_written_out(project, vivo_site):
    vivo_site.insert(KB2, ":x :p 1 .")
    assert project.configure({"store": False}, site=reader(vivo_site, password=PASSWORD)).change() == ("changed", 1, 0)
    assert not any(PASSWORD.encode() in each.read_bytes() for each in project.folder.glob(".stook/**/*.*"))


def test_a_read_that_is_not_whole_deletes_nothing(project, vivo_site):
    vivo_site.insert(KB2, " ".join(f":x{i} :p {i} ." for i in range(9)))
    project.configure({"store": False}, site={**reader(vivo_site, page_size=4), "guard": False})("sync")

    def answer(query, fault):
        page = json.dumps(vivo_site.ask(query.replace("OFFSET 4", "OFFSET 0")))
        return {
            "repeats a page": (200, page),
            "stops early": (200, '{"results": {"bindings": []}}'),
            "cuts a reply": (200, json.dumps(vivo_site.ask(query))[:-30]),
            "gives up": (200, json.dumps(vivo_site.ask(query)), {"X-SQL-State": "S1TAT"}),
            "login page": (200, "<html>Log in</html>"),
            "500": (500, "<h1>500</h1>"),
        }[fault]

    for fault in ("repeats a page", "stops early", "cuts a reply", "gives up", "login page", "500"):
        vivo_site.query_fault = lambda query, fault=fault: "OFFSET 4" in query and answer(query, fault)
        report = project.sync(code=1)
        assert (report["status"], report["problems"][0]["message"][:10]) == ("failed", "The server")
    assert len(project.export()) == 9


@pytest.mark.parametrize("endpoint", ["virtuoso", "vivo_site"], indirect=True)
def test_an_adopted_harvest_is_neither_duplicated_nor_stranded(project, endpoint):
    graph = endpoint.new_graph()
    harvest = ':a :name "Ana" ; :card [ :phone "1" ; :at [ :room "2" ] ] . :b :name "Bo" . :c :name "Cy" .'
    endpoint.insert(graph, f'{harvest} :a :nick "by hand" ; :card [ :phone "3" ] .')
    targets = {"t": {**endpoint.target, "graph": graph}}
    project.configure({"targets": targets}, site=reader(endpoint, graph=graph), hr="hr.ttl")
    project("sync", "site")
    before = endpoint.triples(graph)
    assert "hr: changed, version 1: 7 quads" in project("adopt", "hr", dump(project, harvest), "--graph", graph).out
    project("publish", "t")
    project("verify")
    assert endpoint.triples(graph) == before

    project.turtle("hr.ttl", ':a :name "Ana" ; :card :k . :k :phone "1" . :b :name "Bob" .')
    [target] = project("sync", "--json", "hr").json["targets"]
    assert (target["added"], target["removed"]) == (3, 6)
    after = ["_ phone 3", "a card _", "a card k", "a name Ana", "a nick by hand", "b name Bob", "k phone 1"]
    assert endpoint.triples(graph) == after
    project.assert_store_agrees()
    assert "only a first version" in project("adopt", "hr", dump(project, harvest), "--graph", graph, code=1).err


def test_an_adopted_string_goes_although_the_server_has_it_with_its_datatype(project, virtuoso):
    graph = virtuoso.new_graph()
    harvest = " ".join(f'<http://e/s> <http://e/p> "{word}"^^<{PREFIXES["xsd"]}string> .' for word in "abc")
    virtuoso.change(f"INSERT DATA {{ GRAPH <{graph}> {{ {harvest} }} }}")
    project.configure({"store": False, "targets": {"t": {**virtuoso.target, "graph": graph}}}, hr="hr.ttl")
    project("adopt", "hr", project.write("dump.ttl", harvest), "--graph", graph)
    for words in ("ab", "a"):
        project.turtle("hr.ttl", " ".join(f':s :p "{word}" .' for word in words))
        project("sync")
        assert virtuoso.triples(graph) == [f"s p {word}" for word in words]
    project("verify")


def test_a_harvest_in_another_graph_is_moved_also_for_a_later_target(project, vivo_site):
    vivo_site.insert("http://e/old", ":a :p 1 . :b :p 2 . :hand :p 3 .")
    project.configure(hr="hr.ttl").turtle("hr.ttl", ":a :p 1 .")
    project("adopt", "hr", dump(project, ":a :p 1 . :b :p 2 ."), "--graph", "e:old")
    assert project.change() == ("changed", 0, 1)
    project.configure({"targets": {"t": vivo_site.target}}, hr="hr.ttl")("sync")
    assert (vivo_site.triples("http://e/old"), vivo_site.triples(KB2)) == (["hand p 3"], ["a p 1"])


def test_the_harvesters_random_iris_are_guarded_and_can_be_kept(project, vivo_site):
    harvest = " ".join(f':n{900 + i} a foaf:Person ; :id "{i}" ; rdfs:label "P{i}" .' for i in range(20))
    vivo_site.store.load(HEAD + harvest, ox.RdfFormat.TURTLE, to_graph=ox.NamedNode(KB2))
    project.write("hr.ttl", HEAD + harvest.replace(":n9", ":person").replace('"P3"', '"Renamed"'))
    targets = {"targets": {"t": {**vivo_site.target, "sources": "hr"}}}
    project.configure(targets, hr="hr.ttl")
    assert "20 subjects by a number" in project("adopt", "hr", dump(project, harvest), "--graph", KB2).err
    assert project.sync(code=3)["status"] == "held"

    hr = {"from": "hr.ttl", "match": {**BY_ID, "against": "harvested", "keep": "both"}}
    project.configure(targets, harvested="previous-harvest.rdf.xml", hr=hr)
    assert project.change() == ("changed", 1, 1)
    assert vivo_site.sent() == (1, 1)


def test_a_failed_document_does_not_cost_its_adopted_triples(project):
    project.configure(hr={"from": "in/", "guard": False})
    project("adopt", "hr", dump(project, ":a :p 1 . :b :p 2 ."), "--graph", KB2)
    project.turtle("in/a.ttl", ":a :p 1 .")
    project.turtle("in/b.ttl", ":b :p")
    assert project.sync(code=1)["status"] == "held"
    project.turtle("in/b.ttl", ":b :p 2 .")
    assert project.change() == ("unchanged", 0, 0)


@pytest.mark.parametrize(
    ("name", "content", "code", "words"),
    [
        ("cut.rdf", f'<rdf:RDF xmlns:rdf="{PREFIXES["rdf"]}"><rdf:Description', 1, "cut.rdf, line 1"),
        ("none.rdf", f'<rdf:RDF xmlns:rdf="{PREFIXES["rdf"]}"/>', 1, "no triples"),
        ("previous-harvest", "<a:s> <a:p> <a:o> .", 2, "ending of its syntax"),
    ],
)
def test_a_bad_dump_adopts_nothing(project, name, content, code, words):
    project.configure(hr="hr.ttl")
    assert words in project("adopt", "hr", project.write(name, content), "--graph", KB2, code=code).err
    assert project("log", "--json").json["versions"] == []
