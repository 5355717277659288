"""Whatever is asked of the gateway, it answers in time, never with a 5xx, and as its OpenAPI document says."""

import json
import re
from urllib.parse import quote

import pytest
import requests
import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from brokers import ROOT, NatsStream, curation
from clinic import clinic
from fuzzed import AWKWARD, DEPTH, DICE, assert_clear, examples, spoiled_text, spoiled_tree
from servers import Nats
from suites import TOKEN, Suite, eventually
from support import Project

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
SECONDS = 60
SOURCES = ["known", "new", "signs", "stream"]
CONCEPTS = ["S:1", "S:3", "S:900", "http://purl.obolibrary.org/obo/S_2"]
ENTITIES = ["e:n", "e:k", "http://e/k", "_:b", "Ann Lee"]
# Without names that exist, nearly every request would end at the first look-up.
KNOWN = {
    "source": SOURCES, "sources": SOURCES, "acronym": ["S", "D"], "acronyms": ["S"], "ontology": ["S", "D"],
    "ontologies": ["S"], "concept": CONCEPTS, "concepts": CONCEPTS, "iri": ENTITIES, "incoming": ENTITIES,
    "existing": ENTITIES, "graph": ["http://e/g"], "format": ["nquads", "turtle", "json", "xml", "csv"],
    "text": ["No focal seizure, but anemia."], "texts": ["A fit."],
    "seek": ["earliest", "latest", "1", "0:1", "2020-01-01"],
    "rest": [*CONCEPTS, *(f"S:2/{view}" for view in ("children", "descendants", "paths_to_root", "mappings"))],
    "id": ["S", "all", "1"], "type": ["e:Person"], "prefix": ["An"], "score": ["old", "cvalue"],
    "value": [curation("b", 1)], "base64": [""], "media_type": ["text/turtle"], "from_stage": ["match", "load"],
    "include": ["all", "prefLabel"], "semantic_types": ["T184"], "recognizer": ["stook"],
}  # fmt: skip
# These routes read their parameters themselves, so the document does not list them.
ANNOTATING = """ontologies semantic_types longest_only whole_word_only expand_class_hierarchy class_hierarchy_max_level
    expand_mappings stop_words minimum_match_length negation score score_threshold confidence_threshold recognizer
    include format"""
UNLISTED = {
    "/annotator": f"text {ANNOTATING}",
    "/ontologies/{acronym}": "include format",
    "/ontologies/{acronym}/classes/roots": "include format",
    "/ontologies/{acronym}/classes/{rest}": "include format page pagesize display_links",
    "/obs/loaderBigConcepts/{id}": "",
    "/obs/loaderBigPaths/{id}": "",
    "/obs/admin/ontologies/remove": "id",
    "/reconcile/suggest/entity": "prefix cursor",
    "/reconcile/suggest/property": "prefix cursor",
    "/reconcile/suggest/type": "prefix cursor",
    "/reconcile/properties": "type limit",
}
QUERY = """PREFIX x: <http://e/> SELECT ?s (COUNT(*) AS ?n) FROM <http://e/graph/known>
{ ?s a x:Person ; x:name|^x:card ?o . OPTIONAL { ?s ?p 1.5 } FILTER (REGEX(?o, "A.*", "i")) } GROUP BY ?s LIMIT 5"""
BATCH = {"q": {"query": "Ann", "type": "e:Person", "limit": 3, "properties": [{"pid": "e:name", "v": [{"id": "e:k"}]}]}}
EXTENSION = {"ids": ["http://e/k"], "properties": [{"id": "e:name"}]}


@pytest.fixture(scope="module", params=["embedded", "postgres"] if DEPTH else ["embedded"])
def gateway(request, tmp_path_factory):
    """Its sources are its own files and broker, and it has no target."""
    folder = tmp_path_factory.mktemp("fuzzed")
    project, environment = clinic(Project(folder / "project")), {}
    if request.param == "postgres":
        environment = request.getfixturevalue("postgres").new_place()
        environment["STOOK_ARTIFACTS_URL"] = (folder / "artifacts").as_uri()
    project.turtle("known.ttl", ':k a :Person ; :name "Ann Lee" . :l a :Person ; :name "Ann Lee" .')
    project.turtle("new.ttl", ':n a :Person ; :name "Ann Lee" .')
    rule = {"type": "e:Person", "against": "known", "fields": {"name": "e:name"}}
    with Nats() as broker:
        (stream := NatsStream(broker)).send(("a", curation("a", 1)))
        sources = json.loads((project.folder / "stook.yaml").read_text())["sources"]
        sources |= {"known": "known.ttl", "new": {"from": "new.ttl", "match": [rule]}}
        project.configure(**sources, stream={"from": stream.source, **ROOT})
        with Suite(project, folder, **environment) as suite, requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {TOKEN}"
            eventually(lambda: project("sync", code=None).code == 0)
            yield suite, session


def likelier(value, name, dice):
    """Most of what was drawn gives way to values that exist, and some of it to awkward ones."""
    if isinstance(value, dict):
        return {key: likelier(each, key, dice) for key, each in value.items()}
    if isinstance(value, list):
        return [likelier(each, name, dice) for each in value]
    if type(value) is int:
        return dice.choice([value, 0, 1, 1, 2, 2**31 - 1, 2**31, 2**62 - 1, 2**63])
    if isinstance(value, str) and name not in ("timestamp", "verdict") and value not in ("true", "false"):
        known = dice.choice(KNOWN.get(name, [value, "true", "false", "2"]))
        return dice.choice([known] * 12 + [value, dice.choice(AWKWARD), f"{known}\0"])
    return value


