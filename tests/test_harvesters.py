"""The fetchers pubmed, oai and rest, against services on loopback."""

import re
import threading
from datetime import date

import pytest

from harvested import Eutils, Repository, Service, article, article_set, oai, record, titles
from stook.plugin import http
from stook_plugins.fetchers import eutils as eutils_module
from stook_plugins.fetchers import pubmed
from support import ROOT, mapped, yarrrml

WITHOUT_STORE = {"store": False}
FIVE = ["T1", "T2", "T3", "T4", "T5"]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(http, "sleep", asked.append)
    monkeypatch.setattr(http, "monotonic", lambda: sum(asked))
    monkeypatch.setattr(http, "_last_heard", {})
    return asked


def follow(project, use, server, **options):
    project.configure(WITHOUT_STORE, s={"from": {"use": use, "url": server.url, **options}, "guard": False})


def holding(text, folder):
    return {file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()}


def failure(project):
    project.sync(code=1)
    return " ".join(each["message"] for each in project.errors())


@pytest.fixture
def eutils(project, monkeypatch):
    monkeypatch.setattr(pubmed, "today", lambda: date(2024, 5, 20))
    with Eutils() as server:
        for pmid in range(1, 6):
            server.put(pmid)
        follow(project, "pubmed", server, term="a & b[ad]", email="me@example.edu", batch_size=2, refresh_days=30)
        yield server


def is_search(query):
    return "term" in query


def is_last_batch(query):
    return "5" in query.get("id", "")


def test_pubmed_downloads_only_new_and_revised_articles_until_a_refresh_is_due(project, eutils, monkeypatch, waits):
    project.sync()
    assert (titles(project), eutils.fetched) == (FIVE, [1, 2, 3, 4, 5])
    assert {(each["tool"], each["email"]) for each in eutils.requests} == {("stook", "me@example.edu")}
    assert (eutils.requests[0]["term"], waits) == ("a & b[ad]", [pytest.approx(1 / 3)] * 3)
    eutils.requests.clear()
    assert (project.change(), len(eutils.requests)) == (("unchanged", 0, 0), 2)

    eutils.put(1, "revised", mdat="2024/05/18"), eutils.put(2, "undated"), eutils.put(6), eutils.articles.pop("3")
    project.sync()
    assert (titles(project), eutils.fetched) == (["T2", "T4", "T5", "T6", "revised"], [1, 6])
    monkeypatch.setattr(pubmed, "today", lambda: date(2024, 6, 20))
    assert project.change() == ("changed", 1, 1)


def test_by_default_pubmed_misses_no_change_for_lack_of_a_date(project, eutils):
    follow(project, "pubmed", eutils, term="x", batch_size=2)
    project.sync()
    eutils.put(2, "undated")
    assert project.change() == ("changed", 1, 1)


def test_two_searches_share_pubmeds_rate_limit(project, eutils, waits):
    sources = {name: {"from": {"use": "pubmed", "url": eutils.url, "term": name}} for name in "ab"}
    project.configure(WITHOUT_STORE, **sources).sync()
    assert (len(eutils.requests), sum(waits)) == (4, pytest.approx(1))


def test_pubmed_is_searched_past_its_cap_by_date(project, eutils):
    for pmid in range(6, 21_000):
        eutils.put(pmid, **({"edat": "2019/01/01"} if pmid % 2 else {}))
    options = pubmed.PubMedOptions(term="x", url=eutils.url)
    context = type("Context", (), {"http": http.Client(project.folder, lambda *_: None)})
    assert eutils_module.Eutils(options, context).search("x") == (eutils.articles.keys(), 20_999)
    assert len(eutils.requests) < 60
    context.http.close()


def test_many_ids_are_posted(project, eutils):
    for pmid in range(30_000_000, 30_000_200):
        eutils.put(pmid)
    follow(project, "pubmed", eutils, term="x")
    project.sync()
    assert (len(titles(project)), eutils.requests[1]["headers"]["Content-Length"] is not None) == (205, True)


