import csv
import io
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from brokers import ROOT, KafkaTopic, curation
from pages import Console
from stook_services.gateway.console import sessions, words
from suites import TOKEN

LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def things(project, numbers, name="a.ttl"):
    project.turtle(name, "".join(f':t{each:03} {LABEL} "Thing {each:03}"; :in :all .\n' for each in numbers))


@pytest.fixture
def synced(project):
    things(project.configure(a="a.ttl"), range(60))
    project.sync()
    return project


def all_pages(page, path):
    found = page.texts(path)
    return found + all_pages(page.follow("Next"), path) if page.html.xpath("//a[@rel='next']") else found


def test_the_cookie_opens_only_the_console_and_does_not_hold_the_token(synced, console, monkeypatch):
    [(name, cookie)] = console.http.cookies.items()
    assert TOKEN not in cookie + console("/", apikey=TOKEN).reply.text
    assert [console.http.get(path).status_code for path in ("/api/v1/status", "/sparql", "/annotator")] == [401] * 3
    later = sessions.time.time() + sessions.SECONDS + 1
    with monkeypatch.context() as patch:
        patch.setattr(sessions, "time", SimpleNamespace(time=lambda: later))  # not the clock of the cookie jar
        assert console.http.get("/", headers={"Cookie": f"{name}={cookie}"}).status_code == 401
    for forged in (f"9{cookie}", "x.y", "²."):
        assert console.http.get("/", headers={"Cookie": f"{name}={forged}".encode()}).status_code == 401
    assert "Sign in" in console("/").press("Sign out", status=401).text
    assert console.http.get("/console/static/console.js").status_code == 401


@pytest.mark.parametrize(("then", "reached"), [("/console/errors?source=a",) * 2, ("//example.org/", "/")])
def test_signing_in_leads_only_into_the_console(synced, console, then, reached):
    console.http.cookies.clear()
    refused = console("/", 401).press("Sign in", key="wrong", then=then, status=401)
    assert "not this suite's token" in refused.text
    url = refused.press("Sign in", key=f" {TOKEN}\n").reply.url
    assert (url.host, url.raw_path.decode()) == ("testserver", reached)


@pytest.mark.parametrize(
    ("headers", "fields"),
    [
        ({}, {"proof": ""}),
        ({}, {"proof": "é"}),
        ({"Origin": "http://example.org"}, {}),
        ({"Origin": "null"}, {}),
        ({"Sec-Fetch-Site": "same-site"}, {}),
    ],
)
def test_only_the_consoles_own_forms_act(synced, console, headers, fields):
    address, own = console("/").form("Sync all")
    assert console.http.post(address, data=own | fields, headers=headers).status_code == 403
    assert console.http.get(address, params=own).status_code == 405
    assert len(synced("log", "--json").json["runs"]) == 1
    assert console.http.post(address, data=own, headers={"Origin": "http://testserver"}).status_code == 200
    assert len(synced("log", "--json").json["runs"]) == 2


@pytest.mark.parametrize(("kind", "status"), [("document", 200), ("empty", 403), ("image", 403)])
def test_another_site_may_link_to_a_page_but_not_probe_it(synced, console, kind, status):
    headers = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": kind}
    reply = console.http.get("/console/entity?iri=e:all", headers=headers)
    assert (reply.status_code, reply.headers["Cross-Origin-Resource-Policy"]) == (status, "same-origin")


def test_every_empty_page_says_what_to_do_next(project, console):
    things(project.configure(a="a.ttl"), [1])
    names = "history history?show=runs errors review review?links=true decisions query ontologies annotate search"
    for address in ["/", *(f"/console/{name}" for name in names.split())]:
        advice = console(address).texts("//div[@class='empty']/p")
        assert advice and all(advice), address


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("runs/99", 404, "There is no run 99"),
        ("runs/x", 400, "number"),
        ("nowhere", 404, "Not found"),
        ("static/..%2Fpages.py", 404, "Not found"),
        ("history?source=<b>", 400, "There is no source '<b>'"),
        ("history?offset=-1", 400, "offset"),
        ("rollback?source=a&version=7", 400, "has no version 7"),
        ("entity?iri=e:nobody", 404, "Nothing in the graph mentions"),
        ("concept?ontology=HP", 404, "ontolog"),
    ],
)
def test_a_wrong_address_gives_a_page_that_says_why(synced, console, address, status, said):
    assert said in console(f"/console/{address}", status).text


