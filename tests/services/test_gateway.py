import re
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import stook
from suites import TOKEN, Suite, eventually
from support import Project

NAME = "SELECT ?name { ex:person-102 foaf:givenName ?name }"


def test_every_route_but_the_health_checks_needs_the_token(served):
    described = served.http.get("/api/v1/openapi.json").json()["paths"]
    routes = [(verb, re.sub("{.*?}", "hr", path)) for path, verbs in described.items() for verb in verbs]
    routes += [("get", "/"), ("get", "/api/v1/openapi.json"), ("get", "/nowhere"), ("get", "/healthz/../sparql")]
    assert len(routes) > 20
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
        with httpx.Client(base_url=served.url, headers=headers) as client:
            opened = {path for verb, path in routes if client.request(verb, path).status_code != 401}
        assert opened == {"/healthz", "/readyz"}
    assert ">structure<" in httpx.get(served.url, params={"apikey": TOKEN}).text
    assert httpx.get(served.url, headers={"Authorization": f"apikey token={TOKEN}"}).status_code == 200
    served.project.environment["STOOK_TOKEN"] = "wrong"
    assert "STOOK_TOKEN is refused" in served.project("status", code=1).err


def test_a_token_is_made_at_first_start_and_sparql_can_be_public(university, tmp_path):
    university.edit("stook.yaml", "sources:", "public: [sparql]\nsources:")
    with Suite(university, tmp_path, STOOK_TOKEN="") as suite:
        file = university.folder / ".stook/token"
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        link = (suite.gateway.folder / "out").read_text().split()[-1]
        assert (link.endswith(file.read_text()), httpx.get(link).status_code) == (True, 200)
        assert httpx.get(f"{suite.url}/sparql", params={"query": "ASK {}"}).json()["boolean"] is True
        university.environment = {"STOOK_URL": link}
        assert university.sync()["version"] == 1
        assert httpx.get(f"{suite.url}/api/v1/export").status_code == 401
        assert file.read_text() not in (suite.gateway.folder / "log").read_text()


def test_the_sparql_protocol(served):
    served.project.sync()
    http, direct = served.http, {"Content-Type": "application/sparql-query"}
    for reply in (
        http.get("/sparql", params={"query": NAME}),
        http.post("/sparql", data={"query": NAME}),
        http.post("/sparql", content=NAME, headers=direct),
    ):
        assert reply.headers["Content-Type"] == "application/sparql-results+json"
        assert reply.json()["results"]["bindings"][0]["name"]["value"] == "Bo"
    wanted = {"Accept": "application/xml;q=0.5, text/csv, application/n-triples"}
    assert http.get("/sparql", params={"query": NAME}, headers=wanted).text == "name\r\nBo\r\n"
    assert http.get("/sparql", params={"query": "DESCRIBE ex:university"}, headers=wanted).text.count(" .\n") == 2
    elsewhere = {"query": NAME, "default-graph-uri": "https://example.edu/graph/structure"}
    assert http.get("/sparql", params=elsewhere).json()["results"]["bindings"] == []

    update = "INSERT DATA { ex:a ex:b ex:c }"
    refused = [
        http.post("/sparql", data={"update": update}),
        http.post("/sparql", content=update, headers={"Content-Type": "application/sparql-update"}),
        http.post("/sparql", data={"query": update}),
        http.get("/sparql"),
        http.post("/sparql", content=b"\xff", headers=direct),
        http.post("/sparql", content=" " * 3_000_000, headers=direct),
    ]
    assert [reply.status_code for reply in refused] == [403, 403, 400, 400, 400, 413]
    for pattern in (
        "SERVICE <u>{}",
        "SERVICESILENT<u>{}",
        "?s ?p 1SERVICE<u>{}",
        "?s ?p trueSERVICE<u>{}",
        "SERVICEx:{}",
    ):
        query = f"BASE <{served.url}/> PREFIX x: <u> SELECT * {{ {pattern} }}"
        assert "SERVICE is not allowed" in http.post("/sparql", data={"query": query}).json()["error"]