PUBMED_FAULTS = [
    (is_search, "<eSearchResult><ERROR>Search Backend failed</ERROR></eSearchResult>", "Backend failed"),
    (is_search, "<eSearchResult><Count>0</Count><IdList/><ERROR>Timeout</ERROR></eSearchResult>", "Timeout"),
    (is_search, "<eSearchResult><Count>5</Count><IdList><Id>1</Id>", "cut off"),
    (is_search, "<html>Down for maintenance</html>", "no search result"),
    (is_search, (429, {}, '{"error":"API rate limit exceeded"}'), "429"),
    (is_search, "<eSearchResult><Count>5</Count><IdList><Id>1</Id></IdList></eSearchResult>", "counts 5 articles"),
    (is_search, "<eSearchResult><Count>50000</Count><IdList><Id>1</Id></IdList></eSearchResult>", "lists 1"),
    (is_last_batch, (400, {}, "<eFetchResult><ERROR>Cannot retrieve</ERROR></eFetchResult>"), "Cannot retrieve"),
    (is_last_batch, article_set("<ERROR>Proxy stream failed</ERROR>"), "Proxy stream"),
    (is_last_batch, article_set(article(5, "cut"))[:-12], "cut off"),
    (is_last_batch, (200, {"Content-Length": 9999}, article_set()), "No whole reply"),
    (is_last_batch, article_set(), "does not send it"),
    (is_last_batch, article_set(article(5, "<b>")), "malformed"),
]


@pytest.mark.parametrize(("when", "reply", "cause"), PUBMED_FAULTS, ids=range(len(PUBMED_FAULTS)))
def test_a_fault_of_pubmed_deletes_nothing(project, eutils, when, reply, cause):
    eutils.fail(reply, when, times=cause != "malformed")
    project.sync()
    assert titles(project) == FIVE
    eutils.articles.pop("2"), eutils.put(5, "new", mdat="2024/05/20"), eutils.fail(reply, when)
    assert cause in failure(project)
    assert titles(project) == FIVE
    eutils.fail(reply, when, times=0)
    project.sync()
    assert (titles(project), project.errors()) == (["T1", "T3", "T4", "new"], [])


def test_recorded_replies_of_pubmed(project, eutils, real_data):
    folder = real_data / "harvest/pubmed"
    eutils.fail((folder / "eutils-replies/esearch8.xml").read_bytes(), is_search)
    assert "finds nothing for 'abcXYZ'" in repr(project("sync"))
    eutils.fail((folder / "eutils-replies/epost2.xml").read_bytes(), is_search)
    assert "Invalid db name" in failure(project)
    eutils.put(20301577)
    eutils.fail((folder / "efetch-raw/book-article-20301577.xml").read_bytes(), lambda q: "20301577" in q.get("id", ""))
    project.sync()
    assert titles(project) == ["CACNA1C-Related Disorders", *FIVE]


@pytest.mark.parametrize("key", ["${KEY}", "s3cret/key"], ids=["variable", "literal"])
def test_the_api_key_is_in_no_output(project, eutils, monkeypatch, tmp_path, waits, key):
    monkeypatch.setenv("KEY", "s3cret/key")
    follow(project, "pubmed", eutils, term="x", api_key=key, batch_size=2)
    logged = ["--debug", "--log-level", "debug", "--log-file", tmp_path / "log"]
    shown = [project("sync", *logged)]
    assert (eutils.requests[0]["api_key"], waits[0]) == ("s3cret/key", pytest.approx(0.1))
    for reply in (
        (400, {}, '{"error":"API key invalid","api-key":"s3cret/key"}'),
        "<eSearchResult><ERROR>Failed: api_key=s3cret%2Fkey</ERROR></eSearchResult>",
        (302, {"Location": "nowhere://x?api_key=s3cret/key"}, ""),
    ):
        for when in (is_search, is_last_batch):
            eutils.fail(reply, when)
            shown += [project("sync", "--force", *logged, code=1), project("errors"), project("log")]
    assert "does not accept the API key" in repr(shown)
    assert "s3cret" not in repr(shown)
    assert holding("s3cret", tmp_path) <= {"stook.yaml"}


