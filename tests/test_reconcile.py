"""The Reconciliation API, through the gateway's routes but without a socket."""

import asyncio
import json

import httpx
import pytest

import stook
from stook_services.app.reconciling import shelf
from stook_services.gateway.application import application
from support import Project

FOAF = "http://xmlns.com/foaf/0.1/"
ORCID, OTHER_ORCID = "0000-0002-1825-0097", "0000-0001-5109-3700"
GRAPH = f"""
@prefix foaf: <{FOAF}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix vcard: <http://www.w3.org/2006/vcard/ns#> .
@prefix vivo: <http://vivoweb.org/ontology/core#> . @prefix obo: <http://purl.obolibrary.org/obo/> .
vivo:FacultyMember rdfs:subClassOf foaf:Person . foaf:Person rdfs:subClassOf foaf:Agent .
:ana a vivo:FacultyMember ; rdfs:label "Ana Quillfeather"@en ; vivo:orcidId <https://orcid.org/{ORCID}> ;
    :unit :physics ; :born 1971 ; :height 1.68 ; :phone 15551234567 ; :hired "2009-09-01T08:00:00Z"^^xsd:dateTime .
<https://orcid.org/{ORCID}> rdfs:label "An iD" .
:jose a foaf:Person ; foaf:givenName "José" ; foaf:familyName "Muñoz" ; :unit :history ; :born 1980 .
:cy a vivo:FacultyMember ; obo:ARG_2000028 :card . :card vcard:hasName :cardName .
:cardName vcard:givenName "Cy" ; vcard:familyName "Marrowby" .
:bo1 a foaf:Person ; rdfs:label "Bo Thistlewick" ; :email "bo@example.edu" ; :unit :physics .
:bo2 a foaf:Person ; rdfs:label "Thistlewick, Bo" ; :email "thistle@example.org" ; :unit :history .
:li a foaf:Person ; rdfs:label "李明"@zh .
:physics a :Unit ; rdfs:label "Physik"@de, "Physics"@en ; skos:altLabel "Natural Philosophy" .
:history a :Unit ; rdfs:label "History" .
:book a :Book, :Work ; rdfs:label "History" .
:prize a :Work ; rdfs:label "Teacher of the year (Ana Quillfeather)" .
:odd a :Work ; rdfs:label "<b>Bobby's \\"tables\\"</b>; --" .
"""
RULE = {
    "type": "e:Visitor",
    "against": "graph",
    "fields": {"mail": "e:email", "staff number": {"path": "e:born", "scorer": "identifier"}},
}


class Transport(httpx.BaseTransport):
    def __init__(self, app):
        self._inner = httpx.ASGITransport(app)

    def handle_request(self, request):
        async def exchange():
            reply = await self._inner.handle_async_request(request)
            return httpx.Response(reply.status_code, headers=reply.headers, content=await reply.aread())

        return asyncio.run(exchange())


class Client(httpx.Client):
    def __init__(self, project):
        self.project = project
        self.opened = stook.open(project.folder)
        self.way = {"base_url": "http://127.0.0.1", "transport": Transport(application(self.opened, "to ken", bool))}
        super().__init__(headers={"Authorization": "Bearer to ken"}, **self.way)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.opened.close()

    def ask(self, **form):
        reply = self.post("/reconcile", data={name: json.dumps(value) for name, value in form.items()})
        assert reply.status_code == 200, reply.text
        return reply.json()

    def candidates(self, query=None, properties=None, **more):
        conditions = [{"pid": pid, "v": value} for pid, value in (properties or {}).items()]
        return self.ask(queries={"q": {"query": query, "properties": conditions, **more}})["q"]["result"]

    def found(self, *arguments, **more):
        """The candidates' local names. That of a match ends with "!"."""
        return [each["id"].split("/")[-1] + "!" * each["match"] for each in self.candidates(*arguments, **more)]

    def suggested(self, what, prefix, **more):
        found = self.get(f"/reconcile/suggest/{what}", params={"prefix": prefix, **more}).json()["result"]
        assert all(isinstance(each[key], str) for each in found for key in ("id", "name", "description"))
        return [each["id"] for each in found]


