"""A faulty plugin is named with its package, and harms only what uses it."""

import os

import pytest

from stook.plugin.host import Plugins
from stook_services.app import workers
from stook_services.fetcher import evening, planning
from stook_services.transformer.service import TransformerService
from support import call, mapped, stook, yarrrml

RULE = {"type": "e:T", "against": "sound", "threshold": 1, "fields": {"p": {"path": "e:p", "scorer": "x"}}}
USES = {
    "Fetcher": {"from": {"use": "x"}},
    "Format": {"from": "a.ttl", "format": "x"},
    "Step": {"from": "a.ttl", "steps": ["x"]},
    "Scorer": {"from": "b.ttl", "match": RULE},
    "Function": mapped("t.csv"),
}


def package(kind, body="pass", name="x"):
    return f"""
import sys, rdflib
from stook.plugin import *

def boom(*_): raise RuntimeError("boom")
def leave(*_): sys.exit(0)

class X({kind}):
    {body}

@hookimpl
def register_{kind.lower()}s(register):
    register({name!r}, X)
"""


@pytest.fixture
def sound(project):
    project.turtle("a.ttl", ":a a :T ; :p 'one' .")
    project.turtle("b.ttl", ":b a :T ; :p 'one' .")
    return project


def failure(project, **source):
    """What is said of this source, beside one that syncs."""
    outcome = project.configure({"store": False}, sound="a.ttl", user=source)("sync", "--json", code=1)
    assert {each["name"]: each["status"] for each in outcome.json["sources"]} == {"sound": "changed", "user": "failed"}
    assert "Traceback" not in outcome.err
    return outcome.err


@pytest.mark.parametrize(
    ("code", "metadata", "cause"),
    [
        ("print('noise'); import sys; sys.exit(0)", "", "SystemExit: 0"),
        ("def (", "", "SyntaxError"),
        (package("Format") + "    boom()", "", "RuntimeError: boom"),
        (package("Format") + "    register('x', Format)", "", "two formats as 'x'"),
        (package("Format", name="a b"), "", "registers 'a b' as a name"),
        (package("Format").replace("register_formats", "register_format"), "", "Did you mean 'register_formats'?"),
        (package("Format").replace("(register)", "(register, more)"), "", "more"),
        (package("Format").replace("@hookimpl", ""), "", "Put @hookimpl"),
        (package("Format") + "STOOK_API = 2", "", "needs version 2 of the plugin API"),
        (package("Format"), "Requires-Dist: stook>=99\n", "plugin API of stook>=99"),
        (package("Format", "extensions = 7"), "", "extensions that are no tuple"),
        (package("Format", "Options = dict"), "", "Options that are no model"),
        (package("Format").replace(", X)", ", 'no_such:X')"), "", "No module named 'no_such'"),
    ],
    ids=lambda each: each[-20:],
)
def test_a_package_that_does_not_load(sound, install, code, metadata, cause):
    install("stranger", code, metadata)
    sound.configure(sound="a.ttl", named=USES["Format"], by_extension="a.x").write("a.x", "")
    problems = sound("check", "--json", code=2).json["problems"]
    assert [each.partition(":")[0] for each in problems] == ["named", "by_extension"]
    assert all("stranger" in each and cause in each for each in problems)
    assert cause in str(stook("plugins", "--json").json).replace("\\'", "'")