@pytest.mark.parametrize(
    ("login", "query", "options"),
    [
        ("me:s3cret@", "", {}),
        ("", "?key=s3cret", {}),
        ("", "", {"headers": {"Authorization": "Bearer s3cret"}}),
        ("", "", {"headers": {"X-ELS-APIKey": "s3cret"}}),
    ],
)
def test_a_credential_that_is_written_out_is_sent_but_neither_shown_nor_stored(
    project, repository, login, query, options
):
    follow(project, "oai", repository, **options, url=repository.url.replace("//", f"//{login}") + query)
    repository.fail(oai('<error code="badArgument">Who is s3cret?</error>'), bool)
    assert "Who is ***?" in failure(project)
    sent = repository.requests[0]
    assert re.search("s3cret|bWU6czNjcmV0", f"{sent} {sent['headers']}")
    assert holding("s3cret", project.folder) == {"stook.yaml"}


def test_a_credential_in_an_included_file_is_not_stored(project):
    with Service() as server:
        server.fault = lambda query: query["token"] == "s3cret" and "<http://e/a> <http://e/p> 1 ."
        entry = f':name "http://e/g" :source "{server.url}/a.ttl?token=s3cret" :target "a.ttl" :format :rdf'
        project.write("base.edn", f"[{{{entry} :reader-opts {{:format :turtle}}}}]")
        project.configure({**WITHOUT_STORE, "include": [{"file": "base.edn"}]})
        assert [project.change()[0] for _ in range(2)] == ["changed", "unchanged"]
    assert holding("s3cret", project.folder) == {"base.edn"}


def test_a_fetch_that_is_killed_loses_nothing(project, eutils):
    follow(project, "pubmed", eutils, term="x", batch_size=2, api_key="first")
    project.sync()
    eutils.articles.pop("2")
    for pmid in (1, 3, 5):
        eutils.put(pmid, "new", mdat="2024/05/19")
    reached, killed = threading.Event(), threading.Event()
    eutils.fault = lambda query: (reached.set(), killed.wait(60), None)[-1] if is_last_batch(query) else None
    eutils.handle_error = lambda *_: None
    with project.start("sync") as process:
        assert reached.wait(60)
        process.kill()
    killed.set()
    assert titles(project) == FIVE
    project.edit("stook.yaml", "first", "second")
    project.sync()
    assert titles(project) == ["T4", "new", "new", "new"]


@pytest.fixture
def repository(project):
    with Repository() as server:
        for name in "abcde":
            server.put(name)
        follow(project, "oai", server)
        yield server


def verbs(server):
    asked = [(each["verb"], each.get("from")) for each in server.requests if "resumptionToken" not in each]
    server.requests.clear()
    return asked


def is_last_page(query):
    return query.get("resumptionToken", "").endswith("4")


def test_oai_asks_for_what_changed_since_the_servers_last_date(project, repository):
    project.sync()
    assert (titles(project), verbs(repository)) == (list("abcde"), [("ListRecords", None)])
    repository.day = "2020-07-01"
    repository.put("a", "<dc:title>new</dc:title>", "2020-06-09"), repository.put("b", False, "2020-06-20")
    project.sync()
    assert titles(project) == ["c", "d", "e", "new"]
    assert project.change() == ("unchanged", 0, 0)
    assert verbs(repository) == [
        *[("ListRecords", "2020-06-08"), ("Identify", None)],
        *[("ListRecords", "2020-06-29"), ("Identify", None)],
    ]


