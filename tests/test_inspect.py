"""Each stage's stored output can be seen, and a run restarted from it."""

import gzip

import pytest

from support import short

STEPS = [
    {"use": "qualify", "predicate": "e:v", "text": "x", "value": "y"},
    {"use": "smush", "predicate": "e:v"},
    {"use": "qualify", "predicate": "e:v", "text": "y", "value": "z", "when": "after_match"},
]
BROKEN = {"use": "construct", "query": "CONSTRUCT {"}
STAGES = ["transform", "match", "load"]


@pytest.fixture
def synced(project):
    project.turtle("data/a.ttl", ':a :v "x" .')
    project.turtle("data/b.ttl", ':b :v "y" .')
    configured(project).sync()
    return project


def configured(project, *more):
    return project.configure({"store": False}, s={"from": "data/", "steps": [*STEPS, *more]})


def quads(project, stage, *more):
    return short(project("inspect", "s", "--stage", stage, "--format", "ntriples", *more))


def listed(project, *more):
    return {each["key"]: bool(each["error"]) for each in project("inspect", "s", "--json", *more).json["documents"]}


def test_quads_as_each_stage_and_step_left_them(synced):
    expected = {
        "transform": ['a v "x"', 'b v "y"'],
        "qualify": ['a v "y"', 'b v "y"'],
        "smush": ['a v "y"'],
        "link": ['a v "y"'],
        "qualify-2": ['a v "z"'],
        "match": ['a v "z"'],
        "load": ['a v "z"'],
    }
    assert synced("inspect", "s", "--json").json["stages"] == ["fetch", *expected]
    assert {stage: quads(synced, stage) for stage in expected} == expected
    assert quads(synced, "transform", "--document", "b.ttl") == ['b v "y"']
    assert quads(synced, "smush", "--document", "b.ttl") == ['a v "y"']


def test_a_failed_document_and_its_last_good_state(synced):
    good = (synced.folder / "data/a.ttl").read_text()
    synced.write("data/a.ttl", "<cut")
    cut = synced.write("data/c.ttl.gz", gzip.compress(b"<a> <b> <c> .")[:-9]).read_bytes()
    synced.write("data/d.ttl.gz", gzip.compress(good.encode()))
    run = synced.sync(code=1)["run"]
    for chosen in ([], ["--run", run]):
        assert listed(synced, *chosen) == {"a.ttl": True, "b.ttl": False, "c.ttl.gz": True, "d.ttl.gz": False}
        assert synced("inspect", "s", "--document", "a.ttl", *chosen).out == "<cut"
    assert synced("inspect", "s", "--document", "a.ttl", "--version", 1).out == good
    assert synced("inspect", "s", "--document", "d.ttl.gz").out == good
    synced("inspect", "s", "--document", "c.ttl.gz", "-o", copy := synced.folder / "copy")
    assert copy.read_bytes() == cut


def test_each_run_and_version_shows_what_it_had(synced):
    seen = {}

    def sync(*arguments, code=0):
        run = synced.sync(*arguments, code=code)["run"]
        seen[run] = listed(synced, "--run", run), quads(synced, "transform", "--run", run)
        return run

    sync()
    synced.turtle("data/b.ttl", ':b :v "x" .')  # which the steps hide, so that there is no new version
    sync()
    sync()
    synced.turtle("data/c.ttl", ":c :w :d .")
    assert "c w d" in quads(synced, "load", "--run", sync("--dry-run"))
    configured(synced, BROKEN)
    failed = sync(code=1)
    assert seen[failed][1] == ['a v "x"', 'b v "x"', "c w d"]
    assert "It has: fetch, transform." in synced("inspect", "s", "--stage", "load", "--run", failed, code=1).err
    configured(synced)
    synced.remove("data/a.ttl")
    synced.remove("data/b.ttl")
    held = sync(code=3)
    assert (seen[held][0], quads(synced, "load", "--run", held)) == ({"c.ttl": False}, ["c w d"])
    assert f"--run {held}" in synced("inspect", "s").err and quads(synced, "load") == ['a v "z"']
    synced("approve", "s")
    synced("rollback", "s", 1)
    assert (quads(synced, "match"), quads(synced, "load")) == (["c w d"], ['a v "z"'])
    assert quads(synced, "transform", "--version", 3) == ['a v "x"', 'b v "y"']
    assert {run: (listed(synced, "--run", run), quads(synced, "transform", "--run", run)) for run in seen} == seen


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--stage", "smsh"], "Did you mean 'smush'?"),
        (["--document", "a.tl"], "Did you mean 'a.ttl'?"),
        (["--stage", "load", "--document", "x' OR '1"], "no document"),
        (["--run", 9], "no run 9"),
        (["--version", 9], "no version 9"),
        (["--run", 1, "--version", 1], "not both"),
    ],
)
def test_a_wrong_call_says_what_there_is(synced, arguments, message):
    assert message in synced("inspect", "s", *arguments, code=2).err


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("ending", ["failed", "held", "failed first", "failed document"])
def test_a_run_restarts_at_any_stage_without_its_input(project, stage, ending):
    project.turtle("data/old.ttl", ":o :w :p .")
    if ending != "failed first":
        configured(project).sync()
    project.turtle("data/new.json" if ending == "failed document" else "data/new.ttl", ':n :v "x" .')
    if ending == "held":
        project.remove("data/old.ttl")
    code = 3 if ending == "held" else 1
    configured(project, *[BROKEN] * (ending in ("failed", "failed first"))).sync(code=code)
    (project.folder / "data").rename(project.folder / "away")
    source = {"from": "data/", "format": {"use": "rdf", "syntax": "turtle"}, "steps": STEPS[:1], "guard": False}
    project.configure({"store": False}, s=source).sync("--from-stage", stage)
    assert quads(project, "load") == ['n v "y"', *["o w p"] * (ending != "held")]
    assert project.errors() == []
