"""``/annotator``, the classes that it links to, the old admin URLs, and gRPC."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from unittest import mock

import grpc
import httpx
import pytest
from lxml import etree

from clinic import clinic, listed
from stook.proto.v1 import annotator_pb2 as pb
from stook.proto.v1.annotator_pb2_grpc import AnnotatorServiceStub
from suites import TOKEN, Suite
from support import Project

OBO = "http://purl.obolibrary.org/obo/"
METADATA = [("authorization", f"Bearer {TOKEN}")]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """A test leaves it as it found it."""
    folder = tmp_path_factory.mktemp("served")
    state = dict.fromkeys(("STOOK_DATABASE_URL", "STOOK_ARTIFACTS_URL", "STOOK_STATE_DIR"), "")
    with Suite(clinic(Project(folder / "project")), folder, **state) as running:
        running.project.sync()
        yield running


@pytest.fixture
def stub(suite):
    with grpc.insecure_channel(f"127.0.0.1:{suite.gateway.grpc_port}") as channel:
        yield AnnotatorServiceStub(channel)


def short(described):
    return described["@id"].removeprefix(OBO)


def summary(items):
    """Each class, with its ancestors after ^ and its mapped classes after ~."""
    return " ".join(
        sorted(
            short(item["annotatedClass"])
            + "".join(f"^{short(each['annotatedClass'])}" for each in item["hierarchy"])
            + "".join(f"~{short(each['annotatedClass'])}" for each in item["mappings"])
            for item in items
        )
    )


def test_the_response(suite):
    reply = suite.http.get("/annotator", params={"text": "ß focal\nseizure, fit", "display_context": "false"}).json()
    by_class = {short(item["annotatedClass"]): item for item in reply}
    assert by_class["S_1"]["annotations"] == [
        {"from": 9, "to": 15, "matchType": "PREF", "text": "SEIZURE"},
        {"from": 18, "to": 20, "matchType": "SYN", "text": "FIT"},
    ]
    links = by_class["S_2"]["annotatedClass"].pop("links")
    assert by_class["S_2"] == {
        "annotatedClass": {"@id": f"{OBO}S_2", "@type": "http://www.w3.org/2002/07/owl#Class"},
        "annotations": [{"from": 3, "to": 15, "matchType": "PREF", "text": "FOCAL SEIZURE"}],
        "hierarchy": [],
        "mappings": [],
    }
    assert links["self"] == f"{suite.url}/ontologies/S/classes/http%3A%2F%2Fpurl.obolibrary.org%2Fobo%2FS_2"

    replies = {name: suite.http.get(url).json() for name, url in links.items()}
    assert (replies["self"]["prefLabel"], replies["self"]["links"]) == ("Focal seizure", links)
    assert replies["ontology"]["acronym"] == "S"
    assert [list(map(short, replies[name])) for name in ("parents", "ancestors")] == [["S_1"], ["S_1", "S_0"]]
    assert [short(replies[name]["collection"][0]) for name in ("children", "descendants")] == ["S_3", "S_3"]
    assert [list(map(short, path)) for path in replies["paths_to_root"]] == [["S_0", "S_1", "S_2"]]
    assert [(each["source"], short(each["classes"][1])) for each in replies["mappings"]] == [("CUI", "D_2")]

    page = suite.http.get("/ontologies/D/classes/D:0/descendants?pagesize=3").json()
    assert (page["totalCount"], page["pageCount"], page["nextPage"]) == (4, 2, 2)
    assert list(map(short, suite.http.get(page["links"]["nextPage"]).json()["collection"])) == ["D_2"]
    assert suite.http.get("/ontologies/S/classes/S:900").json()["obsolete"] is True


def test_parameters(suite):
    cases = {
        "text=": "",
        "text=% ": "",
        "text=100% ataxia": "S_13 S_19",
        "text=seizures": "",
        "text=seizures&recognizer=stook": "S_1",
        "text=ataxia&wholeWords=x&require_exact_match=True": "S_13",
        "text=ataxia epilepsy&ontologies=D": "D_1",
        f"text=ataxia epilepsy&ontologies=D,{suite.url}/ontologies/S": "D_1 S_13",
        "text=focal seizure&semantic_types=T047,T033": "S_2",
        "text=focal seizure&semantic_types=T033&expand_semantic_types_hierarchy=true": "S_1",
        "text=focal motor seizure&semantic_types=T047&use_semantic_types_hierarchy=true": "S_3",
        "text=focal motor seizure&semantic_types=T046&use_semantic_types_hierarchy=true": "",
        "text=ataxia seizure&semantic_groups=DISO": "S_1",
        "text=partial epilepsy&longest_only=true&expand_class_hierarchy=true": "D_2^D_1^D_0",
        "text=partial epilepsy&longest_only=true&expand_hierarchy=true&max_level=1": "D_2^D_1",
        "text=focal motor seizure&longest_only=true&class_hierarchy_max_level=999": "S_3^S_2^S_4^S_0^S_1",
        "text=seizure&expand_mappings=true": "S_1~D_1",
        "text=seizure&mappings=true&display=prefLabel": "S_1~D_1",
        "text=seizure&expand_mappings=true&ontologies=S": "S_1",
        "text=focal seizure cluster&longest_only=true": "S_2 S_23",
        "text=focal seizure&longest_only=True": "S_1 S_2",
        "text=seizure cluster syndrome&longest_only=true": "D_4",
        "text=seizure cluster syndrome&longest_only=true&ontologies=S": "S_23",
        "text=benefit": "",
        "text=benefit&whole_word_only=false": "S_1",
        "text=fit ataxia&exclude_synonyms=true": "S_13",
        "text=fit ataxia&include_synonyms=false": "S_13",
        "text=fit ataxia&with_synonyms=false": "S_13",
        "text=100 ataxia&exclude_numbers=true": "S_13",
        "text=fit ataxia&minimum_match_length=4": "S_13",
        "text=side ataxia": "S_13",
        "text=side ataxia, focal seizure&stop_words=Ataxia,seizure": "S_18 S_2",
        "text=fit ataxia&score=old&score_threshold=9": "S_13",
        "text=fit ataxia anemia anemia&score=old&confidence_threshold=10": "S_13 S_6",
    }
    assert {query: summary(suite.http.get(f"/annotator?{query}").json()) for query in cases} == cases


def test_refusals(suite):
    cases = {
        "/annotator": 400,
        "/annotator?text=a&ontologies=s": 404,
        "/annotator?text=a&semantic_types=T999&expand_semantic_types_hierarchy=true": 404,
        "/annotator?text=a&display=parents": 400,
        "/annotator?text=a&max_level=many": 400,
        "/annotator?text=a&score=new": 400,
        "/annotator?text=a&format=brat": 400,
        "/annotator?text=a&format=jsonp&callback=a;b": 400,
        "/ontologies/X": 404,
        "/ontologies/S/classes/D:1": 404,
        "/ontologies/S/latest_submission": 404,
        "/ontologies/S/classes": 404,
        "/ontologies/X/classes/roots": 404,
        "/annotator/cache": 404,
        "/obs/other": 404,
        "/obs/loaderBigConcepts/X": 404,
        "/obs/loaderBigConcepts/1": 409,
    }
    assert {url: suite.http.get(url).json()["status"] for url in cases} == cases


def test_refusals_give_the_true_reason(suite):
    cases = {
        "/ontologies/S/classes/S:2/tree": "The view 'tree' of a class is not served.",
        "/ontologies/S/classes/S:99/tree": "There is no concept 'S:99' in S.",
        "/obs/admin/ontologies/remove?id=S": "S is not from a portal.",
    }
    assert {url: suite.http.get(url).json()["errors"][0][: len(words)] for url, words in cases.items()} == cases
    for path in ("/annotator?text=a&apikey=bad", "/ontologies", "/obs/createDictionary/0"):
        assert httpx.get(suite.url + path).json() == {"status": 401, "error": mock.ANY}


def test_roots_pages_and_obsolete_classes(suite):
    def get(path):
        return suite.http.get(f"/ontologies/{path}").json()

    assert list(map(short, get("S/classes/roots"))) == ["S_0"]
    page = get("D/classes/D:0/descendants?pagesize=3&page=2")
    assert (page["totalCount"], page["pageCount"], list(map(short, page["collection"]))) == (4, 2, ["D_2"])
    assert get("S/classes/S:900/parents") == get("S/classes/S:900/children")["collection"] == []
    assert [list(map(short, path)) for path in get("S/classes/S:900/paths_to_root")] == [["S_900"]]
    asked = {"concept": "D:0", "ontologies": ["S", "D"], "offset": 1, "limit": 2}
    report = suite.http.get("/api/v1/concepts/descendants", params=asked).json()
    assert (report["total"], [each["concept"] for each in report["relatives"]]) == (4, ["D:3", "D:4"])


def test_what_a_reply_shows(suite):
    def item(query):
        return suite.http.get(f"/annotator?text=no focal seizure&longest_only=true&{query}").json()[0]

    fields = "include=prefLabel,synonym,definition,notation,cui,semanticType"
    assert item(f"{fields}&include_links=false&include_context=false")["annotatedClass"] == {
        "@id": f"{OBO}S_2",
        "@type": "http://www.w3.org/2002/07/owl#Class",
        "prefLabel": "Focal seizure",
        "synonym": [],
        "definition": ["It begins on one side."],
        "notation": "S:2",
        "cui": ["C01"],
        "semanticType": ["http://purl.bioontology.org/ontology/STY/T047"],
    }
    assert item("display=properties&display_links=false")["annotatedClass"].keys() == {
        "@id",
        "@type",
        "@context",
        "properties",
    }
    assert item("display=synonym&max_level=1")["hierarchy"][0]["annotatedClass"]["synonym"] == ["Convulsion", "Fit"]
    assert item("negation=true")["annotations"][0]["negationContext"] == "NEGATED"
    assert item("score=old")["score"] == 10
    assert suite.http.get("/annotator?text=&format=jsonp&callback=f").text == "f([])"
    for query, accepted in (("&format=xml&display=properties", "application/json"), ("", "application/xml")):
        reply = suite.http.get(f"/annotator?text=ataxia{query}", headers={"Accept": accepted})
        assert etree.fromstring(reply.content).findtext("item/annotations/item/text") == "ATAXIA"


def test_ways_to_send_the_text_and_the_key(suite):
    url, key, text = f"{suite.url}/annotator", {"apikey": TOKEN}, {"text": "ataxia"}
    replies = [
        httpx.get(url, params={"text": "word " * 4000 + "ataxia", **key}),
        httpx.get(f"{url}/", params=text, headers={"Authorization": f"apikey token={TOKEN}"}),
        httpx.post(url, params=text | key),
        httpx.post(url, data=text | key),
        httpx.post(url, data=key, files={"text": (None, "ataxia")}),
        httpx.post(url, params=key, json={"text": "ataxia fit", "ontologies": ["S"], "exclude_synonyms": True}),
        suite.http.post(url, data={"text": "ten bytes " * 1_000_000 + "ataxia"}),
    ]
    assert [summary(reply.json()) for reply in replies] == ["S_13"] * len(replies)
    assert replies[-1].json()[0]["annotations"][0]["from"] == 10_000_001
    assert httpx.post(url, data={**text, "apikey": "wrong"}).status_code == 401
    assert httpx.get(url, params={**text, "ObsApiKey": TOKEN}).status_code == 401


def test_a_public_annotator_opens_no_admin_url(suite):
    clinic(suite.project, public=["annotator"])
    try:
        paths = ("/annotator?text=a", "/ontologies/S/classes/S:1", "/obs/createDictionary/0", "/api/v1/ontologies")
        assert [httpx.get(suite.url + path).status_code for path in paths] == [200, 200, 401, 401]
    finally:
        clinic(suite.project)


def test_the_old_chain_of_admin_urls(suite):
    def call(path):
        reply = httpx.get(f"{suite.url}/obs/{path}", params={"ObsApiKey": TOKEN}, timeout=60)
        return reply.status_code, [status for [status] in listed(suite.project, "status")][:2]

    for acronym in "DS":
        suite.project("ontology", "reset", acronym)
    assert call("loaderBigPaths/S") == (409, [3, 3])
    assert call("loaderBigConcepts/S") == call("loaderBigConcepts/S") == (200, [3, 14])
    assert call("loaderBigPaths/all") == call("loaderBigPaths/S") == (200, [3, 28])
    assert call("loaderBigConcepts/all") == (200, [14, 28])
    assert call("createDictionary/0") == (200, [28, 28])


def test_grpc(stub):
    request = pb.AnnotateRequest(text="no seizures", negation=True, ancestors=1, details=True, ontologies=["S"])
    [mention] = stub.Annotate(request, metadata=METADATA).mentions
    assert (mention.start, mention.end, mention.concept, mention.label, mention.negated) == (
        3,
        11,
        "S:1",
        "Seizure",
        True,
    )
    assert [(each.concept, each.distance) for each in mention.ancestors] == [("S:0", 1)]

    texts = {"a": "ataxia", "b": "", "c": "word " * 1_000_000 + "anemia"}
    requests = (pb.AnnotateStreamRequest(id=name, request={"text": text}) for name, text in texts.items())
    replies = stub.AnnotateStream(requests, metadata=METADATA)
    assert [(each.id, [one.concept for one in each.mentions]) for each in replies] == [
        ("a", ["S:13"]),
        ("b", []),
        ("c", ["S:6"]),
    ]

    for wrong, metadata, code in (
        ({}, [], "UNAUTHENTICATED"),
        ({"ontologies": ["X"]}, METADATA, "INVALID_ARGUMENT"),
        ({"score": "x"}, METADATA, "INVALID_ARGUMENT"),
    ):
        with pytest.raises(grpc.RpcError) as refusal:
            stub.Annotate(pb.AnnotateRequest(**wrong), metadata=metadata)
        assert refusal.value.code().name == code


def test_the_index_stage_by_its_call(suite):
    def call(method, **request):
        return json.loads(suite.gateway.grpcurl(f"stook.proto.v1.{method}", request).stdout)["event"]

    suite.project("ontology", "reset", "S")
    fetched = call("FetcherService/Fetch", source="signs")
    assert (fetched["status"], listed(suite.project, "status")[1]) == ("running", (11,))
    assert call("AnnotatorService/Index", run=fetched["run"])["status"] == "unchanged"
    assert listed(suite.project, "status")[1] == (28,)


def test_a_new_index_is_swapped_in_while_serving(suite, stub):
    def ask():
        reply = stub.Annotate(pb.AnnotateRequest(text="ataxia, anemia, vertigo"), metadata=METADATA)
        return tuple(each.start for each in reply.mentions)

    def keep_asking():
        return {ask() for _ in iter(done.is_set, True)}

    done = Event()
    with ThreadPoolExecutor(1) as pool:
        answers = pool.submit(keep_asking)
        try:
            for old, new, expected in (("Ataxia", "Vertigo", (8, 16)), ("Vertigo", "Ataxia", (0, 8))):
                suite.project.edit("signs.obo", old, new)
                suite.project.sync("signs")
                assert ask() == expected
        finally:
            done.set()
    assert answers.result() == {(0, 8), (8, 16)}
