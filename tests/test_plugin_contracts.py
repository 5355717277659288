"""Every built-in plugin keeps the contract of its kind, and a faulty one is told what to change."""

import itertools
import json
import socketserver
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime
from http.server import ThreadingHTTPServer

import pyarrow as pa
import pyoxigraph as ox
import pytest
import rdflib

import harvested
from annotator import test_portal
from brokers import KafkaTopic, NatsStream
from clinic import MAPPINGS, obo, term
from stook import plugin
from stook.plugin import Backlog, Document, Failed, Listing, Message, QuadQuery, Quads, Skip
from stook.plugin.host import KINDS, Plugins
from stook.plugin.testing import (
    ContractError,
    check_fetcher,
    check_format,
    check_function,
    check_scorer,
    check_step,
    check_stream,
    check_target,
    context,
)
from stylesheets import says, sheet
from support import ROOT, yarrrml
from test_ftp import Session


def built_in(kind):
    return [each.name for each in Plugins().origins(kind) if each.is_built_in]


def without_use(settings):
    return {key: value for key, value in settings.items() if key != "use"}


def serving(server, request):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    request.addfinalizer(server.server_close)
    request.addfinalizer(server.shutdown)
    return server


def service(kind, request):
    request.addfinalizer((server := kind()).__exit__)
    return server


class Fetchers:
    """Each gives the options, and a change."""

    def files(request, ctx):
        (first := ctx.folder / "a.ttl").write_text("one")
        return {"location": "."}, lambda: first.rename(ctx.folder / "b.ttl")

    def ftp(request, ctx):
        server = serving(socketserver.TCPServer(("127.0.0.1", 0), Session), request)
        server.body, server.commands, server.replies = b"one", [], {"SIZE": "213 3", "MDTM": "213 20240101000000"}
        later = {"body": b"two", "replies": server.replies | {"MDTM": "213 20240102000000"}}
        location = f"ftp://127.0.0.1:{server.server_address[1]}/pub/a%20b.ttl"
        return {"location": location}, lambda: vars(server).update(later)

    def http(request, ctx):
        server, tags = service(harvested.Service, request), ['"1"']
        server.answer = lambda query: (
            (304, {}, "") if query["headers"]["If-None-Match"] == tags[-1] else (200, {"ETag": tags[-1]}, tags[-1])
        )
        return {"location": f"{server.url}/a.ttl"}, lambda: tags.append('"2"')

    def rest(request, ctx):
        server, records = service(harvested.Service, request), [{"id": 1}]
        server.answer = lambda _: records
        return {"url": server.url}, lambda: records.append({"id": 2})

    def oai(request, ctx):
        server = service(harvested.Repository, request)
        for name in "abc":
            server.put(name)
        return {"url": server.url, "rate": 1000}, lambda: [
            server.put(name, fields, "2020-06-11") for name, fields in (("a", False), ("d", None))
        ]

    def pubmed(request, ctx):
        server = service(harvested.Eutils, request)
        server.put(1), server.put(2)
        options = {"url": server.url, "term": "x", "email": "a@example.edu", "rate": 1000}
        return options, lambda: (server.put(3), server.articles.pop("1"))

    def ontoportal(request, ctx):
        server = serving(ThreadingHTTPServer(("127.0.0.1", 0), test_portal.Handler), request)
        server.downloads, server.outage = [], None
        server.ontologies = {name: test_portal.submission(1, name, "fever") for name in "AB"}
        options = {"url": f"http://127.0.0.1:{server.server_port}", "apikey": test_portal.KEY, "ontologies": ["A", "B"]}
        return options, lambda: server.ontologies.update(A=test_portal.submission(2, "A", "rash"))

    def s3(request, ctx):
        server = request.getfixturevalue("s3")
        for name, value in (place := server.new_place()).items():
            request.getfixturevalue("monkeypatch").setenv(name, value)
        (bucket := server.bucket(place["STOOK_ARTIFACTS_URL"])).put("a.ttl", b"one")
        return {"location": place["STOOK_ARTIFACTS_URL"]}, lambda: (bucket.put("b.ttl", b"two"), bucket.delete("a.ttl"))

    def sql(request, ctx):
        def change(script="UPDATE t SET v = 'two'"):
            with closing(sqlite3.connect(ctx.folder / "a.db")) as db:
                db.executescript(script)

        change("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'one')")
        return {"url": "sqlite:///a.db", "tables": ["t"]}, change

    def sparql(request, ctx):
        server = request.getfixturevalue("oxigraph")
        server.insert(graph := server.new_graph(), ":s :p 1, [:p 2]")
        return {"url": server.query_url, "graphs": [graph]}, lambda: server.insert(graph, ":s :p 3")

    def vivo(request, ctx):
        server = request.getfixturevalue("vivo_site")
        server.insert(graph := server.new_graph(), ":s :p 1, 2")
        return without_use(server.target) | {"graphs": [graph]}, lambda: server.delete(graph, ":s :p 1")

    def nats(request, ctx):
        (stream := NatsStream(request.getfixturevalue("nats"))).send("a", ("k", None), "c", "d")
        return without_use(stream.source), lambda: stream.send("e")

    def kafka(request, ctx):
        (topic := KafkaTopic()).send("a", ("k", None), "c", "d")
        topic.send("e", partition=2)
        return without_use(topic.source), lambda: topic.send("f")