def test_pages_leave_nothing_out(synced, console):
    names = [f"Thing {each:03}" for each in range(60)]
    assert sorted(all_pages(console("/console/search", q="thing"), "//li//strong")) == names
    assert sorted(all_pages(console("/console/entity", iri="e:all"), "//td[@data-label='Of']")) == names
    assert set(names) <= set(all_pages(console("/console/runs/1"), "//p[@class='heading']/strong"))


def test_a_stale_page_settles_no_later_run(synced, console):
    things(synced, range(20))
    synced.sync(code=3)
    stale = console("/").follow("See what would vanish")
    things(synced, range(10))
    held = synced.sync(code=3)["run"]
    for choice in ("Approve", "Discard"):
        assert f"run {held} would do" in stale.press(choice, status=422).text
    assert synced("status", "--json", code=None).json["sources"][0]["held_run"] == held
    assert "What it would have changed" in console(stale.reply.url.path).text


def test_a_change_links_the_entities_that_have_a_page(synced, console):
    def linked(page):
        return [page.follow(each).texts("//h1")[0] for each in page.texts("//p[@class='heading']//a")]

    things(synced, [*range(1, 60), 99])
    run = synced.sync()["run"]
    assert linked(console(f"/console/runs/{run}")) == ["Thing 099"]
    assert linked(console("/console/rollback", source="a", version=1)) == ["Thing 099"]
    synced.configure(a={"from": "a.ttl", "guard": 0.01})
    things(synced, range(50))
    run = synced.sync(code=3)["run"]
    names = all_pages(console(f"/console/runs/{run}"), "//p[@class='heading']//a")
    assert sorted(names) == [f"Thing {each:03}" for each in [*range(50, 60), 99]]


def test_any_iri_that_names_a_thing_leads_to_its_page(project, console):
    iris = ["file:///a", "obo:X_1", "s3://b/k"]
    triples = "".join(f':x :see <{each}> . <{each}> {LABEL} " ", "Of {each}" .' for each in iris)
    project.configure(a="a.ttl").turtle("a.ttl", triples)
    project.sync()
    for iri in iris:
        for page in (console("/console/entity", iri="e:x"), console("/console/search", q="of")):
            assert page.follow(f"Of {iri}").texts("//p[contains(@class, 'address')]") == [iri]


def test_a_page_that_is_out_of_date_overrules_no_decision(whole_university):
    people = whole_university.folder / "exports/people.csv"
    people.write_text(people.read_text() + "109,Al,Quillfeather,al@example.edu\n")
    whole_university.sync()
    with Console(whole_university) as console:
        stale = console("/console/review")
        accepted = stale.press("Accept", who="A")
        for button, place in (("Reject", 0), ("Accept", 0), ("Accept", 1)):
            assert "Meanwhile, A has accepted" in stale.press(button, place, who="B").text
        listed = console("/console/decisions")
        assert "is undone" in listed.press("Undo").text
        stale.press("Reject", who="B")
        assert "Meanwhile, B has rejected" in accepted.press("Undo").text
        assert "Meanwhile, B has rejected" in listed.press("Undo", status=400).text
        assert console("/console/decisions").texts("//td[@data-label='Decision']") == ["rejected"]


