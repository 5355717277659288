"""A source whose destination is SQL tables."""

import os
import subprocess

import pytest

from stook_services.app import draining
from support import ROOT, STOOK, Project


@pytest.fixture
def project(lite):
    into = {"database": "sqlite:///orchard.db", "maps": "maps/"}
    return Project(lite.folder).configure(trees={"from": "in/", "into": into})


def test_only_new_changed_and_failed_files_are_loaded(lite, project):
    lite.write("a.tree", "name|plot_name\na|north\n")
    lite.write("b.tree", "name|plot_name\nb|east\n")
    assert project.change("--dry-run", code=1) == ("changed", 1, 0)
    assert not lite.column("name") and not project.errors()
    assert project("sync", code=1).out == "trees: changed: 1 row loaded, 0 updated; 1 error\n"
    [error] = project.errors()
    assert (error["source"], error["file"], error["line"]) == ("trees", "b.tree", 2)
    assert "'east' is unknown" in error["message"] and "skip_rejects: true" in error["message"]
    assert project.change(code=1) == ("failed", 0, 0)

    lite.run("DELETE FROM tree; INSERT INTO plot (name) VALUES ('east')")
    assert project.change() == ("changed", 1, 0)
    assert (lite.column("name"), project.errors()) == (["b"], [])
    project.remove("in/b.tree")
    project.edit("maps/tree.nmap", "a comment", "another comment")
    assert project.change() == ("unchanged", 0, 0)
    assert project.change("--force") == ("changed", 1, 0)
    assert lite.column("name") == ["b", "a"]
    assert [(each["status"], each["version"]) for each in project("status", "--json").json["sources"]] == [("ok", None)]
    assert "fills SQL tables" in project("diff", "trees", code=2).err
    log = project("log", "--json").json
    assert (log["versions"], log["runs"][0]["message"]) == ([], "1 row loaded, 0 updated.")


def test_skipped_rows_stay_queued_until_their_file_changes(lite, project):
    project.edit("stook.yaml", '"maps":', '"skip_rejects": true, "on_conflict": "update", "maps":')
    lite.write("a.tree", "name|plot_name|age\na|north|1\nb|east|2\n")
    assert project.change(code=1) == ("changed", 1, 0)
    assert project.change(code=1) == ("unchanged", 0, 0)
    assert [(each["kind"], each["line"]) for each in project.errors()] == [("value", 3)]
    lite.write("a.tree", "name|plot_name|age\na|north|3\n")
    assert (project.sync()["updated"], lite.column("age")) == (1, [3])


def test_a_dismissed_file_is_left_alone_and_later_sources_run(lite, project):
    project.edit("stook.yaml", '"trees": {', '"g": {"from": "g.ttl", "after": "trees"}, "trees": {')
    project.turtle("g.ttl", ":s :p 1 .")
    lite.write("notes.md", "hello")
    assert project.sync(code=1)["status"] == "skipped"
    project("errors", "dismiss")
    assert project.change() == ("changed", 1, 0)


def test_a_task_that_is_done_twice_adds_nothing_twice(lite, project, monkeypatch):
    perform = draining.perform
    monkeypatch.setattr(draining, "perform", lambda *given, **named: perform(*given) and perform(*given, **named))
    lite.write("a.tree", "name|plot_name\na|north\n")
    project.sync()
    assert lite.column("name") == ["a"]


def test_check_reads_settings_maps_and_headers(lite, project):
    lite.write("a.tree", "name|plot_nme\na|north\n")
    assert "Did you mean 'plot_name'?" in project("check", code=2).err
    project.write("maps/crop.nmap", "a\tb\n")
    assert "crop.nmap, line 1, needs 6 fields" in project("check", code=2).err
    project.edit("stook.yaml", '"maps":', '"map":')
    assert "Did you mean 'maps'?" in project("check", code=2).err
    project.configure(trees={"from": "in/", "into": {"database": "x"}, "format": "rdf"})
    assert "Remove 'format'" in project("sync", code=2).err


def test_the_example(tmp_path):
    environment = os.environ | {"PATH": f"{os.path.dirname(STOOK)}{os.pathsep}{os.environ['PATH']}"}  # noqa: PTH120
    demo = ["sh", ROOT / "examples/breeding/demo.sh", tmp_path / "demo"]
    done = subprocess.run(demo, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "6\tpanel.marker" in done.stdout and "'Mixd' is unknown" in done.stderr
    assert "markers: changed: 2 rows loaded" in done.stdout


def test_what_is_for_graphs_says_so(lite, project):
    lite.write("a.tree", "name|plot_name\na|north\n")
    assert "would change: 1 row loaded" in project("sync", "--dry-run").out
    assert "fills SQL tables" in project("adopt", "trees", "g.ttl", "--graph", "http://e.org/g", code=2).err
    target = '"targets": {"t": {"use": "sparql", "update_url": "http://127.0.0.1:1/", "sources": ["trees"]}}'
    project.edit("stook.yaml", '"sources":', f'{target}, "sources":')
    assert "fills SQL tables" in project("check", code=2).err


def test_a_password_that_is_written_out_is_not_stored(pg):
    project = Project(pg.folder).configure(trees={"from": "in/", "into": {"database": pg.url, "maps": "maps/"}})
    pg.write("a.tree", "name|plot_name\na|north\n")
    assert project.change() == ("changed", 1, 0)
    stored = [path.read_bytes() for path in (pg.folder / ".stook").rglob("*") if path.is_file()]
    assert any(b":***@" in each for each in stored) and not any(b"owners-word" in each for each in stored)