CLINGEN = ROOT / "examples/clingen/inputs"
OBO = {"a.obo": obo(term("A:1", "fever", 'synonym: "heat" EXACT [X:1]')), "b.obo": obo(term("B:1", "rash"))}
TURTLE = {"a.ttl": "<a:s> <a:p> [<a:p> 1] .", "b.ttl": "<a:s> <a:p> 'x'@en ."}
GRAPHS = json.dumps({"graphs": [{"id": "http://e/o", "nodes": [{"id": "http://e/1", "lbl": "x", "type": "CLASS"}]}]})
XML = {"bad.xml": "<a>"}
FILES = {
    "m.yml": yarrrml(["e:p", "$(v)"]),
    "m.xsl": sheet(says("{@id}", "r", p="@v")),
    "shapes.ttl": """@prefix sh: <http://www.w3.org/ns/shacl#> .
        [] sh:targetSubjectsOf <a:id> ; sh:property [sh:path <a:id> ; sh:maxCount 1] .""",
}
FORMATS = {
    "rdf": (TURTLE, {"bad.ttl": "<a:s> <a:p>"}, {}),
    "rml": ({"t.csv": "id,v\n1,one\n2,two\n"}, {"t.csv": "id,w\n1,one\n"}, {"mapping": "m.yml"}),
    "xslt": ({"a.xml": '<r id="1" v="x"/>', "b.xml": '<r id="2" v="y"/>'}, XML, {"stylesheet": "m.xsl"}),
    "actionability": ({"a.jsonl": (CLINGEN / "actionability.jsonl").read_text().split("\n")[0]}, {"b.json": "{"}, {}),
    "hgnc": ({"hgnc.json": (CLINGEN / "hgnc.json").read_text()}, {"bad.json": "{"}, {}),
    "obo": (OBO, {"bad.obo": "<html>"}, {}),
    "obographs": ({"a.json": GRAPHS}, {"bad.json": "{"}, {}),
    "ontology": (OBO | TURTLE | {"a.json": GRAPHS}, {"bad.owl": "Ontology(<a:b>)"}, {}),
    "ontoportal": ({f"{name}/1/v/{name}": each for name, each in OBO.items()}, {"a.obo": OBO["a.obo"]}, {}),
    "sssom": ({"a.sssom.tsv": MAPPINGS}, {"bad.sssom.tsv": "a\tb\n1\t2\n"}, {}),
    "pubmed": ({"a.xml": harvested.article_set(harvested.article(1), harvested.article(2))}, XML, {}),
    "oai_dc": ({"a.xml": harvested.oai(f"<ListRecords>{harvested.record('a')}</ListRecords>")}, XML, {}),
}
QUADS = {"a": "<a> rdfs:label 'a fever' ; <a:id> 1, 2 .", "b": "<b> rdfs:label 'a rash' ; <a:id> 1 ."}
STEPS = {
    "annotate": {"text": "rdfs:label", "predicate": "dcterms:subject"},
    "change_namespace": {},
    "construct": {"query": "CONSTRUCT { ?s <a:q> ?o } WHERE { ?s rdfs:label ?o }"},
    "qualify": {"predicate": "rdfs:label", "regex": "^a ", "value": ""},
    "shacl": {"shapes": "shapes.ttl"},
    "smush": {"predicate": "<a:id>"},
}
TARGETS = {"sparql": "oxigraph", "vivo": "vivo_site"}