def test_a_query_that_runs_away_or_crashes_is_stopped_and_the_server_goes_on(university, tmp_path):
    product = "?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o . ?p ?q ?r"
    doubled = "".join(f"BIND(CONCAT(?v{i}, ?v{i}) AS ?v{i + 1}) " for i in range(40))
    with (
        Suite(university, tmp_path, STOOK_QUERY_SECONDS="5", STOOK_MEMORY="256MB") as suite,
        ThreadPoolExecutor() as pool,
    ):
        university.sync()
        stopped = [
            (cause, pool.submit(suite.http.post, "/sparql", data={"query": query}))
            for cause, query in [
                ("limit of 5 s", f"SELECT (COUNT(*) AS ?count) {{ {product} }}"),
                ("query was stopped", f"SELECT (STRLEN(?v40) AS ?n) {{ BIND('x' AS ?v0) {doubled} }}"),
                ("deeply nested", "ASK { FILTER(1<rdf:x+" + "1+" * 300_000 + "1&&1>0) }"),  # it passes for an IRI
            ]
        ]
        assert university.select(NAME) == [("Bo",)]
        for cause, reply in stopped:
            assert (reply.result().status_code, cause in reply.result().text) == (400, True), reply.result().text
        assert university.select(NAME) == [("Bo",)]


def test_an_edit_is_picked_up_and_a_broken_one_leaves_the_last_good_project(served):
    project = served.project
    project.turtle("more.ttl", ":s :p 1 .")
    project.edit("stook.yaml", "sources:", "sources:\n  more: {from: more.ttl}")
    assert project.change("more") == ("changed", 1, 0)
    good = (project.folder / "stook.yaml").read_text()
    for broken in (good + "\n  ]", good.replace("use: rml", "use: rmll"), ""):
        project.write("stook.yaml", broken)
        assert "The last good settings stay in force" in project("sync", "more").err
        project("check", code=2)
    project.write("stook.yaml", good)
    assert project("status", "--json").json["notes"] == []


def test_errors_and_files_come_through_as_they_do_locally(served, tmp_path):
    project = served.project
    assert "Did you mean 'hr'?" in project("sync", "h", code=2).err
    assert "No run of 'hr' is held" in project("approve", "hr", code=1).err
    assert served.http.get("/api/v1/log", params={"runs": "-1"}).status_code == 400
    with stook.open(served.url, token=TOKEN) as remote:
        assert [each.status for each in remote.sync().sources] == ["changed", "changed"]
        assert remote.query(NAME).rows() == [{"name": "Bo"}]
        assert remote.export("structure", output=tmp_path / "out.ttl") == 9
    local = Project(project.folder)
    assert (tmp_path / "out.ttl").read_text() == local("export", "structure", "--format", "turtle").out
    assert project("diff", "hr", "--format", "patch").out == local("diff", "hr", "--format", "patch").out


def test_a_local_command_and_the_server_share_a_project(served):
    local = Project(served.project.folder)
    local.sync()
    local.edit("exports/people.csv", "Bo", "Bob")
    assert local.change() == ("changed", 2, 2)
    assert served.project.select(NAME) == [("Bob",)]
    served.gateway.process.terminate()
    assert served.gateway.process.wait(60) == 0
    assert "Check STOOK_URL" in served.project("status", code=1).err


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [(["loder"], 2, "Did you mean 'loader'?"), (["loader"], 2, "STOOK_NATS_URL"), (["--port", "99999"], 1, "--port")],
)
def test_a_service_that_cannot_start_says_why(university, arguments, code, message):
    process = university.start("serve", *arguments)
    told = process.communicate(timeout=60)[1]
    assert (process.returncode, message in told) == (code, True), told


def test_notify_hears_once_of_each_held_or_failed_run(university, tmp_path, listener):
    university.edit("stook.yaml", "sources:", 'notify: "${CHAT}"\nsources:')
    with Suite(university, tmp_path, CHAT=f"{listener.url}/secret-path") as suite:
        university.sync()
        listener.statuses = [500]
        university.write("structure.ttl", "<!channel> broken")
        for _ in range(2):
            university("sync", code=1)
        university.turtle("structure.ttl", ":other :p 1 .")
        for _ in range(2):
            university("sync", code=3)
        eventually(lambda: len(listener.posts) >= 3)
        told = [post.json() for post in listener.posts]
        assert [each["run"]["status"] for each in told] == ["failed", "failed", "held"]
        assert told[1]["text"].startswith("Stook: run 3 of structure failed. structure.ttl, line 1")
        assert "secret-path" not in (suite.gateway.folder / "log").read_text()