@pytest.fixture(scope="module")
def operations(gateway):
    suite, _ = gateway
    document = suite.http.get("/api/v1/openapi.json").json()
    for path, names in UNLISTED.items():
        places = dict.fromkeys(names.split(), "query") | {name: "path" for name in KNOWN if f"{{{name}}}" in path}
        parameters = [
            {"name": name, "in": place, "required": place == "path" or name == "text", "schema": {"type": "string"}}
            for name, place in places.items()
        ]
        document["paths"][path] = {"get": {"parameters": parameters, "responses": {"default": {"description": ""}}}}
    return [each.ok() for each in schemathesis.openapi.from_dict(document).get_all_operations()]


@examples(60)
@given(DICE, st.data())
def test_every_route(gateway, operations, dice, data):
    suite, session = gateway
    modes = [schemathesis.GenerationMode.POSITIVE] * 4 + [schemathesis.GenerationMode.NEGATIVE] * bool(DEPTH)
    operation = dice.choice(operations)
    case = data.draw(operation.as_strategy(generation_mode=dice.choice(modes)))
    case.query, case.body = likelier(case.query, "", dice), likelier(case.body, operation.path.rpartition("/")[2], dice)
    for name in case.path_parameters or ():
        case.path_parameters[name] = quote(str(likelier(case.path_parameters[name], name, dice)), safe="") or "0"
    try:
        reply = case.call(base_url=suite.url, session=session, timeout=SECONDS, allow_redirects=False)
    except requests.Timeout:
        pytest.fail(f"No answer to {case.as_curl_command()}")
    case.validate_response(reply, checks=CHECKS)
    if reply.status_code >= 400:
        assert_clear(re.sub(r',"kind":"\w+"}$', "}", reply.text))  # that field names the error's class on purpose


@examples(40)
@given(
    st.tuples(st.just("/sparql"), st.fixed_dictionaries({"query": spoiled_text(QUERY, "ASK", "<<(", "GRAPH")}))
    | st.tuples(
        st.just("/sparql"),
        st.dictionaries(
            st.sampled_from(["default-graph-uri", "named-graph-uri", "format"]), st.sampled_from(AWKWARD)
        ).map(lambda more: {"query": QUERY, **more}),
    )
    | st.tuples(
        st.just("/reconcile"), st.fixed_dictionaries({"queries": spoiled_tree(BATCH, "/", "^e:card", "e:name")})
    )
    | st.tuples(st.just("/reconcile"), st.fixed_dictionaries({"extend": spoiled_tree(EXTENSION, "/", "^e:card")}))
)
def test_queries_in_other_languages(gateway, request_):
    path, form = request_
    reply = gateway[0].http.post(path, data=form)
    assert reply.status_code in (200, 400, 422), reply.text
    if reply.status_code != 200:
        assert_clear(reply.json()["error"])
        assert "crashed" not in reply.text


def reconciling(**query):
    return {"url": "/reconcile", "data": {"queries": json.dumps({"q": {"query": "Ann", **query}})}}


def extending(ids, properties):
    extension = {"ids": ["http://e/k"] * ids, "properties": [{"id": "e:name"}] * properties}
    return {"url": "/reconcile", "data": {"extend": json.dumps(extension)}}


def asking(query):
    return {"url": "/sparql", "content": query, "headers": {"Content-Type": "application/sparql-query"}}


def batch(size):
    return {"url": "/reconcile", "data": {"queries": json.dumps({n: {"query": "Ann"} for n in range(size)})}}


LIMITS = {
    "a body": (2 << 20, lambda n: asking("ASK {}".ljust(n)), "2 MB"),
    "a body of text": (64 << 20, lambda n: {"url": "/annotator", "content": b"text=fit&x=".ljust(n)}, "64 MB"),
    "operators": (10_000, lambda n: asking(f"ASK {{ FILTER({'!' * (n - 2)}true) }}"), "10,000"),
    "queries": (100, batch, "100"),
    "candidates": (100, lambda n: reconciling(limit=n), "100"),
    "types": (10, lambda n: reconciling(type=["e:Person"] * n), "10"),
    "properties": (20, lambda n: reconciling(properties=[{"pid": "e:name", "v": "a"}] * n), "20"),
    "values": (50, lambda n: reconciling(properties=[{"pid": "e:name", "v": ["a"] * n}]), "50"),
    "characters": (2000, lambda n: reconciling(query="a" * n), "2000"),
    "steps": (8, lambda n: reconciling(properties=[{"pid": "/".join(["e:name"] * n), "v": "a"}]), "8"),
    "ids": (1000, lambda n: extending(n, 1), "1000"),
    "properties to add": (20, lambda n: extending(1, n), "20"),
}


@pytest.mark.parametrize("gateway", ["embedded"], indirect=True)
@pytest.mark.parametrize(("limit", "request_of", "words"), LIMITS.values(), ids=LIMITS)
def test_a_request_may_reach_a_limit_and_not_pass_it(gateway, limit, request_of, words):
    within, past = (gateway[0].http.post(**request_of(size)) for size in (limit, limit + 1))
    assert within.status_code == 200, within.text
    assert past.status_code in (400, 413)
    assert words in past.text