def test_every_kind_has_a_contract_but_functions_which_are_plain_methods():
    assert [kind.__name__ for kind in KINDS] == ["Fetcher", "Format", "Step", "Scorer", "Target", "Function"]


@pytest.mark.parametrize("name", built_in(plugin.Fetcher))
def test_a_built_in_fetcher(name, request):
    check = check_stream if issubclass(Plugins().get(plugin.Fetcher, name), plugin.Stream) else check_fetcher
    with context() as ctx:
        options, change = getattr(Fetchers, name)(request, ctx)
        unable = {"by_time": False} if name == "kafka" else {}  # the mock cluster cannot search by time
        check(name, options=options, ctx=ctx, change=change, **unable)


@pytest.mark.parametrize("name", built_in(plugin.Format))
def test_a_built_in_format(name):
    def lookup(predicate, values, inverse=False):
        return {each: [ox.NamedNode("a:x") if inverse else ox.Literal("x")] for v in values.values() for each in v}

    samples, bad, options = FORMATS[name]
    with context(FILES, lookup=lookup) as ctx:
        check_format(name, samples, bad=bad, options=options, ctx=ctx)


@pytest.mark.parametrize("name", built_in(plugin.Step))
def test_a_built_in_step(name):
    def annotate(texts, **_):
        places = [place for place, text in enumerate(texts.to_pylist()) if "fever" in text]
        columns = {"text": places, "iri": ["a:fever"] * len(places), "negated": [False] * len(places)}
        return pa.table(columns, pa.schema({"text": pa.int64(), "iri": pa.string(), "negated": pa.bool_()}))

    with context(FILES, annotate=annotate) as ctx:
        check_step(name, QUADS, options=STEPS[name], ctx=ctx)


@pytest.mark.parametrize("name", built_in(plugin.Scorer))
def test_a_built_in_scorer(name):
    check_scorer(name)


@pytest.mark.parametrize("name", built_in(plugin.Target))
def test_a_built_in_target(name, request):
    server = request.getfixturevalue(TARGETS[name])
    check_target(
        name, options=without_use(server.target) | ({"query_url": server.query_url} if name == "sparql" else {})
    )


DATE = {"p_date_d": "2024-02-29", "p_string_unit": "days"}
CALLS = {
    "grel": {
        "escape": {"modeParameter": "url"},
        "date_toDate": {"valueParameter": "29.02.2024", "p_string_pattern": "dd.MM.yyyy"},
        "date_datePart": DATE,
        "date_inc": DATE,
        "date_diff": DATE | {"p_datetime_d2": "2024-01-01"},
    },
    "idlab": {
        name: {"strDate": "29.02.2024", "pattern": "dd.MM.yyyy"} for name in ("normalizeDate", "normalizeDateTime")
    },
}


@pytest.mark.parametrize("name", built_in(plugin.Function))
def test_a_built_in_set_of_functions(name):
    check_function(name, CALLS.get(name))


def faulty(kind, **members):
    return type("Faulty", (kind,), {"__doc__": "At fault.", **members})


COUNTER = itertools.count()


def label(text):
    return rdflib.Graph().add((rdflib.URIRef("a:s"), rdflib.RDFS.label, rdflib.Literal(text)))


def each_document(outcome):
    return lambda self, documents, ctx: (outcome(document, documents) for document in documents)


