"""A quad goes when no document of any source still asserts it."""

import os
import shutil

import pytest

from stook_services.loader.store import follower
from support import XSD, mapped, yarrrml

VALUES = "SELECT ?o { e:s e:p ?o }"


@pytest.fixture(autouse=True, params=["rebuilt", "updated"])
def store_path(request, monkeypatch):
    """Small stores are rebuilt, so make each way in turn the cheaper one."""
    monkeypatch.setattr(follower, "_CHANGE_COST", 0 if request.param == "updated" else 10**9)


@pytest.fixture(params=["two files", "two sources in one graph", "two graphs"])
def pair(request, project):
    """Writes what a.ttl and b.ttl say of e:s, and syncs."""
    if request.param == "two files":
        project.configure(both="*.ttl")
    else:
        graph = {"graph": "e:g"} if request.param != "two graphs" else {}
        project.configure(a={"from": "a.ttl", **graph}, b={"from": "b.ttl", **graph})

    def say(a, b):
        for name, value in (("a", a), ("b", b)):
            project.turtle(f"{name}.ttl", f":{name} :is :here ." + (f":s :p {value} ." if value else ""))
        project.sync()
        project.assert_store_agrees()
        return project.select(VALUES)

    return say


@pytest.mark.parametrize("order", [1, -1])
def test_a_shared_triple_counts_once_and_survives_until_the_last_drops_it(pair, order):
    assert pair("'x'", "'x'") == [("x",)]
    assert pair(*["'x'", None][::order]) == [("x",)]
    assert pair(None, None) == []


def test_a_shared_triple_goes_when_both_drop_it_at_once(pair, project):
    pair("'x'", "'x'")
    assert pair(None, None) == []
    assert not [line for line in project.export() if '"x"' in line]


def test_a_triple_can_move_in_one_edit(pair):
    pair("'x'", None)
    assert pair(None, "'x'") == [("x",)]
    assert pair("'x'", None) == [("x",)]


@pytest.mark.parametrize("order", [1, -1])
def test_two_spellings_of_an_integer_export_exactly_and_outlive_each_other(pair, project, order):
    assert pair("01", "1") == [("1",)]
    objects = [line.split()[2] for line in project.export() if line.startswith("<http://e/s>")]
    assert sorted(objects) == [f'"01"^^<{XSD}integer>', f'"1"^^<{XSD}integer>']
    assert pair(*[["01", None], [None, "1"]][order < 0]) == [("1",)]
    assert pair(None, None) == []


def test_a_triple_in_two_graphs_counts_once_and_from_chooses_the_graphs(project):
    project.configure(a="a.ttl", b="b.ttl")
    project.turtle("a.ttl", ":s :p 1, 2, 3 .")
    project.turtle("b.ttl", ":s :p 3 ; :from 4 .")
    project.sync()
    assert project.select("SELECT (COUNT(*) AS ?n) { ?s e:p ?o }") == [("3",)]
    assert project.select("SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s e:p 3 } }") == [("2",)]
    assert project.select("SELECT ?o FROM <http://e/graph/b> { ?s e:p ?o }") == [("3",)]
    assert project.select("SELECT ?from { ?s e:from|e:p ?from } # from") == [("1",), ("2",), ("3",), ("4",)]


def test_an_emptied_graph_is_no_longer_listed(project):
    project.configure(a="a.trig").turtle("a.trig", ":s :p 1, 2 . :g { :s :p 3 }")
    project.sync()
    project.turtle("a.trig", ":s :p 1, 2 .")
    project.sync()
    assert project.select("SELECT ?g { GRAPH ?g {} }") == [("http://e/graph/a",)]


def test_a_store_that_was_off_or_deleted_catches_up(project):
    sources = {name: {"from": f"{name}.ttl", "graph": "e:g", "guard": False} for name in "ab"}
    for store, a, b in [(True, "1, 01, 2", "2, 3"), (False, "1, 3", "4"), (False, "01, 5", "3"), (True, "01", "3")]:
        project.configure({"store": store}, **sources)
        project.turtle("a.ttl", f":s :p {a} .")
        project.turtle("b.ttl", f":s :p {b} .")
        project.sync()
    assert project.select(VALUES) == [("1",), ("3",)]
    shutil.rmtree(project.folder / ".stook/store")
    assert project("status", "--json").json["targets"][0]["position"] == 0
    assert project.select(VALUES) == [("1",), ("3",)]


def test_a_store_of_another_history_is_rebuilt(project):
    project.configure(a="a.ttl").turtle("a.ttl", ":s :p 1 .")
    project.sync()
    for file in project.folder.glob(".stook/catalog.db*"):
        file.unlink()
    shutil.rmtree(project.folder / ".stook/artifacts")
    project.turtle("a.ttl", ":s :p 2 .")
    assert project.sync()["version"] == 1
    assert project.select(VALUES) == [("2",)]


def test_compacting_the_store_keeps_its_content_and_one_generation(project, monkeypatch):
    monkeypatch.setattr(follower, "_MOST_LOOSE_FILES", 0)
    project.configure(a="a.ttl")
    for value in range(3):
        project.turtle("a.ttl", f":s :p {value}, 9 .")
        project.sync()
    assert project.select(VALUES) == [("2",), ("9",)]
    assert len(list(project.folder.glob(".stook/store/generation-*"))) == 1


def test_a_changed_mapping_reruns_and_a_touched_file_does_not(project):
    project.configure(hr=mapped()).write("m.yml", yarrrml(["e:p", "$(name)"]))
    data = project.write("data/t.csv", "id,name\ns,x\n")
    project.sync()
    os.utime(data, (1, 1))
    project.write("data/unrelated.txt", "not in the mapping")
    idle = project("sync", "--log-level", "info")
    assert "hr: fetch" in idle.err
    assert "hr: transform" not in idle.err

    project.write("m.yml", yarrrml(["e:p", "$(name)!"]))
    assert project.change() == ("changed", 1, 1)
    project.write("data/t.csv", "id,name\ns,y\n")
    os.utime(data, (1, 1))  # the same size and time
    assert project.change() == ("changed", 1, 1)
    assert project.select(VALUES) == [("y!",)]


def test_a_renamed_file_changes_only_the_provenance(project):
    project.configure(a="in").turtle("in/old.ttl", ":s :p 1 .")
    project.sync()
    (project.folder / "in/old.ttl").rename(project.folder / "in/new.ttl")
    assert project.change() == ("unchanged", 0, 0)
    assert project("why", "e:s", "--json").json["statements"][0]["documents"] == ["new.ttl"]