def test_the_other_commands_go_on_beside_it(sound, install):
    install("stranger", "print('noise'); raise SystemExit(5)")
    install("fitting", package("Format"), "Requires-Dist: stook>=0.1\nRequires-Dist: stook-other>=99\n")
    assert "stranger (SystemExit: 5)" in failure(sound, **USES["Step"])
    assert len(sound("status", "--json", code=None).json["sources"]) == 2
    assert "format" in stook("check", "--schema").json["$defs"]
    assert list(stook("plugins", "--json").json["broken"]) == ["stranger"]
    assert "stranger does not load" in sound.configure(sound="a.ttl")("check").err


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        ("Fetcher", "pass", "abstract"),
        ("Fetcher", "fetch = leave", "SystemExit"),
        ("Fetcher", "def fetch(self): pass", "positional argument"),
        ("Fetcher", "def fetch(*_): yield Document('a', b''); raise ConnectionError('gone')", "gone"),
        ("Fetcher", "def fetch(*_): raise InputError('Meant.')", "Meant."),
        ("Fetcher", "def fetch(*_): yield 'text'", "no Document"),
        ("Fetcher", "def fetch(*_): return []", "returning a Listing"),
        ("Fetcher", "def fetch(*_): yield from (); return Listing(True, {1})", "not JSON"),
        ("Fetcher", "def fetch(*_): yield Deleted(7)", "key as a str, not int"),
        ("Fetcher", "def fetch(*_): yield from (); return Listing(True, kept=iter([7]))", "key as a str, not int"),
        ("Fetcher", "def fetch(*_): raise InputError(KeyError('caught'))", "caught"),
        ("Fetcher", "async def fetch(*_): pass", "async fetch"),
        ("Format", "def split(*_): yield b''", "Yield a Document"),
        ("Format", "def parse(*_): return rdflib.Graph().add([rdflib.URIRef('oak')] * 3)", "in <oak> <oak>"),
        ("Format", "__init__ = leave", "does not start: SystemExit"),
        ("Format", "further_files = boom", "boom"),
        ("Format", "split = leave", "SystemExit"),
        ("Format", "parse = boom", "boom"),
        ("Format", "def transform(*_): yield QuadQuery('FROM nowhere')", "nowhere"),
        ("Step", "apply = leave", "SystemExit"),
        ("Step", "verify = boom", "boom"),
        ("Step", "def verify(*_): yield 'bad'", "Yield a Failed"),
        ("Step", "aply = boom", "does nothing"),
        ("Step", "apply = boom; when = 'before'", "Did you mean 'before_match'?"),
        ("Step", "def apply(*_): pass", "Return SQL"),
        ("Step", "def apply(*_): return 'no SQL'", "Parser"),
        ("Step", "def apply(_, q, c): return f\"SELECT * REPLACE ('bare' AS object) FROM {q}\"", "N-Triples"),
        ("Step", "def apply(_, q, c): return f'SELECT * REPLACE (NULL AS object) FROM {q}'", "NULL"),
        ("Step", "def renames(_, q, c): return f\"SELECT subject AS old, 'bare' AS new FROM {q}\"", "N-Triples"),
        ("Step", "def namespace(*_): return 'no SQL'", "Parser"),
        ("Step", "def namespace(*_): return \"'no IRI'\"", "IRI"),
        ("Scorer", "compare = leave", "SystemExit"),
        ("Scorer", "def compare(*_): return 'high'", "high"),
        ("Function", "namespaces = ('http://e/',)\n    def f(self, v: str) -> str: leave()", "SystemExit"),
        ("Scorer", "def compare(*_): return 30", "gave 30. Give a number from 0 to 1"),
        ("Function", "namespaces = ('http://e/',)\n    def f(self, v): return v", "lacks annotations"),
        ("Function", "namespaces = ('http://e/',)\n    def f(self, v: Text) -> Text: return 'no SQL'", "syntax"),
        ("Function", "namespaces = ('http://e/',)\n    def f(self, v: str) -> int: return 'many'", "many"),
        ("Function", "__init__ = boom", "boom"),
    ],
)
def test_a_plugin_that_fails_in_a_call(sound, install, kind, body, cause):
    install("stranger", package(kind, body))
    sound.write("t.csv", "id\n1\n"), sound.write("m.yml", yarrrml({"p": "e:p", "o": call("http://e/f", v="$(id)")}))
    told = failure(sound, **USES[kind])
    assert f"{kind.lower()} 'x' of stranger" in told
    assert cause in told


@pytest.mark.parametrize("body", ["publish = leave", "publish = print; addresses = property(boom)"])
def test_a_target_that_fails_keeps_no_source_back(sound, install, body):
    install("stranger", package("Target", body))
    outcome = sound.configure({"targets": {"far": "x"}}, sound="a.ttl")("sync", "--json", code=1)
    assert outcome.json["sources"][0]["status"] == "changed"
    assert "target 'x' of stranger failed" in outcome.err
    assert "target 'x' of stranger failed" in sound("status", "--json", code=None).json["targets"][-1]["error"]