@pytest.mark.parametrize(
    ("policy", "options", "lists"),
    [("no", {}, True), ("no", {}, False), ("transient", {}, False), ("persistent", {"set": "x"}, True)],
)
def test_oai_finds_removals_that_the_server_does_not_report(project, repository, policy, options, lists):
    repository.deleted_record = policy
    refusal = repository.error("badVerb") if policy == "transient" else (501, {}, "")
    repository.fail(refusal, lambda query: query["verb"] == "ListIdentifiers" and not lists)
    follow(project, "oai", repository, **options)
    project.sync(), verbs(repository)
    repository.records.pop("oai:e:b"), repository.put("old")
    project.sync()
    assert titles(project) == ["a", "c", "d", "e", "old"]
    assert (("ListRecords", None) in verbs(repository)) != lists


OAI_FAULTS = [
    ((503, {"Retry-After": "7"}, ""), "503", True),
    ((422, {}, oai('<error code="badResumptionToken"/>')), "expired", True),
    (oai('<error code="badResumptionToken"/>'), "expired", True),
    (oai(f"<ListRecords>{record('e')}</ListRecords>")[:-30], "cut off", True),
    ("<html>Sorry</html>", "not OAI-PMH", True),
    (oai(f"<ListRecords>{record('a')}<resumptionToken>+/=4</resumptionToken></ListRecords>"), "repeats", True),
    (oai("<ListRecords><resumptionToken>+/=4</resumptionToken></ListRecords>"), "never ends", True),
    (oai('<error code="noRecordsMatch"/>'), "breaks off", False),
    ((403, {}, ""), "403", False),
]


@pytest.mark.parametrize(("reply", "cause", "passes"), OAI_FAULTS, ids=range(len(OAI_FAULTS)))
def test_a_fault_of_a_repository_deletes_nothing(project, repository, reply, cause, passes):
    repository.put("f"), repository.fail(reply, is_last_page, times=passes)
    project.sync()
    repository.records.pop("oai:e:b"), repository.fail(reply, is_last_page)
    project.sync("--force", code=1)
    assert re.search(f"{cause}.* nothing is deleted", project.errors()[0]["message"])
    assert titles(project) == list("abcdef")
    repository.fail(reply, is_last_page, times=0)
    project.sync()
    assert (titles(project), project.errors()) == (list("acdef"), [])


def test_a_list_that_is_shorter_than_announced_deletes_only_what_is_confirmed(project, repository):
    repository.surplus = 1
    project.sync()
    repository.records.pop("oai:e:b"), repository.records.pop("oai:e:c")
    repository.fail(oai(f"<GetRecord>{record('c')}</GetRecord>"), lambda query: query.get("identifier") == "oai:e:c")
    assert "announced 4 records, but listed 3" in repr(project("sync"))
    assert titles(project) == list("acde")


@pytest.mark.parametrize("last", ["", record("a")], ids=["empty", "repeated"])
def test_a_list_of_no_stated_size_that_ends_without_news_deletes_nothing(project, repository, last):
    project.sync()
    first = record("a") + "<resumptionToken>on</resumptionToken>"
    repository.fault = lambda query: (
        "identifier" not in query and oai(f"<ListRecords>{last if 'resumptionToken' in query else first}</ListRecords>")
    )
    follow(project, "oai", repository, retries=1)
    assert "promised more records" in repr(project("sync"))
    assert titles(project) == list("abcde")


def test_a_broken_record_spoils_no_other(project, repository):
    project.sync()
    for name, title in {"a": "R & D", "b": "pasted\x0c&#2;text&#10;&#9;&#x1F600;", "c": "new"}.items():
        repository.put(name, f"<dc:title>{title}</dc:title>", "2020-06-10")
    for repository.day in ("2021-01-01", "2021-02-01"):
        assert "malformed or cut off: xmlParseEntityRef" in failure(project)
        assert [each["file"] for each in project.errors()] == ["oai:e:a"]
    assert titles(project) == ["a", "d", "e", "new", "pasted text 😀"]


