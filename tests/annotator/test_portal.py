"""The ``ontoportal`` fetcher, against a stand-in for a portal's API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from clinic import found, listed, obo, term
from suites import Suite

KEY = "key-of-the-portal"
OBO = "http://purl.obolibrary.org/obo/"
OWL = f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:owl="http://www.w3.org/2002/07/owl#"
    xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
    <owl:Class rdf:about="{OBO}B_1"><rdfs:label>cough</rdfs:label></owl:Class></rdf:RDF>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        status, body = self.answer(address.path.split("/")[1:], dict(parse_qsl(address.query)))
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def answer(self, path, query):
        portal = self.server
        if portal.outage or self.headers["Authorization"] != f"apikey token={KEY}":
            return portal.outage or (401, "")
        match path:
            case ["submissions"]:
                return 200, [
                    {
                        "submissionId": number,
                        "version": f"v/{number}",
                        "hasOntologyLanguage": language,
                        "ontology": {"acronym": name},
                    }
                    for name, (number, language, _) in portal.ontologies.items()
                ]
            case ["ontologies", name, "submissions", _, "download"]:
                portal.downloads.append(name)
                content = portal.ontologies[name][2].get(query.get("download_format"))
                return (200, content) if content else (403, "")
            case ["ontologies", name, "mappings"]:
                page = int(query["page"])
                source, other = [("LOOM", "C_1"), ("REST", "B_1")][page - 1]
                mapping = {"source": source, "classes": [{"@id": f"{OBO}A_1"}, {"@id": OBO + other}]}
                return 200, {"collection": [mapping] * (name == "A"), "nextPage": 2 if page == 1 else None}


def submission(number, name, label):
    return number, "OBO", {None: obo(term(f"{name}:1", label))}


@pytest.fixture
def portal(monkeypatch):
    monkeypatch.setenv("PORTAL_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.ontologies = {
            "A": submission(1, "A", "fever"),
            "B": (7, "OWL", {None: "PK", "rdf": OWL}),
            "C": submission(3, "C", "rash"),
        }
        server.downloads, server.outage = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def following(project, portal, **options):
    url = f"http://127.0.0.1:{portal.server_port}"
    location = {"use": "ontoportal", "url": url, "apikey": "${PORTAL_KEY}", "retries": 0, **options}
    return project.configure({"store": False}, portal={"from": location})


def offers(project):
    return {each["acronym"]: each["state"] for each in project("ontology", "offers", "--json").json["offers"]}


def test_a_portal_is_followed(project, portal):
    following(project, portal, ontologies=["A", "B"]).sync()
    assert listed(project, "acronym", "submission", "release", "status") == [("A", 1, "v/1", 28), ("B", 7, "v/7", 28)]
    assert {line.split()[-2] for line in project.export()} == {"<http://e/graph/portal/A>", "<http://e/graph/portal/B>"}
    assert project.change() == ("unchanged", 0, 0)

    portal.ontologies["A"] = submission(2, "A", "pyrexia")
    assert offers(project) == {"A": "outdated", "B": "current", "C": "new"}
    project.sync()
    assert portal.downloads == ["A", "B", "A"]
    assert listed(project, "version") == [(2,), (1,)]

    settings = (project.folder / "stook.yaml").read_text()
    project("ontology", "add", "C"), project("ontology", "remove", "B"), project.sync("--force")
    assert found(project, "fever, pyrexia, cough, rash") == ["A:1", "C:1"]
    assert (project.folder / "stook.yaml").read_text() == settings
    assert "No portal offers 'X'" in project("ontology", "add", "X", code=2).err
    assert not [file for file in project.folder.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_nothing_changes_while_the_portal_is_down(project, portal):
    following(project, portal).sync()
    before = project.export(), listed(project, "acronym", "status", "version")
    for portal.outage in ((503, ""), (200, "<html>"), (200, {"errors": ["no"]}), (200, {})):
        assert project.change(code=1) == ("failed", 0, 0)
        project("ontology", "remove", "A", code=1)
    portal.outage = 200, []
    assert project.change(code=3)[0] == "held"
    portal.outage = None
    assert project.change() == ("unchanged", 0, 0)
    assert (project.export(), listed(project, "acronym", "status", "version")) == before


def test_one_ontology_that_fails_stops_no_other(project, portal):
    following(project, portal).sync()
    portal.ontologies |= {"A": (2, "OBO", {}), "B": (8, "OWL", {"rdf": OWL[:-20]}), "C": submission(4, "C", "itch")}
    project.sync(code=1)
    assert listed(project, "status", "submission") == [(99, 1), (99, 7), (28, 4)]
    assert found(project, "fever, cough, rash, itch") == ["A:1", "B:1", "C:1"]
    project.sync(code=1)
    assert portal.downloads.count("C") == 2


def test_curated_mappings_come_along(project, portal):
    following(project, portal, mappings=True).sync()
    [mention] = project("annotate", "--text", "fever", "--mappings").json["mentions"]
    assert mention["mappings"] == [{"concept": "B:1", "predicate": "closeMatch"}]


def test_the_old_admin_urls(project, portal, tmp_path):
    def call(path):
        reply = suite.http.get(f"/obs/admin/ontologies/{path}")
        return [each["acronym"] for each in reply.json()["ontologies"]] if reply.is_success else reply.status_code

    with Suite(following(project, portal, ontologies=[]), tmp_path) as suite:
        assert (call("list/new"), call("list/old")) == (["A", "B", "C"], [])
        assert call("add?id=7") == ["B"]
        assert call("add") == call("add") == ["A", "B", "C"]
        portal.ontologies["A"] = submission(2, "A", "pyrexia")
        del portal.ontologies["C"]
        assert (call("list/new"), call("list/old")) == (["A"], ["A", "C"])
        assert call("remove") == ["A", "B"]
        assert call("remove?id=B") == ["A"]
        portal.outage = 503, ""
        assert call("add") == 422
        assert found(project, "pyrexia, cough, rash") == ["A:1"]


def sized(number, name, size, label="thing"):
    return number, "OBO", {None: obo(*(term(f"{name}:{each}", label and f"{label} {each}") for each in range(size)))}


@pytest.mark.parametrize(
    ("upload", "reason"),
    [
        (sized(2, "A", 9), "141 of 151 subjects (93%) would be removed"),
        (sized(2, "A", 0), "150 of 151 subjects (99%) would be removed"),
        (sized(2, "A", 150, ""), "150 of 150 subjects (100%) would lose the predicate rdfs:label"),
        (None, "151 of 151 subjects (100%) would be removed"),
    ],
)
def test_the_guard_protects_each_ontology(project, portal, upload, reason):
    portal.ontologies = {"A": sized(1, "A", 150), "C": sized(1, "C", 2000)}
    following(project, portal).sync()
    portal.ontologies = {"C": sized(2, "C", 1900)} | ({"A": upload} if upload else {})
    held = project("sync", code=3).err
    assert f"in the graph <http://e/graph/portal/A>, {reason}" in held
    assert "portal/C" not in held
    assert listed(project, "concepts", "terms") == [(150, 150), (2000, 2000)]
    project("approve", "portal")
    assert listed(project, "concepts")[-1] == (1900,)


def test_an_ontology_that_is_removed_on_purpose_is_not_held(project, portal):
    following(project, portal).sync()
    project("ontology", "remove", "A")
    following(project, portal, ontologies=["C"]).sync()
    assert listed(project, "acronym") == [("C",)]


def test_an_ontology_that_never_loaded_shows_99_and_blocks_no_removal(project, portal):
    portal.ontologies |= {"BAD": (1, "OBO", {None: "<html>"}), "LIC": (1, "OBO", {})}
    following(project, portal).sync(code=1)
    assert listed(project, "acronym", "status") == [("A", 28), ("B", 28), ("BAD", 99), ("C", 28), ("LIC", 99)]
    [warning] = listed(project, "warning")[-1]
    assert "licensed" in warning
    assert "stook ontology remove LIC" in warning
    assert "BAD has status 99" in project("ontology", "reset", "BAD", code=1).err

    del portal.ontologies["C"]
    assert project.change(code=None)[0] == "held"
    project("approve", "portal", code=None)
    assert found(project, "fever, rash") == ["A:1"]
    project("ontology", "remove", "BAD", "LIC")
    assert listed(project, "acronym") == [("A",), ("B",)]


def test_an_ontology_that_fails_keeps_its_mappings(project, portal):
    following(project, portal, mappings=True).sync()
    before = project.export()
    portal.ontologies["A"] = 2, "OBO", {}
    project.sync(code=1)
    assert project.export() == before


def test_a_dismissed_failure_does_not_keep_an_ontology_that_left(project, portal):
    following(project, portal).sync()
    portal.ontologies["A"] = 2, "OBO", {}
    project.sync(code=1), project("errors", "dismiss", "portal")
    del portal.ontologies["A"]
    project.sync("--accept")
    assert listed(project, "acronym") == [("B",), ("C",)]
