"""What formats make of messages, now and under a later recipe. The messages come from dumps."""

import pytest

import curations
from brokers import ROOT, NatsStream, curation, dumped, said
from stook.runs import error_queue
from stook_plugins.formats.rdf import Rdf
from stook_services.fetcher import journal

NO_BROKER = {"use": "nats", "url": "never asked", "stream": "S"}
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def feed(project, *messages, start=0, code=0):
    """Each is a text, or a key with a text or None."""
    pairs = [each if isinstance(each, tuple) else ("any", each) for each in messages]
    dump = project.write("dump", dumped((0, n, n, *pair) for n, pair in enumerate(pairs, start)))
    return project("stream", "replay", "c", dump, "--json", code=code).json["sources"][0]


def rerun(project, code=0):
    return project.sync("--from-stage", "transform", code=code)


def test_a_message_shows_its_syntax(project):
    feed(
        project.configure(c={"from": NO_BROKER, "root_type": "e:Curation"}),
        curation("turtle", 1),
        f'<http://e/nt> <{RDF}type> <http://e/Curation> .\n<http://e/nt> <http://e/says> "2" .',
        '\ufeff [ {"@id": "http://e/json", "@type": "http://e/Curation", "http://e/says": "3"} ]',
        f'<rdf:RDF xmlns:rdf="{RDF}" xmlns="http://e/">'
        '<Curation rdf:about="http://e/xml"><says>4</says></Curation></rdf:RDF>',
        'PREFIX : <http://e/> { :trig a :Curation ; :says "5" }',
    )
    assert said(project) == {"turtle": "1", "nt": "2", "json": "3", "xml": "4", "trig": "5"}


def test_a_root_type_that_is_set_later_brings_back_what_was_replaced(project):
    project.configure(c={"from": NO_BROKER})
    assert "set 'root_type'" in project("check", "--json").json["notes"][0]
    feed(project, ("k", curation("a", 1)), ("k", None), ("k", curation("b", 1)))
    assert "set 'root_type'" in feed(project, curation("c", 1), curation("d", 1), start=3)["notes"][0]
    project.configure(c={"from": NO_BROKER, **ROOT})
    assert rerun(project)["notes"] == []
    assert said(project) == {"b": "1", "c": "1", "d": "1"}
    feed(project, ("k", None), start=5)
    assert said(project) == {"c": "1", "d": "1"}


def test_past_the_limit_of_the_journal_only_the_winners_run_again(project, monkeypatch):
    monkeypatch.setattr(journal, "MOST_MESSAGES", 1)
    feed(project.configure(c={"from": NO_BROKER}), curation("a", 1), curation("b", 1))
    assert "seek c earliest" in rerun(project.configure(c={"from": NO_BROKER, **ROOT}))["notes"][0]
    assert said(project) == {"b": "1"}


def test_a_message_on_which_a_format_crashes_fails_alone_and_keeps_its_graph(project, monkeypatch):
    def crashing(self, documents, ctx):
        for document in documents:
            assert b"poison" not in document.read()
            yield from transform(self, [document], ctx)

    transform = Rdf.transform
    project.configure(c={"from": NO_BROKER, **ROOT})
    feed(project, curation("a", 1), ("k", curation("a", "poison")))
    monkeypatch.setattr(Rdf, "transform", crashing)
    feed(project, *(curation(name, "poison" if name in "ce" else 1) for name in "bcdef"), start=2, code=1)
    assert ["AssertionError" in each["message"] for each in project.errors()] == [True, True]
    assert rerun(project, code=1)["errors"] == 3
    assert said(project) == {"a": "poison", "b": "1", "d": "1", "f": "1"}
    feed(project, ("k", None), start=7)
    assert said(project) == {"b": "1", "d": "1", "f": "1"}


def test_a_mended_message_changes_what_a_later_tombstone_removes(project):
    project.configure(c={"from": NO_BROKER, **ROOT})
    feed(project, ("k", curation("a", 1)), ("k", "broken"), ("k", None), ("k", curation("c", 1)), code=1)
    assert said(project) == {"c": "1"}
    feed(project, ("k", curation("b", 1)), start=1)
    assert said(project) == {"a": "1", "c": "1"}


def articles(*titles):
    citation = "<MedlineCitation><PMID>{}</PMID><Article><ArticleTitle>{}</ArticleTitle></Article></MedlineCitation>"
    listed = "".join(f"<PubmedArticle>{citation.format(*each)}</PubmedArticle>" for each in enumerate(titles, 1))
    return f"<PubmedArticleSet>{listed}</PubmedArticleSet>"


def test_all_records_of_a_message_go_to_its_graph(project):
    project.configure(c={"from": NO_BROKER, "format": "pubmed", "graph": "e:g"})
    report = feed(project, articles("a", "b", "c"), articles("d", "e"), articles("f", "g")[:-40], code=1)
    assert [each["file"] for each in report["problems"]] == ["partition 0, offset 2 [dump]"]
    assert project.select("SELECT ?title { GRAPH e:g { [] rdfs:label ?title } }") == [("d",), ("e",)]


def test_an_array_may_hold_one_report(project):
    a, b, c = map(curations.report, "abc")
    project.configure(c={"from": NO_BROKER, "format": "actionability"})
    [problem] = feed(project, f"[{a}]", "[]", f"[{b}, {c}]", code=1)["problems"]
    assert "2 records" in problem["message"]
    assert [name for name, _ in curations.conditions(project)] == ["a"]


def test_a_small_commit_reads_no_earlier_errors(project, nats, monkeypatch):
    stream = NatsStream(nats)
    stream.send("broken")
    project.configure(c={"from": stream.source, **ROOT}).sync(code=1)
    stream.send(" ", curation("a", 1))
    monkeypatch.setattr(error_queue, "QueuedError", lambda *_: pytest.fail("An earlier error was read."))
    assert project.sync(code=1)["errors"] == 1
    monkeypatch.undo()
    stream.call("delete_stream", "CURATIONS")
    assert [each["kind"] for each in project.sync(code=1)["problems"]] == ["source"]


def test_a_rollback_stands_against_a_rerun(project):
    project.configure(c={"from": NO_BROKER, **ROOT})
    feed(project, curation("a", 1))
    feed(project, curation("a", 2), start=1)
    project("rollback", "c", 1)
    assert rerun(project)["status"] == "unchanged"
    assert said(project) == {"a": "1"}


def test_a_retry_needs_no_broker(project, nats):
    stream = NatsStream(nats)
    project.configure(c={"from": stream.source, **ROOT, "root_type": "e:Typo"})
    stream.send(curation("a", 1))
    project.sync(code=1)
    stream.call("delete_stream", "CURATIONS")
    project.edit("stook.yaml", "Typo", "Curation")
    assert project("errors", "retry", "--json", code=1).json["sources"][0]["errors"] == 1
    assert said(project) == {"a": "1"}
    assert [each["kind"] for each in project.errors()] == ["source"]