def test_a_paused_stream_is_resumed(project, console):
    topic = KafkaTopic()
    project.configure(c={"from": topic.source, **ROOT})
    for name in "ab":
        topic.send(curation(name, name))
        project.sync()
    preview = console("/console/rollback", source="c", version=1)
    assert "is then paused" in preview.text
    preview.press("Roll back")
    topic.send(curation("c", "c"))
    assert "made version 4" in console("/").press("Resume").text
    assert "paused" not in console("/").text


def test_tables_and_a_project_without_a_store_get_no_advice_about_a_graph(project, console):
    with closing(sqlite3.connect(project.folder / "b.db")) as database:
        database.execute("CREATE TABLE marker (name TEXT UNIQUE)")
    project.configure({"store": False}, m={"from": "in/", "into": {"database": "sqlite:///b.db"}})
    project.write("in/a.marker", "name\nm1\nm2\n")
    run = console("/").press("Sync", 1)
    assert ("2 rows loaded" in run.text, run.texts("//h2")) == (True, ["Timeline"])
    assert run.follow("m").texts("//tbody//th") == ["run 1"]
    assert "no store" in console("/console/query").text


def test_an_action_tells_what_came_of_it(project, console):
    project.configure(a="a.ttl", b="b.ttl").sync(code=1)
    assert "Tried again in 2 sources" in console("/console/errors").press("Retry all").text
    target = {"use": "sparql", "update_url": "${NOT_SET}", "sources": ["a"]}
    things(project.configure({"targets": {"t": target}}, a="a.ttl", b="b.ttl"), [1])
    page = console("/console/errors", source="a").press("Retry all")
    assert "NOT_SET" in page.text
    assert "made version 1" in page.follow("run").text


def test_a_held_run_keeps_its_timeline_through_repeats_and_approval(synced):
    things(synced, range(20))
    run = synced.sync(code=3)["run"]

    def stages():
        return next(each for each in synced("log", "--json").json["runs"] if each["id"] == run)["stages"]

    first = stages()
    assert [each["name"] for each in first] == ["fetch", "transform", "match", "load"]
    synced.sync(code=3)
    synced("approve", "a")
    assert stages() == first


def test_an_entity_names_the_source_and_the_version_of_each_triple(project, console):
    project.configure(a="a.ttl", b="b.ttl").turtle("a.ttl", ':x :name "X"@en .')
    project.turtle("b.ttl", ":x :age 4 .")
    project.sync()
    project.turtle("a.ttl", ':x :name "X"@en; :see <data:text/html,a>, <JavaScript:a>, <https://example.org/> .')
    project.sync()
    page = console("/console/entity", iri="e:x")
    cells = [cell.removesuffix(" just now") for cell in page.texts("//tbody/tr/*")]
    rows = {" | ".join(cells[start : start + 4]) for start in range(0, len(cells), 4)}
    assert {"name | X @en | a a.ttl | version 1", "age | 4 integer | b b.ttl | version 1"} <= rows
    assert sum(row.endswith("version 2") for row in rows) == 3
    assert page.html.xpath("//td[@data-label='Value']/a/@title") == ["https://example.org/"]


def test_an_error_is_dismissed_and_retried(project, console):
    project.configure(a="in/").write("in/<b>.ttl", "broken")
    things(project, [1], "in/good.ttl")
    project.sync(code=1)
    assert "<b>.ttl" in console("/console/runs/1").text
    dismissed = console("/console/errors").press("Dismiss")
    assert (dismissed.texts("//li//span[contains(@class, 'badge')]"), project.errors()) == (["dismissed"], [])
    assert "<b>.ttl" in dismissed.press("Retry").text
    assert len(project.errors()) == 1


