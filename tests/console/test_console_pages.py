import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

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
        patch.setattr(sessions.time, "time", lambda: later)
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
        ("entity?iri=e:nobody", 422, "Nothing in the graph mentions"),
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
    assert "Sent: +2" in page.follow("Publish").press("Publish").text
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