def as_query(value):
    row = "SELECT '{}' AS document, '<a:g>' AS graph, '<a:s>' AS subject, '<a:p>' AS predicate, '{}' AS object, 1 AS n"
    return each_document(lambda document, _: QuadQuery(row.format(document.key, value)))


def stops_at_damage(self, documents, ctx):
    is_damaged = any(each.key.startswith("damaged") for each in documents)
    return (Failed(each.key, "no") if is_damaged else Quads.from_graph(each.key, label("x")) for each in documents)


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ({"__doc__": None}, "no docstring"),
        ({"extensions": ".x"}, "Mind the comma"),
        ({"Options": type("Lax", (plugin.Options,), {"model_config": {"extra": "ignore"}})}, "misspelled option"),
        ({"parse": lambda self, document: None}, "must return an rdflib.Graph"),
        ({"parse": lambda self, document: rdflib.ConjunctiveGraph()}, "must return an rdflib.Dataset"),
        ({"parse": lambda self, document: rdflib.Graph()}, "nothing is tested"),
        ({"parse": lambda self, document: label(next(COUNTER))}, "no clock, counter"),
        ({"parse": lambda self, document: label(document.content.hex())}, r"document.read\(\)"),
        ({"parse": lambda self, document: label("x")}, "without a word"),
        ({"transform": lambda self, documents, ctx: iter(())}, "Yield Skip or Failed"),
        ({"transform": each_document(lambda *_: Skip("other"))}, "Use document.key"),
        ({"transform": each_document(lambda one, all: Quads.from_graph(one.key, label(len(all))))}, "together = True"),
        (
            {"transform": each_document(lambda one, _: Quads.from_graph(one.key, label(int(one.read()))))},
            "yield Failed",
        ),
        ({"transform": as_query("bare")}, "Write terms as N-Triples"),
        ({"transform": as_query('"x"@EN')}, "not canonical"),
    ],
)
def test_a_faulty_format(members, advice):
    with pytest.raises(ContractError, match=f"(?s)format Faulty.*{advice}"):
        check_format(faulty(plugin.Format, **members), {"a": "1", "b": "2"}, bad={"c": "x"})


def test_a_format_that_fails_a_whole_batch():
    with pytest.raises(ContractError, match="harm the other documents"):
        check_format(faulty(plugin.Format, transform=stops_at_damage), {"a": "1"})


@pytest.mark.parametrize(
    ("documents", "listing", "advice"),
    [
        (lambda cursor, now: [Document("a", b"")], lambda _: None, "return Listing"),
        (lambda cursor, now: ["a"], lambda _: Listing(True), "Yield Document"),
        (lambda cursor, now: [Document("a", "text")], lambda _: Listing(True), "Encode text"),
        (lambda cursor, now: [Document("a", b"")], lambda _: Listing(True, {1}), "Use a JSON value"),
        (lambda cursor, now: [Document(str(next(COUNTER)), b"")], lambda _: Listing(True), "Leave out times"),
        (lambda cursor, now: [] if cursor else [Document(now, b"")], lambda _: Listing(True, 1), "complete=False"),
        (lambda cursor, now: [Document(now, b"")], lambda _: Listing(False), "Deleted for what is gone"),
    ],
)
def test_a_faulty_fetcher(documents, listing, advice):
    def fetch(self, cursor, ctx):
        yield from documents(cursor, keys[-1])
        return listing(cursor)

    keys = ["a"]
    with pytest.raises(ContractError, match=f"fetcher Faulty.*{advice}"):
        check_fetcher(faulty(plugin.Fetcher, fetch=fetch), change=lambda: keys.append("b"))