@pytest.mark.parametrize("body", ["async def publish(*_): pass", "def publish(*_): yield"])
def test_a_publish_that_would_never_run_does_not_count_as_done(sound, install, body):
    install("stranger", package("Target", body))
    assert "target 'x' of stranger" in sound.configure({"targets": {"far": "x"}}, sound="a.ttl")("sync", code=1).err


def test_a_target_with_one_bare_address_is_filled_again_at_another(sound, install):
    for place in ("/one", "/other"):
        install("stranger", package("Target", f"addresses = {place!r}\n    def publish(*_): print('sent')"))
        outcome = sound.configure({"store": False, "targets": {"far": "x"}}, sound="a.ttl")("sync", "--json")
        assert "sent" in outcome.err
        assert outcome.json["targets"][0]["added"] == 2


@pytest.mark.parametrize("query", ["q", "f'FROM {q};'", "f'SELECT * REPLACE (NULL AS graph) FROM {q} -- all'"])
def test_a_step_may_hand_back_its_quads_in_several_ways(sound, install, query):
    install("stranger", package("Step", f"def apply(_, q, c): return {query}"))
    sound.configure({"store": False}, user=USES["Step"]).sync()
    assert [line.split()[-2] for line in sound.export()] == ["<http://e/graph/user>"] * 2


def test_a_caught_exception_serves_as_a_message(sound, install):
    body = "def fetch(_, c, ctx): ctx.warn(OSError('slow')); yield Failed('a', OSError('gone')); return Listing(True)"
    install("stranger", package("Fetcher", body))
    assert "a: gone" in failure(sound, **USES["Fetcher"])


@pytest.mark.parametrize("reads_others", [True, False])
def test_other_sources_keep_the_classes_and_concepts_of_one_whose_step_breaks(sound, install, reads_others):
    step = package("Step", f"reads_others = {reads_others}\n    def apply(_, q, c): return q")
    install("stranger", step)
    sound.turtle("classes.ttl", ":Sub <http://www.w3.org/2000/01/rdf-schema#subClassOf> :T .")
    sound.turtle("b.ttl", ":b a :Sub ; :p 'one' .")
    sound.write("t.obo", "format-version: 1.2\nontology: t\n\n[Term]\nid: T:1\nname: leaf rust\n")
    sound.turtle("notes.ttl", ":n :about 'leaf rust' .")
    annotate = {"use": "annotate", "text": "e:about", "ontologies": ["T"], "predicate": "e:trait"}
    sound.configure(
        {"store": False},
        sound="a.ttl",
        user={"from": "b.ttl", "match": RULE | {"fields": {"p": {"path": "e:p", "scorer": "identifier"}}}},
        notes={"from": "notes.ttl", "steps": [annotate]},
        classes={"from": "classes.ttl", "steps": ["x"]},
        traits={"from": "t.obo", "ontology": "T", "steps": [] if reads_others else ["x"]},
    ).sync()
    before = sound.export()
    assert not any(line.startswith("<http://e/b>") for line in before)
    assert any("T_1" in line for line in sound.export("notes"))
    install("stranger", "def (")
    report = sound("sync", "--json", code=1).json["sources"]
    assert {each["status"] for each in report if each["name"] in ("user", "notes")} == {"unchanged"}
    assert sound.export() == before


def test_a_target_that_does_not_load_keeps_back_no_source_that_reads_a_server(project, install, vivo_site):
    install("stranger", "def (")
    vivo_site.insert(graph := vivo_site.new_graph(), ":s :p 1")
    project.configure({"targets": {"far": "x"}}, read={"from": vivo_site.target | {"graphs": [graph]}})
    assert project.change(code=1) == ("changed", 1, 0)