def synced(project, body, settings=None, **more):
    project.turtle("graph.ttl", body)
    project.configure({"store": False, **(settings or {})}, graph="graph.ttl", **more).sync()
    return Client(project)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reconcile"))
    project.turtle("visitors.ttl", ":v a :Visitor ; :email 'v@example.net' .")
    with synced(project, GRAPH, visitors={"from": "visitors.ttl", "match": [RULE]}) as client:
        yield client


@pytest.mark.parametrize(
    ("query", "properties", "first"),
    [
        ("Ana Quillfeather", {}, "ana!"),
        ("QUILLFEATHER, ana", {}, "ana!"),
        ("Quillfeather, A.", {}, "ana"),
        ("Ana Quilfeather", {}, "ana"),
        ("Jose Munoz", {}, "jose!"),
        ("Cy Marrowby", {}, "cy!"),
        ("李明", {}, "li!"),
        ("Physik", {}, "physics!"),
        ("natural philosophy", {}, "physics!"),
        ("Phisics", {}, "physics"),
        ('<b>Bobby\'s "tables"</b>; --', {}, "odd!"),
        ("e:jose", {}, "jose!"),
        ("Quillfeather, A.", {"vivo:orcidId": ORCID}, "ana!"),
        (None, {"vivo:orcidId": [OTHER_ORCID, f"http://orcid.org/{ORCID}"]}, "ana!"),
        ("Quillfeather, A.", {"e:unit": "Physics"}, "ana"),
        ("Ana Quillfeather", {"e:unit": "History"}, "ana"),
        ("Ana Quillfeather", {"e:born": 1971.0, "e:unused": True, "e:email": ""}, "ana!"),
        ("Bo Thistlewick", {"http://e/email": "thistle@example.org"}, "bo2!"),
        ("Bo Thistlewick", {"mail": "bo@example.edu"}, "bo1!"),
    ],
)
def test_the_first_candidate(client, query, properties, first):
    assert client.found(query, properties)[0] == first


@pytest.mark.parametrize(
    "properties",
    [{"e:unit": "History"}, {"e:unit": {"id": "http://e/history", "name": "x"}}, {"e:unit/rdfs:label": ["history"]}],
)
def test_an_entity_as_a_value_is_given_by_label_or_by_id(client, properties):
    best, other = client.candidates("Bo Thistlewick", properties)[:2]
    assert (best["id"], other["id"], best["score"] > other["score"]) == ("http://e/bo2", "http://e/bo1", True)


def test_ties_and_differing_identifiers_are_no_match(client):
    assert sorted(client.found("Bo Thistlewick")) == ["bo1", "bo2"]
    assert client.found("Bo Thistlewick", limit=1) in (["bo1"], ["bo2"])
    assert client.found("History") == ["book", "history"]
    assert client.found("Ana Quillfeather", {"vivo:orcidId": OTHER_ORCID}, type="foaf:Person") == []
    assert client.found("Ana Quillfeather", {"staff number": 1972}, type="foaf:Person") == []


def test_types(client):
    assert client.found("Ana Quillfeather") == client.found("Ana Quillfeather", type="owl:Thing") == ["ana!", "prize"]
    assert client.found("Ana Quillfeather", type=f"{FOAF}Agent", type_strict="should") == ["ana!"]
    assert client.found("History", type="e:Unit") == ["history!"]
    assert client.found("History", type=["e:Unit", "e:Work"]) == ["book", "history"]
    assert client.found("History", type=["e:Book", "e:Work"], type_strict="all") == ["book!"]
    assert client.found("History", type="e:Nothing") == client.found("e:jose", type="e:Unit") == []
    assert client.found("") == client.found("?!") == client.found("xyzzy") == []


def test_a_candidate_has_its_types_and_reasons(client):
    [found] = client.candidates("Ana Quillfeather", {"vivo:orcidId": ORCID}, limit=1)
    features = found.pop("features")
    assert [(each["id"], each["value"] > 0) for each in features] == [
        ("query", True),
        ("vivo:orcidId", True),
        ("exact name", True),
    ]
    kind = {"id": "http://vivoweb.org/ontology/core#FacultyMember", "name": "faculty member"}
    assert found == {"id": "http://e/ana", "name": "Ana Quillfeather", "score": 100, "match": True, "type": [kind]}