@pytest.mark.parametrize(
    ("offsets", "identity", "advice"),
    [
        (lambda _: range(4), str, "Keep to the ranges"),
        (reversed, str, "in the order"),
        (iter, lambda: str(next(COUNTER)), "voids the position"),
    ],
)
def test_a_faulty_stream(offsets, identity, advice):
    stream = faulty(
        plugin.Stream,
        backlog=lambda self, ctx: Backlog("s", identity(), {0: range(4)}),
        read=lambda self, wanted, ctx: (Message(p, n, 0, "k", b"") for p in wanted for n in offsets(wanted[p])),
        offsets_at=lambda self, moment, ctx: {0: 0} if moment < datetime.now(UTC) else {},
    )
    with pytest.raises(ContractError, match=f"Faulty.*{advice}"):
        check_stream(stream)


@pytest.mark.parametrize(
    ("method", "query", "advice"),
    [
        ("other", "", "Define one of"),
        ("apply", "FROM {}", "nothing is tested"),
        ("apply", "SELECT subject FROM {}", "Binder"),
        ("apply", "SELECT * REPLACE ('bare' AS object) FROM {}", "Write terms as N-Triples"),
        ("apply", "SELECT * REPLACE ('<a:' || random() || '>' AS object) FROM {}", "random value"),
        ("apply", "SELECT * REPLACE ('new' AS document) FROM {}", "never be removed"),
        ("apply", "SELECT * REPLACE ('<a:' || count(*) OVER () || '>' AS object) FROM {}", "scope = 'source'"),
        ("renames", "SELECT subject AS old, object AS new FROM {}", "one row for each"),
    ],
)
def test_a_faulty_step(method, query, advice):
    with pytest.raises(ContractError, match=f"(?s)step Faulty.*{advice}"):
        check_step(faulty(plugin.Step, **{method: lambda self, quads, ctx: query.format(quads)}), QUADS)


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ({"compare": lambda self, a, b: 100 * (a == b)}, "from 0 to 1"),
        ({"compare": lambda self, a, b: float(a != b)}, "not a distance"),
        ({"compare": lambda self, a, b: a.split()[0] == b.split()[0]}, "any text"),
        ({"score": lambda self, left, right: [1]}, "one for each pair"),
        ({"score": lambda self, left, right: [1 / len(left)] * len(left)}, "only on its two values"),
        ({"score": lambda self, left, right: [1] * len(left), "compare": lambda *_: 0}, "same by compare"),
    ],
)
def test_a_faulty_scorer(members, advice):
    with pytest.raises(ContractError, match=f"(?s)scorer Faulty.*{advice}"):
        check_scorer(faulty(plugin.Scorer, **members))


@pytest.mark.parametrize(
    ("publish", "advice"),
    [
        (lambda held, removed, added: held, "commit before returning"),
        (lambda held, removed, added: held + added, "a batch comes again"),
        (lambda held, removed, added: added, "Keep what it has"),
        (lambda held, removed, added: list({*held, *added}), "Remove exactly"),
        (
            lambda held, removed, added: [q for q in {*held, *added} if q.triple not in [r.triple for r in removed]],
            "graph",
        ),
    ],
)
def test_a_faulty_target(publish, advice):
    def parsed(files):
        return [quad for file in files for quad in ox.parse(path=file, format=ox.RdfFormat.N_QUADS)]

    def keep(self, change_set, ctx):
        held[:] = publish(list(held), parsed(change_set.removed()), parsed(change_set.added()))

    held = []
    with pytest.raises(ContractError, match=f"target Faulty.*{advice}"):
        check_target(faulty(plugin.Target, publish=keep), read=lambda gs: [q for q in held if q.graph_name.value in gs])


@pytest.mark.parametrize(
    ("kind", "body", "advice"),
    [
        (None, lambda v: v, "lacks annotations"),
        (str, lambda v: v.split()[0], "any text"),
        (str, lambda v: str(next(COUNTER)), "the second time"),
        (str, lambda v: None, "no value"),
        (plugin.Text, lambda v: f"{v}::INT", "any text"),
    ],
)
def test_a_faulty_function(kind, body, advice):
    def f(self, v: kind) -> kind:
        return body(v)

    with pytest.raises(ContractError, match=f"(?s)function Faulty.*{advice}"):
        check_function(faulty(plugin.Function, namespaces=("http://e/",), f=f), {"f": {"v": "7"}})