def test_a_check_that_fails_is_one_problem_and_shows_no_secret(sound, install, monkeypatch):
    body = "class Options(Options): word: str\n    def check(self, ctx): sys.exit(self.options.word)"
    install("stranger", package("Format", body))
    monkeypatch.setenv("WORD", "open-sesame")
    sound.configure(user={"from": "a.ttl", "format": {"use": "x", "word": "${WORD}"}}, sound="a.ttl")
    assert sound("check", "--json", code=2).json["problems"] == [
        "user: The format 'x' of stranger failed with SystemExit: ${WORD}"
    ]


def test_an_error_in_parse_costs_only_its_document(project, install):
    body = "def parse(self, d): return boom() if d.key == 'b' else rdflib.Dataset().parse(data=d.read())"
    install("stranger", package("Format", body))
    project.turtle("in/a", ":s :p 1 ."), project.turtle("in/b", "")
    assert project.configure(a={"from": "in", "format": "x"}).change(code=1) == ("changed", 1, 0)
    assert [error["file"] for error in project.errors()] == ["b"]
    assert project.export()[0].endswith("<http://e/graph/a> .")


def test_ctrl_c_in_a_plugin_is_no_failure_of_it(sound, install):
    install("stranger", package("Format", "def parse(*_): raise KeyboardInterrupt"))
    sound.configure(user=USES["Format"])("sync", code=130)


def test_a_worker_process_outlives_a_plugin_that_exits(sound, install, monkeypatch):
    install("stranger", package("Format", "def parse(*_): import os; sys.exit(f'in {os.getpid()}.')"))
    for module in (evening, planning, workers):
        monkeypatch.setattr(module, "LEAST_PART_BYTES", 1, raising=False)
    monkeypatch.setenv("STOOK_THREADS", "2")
    sound.turtle("in/a.ttl", ":a :p 1 ."), sound.turtle("in/b.ttl", ":b :p 1 .")
    told = failure(sound, **{"from": "in", "format": "x"})
    assert "format 'x' of stranger failed with SystemExit: in" in told
    assert f"in {os.getpid()}." not in told


def test_a_name_that_two_packages_offer_needs_its_package(sound, install):
    install("stranger", package("Format", "def parse(self, d): return rdflib.Graph().parse(data=d.read())", "rdf"))
    told = failure(sound, **{"from": "b.ttl", "format": "rdf"})
    assert "offered by stook and stranger. Uninstall one, or write 'stook:rdf' or 'stranger:rdf'." in told
    listed = stook("plugins", "rdf", "--json").json["plugins"]
    assert [(each["package"], "Uninstall" in each["error"]) for each in listed] == [("stook", True), ("stranger", True)]
    assert sound.configure(user={"from": "b.ttl", "format": "stranger:rdf"}).change() == ("changed", 2, 0)


def test_an_extension_that_two_packages_claim_needs_a_name(sound, install):
    for name in ("first", "second"):
        install(name, package("Format", "extensions = ['.x', '.ttl']; parse = boom", name))
    assert "Both the format 'first' of first and the format 'second' of second" in failure(sound, **{"from": "a.x"})


def test_uninstalling_a_format_deletes_nothing(project, install):
    body = "def parse(self, d): return rdflib.Graph().parse(data=d.read())"
    install("stranger", package("Format", f"extensions = ('.x',)\n    {body}"))
    project.configure(a={"from": "*.x", "guard": False}).turtle("a.x", ":s :p 1 .")
    project.sync()
    install("stranger", package("Step"))
    assert "install its plugin" in project("sync", code=1).err
    assert len(project.export()) == 1


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (package("Format", "version = '0'"), "needs version 1 of the format 'x' of stranger, and this process has"),
        (package("Format", name="other"), "There is no format 'x'"),
    ],
    ids=["older", "missing"],
)
def test_a_service_with_other_plugins_refuses_the_task(project, install, monkeypatch, code, cause):
    def elsewhere(self, site):
        install("stranger", code)
        made(self, site)
        monkeypatch.setattr(site, "plugins", Plugins())

    install("stranger", package("Format", "extensions = ('.x',); parse = boom"))
    made = TransformerService.__init__
    monkeypatch.setattr(TransformerService, "__init__", elsewhere)
    project.configure(user="a.x").write("a.x", "")
    told = project("sync", code=1).err
    assert cause in told
    assert "for every service" in told