def test_recorded_replies_of_zenodo(project, repository, real_data):
    page = (real_data / "harvest/oai/zenodo/list_records-00.xml").with_name
    replies = iter([(200, "05"), (422, "10"), (200, "05"), (200, "09"), (200, "08"), (422, "03"), (422, "06")])
    repository.fault = lambda _: next((code, {}, page(f"list_records-{n}.xml").read_bytes()) for code, n in replies)
    project.sync()
    assert len(titles(project)) == 8
    assert "badArgument (metadataPrefix does not exist)" in failure(project)
    follow(project, "oai", repository, set="XXX")
    assert "Check 'set'" in repr(project("sync"))


class Api(Service):
    """OpenAlex, Crossref and ORCID as their manuals describe them, and the other usual kinds of paging."""

    def __init__(self):
        super().__init__()
        self.items, self.scrolled = [{"id": n, "title": f"T{n}"} for n in range(1, 6)], 0

    def answer(self, query):
        items, path = self.items, query["path"]
        start = int(query.get("offset") or query.get("start") or 2 * int(query.get("page", 1)) - 2)
        if path == "/openalex/works":
            start = int(query["cursor"].replace("*", "0"))
            page = [
                {"id": f"https://openalex.org/W{each['id']}", "title": each["title"], "publication_year": 2020}
                for each in items[start : start + 2]
            ]
            meta = {"count": len(items), "ms": len(self.requests), "next_cursor": str(start + 2) if page else None}
            return {"meta": meta, "results": page}
        if path == "/crossref/works":  # the cursor stays the same, and never ends
            self.scrolled = start = 0 if query["cursor"] == "*" else self.scrolled + 2
            page = [{"DOI": f"10.5555/{each['id']}", "title": [each["title"]]} for each in items[start : start + 2]]
            body = {"message": {"total-results": len(items), "next-cursor": "a+b/=", "items": page}}
            return 200, {"X-Rate-Limit-Limit": "5", "X-Rate-Limit-Interval": "1s"}, body
        page = items[start : start + 2]
        if path == "/orcid/v3.0/expanded-search/":
            assert query["headers"]["Accept"] == "application/json"
            people = [{"orcid-id": f"0000-0000-0000-000{each['id']}", "family-names": each["title"]} for each in page]
            return {"expanded-result": people or None, "num-found": len(items)}
        following = f"?offset={start + 2}" if start + 2 < len(items) else None
        if path == "/body":
            return {"data": page, "links": {"next": following}, "total": len(items)}
        return 200, {"Link": f'<{following}>; rel="next"'} if following else {}, page


@pytest.fixture
def api():
    with Api() as server:
        yield server


def rest(project, api, path, **options):
    iterator = f"$.{options['records']}[*]" if "records" in options else "$[*]"
    project.write("m.yml", yarrrml(["e:title", "$(title)"], source=["api~jsonpath", iterator]))
    project.configure(WITHOUT_STORE, s=mapped({"use": "rest", "url": api.url + path, **options}))


def values(project):
    return sorted(re.findall(r'"(T\d|new)"', "".join(project.export())))


@pytest.mark.parametrize("name", ["openalex", "crossref", "orcid"])
def test_the_manuals_examples(project, api, name, monkeypatch, waits):
    monkeypatch.setenv("CONTACT", "me@example.edu"), monkeypatch.setenv("OPENALEX_KEY", "s3cret")
    section = (ROOT / "docs/harvesting.md").read_text().lower().index(f"### {name}")
    settings, mapping = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/harvesting.md").read_text()[section:])[:2]
    settings, count = re.subn(r"url: https://\w+\.(\w+)\.org", rf"url: {api.url}/\1", settings)
    assert count == settings.count("url:") == 1
    project.write("stook.yaml", f"store: false\n{settings}"), project.write(f"{name}.yarrrml.yml", mapping)
    project.sync()
    assert values(project) == FIVE
    assert waits == pytest.approx({"openalex": [], "crossref": [0.2] * 2, "orcid": [0.1] * 2}[name])
    api.items.reverse()
    assert "transform" not in project("sync", "--log-level", "info").err
    api.items[0]["title"] = "new"
    api.items.pop()
    project.sync()
    assert values(project) == ["T2", "T3", "T4", "new"]


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("/", {}),
        ("/", {"paging": "offset"}),
        ("/?page=1", {"paging": "page"}),
        ("/body", {"records": "data", "next": "$.links.next", "id": "id"}),
    ],
)
def test_every_kind_of_paging_reaches_the_end(project, api, path, options):
    rest(project, api, path, **options)
    api.fail('[{"id": 9', lambda _: len(api.requests) == 2, times=1)
    project.sync()
    assert values(project) == FIVE