def test_an_answer_does_not_depend_on_its_batch(client):
    names = ["Quillfeather, A.", "Ana Quillfeather", "Bo Thistlewik", "Histor", "", "Marrowby C"]
    extras = [{}, {"type": "foaf:Person"}, {"properties": [{"pid": "e:unit", "v": "Physics"}]}]
    batch = {f"{name}{n}": {"query": name, **extra} for name in names for n, extra in enumerate(extras)}
    together = client.get("/reconcile", params={"queries": json.dumps(batch)}).json()
    assert together == {key: client.ask(queries={key: query})[key] for key, query in batch.items()}


def test_suggestions(client):
    assert client.suggested("entity", "quill an") == ["http://e/ana", "http://e/prize"]
    assert client.suggested("entity", "quill an", cursor=1) == ["http://e/prize"]
    assert client.suggested("entity", "MUÑ") == client.suggested("entity", "e:jose") == ["http://e/jose"]
    assert client.suggested("entity", "明") == ["http://e/li"]
    assert client.suggested("type", "age") == client.suggested("type", "foaf:A") == [f"{FOAF}Agent"]
    assert client.suggested("property", "family") == [f"{FOAF}familyName"]
    assert client.suggested("property", "staff") == ["staff number"]
    assert client.suggested("property", "e:unit/rdfs:label") == ["e:unit/rdfs:label"]
    assert client.suggested("property", "e:unit/") == []


def test_data_extension(client):
    pids = ["e:unit", "e:unit/rdfs:label", "e:born", "e:height", "e:phone", "e:hired", "mail"]
    reply = client.ask(extend={"ids": ["http://e/ana", "no'body"], "properties": [{"id": pid} for pid in pids]})
    assert reply["meta"][:2] == [{"id": "e:unit", "name": "unit"}, {"id": pids[1], "name": pids[1]}]
    assert reply["rows"] == {
        "http://e/ana": {
            "e:unit": [{"id": "http://e/physics", "name": "Physics"}],
            "e:unit/rdfs:label": [{"str": "Physics"}, {"str": "Physik"}],
            "e:born": [{"int": 1971}],
            "e:height": [{"float": 1.68}],
            "e:phone": [{"str": "15551234567"}],
            "e:hired": [{"date": "2009-09-01T08:00:00Z"}],
            "mail": [],
        },
        "no'body": {pid: [] for pid in pids},
    }
    assert client.get("/reconcile/properties?type=e:Unit&limit=1").json() == {
        "type": "e:Unit",
        "limit": 1,
        "properties": [{"id": "http://www.w3.org/2000/01/rdf-schema#label", "name": "label"}],
    }


def test_the_key_travels_through_the_addresses_that_openrefine_makes(client):
    bare = httpx.Client(**client.way, headers={"Origin": "http://127.0.0.1:3333"})
    manifest = bare.get("/reconcile?apikey=to+ken").json()
    assert all(isinstance(manifest[key], str) for key in ("name", "identifierSpace", "schemaSpace"))
    assert ("0.2" in manifest["versions"], manifest["view"]) == (True, {"url": "{{id}}"})
    for each in manifest["suggest"].values():
        assert (
            bare.get(f"{each['service_url']}{each['service_path']}&prefix=f&spell=always").json()["result"] is not None
        )
    each = manifest["extend"]["propose_properties"]
    reply = bare.get(f"{each['service_url']}{each['service_path']}?type=http://vivoweb.org/ontology/core#FacultyMember")
    proposed = {each["name"] for each in reply.json()["properties"]}
    assert ("orcid id" in proposed, "email" in proposed) == (True, False)
    assert "ken" not in client.get("/reconcile").text

    preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    replies = [reply, bare.get("/reconcile"), bare.options("/reconcile", headers=preflight)]
    replies += [bare.get("/api/v1/status?apikey=to+ken"), bare.options("/sparql", headers=preflight)]
    assert [(each.status_code, each.headers.get("Access-Control-Allow-Origin")) for each in replies] == [
        (200, "*"),
        (401, "*"),
        (200, "*"),
        (200, None),
        (401, None),
    ]


