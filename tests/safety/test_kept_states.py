"""The state that any release has made opens whole. One of a later release is refused, and stays as it is."""

import gzip
import json
import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

import nursery
from brokers import said
from support import Project

STATES = sorted(Path(__file__).with_name("states").glob("*.tar.xz"))
each_state = pytest.mark.parametrize("state", STATES, ids=[each.name for each in STATES])


@pytest.fixture
def unpacked(state, tmp_path, monkeypatch):
    monkeypatch.setenv("NURSERY_BUS", "never asked")
    with tarfile.open(state) as tar:
        for member in tar:
            Project(tmp_path).write(member.name, tar.extractfile(member).read())
    return tmp_path


def is_within(old, new):
    """A later release may add to a report."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and is_within(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@each_state
def test_a_kept_state_opens_whole(unpacked):
    project = Project(unpacked / "project")
    answers = json.loads((unpacked / "answers.json").read_text())
    for question, answer in answers:
        given = project(*question)
        assert is_within(json.loads(answer), given.json) if "--json" in question else answer == given.out, question
    assert all(word in str(answers) for word in ("a curator", "TR:2", "http://e/individual/", "Gus"))
    status = {each["name"]: each for each in project("status", "--json").json["sources"]}
    assert status["c"]["stream"]["offsets"] == {"0": 5}
    assert (status["staff"]["status"], status["notes"]["rolled_back_to"]) == ("held", 1)

    before = project.export()
    synced = project("sync", *nursery.SOURCES, "--json", code=1).json["sources"]
    unusual = {each["name"]: each["status"] for each in synced if each["status"] != "unchanged"}
    assert (len(synced), unusual) == (4, {"staff": "held", "notes": "failed"})
    project("sync", "c", "--from-stage", "transform")
    assert (project.export(), said(project)) == (before, {"a": "2"})
    project("approve", "staff")
    project("rollback", "staff", 1)
    assert project.export("staff") == project.export("staff", "--version", 1)
    project("gc")
    project("verify")


@each_state
def test_a_kept_backup_is_restored(unpacked):
    restored = Project(unpacked / "restored")
    restored("restore", unpacked / "backup.tar.gz")
    assert restored.export() == Project(unpacked / "project").export()


@each_state
def test_a_kept_state_names_no_folder(unpacked):
    stored = [gzip.decompress((unpacked / "backup.tar.gz").read_bytes()), (unpacked / "answers.json").read_bytes()]
    for content in [*stored, *nursery.contents(unpacked / "project").values()]:
        assert not re.search(rb"/(tmp|home|Users|var|work)/|127\.0\.0\.1", content)


@pytest.fixture
def synced(project):
    project.configure(a="a.ttl").turtle("a.ttl", ":a :p 1 .")
    project("sync")
    return project


def test_a_newer_catalog_is_refused_untouched(synced, tmp_path):
    with closing(sqlite3.connect(synced.folder / ".stook/catalog.db")) as db, db:
        db.execute("UPDATE stook_version SET version_num = '9999'")
    before = nursery.contents(synced.folder)
    commands = [["sync"], ["gc"], ["verify", "--repair"], ["backup", tmp_path / "b"], ["migrate"], ["query", "ASK {}"]]
    for command in commands:
        assert "A newer Stook" in synced(*command, code=1).err
    assert nursery.contents(synced.folder) == before and not (tmp_path / "b").exists()


def test_a_newer_store_is_refused_untouched(synced):
    synced.edit(".stook/store/current.json", '"format": 1', '"format": 2, "more": true')
    before = nursery.contents(synced.folder / ".stook/store")
    synced.turtle("a.ttl", ":a :p 1, 2 .")
    for command in (["sync"], ["query", "ASK {}"], ["verify", "--repair"]):
        assert "A newer Stook wrote the store" in synced(*command, code=1).err
    synced("gc")
    assert nursery.contents(synced.folder / ".stook/store") == before