def test_the_overview_draws_dependencies_and_gives_each_sources_lag(project, console, oxigraph):
    target = {"use": "sparql", "update_url": oxigraph.update_url, "sources": ["a", "c"], "publish": "manual"}
    target["graph"] = oxigraph.new_graph()
    sources = {"a": "a.ttl", "b": {"from": "a.ttl", "after": "a"}, "c": {"from": "a.ttl", "after": "b"}, "d": "a.ttl"}
    things(project.configure({"targets": {"t": target}}, **sources), [1])
    project.sync()
    page = console("/")
    across = {each.text: int(each.get("x")) for each in page.html.xpath("//svg[@class='flow']//text")}
    assert sorted(across, key=across.get) == ["a", "b", "c", "t"]
    assert page.texts("//td[@data-label='Target lag']").count("t: 1 version") == 2
    dry = page.follow("Publish").press("Dry run")
    assert all(said in dry.text for said in ("To be sent: +2", "It lacks 1 version of a", "Thing 001"))
    assert "Sent: +2" in dry.press("Publish").text
    assert console("/").texts("//td[@data-label='Target lag']") == ["none"] * 4


@pytest.mark.parametrize(
    ("query", "heading", "cells"),
    [
        ("SELECT * { ?s ?p ?o }", "The first 100 rows", 300),
        ("SELECT ?s ?none { ?s ?p ?o } LIMIT 100", "100 rows", 200),
        ("SELECT ?none { ?s ?p ?o } LIMIT 2", "2 rows", 2),
        ("CONSTRUCT WHERE { ?s ?p ?o }", "The first 100 triples", 300),
        ('SELECT * { BIND(<<( e:a e:b "c\\td" )>> AS ?t) BIND(BNODE() AS ?b) }', "1 row", 2),
        ("ASK { ?s ?p 1 }", "No", 0),
    ],
)
def test_a_query_shows_the_start_of_its_answer(synced, console, query, heading, cells):
    page = console("/console/query").press("Run", query=query)
    assert (page.texts("//h2"), len(page.texts("//td"))) == ([heading], cells)


def test_a_download_is_whole_and_holds_no_formula(synced, console):
    def downloaded(query, words):
        address, fields = console("/console/query").press("Run", query=query).form(words)
        return console.http.post(address, data=fields)

    assert len(downloaded("SELECT * { ?s ?p ?o }", "JSON").json()["results"]["bindings"]) == 120
    assert downloaded("CONSTRUCT WHERE { ?s ?p ?o }", "N-Triples").text.count("\n") == 120
    reply = downloaded('SELECT * { VALUES ?v { "=1+1" -5 "-5+A1" "007" "é,\\n\\"" UNDEF "NA" } }', "CSV")
    cells = ["".join(row) for row in csv.reader(io.StringIO(reply.content.decode("utf-8-sig")))]
    assert cells == ["v", "'=1+1", "-5", "'-5+A1", "007", 'é,\n"', "", "NA"]
    assert "not allowed" in console("/console/query").press("Run", query="DROP ALL", status=400).text


def test_a_wide_hierarchy_is_paged_and_overlapping_mentions_keep_the_text(project, console):
    terms = [
        ("0", "cold gas", ""),
        ("1", "gas cloud", ""),
        *((each, f"kind {each}", "is_a: X:0\n") for each in range(2, 42)),
    ]
    project.write("x.obo", "".join(f"[Term]\nid: X:{id}\nname: {name}\n{parent}\n" for id, name, parent in terms))
    project.configure(x={"from": "x.obo", "ontology": "X"}).sync()
    first = console("/console/ontologies").follow("X").follow("cold gas")
    below = first.texts("//li//bdi") + first.follow("Show more").texts("//li//bdi")
    assert sorted(below) == sorted(f"kind {each}" for each in range(2, 42))
    page = console("/console/annotate").press("Find", text="A cold gas cloud.", nested="on")
    assert (page.texts("//mark"), page.texts("//p[mark]")) == (["cold", "gas", "cloud"], ["A cold gas cloud."])
    assert "100,000 characters" in console("/console/annotate").press("Find", text="a" * 100_001).text


@pytest.mark.parametrize(("seconds", "said"), [(-5, "just now"), (61, "1 minute ago"), (3 * 86400, "3 days ago")])
def test_ages(seconds, said):
    assert words.ago(datetime.now(UTC) - timedelta(seconds=seconds)) == said