def one(**query):
    return {"queries": json.dumps({"q": {"query": "a", **query}})}


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({}, "Send 'queries'"),
        ({"queries": "{"}, "Invalid JSON"),
        ({"queries": "[" * 5000}, "Invalid JSON"),
        ({"queries": "[]"}, "should be an object"),
        ({"queries": '{"q": {}}'}, "at q: give 'query' or 'properties'"),
        ({"queries": json.dumps({n: {"query": "a"} for n in range(101)})}, "at most 100"),
        ({"queries": json.dumps({n: {"query": "a", "type": f"e:{n}"} for n in range(17)})}, "16 combinations"),
        (one(query="\ud800"), "Invalid JSON"),
        (one(query="a" * 2001), "at most 2000"),
        (one(limit=101), "q.limit"),
        (one(limit=-1), "q.limit"),
        (one(type="fof:Person"), "'fof' is not declared"),
        (one(type=7), "q.type"),
        (one(properties=[{"pid": "male", "v": "a"}]), "mail"),
        (one(properties=[{"pid": "", "v": "a"}]), "ends too early"),
        (one(properties=[{"pid": "e:unit+", "v": "a"}]), "without '*' or '+'"),
        (one(properties=[{"pid": "e:unit", "v": [["a"]]}]), "a value is a string"),
        (one(properties=[{"pid": "e:unit", "v": ["a"] * 51}]), "at most 50"),
        (one(properties=[{"pid": "e:unit"}]), "properties.0.v"),
        ({"extend": '{"ids": []}'}, "at properties"),
    ],
)
def test_refusals(client, form, words):
    reply = client.post("/reconcile", data=form)
    assert (reply.status_code, words in reply.json()["error"]) == (400, True), reply.text


def test_an_empty_project_can_be_public_and_later_commits_are_followed(project):
    project.turtle("graph.ttl", "")
    project.configure({"public": ["reconcile"]}, graph={"from": "graph.ttl", "guard": False})
    with Client(project) as client:
        del client.headers["Authorization"]
        assert client.found("Ana", {"e:unit": "a"}, type="e:Unit") == client.found("Ana") == []
        assert [client.suggested(what, "a") for what in ("entity", "type")] == [[], []]
        assert client.get("/reconcile/properties").json()["properties"] == []
        assert client.get("/sparql").status_code == client.get("/reconciled").status_code == 401
        for name in ("a", "b"):
            project.turtle("graph.ttl", f":{name} <{FOAF}name> 'Ana' .")
            project.sync()
            assert client.found("Ana") == [f"{name}!"]
        project("rollback", "graph", "1")
        assert client.found("Ana") == ["a!"]


def test_indexes_are_kept_within_a_bound(project, monkeypatch):
    built, finder = [], shelf.Finder
    monkeypatch.setattr(shelf, "Finder", lambda *given: built.append(1) or finder(*given))
    monkeypatch.setattr(shelf, "MOST_INDEXES", 2)
    counts = []
    with synced(project, GRAPH) as client:
        for kind in ("e:Unit", "http://e/Unit", "e:Work", "e:Unit", "e:Book", "e:Unit", "e:Work"):
            client.found("History", type=kind)
            counts.append(len(built))
    assert counts == [1, 1, 2, 2, 3, 3, 4]


def test_a_mistyped_word_is_found_in_a_graph_too_large_for_runs_of_letters(project):
    titles = "".join(f":t{n} <{FOAF}name> '{'x' * 1000} {n}' .\n" for n in range(1600))
    with synced(project, GRAPH + titles) as client:
        assert client.found("Phisics")[:1] == ["physics"]
        assert client.found("Joze Munos")[:1] == ["jose"]


def test_a_name_that_thousands_have_is_found_and_is_no_match(project):
    people = "".join(f":p{n} a foaf:Person ; foaf:name 'John Smith' .\n" for n in range(4000))
    with synced(project, f"{GRAPH} {people} :other a foaf:Person ; foaf:name 'Smith, John' .") as client:
        for name in ("John Smith", "Smith, John"):
            assert [each["match"] for each in client.candidates(name)] == [False] * 10


def test_vivo_sample_data(project, real_data):
    vivo = real_data / "harvest/vivo"
    with synced(project, "", core=str(vivo / "vivo.owl"), sample=str(vivo / "sample-data.n3")) as client:
        assert client.found("Patricia Roberts")[0] == "n1736!"
        assert client.found("Roberts P", type="foaf:Person") == ["n1736"]
        assert client.found("Sample Univ.", type="foaf:Organization")[0] == "n6810"
        assert client.candidates("derrida & political discourse")[0]["name"] == "Derrida and Political Discourse"
