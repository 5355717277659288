"""Inputs that once gave a traceback, an internal error or a crash."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from fuzzed import answer
from stook.catalog.backends import Postgres
from stook.catalog.database import Catalog
from stook.errors import StookError, UnavailableError
from support import short, stook, yarrrml

XML, JSON = "t.xml~xpath", "t.json~jsonpath"
MAPPINGS = {
    "a tag that does not fit": ("m.yml", "authors: x\nmappings: !!null [\n", "m.yml, line"),
    "an escape past Unicode": ("m.yml", r'authors: "\UFFFFFFFF"', "m.yml: This is not valid YAML"),
    "another version of YAML": ("m.yml", "%YAML 1.3\n---\nauthors: x", "m.yml: This is not valid YAML"),
    "half a character": ("m.yml", '\nauthors: "\\ud800"', "m.yml, line 2: A \\u escape gives half"),
    "a name that is none": ("m.yml", yarrrml(["e:p", "$(a)"], source=[XML, "²"]), "not a path in XPath"),
    "a control character": ("m.yml", yarrrml(["e:p", "$(a\x01)"], source=[XML, "/r"]), "not a path in XPath"),
    "a huge index": ("m.yml", yarrrml(["e:p", "$(a)"], source=[JSON, f"$[{'9' * 20}]"]), "is not a JSONPath"),
    "a bad expression": ("m.yml", yarrrml(["e:p", "$(a)"], source=[JSON, "$[?@.a =~ /(/]"]), "is not a JSONPath"),
    "a long file name": ("m.yml", yarrrml(["e:p", "$(a)"], source="x" * 300 + "/t.csv"), "Nothing was written"),
    "a triple term": ("m.ttl", "<m> <http://w3id.org/rml/logicalSource> <<( <a> <b> <c> )>> .", "m.ttl: Triple terms"),
}


@pytest.fixture
def mapped(project):
    for name, content in {"t.csv": "id\n1\n", "t.xml": "<r><a/></r>", "t.json": '[{"id": 1, "a": 1}]'}.items():
        project.write(name, content)
    return lambda name, content: answer(stook, "map", project.write(name, content))


@pytest.mark.parametrize(("name", "content", "words"), MAPPINGS.values(), ids=MAPPINGS)
def test_a_mapping_is_refused_in_plain_words(mapped, name, content, words):
    outcome = mapped(name, content)
    assert outcome.code
    assert words in outcome.err


def test_an_emoji_may_be_written_as_json_writes_it(mapped):
    assert short(mapped("m.yml", yarrrml(["e:p", "\U0001f600"]))) == ['1 p "\U0001f600"']


@pytest.mark.parametrize(
    ("settings", "edn", "words"),
    [
        ("\nstore: !!bool maybe", "", "stook.yaml, line 2: 'maybe' is no valid bool"),
        ("store: !!int ''", "", "stook.yaml, line 1: '' is no valid int"),
        ("store: 0x_", "", "stook.yaml, line 1: '0x_' is no valid int"),
        pytest.param("store: " + "9" * 5000, "", "is no valid int", id="5000 digits"),
        ("include: base.edn", "[{:name #inst {:a 1}}]", "base.edn, line 1: This is not valid EDN"),
        ("include: base.edn", "[{:name #uuid 1}]", "base.edn, line 1: This is not valid EDN"),
        ("include: base.edn", r'[{:name "\ud800"}]', "base.edn, line 1: This is not valid EDN"),
    ],
)
def test_settings_are_refused_in_plain_words(project, settings, edn, words):
    project.write("stook.yaml", settings), project.write("base.edn", edn)
    assert words in project("check", code=2).err


@pytest.mark.parametrize(
    "pattern",
    [
        f"FILTER({'!' * 9990}true)",
        f"FILTER({'1+' * 3000}1)",
        f"FILTER(STRLEN('{'(' * 300}')) # {'{' * 300}\n",
        f"VALUES ?v {{ {'-1.5 <http://e/a/b> e:a-b ' * 11_000} }}",
    ],
    ids=["negations", "additions", "brackets in text", "values"],
)
def test_a_long_query_is_answered(project, pattern):
    project.turtle("a.ttl", ":s :p :o .")
    assert project.configure(a="a.ttl")("query", f"ASK {{ {pattern} }}").out == "true\n"


def test_a_turn_on_postgres_ends_without_the_garbage_collector(postgres):
    backend, connections = Postgres(postgres.new_place()["STOOK_DATABASE_URL"]), []
    sa.event.listen(backend.engine, "connect", lambda connection, _: connections.append(connection))
    with backend.turn(False, None, "") as held:
        assert held
    assert [each.closed for each in connections] == [True]


def test_a_name_that_postgres_cannot_hold_is_no_outage(postgres):
    catalog = Catalog(Postgres(postgres.new_place()["STOOK_DATABASE_URL"]))
    with closing(catalog), pytest.raises(StookError, match="cannot take a value") as refusal, catalog.read() as db:
        db.execute(sa.select(sa.literal("a\0")))
    assert not isinstance(refusal.value, UnavailableError)
