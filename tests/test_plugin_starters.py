"""``stook plugins new``, and what the options of a plugin feed."""

import inspect
import re
import runpy
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from support import ROOT, stook

INPUTS = {
    "records.jsonl": '{"@id": "urn:oak", "@type": "urn:Tree"}\n',
    "trees.txt": "\ufeffoak: English oak\r\n\r\n",
    "terms.ttl": "<urn:oak> <http://www.w3.org/2004/02/skos/core#prefLabel> 'Oak' .",
    **{
        f"{name}.ttl": f"<urn:{name}> a <http://xmlns.com/foaf/0.1/Organization> ; "
        f"<http://www.w3.org/2000/01/rdf-schema#label> '{label}' ; <urn:{says}> 1 ."
        for name, label, says in (("known", "School of Music", "has"), ("incoming", "Music School", "says"))
    },
}


@pytest.fixture
def new(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return lambda *words: [Path(line) for line in stook("plugins", "new", *words).lines]


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("fetcher", "json", "<urn:Tree>"),
        ("format", "class", '"English oak"'),
        ("step", "null", '#label> "Oak"'),
        ("scorer", "My-Scorer_2", "<urn:known> <urn:says>"),
        ("target", "plugins", '"Oak"'),
    ],
)
def test_a_new_package_passes_its_tests_and_does_what_its_readme_says(project, new, install, kind, name, expected):
    readme, settings, module, tests = new(kind, name)
    assert tomllib.loads(settings.read_text())["project"]["dependencies"] == []
    assert kind not in ("format", "scorer") or len(module.read_text().splitlines()) < 30
    install(module.stem, module.read_text())
    for title, test in runpy.run_path(str(tests)).items():
        if title.startswith("test_"):
            (folder := project.folder / title).mkdir()
            test(*[folder for _ in inspect.signature(test).parameters])
    for file, content in INPUTS.items():
        project.write(file, content)
    project.write("stook.yaml", re.search(r"```yaml\n(.*?)```", readme.read_text(), re.DOTALL)[1])
    project("sync")
    assert expected in project("export").out
    if kind == "target":
        with closing(sqlite3.connect("quads.sqlite")) as db:
            assert db.execute("SELECT o FROM quads").fetchall() == [(expected,)]


@pytest.mark.parametrize(
    ("words", "refusal"),
    [
        *((["format", name], "cannot be a plugin's name") for name in ("../up", "a/b", "a\\b", "", "2d", "é", "a b")),
        *((["format", name], "cannot be a plugin's name") for name in ("a.b", "a-", "x" * 61, "a\n", '$a"')),
        (["format", "RDF"], "format 'rdf' of stook has that name"),
        (["format", "taken"], "exists already"),
        (["format", "Taken"], "exists already"),
        (["formats", "a"], "Did you mean 'format'"),
        (["format"], "Write 'stook plugins new"),
        ([], "Write 'stook plugins new"),
    ],
)
def test_a_refusal_writes_nothing(project, new, words, refusal):
    project.write("stook-format-taken/README.md", "mine")
    before = sorted(project.folder.parent.rglob("*"))
    assert refusal in stook("plugins", "new", *words, code=2).err
    assert sorted(project.folder.parent.rglob("*")) == before
    assert Path("stook-format-taken/README.md").read_text() == "mine"


def test_a_strangers_options_feed_check_the_list_and_the_schema(project, install):
    install("stook_glossary", (ROOT / "examples/stook-glossary/stook_glossary.py").read_text())
    project.configure(a={"from": "a.glossary", "format": {"use": "glossary", "languag": "de"}})
    assert "Did you mean 'language'?" in project("check", code=2).err
    assert re.search(r'language +string +"en" +The language of the texts', stook("plugins", "glossary").out)
    assert {each["kind"] for each in stook("plugins", "step", "--json").json["plugins"]} == {"step"}
    assert "Did you mean 'glossary'?" in stook("plugins", "glosary", code=2).err

    schema = jsonschema_rs.validator_for(stook("check", "--schema").json)
    for file in [*ROOT.glob("examples/**/stook.yaml"), *ROOT.glob("services/**/stook.yaml")]:
        schema.validate(YAML(typ="safe").load(file))

    def rule(scorer):
        return {"match": {"type": "a:T", "against": "a", "fields": {"x": {"path": "a:p", "scorer": scorer}}}}

    for source, is_valid in [
        ({"format": {"use": "glossary", "language": "de"}}, True),
        ({"format": {"use": "stook_glossary:glossary", "language": "${LANGUAGE}"}}, True),
        ({"format": {"use": "glossary", "language": 7}}, False),
        ({"format": {"use": "glossary", "languag": "de"}}, False),
        ({"format": "glosary"}, False),
        ({"format": {"use": "rml"}}, False),
        ({"from": {"use": "http", "location": "http://e/", "retries": "many"}}, False),
        ({"steps": {"use": "qualify", "predicates": "a:p", "text": "a", "value": "b", "when": "after_match"}}, True),
        ({"steps": [{"use": "smush", "predicate": "a:p", "when": "never"}]}, False),
        (rule("acronym"), True),
        (rule({"use": "acronym", "more": 1}), False),
    ]:
        assert schema.is_valid({"sources": {"a": {"from": "a", **source}}}) == is_valid, source
    assert not schema.is_valid({"targets": {"a": {"use": "sparql", "update_url": "http://e/", "sourcs": []}}})
