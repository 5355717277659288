"""Answers, links and mentions as a notebook sees them."""

import dataclasses
import gzip
import pickle
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
import rdflib

import stook
from clinic import SIGNS
from stook.annotation.options import AnnotateKeywords, AnnotateOptions
from stook.artifacts import packs
from stook.errors import InputError, StookError, UnknownError, UsageError
from stook_services.app import annotating, frames, remote
from support import XSD, Project

TEXT = pa.large_string()
ODD = r""""01"^^xsd:integer, "x"^^xsd:integer, "yes"^^xsd:boolean, "a \"b\" . <c> \\n\n\u0001é"@en, [ :q "" ]"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("results"))
    project.turtle("odd.ttl", f":s :p {ODD} .")
    project.write("signs.obo", SIGNS)
    project.configure(odd="odd.ttl", signs={"from": "signs.obo", "ontology": "S"})
    with pytest.MonkeyPatch.context() as patch:
        for name in ("STOOK_DATABASE_URL", "STOOK_ARTIFACTS_URL"):
            patch.delenv(name, raising=False)
        with stook.open(project.folder) as opened:
            opened.sync().raise_for_status()
            yield opened


def values(app, terms):
    return app.query(f"SELECT ?v {{ VALUES ?v {{ {terms} }} }}")


@pytest.mark.parametrize(
    ("terms", "in_rows", "kind", "in_arrow"),
    [
        ("", [], TEXT, ...),
        ("UNDEF", [None], TEXT, ...),
        ('e:a "" UNDEF "<e>" "1" "true"', ["http://e/a", "", None, "<e>", "1", "true"], TEXT, ...),
        (r'"é\t\n\r\"\\n\\" "\u0001\u2028" "Genf"@de', ['é\t\n\r"\\n\\', "\x01\u2028", "Genf"], TEXT, ...),
        ('1 UNDEF -20 "+7"^^xsd:int', [1, None, -20, 7], pa.int64(), ...),
        ("1 100000000000000000000", [1, 10**20], TEXT, ["1", str(10**20)]),
        ("1.10 2", [Decimal("1.1"), 2], pa.float64(), [1.1, 2]),
        ('1e3 "-INF"^^xsd:float', [1000.0, float("-inf")], pa.float64(), ...),
        ('true "0"^^xsd:boolean', [True, False], pa.bool_(), ...),
        ('"2024-02-29"^^xsd:date', [date(2024, 2, 29)], pa.date32(), ...),
        ('"2024-02-29"^^xsd:date "2023-02-29"^^xsd:date', [date(2024, 2, 29), "2023-02-29"], TEXT, str),
        ('"0000-01-01"^^xsd:date "2024-01-01Z"^^xsd:date', ["0000-01-01", "2024-01-01Z"], TEXT, ...),
        ('"0000-01-01"^^xsd:date', ["0000-01-01"], TEXT, ...),
        ('"2024-01-01T10:00:00.5"^^xsd:dateTime', [datetime(2024, 1, 1, 10, 0, 0, 500000)], pa.timestamp("us"), ...),
        (
            '"2024-01-01T10:00:00Z"^^xsd:dateTime "2024-01-01T10:00:00+02:00"^^xsd:dateTime',
            [datetime(2024, 1, 1, 10, tzinfo=zone) for zone in (UTC, timezone(timedelta(hours=2)))],
            pa.timestamp("us", "UTC"),
            ...,
        ),
        ('1 "a" e:b', [1, "a", "http://e/b"], TEXT, str),
        ('"1_0"^^xsd:integer "2020"^^xsd:gYear "1"^^e:integer', ["1_0", "2020", "1"], TEXT, ...),
        ('<<( e:a e:b "c" )>>', ['<<( <http://e/a> <http://e/b> "c" )>>'], TEXT, ...),
    ],
)
def test_terms_become_values(app, terms, in_rows, kind, in_arrow):
    answer = values(app, terms)
    assert [(type(value), value) for [value] in answer] == [(type(value), value) for value in in_rows]
    expected = in_rows if in_arrow is ... else list(map(str, in_rows)) if in_arrow is str else in_arrow
    assert (answer.arrow()["v"].type, answer.arrow()["v"].to_pylist()) == (kind, expected)


def test_rows_go_by_name_and_position(app):
    answer = app.query('SELECT ?count ?index ?é { VALUES (?count ?index) { (3 "a") (4 UNDEF) } }')
    first, last = answer
    assert (first, first[0], first["count"], first.count, first.index) == ((3, "a", None), 3, 3, 3, "a")
    assert answer.rows() == [dict(first), {"count": 4, "index": None, "é": None}]
    assert (len(answer), answer[1], answer[-1], answer[:1], answer["count"]) == (2, last, last, [first], [3, 4])
    assert pl.DataFrame(answer).to_dicts() == answer.rows()
    assert pickle.loads(pickle.dumps(answer)).rows() == answer.rows()
    assert pickle.loads(pickle.dumps(first)).count == 3
    assert values(app, '1 "a"@de e:b').exact()["v"] == [f'"1"^^<{XSD}integer>', '"a"@de', "<http://e/b>"]


@pytest.mark.parametrize(
    ("query", "truth"),
    [
        ("ASK { e:s ?p ?o }", True),
        ("ASK { e:t ?p ?o }", False),
        ("SELECT * {}", True),
        ("SELECT * { FILTER(false) }", False),
        ("SELECT ?true { FILTER(false) }", False),
        ("DESCRIBE e:s", True),
        ("CONSTRUCT WHERE { e:t ?p ?o }", False),
    ],
)
def test_truth(app, query, truth):
    answer = app.query(query)
    assert bool(answer) is truth
    assert repr(answer) == str(truth) if "ASK" in query else bool(list(answer)) is bool(len(answer.arrow())) is truth


@pytest.mark.parametrize(
    ("use", "error", "words"),
    [
        (lambda app: list(app.query("ASK {}")), UsageError, "ASK has no rows"),
        (lambda app: app.query("ASK {}").arrow(), UsageError, "ASK has no rows"),
        (lambda app: values(app, "1").graph(), UsageError, "Only CONSTRUCT"),
        (lambda app: values(app, "1")[0]["?v"], KeyError, "Did you mean 'v'"),
        (lambda app: values(app, "1")[0].w, AttributeError, "Choose from: v"),
        (lambda app: values(app, "")[0], IndexError, "among 0 rows"),
        (lambda app: app.query("SELEC"), StookError, "not valid SPARQL"),
        (lambda app: app.query(b"ASK {}"), UsageError, "must be text"),
        (lambda app: app.sync(["od"]), UsageError, "Did you mean 'odd'"),
        (lambda app: app.dismiss_errors([]), UsageError, "The list is empty"),
        (lambda app: app.log(runs=-1), UsageError, "below 0"),
        (lambda app: app.documents("od"), UsageError, "Did you mean 'odd'"),
        (lambda app: app.documents("odd", 2), UsageError, "no version 2"),
        (lambda app: app.annotate([], ontologies="X"), UnknownError, "No ontology 'X'"),
        (lambda app: app.annotate("a", ontologie="S"), UsageError, "Did you mean 'ontologies'"),
        (lambda app: app.annotate("a", "S"), UsageError, "ontologies="),
        (lambda app: app.annotate("a", score="best"), UsageError, "'cvalue'"),
        (lambda app: app.annotate(["a", b"b"]), UsageError, "Text 1 is bytes"),
        (lambda app: app.annotate(pl.DataFrame({"a": ["b"]})), UsageError, "one column"),
        (lambda app: app.link(1, "b.csv"), UsageError, "no such file"),
        (lambda app: app.link(1, []), UsageError, "the left table: It is of type int"),
        (lambda app: app.link({"id": [1, "a"]}, []), InputError, "the left table: It cannot be read"),
        (lambda app: app.link({"id": [1]}, {"a": [1]}), InputError, "the right table: There is no column 'id'"),
        (lambda app: app.link({"id": [1, 1]}, {"id": [1]}), InputError, "The id '1' is on row 1 too"),
        (lambda app: app.link({"id": [1]}, []), InputError, "the right table: It has no columns"),
        (lambda app: stook.open("ftp://127.0.0.1"), UsageError, "gateway's address"),
        (lambda app: stook.open("http://127.0.0.1", token="a\nb"), UsageError, "printable ASCII"),
    ],
)
def test_a_wrong_use_is_explained(app, use, error, words):
    with pytest.raises(error, match=words):
        use(app)


def test_through_a_gateway_each_method_is_sent_or_refused():
    built_on_others = {"annotate", "graph", "quads", "query"}
    on_own_files = {"diff_files", "init", "link", "load", "map", "new_plugin"}
    public = {name for name in dir(stook.Stook) if name[0] != "_"}
    assert public - set(vars(remote.RemoteStook)) == built_on_others | on_own_files
    gateway = stook.open("http://ana:hidden@127.0.0.1:1/?apikey=hidden")
    assert repr(gateway) == "stook.open('http://127.0.0.1:1/')"
    for name in remote.NOT_REMOTE:
        with pytest.raises(UsageError, match=f"'{name}' does not work through a gateway. \\w"):
            getattr(gateway, name)()


def test_a_notebook_shows_a_few_rows_as_text(app):
    answer = values(app, '"<script>" ' * 30)
    assert answer._repr_html_().count("<td>&lt;script&gt;</td>") == repr(answer).count("<script>") == 20
    assert "30 rows, of which 20 are shown" in repr(answer)


@pytest.mark.filterwarnings("error")
def test_a_graph_has_exact_terms_and_nothing_is_logged(app, caplog):
    graph, e = app.graph("odd"), rdflib.Namespace("http://e/")
    literals = {(str(each), each.language) for each in graph.objects() if isinstance(each, rdflib.Literal)}
    assert literals == {("01", None), ("x", None), ("yes", None), ("", None), ('a "b" . <c> \\n\n\x01é', "en")}
    assert (None, e.p, next(graph.subjects(e.q))) in graph
    assert (graph.qname(e.s), caplog.records) == ("e:s", [])
    assert set(app.quads("odd")["graph"]) == {"http://e/graph/odd"}
    assert len(app.graph()) == len(app.query("CONSTRUCT WHERE { ?s ?p ?o }").graph()) > len(graph) == 6


def test_any_column_of_texts_is_annotated(app, monkeypatch):
    monkeypatch.setattr(annotating, "_BATCH_CHARACTERS", 8)
    texts, ataxia = ["ataxia", None, "no ataxia"], {"start": 0, "end": 6, "concept": "S:13"}
    expected = [[ataxia], [], [ataxia | {"start": 3, "end": 9}]]
    for column in (texts, iter(texts), pl.Series(texts), pa.array(texts), ["ataxia", float("nan"), "\ud800a ataxia"]):
        assert app.annotate(column) == expected
    assert (app.annotate("ataxia", ontologies="S"), app.annotate(""), app.annotate([])) == ([ataxia], [], [])
    assert app.annotate("no ataxia", negation=True)[0]["negated"]
    fields = [each.name for each in dataclasses.fields(AnnotateOptions)]
    assert list(AnnotateKeywords.__annotations__) == [*annotating._AS_FLAGS, *fields]


def test_tables_in_memory_link_as_their_files_do(tmp_path):
    names = ["Ana Quillfeather", "Bo Thistlewick", "Cy Marrowby", "Di Fennimore"]
    left = pl.DataFrame({"id": [4, 3, 2, 1], "name": names, "born": [date(1970 + n, 1, n + 1) for n in range(4)]})
    right = left[1:].with_columns(id=pl.Series(["b", "c,", "d"]))
    left.write_csv(tmp_path / "l.csv"), right.write_csv(tmp_path / "r.csv")
    from_files = stook.link(tmp_path / "l.csv", str(tmp_path / "r.csv"), tmp_path / "out.csv")
    assert [row[:2] for row in from_files] == [("3", "b"), ("2", "c,"), ("1", "d")]
    assert pl.read_csv(tmp_path / "out.csv", schema=pl.DataFrame(from_files).schema).rows() == list(from_files)
    for table in (left, left.to_arrow().to_reader(), left.to_dicts(), left.to_dict(as_series=False)):
        links = stook.link(table, right)
        assert (list(links), links.report) == ([(int(a), b, score) for a, b, score in from_files], from_files.report)
    assert links.doubtful.columns[3:6] == ["name (left)", "name (right)", "name (weight)"]


def test_documents_are_read_lazily_and_each_pack_once(project, monkeypatch):
    monkeypatch.setattr(packs, "PACK_BYTES", 200)
    texts = {f"{n}.nt": f'<http://e/{n}> <http://e/p> "{n}" .\n'.encode() for n in range(20)}
    texts["large.nt"] = b"#" * packs.LARGE_BYTES + b"\n"
    for key, text in texts.items():
        project.write(f"in/{key}", text)
    project.write("in/z.nt.gz", gzip.compress(texts["1.nt"]))
    project.configure({"store": False}, s="in/").sync()
    project.write("in/5.nt", "broken"), project.write("in/7.nt", texts["1.nt"])
    project.sync(code=1)
    read, unpacked = [], packs._unpacked
    monkeypatch.setattr(packs, "_unpacked", lambda name, store: read.append(name) or unpacked(name, store))

    documents = stook.open(project.folder).documents("s")
    assert (len(read), first := next(documents), len(read)) == (0, ("0.nt", texts["0.nt"]), 1)
    texts["z.nt.gz"] = texts["1.nt"]
    assert dict([first, *documents]) == texts | {"5.nt": b"broken", "7.nt": texts["1.nt"]}
    assert len(read) == len(set(read)) > 3
    assert dict(stook.open(project.folder).documents("s", version=1)) == texts


def test_a_reply_of_documents_that_fails_half_way_is_never_taken_for_whole():
    def failing():
        yield from sent
        raise StookError("The artifact is damaged.")

    sent = [("a", b""), ("é", b"\0" * 300)]
    reply = b"".join(frames.written(sent))
    assert list(frames.read(reply[at : at + 3] for at in range(0, len(reply), 3))) == sent
    for chunks, words in ((frames.written(failing()), "damaged"), ([reply[:-1]], "cut off")):
        with pytest.raises(StookError, match=words):
            list(frames.read(chunks))