def page_of(api, number, **more):
    return {"data": api.items[2 * number : 2 * number + 2], **more}


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"paging": "page"}, lambda api, n, _: page_of(api, n) if n < 3 else (404, {}, "")),
        ({"paging": "page"}, lambda api, n, _: page_of(api, n, count=len(page_of(api, n)["data"]))),
        ({"paging": "cursor", "next": "on"}, lambda api, n, _: page_of(api, min(n, 2), on="same", total=5)),
        (
            {"next": "next", "params": {"api_key": "s3cret"}},
            lambda api, n, query: "api_key" in query and page_of(api, n, next="?on" if n < 2 else None),
        ),
        ({"next": False}, lambda api, *_: {"data": api.items, "next": "Monday", "error": "OK"}),
    ],
    ids=["404 past the end", "count of one page", "last page for ever", "link without the key", "misleading names"],
)
def test_the_habits_of_apis(project, api, options, answer):
    rest(project, api, "/", records="data", **options)
    api.fault = lambda query: answer(api, len(api.requests) - 1, query)
    project.sync()
    assert values(project) == FIVE


def test_records_that_shift_between_pages_are_read_again(project, api):
    rest(project, api, "/body", records="data", paging="offset")
    api.fault = lambda _: api.items.pop(0) and None if len(api.requests) == 2 else None
    project.sync()
    assert values(project) == FIVE[1:]


@pytest.mark.parametrize(
    ("options", "reply", "cause"),
    [
        ({"next": "links.nxt"}, None, "but it has 'next'"),
        ({"next": None}, None, "There are more pages"),
        ({"records": "date"}, None, "Did you mean 'data'"),
        ({"records": ""}, None, "there are: data, links, total"),
        ({"id": "key"}, None, "A record has no 'key'"),
        ({"paging": "offset", "param": "skip"}, None, "the same records again"),
        ({}, {"data": [], "links": {"next": None}}, "counts 5 records, but its pages hold 4"),
        ({}, {"data": [{"id": 4, "title": "T4"}], "links": {"next": None}}, "its pages hold 4"),
        ({}, {"message": "Busy"}, "nothing at 'data'"),
        ({"total": False}, {"data": [], "errors": ["Over quota"]}, "Over quota"),
        ({"total": False, "paging": "offset"}, (404, {}, ""), "404"),
        ({"total": False}, {"data": [], "has_more": True}, "it has 'has_more'"),
        ({"total": False}, {"data": [], "meta": {"nextPageToken": "x"}}, "it has 'meta.nextPageToken'"),
        ({}, (400, {}, ""), "400"),
        ({}, {"data": [{"id": 5}], "links": {"next": None}}, "another server"),
    ],
)
def test_an_api_that_is_not_read_to_its_end_changes_nothing(project, api, options, reply, cause):
    sound = {"records": "data", "next": "links.next"}
    rest(project, api, "/body", **sound)
    project.sync()
    rest(project, api, "/body", **sound | options)
    with Service() as other:
        if cause == "another server":
            reply = {**reply, "links": {"next": other.url}}
        api.fail(reply, lambda query: query.get("offset") == "4")
        assert cause in failure(project)
        assert (values(project), other.requests) == (FIVE, [])
