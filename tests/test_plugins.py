"""A stranger's package, found as an installed one is: by its entry point."""

import re
from collections import defaultdict

import pytest

from support import ROOT, call, short, stook, yarrrml

FEED = """
import json, rdflib
from stook.plugin import *

class Feed(Fetcher):
    '''Replays the events of a file, from the cursor on.'''

    def fetch(self, cursor, ctx):
        events = json.loads((ctx.folder / "events.json").read_text())
        for key, content in events[cursor or 0:]:
            yield Deleted(key) if content is None else Document(key, content.encode())
        return Listing(complete=False, cursor=len(events))

class Counted(Step):
    def apply(self, quads, ctx):
        ctx.warn(f"given {ctx.engine.row(f'SELECT count(*) FROM {quads}')[0]}")
        count = f'''SELECT document, graph, subject, '<http://e/count>', chr(34) || count(*) || chr(34)
            FROM {quads} GROUP BY ALL'''
        return f"FROM {quads} UNION ALL {count}"

@hookimpl
def register_steps(register):
    register("counted", Counted)

class Mute(Format):
    def transform(self, documents, ctx):
        return iter(())

@hookimpl
def register_fetchers(register):
    register("feed", Feed)

@hookimpl
def register_formats(register):
    register("mute", Mute)
    register("lazy", "no_such_module:Format")
"""


def test_the_functions_of_the_manual_work(project, install):
    install("stook_campus", re.search(r"```python\n(.*?)```", (ROOT / "docs/functions.md").read_text(), re.DOTALL)[1])
    calls = [call(f"https://example.edu/fn#{name}", name="$(v)") for name in ("initials", "shouted")]
    project.write("t.csv", "id,v\n1,ana lee\n2,\n3,7up\n")
    outcome = stook("map", project.write("m.yml", yarrrml({"p": "e:p", "o": calls})), code=1)
    assert short(outcome) == ['1 p "A. L."', '1 p "ANA LEE!"', '3 p "7UP!"']
    assert "line 4: The function initials cannot read '7up' (a name begins with a letter)" in outcome.err


def test_the_tutorial_begins_with_a_working_plugin_and_ends_in_the_example(project, install):
    blocks, example = defaultdict(list), ROOT / "examples/stook-glossary"
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/plugin-tutorial.md").read_text(), re.DOTALL):
        blocks[language].append(code)
    first, *parts, tests = blocks["python"]
    shown = {
        "pyproject.toml": blocks["toml"][0],
        "stook_glossary.py": "\n\n".join(parts),
        "test_glossary.py": tests,
        "project/farm.glossary": blocks["text"][0],
        "project/lab.glossary": blocks["text"][1],
        "project/stook.yaml": blocks["yaml"][1],
    }
    assert shown == {name: (example / name).read_text() for name in shown}
    assert len(first.splitlines()) < 30
    install("stook_glossary", first)
    project.write("stook.yaml", blocks["yaml"][0]), project.write("farm.glossary", blocks["text"][0])
    assert project.change() == ("changed", 3, 0)
    project.write("farm.glossary", "no colon\n")
    assert "farm.glossary, line 1" in project("sync", code=1).err


def test_a_partial_listing_upserts_deletes_past_the_guard_and_retries_from_storage(project, install):
    import json

    install("feeds", FEED)
    project.configure(a={"from": {"use": "feed"}, "format": {"use": "rdf", "syntax": "ttl"}})
    events = []

    def feed(*more, code=0):
        events.extend(more)
        project.write("events.json", json.dumps(events))
        return project.change(code=code)

    assert feed(["x", "<a:x> a <a:Old> ."], ["x", "<a:x> a <a:T> ."]) == ("changed", 1, 0)
    assert feed(["y", "<a:y> a <a:T> ."], ["z", "broken"], code=1) == ("changed", 1, 0)
    assert feed(code=1) == ("failed", 0, 0)
    assert feed(["x", None], ["y", None], ["z", None]) == ("changed", 0, 2)
    assert project.errors() == []


def test_a_broken_plugin_is_named_and_harms_only_its_sources(project, install):
    install("feeds", FEED)
    install("broken", "raise RuntimeError('boom')")
    project.turtle("a.ttl", ":s :p 1 .")
    project.configure(**{name: {"from": "a.ttl", "format": name} for name in ("mute", "lazy", "unknown", "rdf")})
    outcome = project("sync", "--json", code=1)
    assert [each["status"] for each in outcome.json["sources"]] == ["failed", "failed", "failed", "changed"]
    for cause in ("yielded nothing for 'a.ttl'", "'lazy' of feeds does not load", "broken (RuntimeError: boom)"):
        assert cause in outcome.err
    assert "broken does not load" in stook("plugins").err


@pytest.mark.parametrize("when", ["before_match", "after_match"])
def test_a_step_is_given_the_documents_that_changed(project, install, when):
    install("stook_feed", FEED)
    rule = {"type": "e:T", "against": "a", "fields": {"id": {"path": "e:id", "scorer": "identifier"}}, "threshold": 1}
    project.configure(a={"from": "in", "steps": [{"use": "counted", "when": when}], "match": rule})
    project.turtle("in/x.ttl", ":x :p 1 .")
    project.turtle("in/y.ttl", ":y :p 1 .")
    project.sync()
    project.turtle("in/y.ttl", ":y :p 1 . :z a :T ; :id 7 .")
    project.turtle("in/w.ttl", ":w a :T ; :id 7 .")
    assert project.sync()["notes"] == ["given 5"]
    assert project.select("SELECT ?a ?b { ?a e:count ?b }") == [(f"http://e/{a}", b) for a, b in ("w2", "x1", "y1")]
    project.remove("in/y.ttl")
    project.sync()
    assert project.select("SELECT ?a ?b { ?a e:count ?b }") == [("http://e/w", "2"), ("http://e/x", "1")]


def test_the_documented_target_gets_each_change_once(project, install, monkeypatch):
    [code] = re.findall(r"### Targets.*?```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    hook = (
        "\nfrom stook.plugin import hookimpl\n@hookimpl\ndef register_targets(register): register('patches', Patches)"
    )
    install("patches", code + hook)
    monkeypatch.chdir(project.folder)
    project.configure({"targets": {"log": "patches"}}, a="a.ttl")
    for value in ("one", "one", "two"):
        project.turtle("a.ttl", f":s :p :{value} .")
        project("sync")
    lines = re.sub(r"<http://e/(.*?)>", r"\1", (project.folder / "changes.rdfp").read_text()).splitlines()
    assert lines == ["A s p one graph/a .", "D s p one graph/a .", "A s p two graph/a ."]
    assert "cannot be read back" in project("verify").err
