"""A backup is whole or is not made, and a restore gives all of it or nothing."""

import gzip
import io
import json
import shutil
import sqlite3
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import nursery
import stook
from stook.artifacts.store import digest
from stook.record import owners
from stook_services.app import Stook, draining
from stook_services.app.safety import restore
from support import Project, mapped, table, yarrrml


def rows(project, *values):
    project.write("data/t.csv", table("id,v", enumerate(values)))
    return project


def prepared(project, settings=None):
    project.configure(settings, hr=mapped(mapping="data/m.yml", guard=False))
    project.write("data/m.yml", yarrrml(["e:v", "$(v)"]))
    rows(project, "a", "b")("sync")
    return project


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A project with two versions, and its backup. Neither is to be changed."""
    folder = tmp_path_factory.mktemp("made")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("STOOK_URL", "STOOK_DATABASE_URL", "STOOK_ARTIFACTS_URL", "STOOK_STATE_DIR"):
            patch.delenv(name, raising=False)
        project = rows(prepared(Project(folder / "project")), "a", "c")
        project("sync")
        project("backup", folder / "backup.tar.gz")
    return project, folder / "backup.tar.gz"


@pytest.fixture
def copy(made, project):
    shutil.copytree(made[0].folder, project.folder, dirs_exist_ok=True)
    return project


@pytest.fixture
def new(tmp_path):
    return Project(tmp_path / "new")


def members(backup):
    with tarfile.open(backup) as tar:
        return {each.name: tar.extractfile(each).read() for each in tar}


def repacked(found, **manifest):
    found = {**found, "stook-backup.json": json.dumps(json.loads(found["stook-backup.json"]) | manifest).encode()}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in found.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def with_file(found, name):
    files = json.loads(found["stook-backup.json"])["files"] | {name: digest(b"x")}
    return repacked(found | {f"project/{name}": b"x"}, files=files)


def with_newer_catalog(found):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("CREATE TABLE stook_version (version_num); INSERT INTO stook_version VALUES ('9999')")
        return repacked(found | {"catalog.db": db.serialize()}, catalog=digest(db.serialize()))


def test_to_postgres_and_s3_and_back(made, postgres, s3, tmp_path, new):
    original, backup = made
    shared = Project(tmp_path / "shared", postgres.new_place() | s3.new_place())
    shared("restore", backup)
    assert shared("log", "--json").json == original("log", "--json").json
    assert (shared.folder / ".stook/store/current.json").exists() and not (shared.folder / ".stook/catalog.db").exists()
    again = Project(tmp_path / "again", shared.environment)
    assert "is not empty" in again("restore", backup, code=1).err and not list(again.folder.iterdir())

    report = rows(shared, "a", "d").sync()
    assert (report["version"], report["run"], report["added"], report["removed"]) == (3, 3, 1, 1)
    shared("backup", back := tmp_path / "back")
    assert s3.secret.encode() not in gzip.decompress(back.read_bytes())
    new("restore", back)
    assert new("log", "--json").json == shared("log", "--json").json
    assert new.export("hr", "--version", 1) == original.export("hr", "--version", 1)
    assert (rows(new, "a", "d").sync()["run"], new.export()) == (4, shared.export())
    new("verify")


def test_a_sync_without_the_input_removes_nothing(made, new):
    """The mapping's folder is back, and looks like an input that was emptied."""
    new.write("backup", made[1].read_bytes())
    new("restore", new.folder / "backup")
    assert "Put them back" in new("sync", code=1).err
    new("sync", "--from-stage", "transform")
    assert "Put them back" in new("sync", code=1).err
    assert new.export() == made[0].export()
    assert rows(new, "a", "c").change() == ("unchanged", 0, 0) and not new.errors()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole, _: b"", "no backup of Stook's"),
        (lambda whole, _: b"id,name\n", "no backup of Stook's"),
        (lambda whole, _: whole[: len(whole) // 2], "cut short"),
        (lambda whole, _: whole[:-1], "cut short"),
        (lambda whole, _: whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "damaged"),
        (lambda _, found: repacked(dict(list(found.items())[:-1])), "it lacks artifacts/"),
        (lambda _, found: repacked(found | {list(found)[-1]: b"other"}), "does not have its hash"),
        (lambda _, found: repacked(found | {"project/stook.yaml": b"{}"}), "does not have its hash"),
        (lambda _, found: repacked(found | {"../left": b"x"}), "does not list"),
        (lambda _, found: with_file(found, "../left"), "outside the project"),
        (lambda _, found: with_file(found, "data/../../left"), "outside the project"),
        (lambda _, found: with_file(found, ".stook/token"), "outside the project"),
        (lambda _, found: repacked(found, artifacts=["../left"]), "not the name of an artifact"),
        (lambda _, found: repacked(found, format=2, files=None), "A newer Stook made this backup"),
        (lambda _, found: with_newer_catalog(found), "A newer Stook wrote this state"),
    ],
)
def test_a_bad_backup_is_refused_and_nothing_is_written(made, new, tmp_path, spoil, said):
    (bad := tmp_path / "bad").write_bytes(content := spoil(made[1].read_bytes(), members(made[1])))
    assert said in new("restore", bad, code=1).err
    assert (sorted(tmp_path.rglob("*")), bad.read_bytes()) == ([bad, new.folder], content)


def test_a_folder_that_is_not_empty_is_refused(made, copy):
    before = nursery.contents(copy.folder)
    assert "not empty" in copy("restore", made[1], code=1).err
    assert nursery.contents(copy.folder) == before


@pytest.mark.parametrize(("module", "step"), [(restore, "_put"), (owners, "sign")])
def test_a_restore_that_dies_leaves_no_project_and_can_be_run_again(made, new, monkeypatch, module, step):
    with monkeypatch.context() as patch:
        patch.setattr(module, step, lambda *_: 1 / 0)
        new("restore", made[1], code=1)
    assert "There is no stook.yaml" in new("status", code=2).err
    new("restore", made[1])
    assert new.export() == made[0].export()


def test_a_damaged_record_does_not_replace_a_backup_and_is_mended_from_it(made, copy, tmp_path):
    backup = shutil.copy(made[1], tmp_path / "backup")
    for place, file in enumerate(files := nursery.artifacts(copy, "*.p*")):
        file.unlink() if place % 2 else file.write_bytes(b"damaged")
    assert "No backup was made" in copy("backup", backup, code=1).err
    assert backup.read_bytes() == made[1].read_bytes() and not list(tmp_path.glob(".*"))
    said = copy("verify", code=1).err
    assert "needed for the present state of 'hr'" in said and "--from BACKUP" in said
    assert len(copy("verify", "--repair", "--from", backup, "--json").json["mended"]) == len(files)
    assert copy.export("hr", "--version", 1) == made[0].export("hr", "--version", 1)


@pytest.mark.parametrize("name", ["stook.yaml", "data/m.yml", ".stook/catalog.db", "data", "no/such"])
def test_a_backup_replaces_no_part_of_the_project(made, name):
    before = nursery.contents(made[0].folder)
    made[0]("backup", made[0].folder / name, code=2)
    assert nursery.contents(made[0].folder) == before


def test_it_has_the_pinned_files_and_no_secret(project, new, tmp_path, monkeypatch):
    (tmp_path / "m.yml").write_text(yarrrml(["e:v", "$(v)"]))
    project.write("base.edn", "[]")
    project.write(".stook/token", "the-token")
    project.write("./maps/n.yml", yarrrml(["e:w", "$(v)"]))
    sources = {"hr": mapped(mapping="../m.yml"), "n": mapped(mapping="./maps/n.yml", options={"nulls": ["${HUSH}"]})}
    with monkeypatch.context() as patch:
        patch.setenv("HUSH", "the-secret")
        rows(project.configure({"include": "base.edn", "store": False}, **sources), "a")("sync")
    report = project("backup", backup := tmp_path / "backup", "--json").json
    assert [name.rpartition("/")[2] for name in report["files"]] == ["base.edn", "n.yml", "m.yml", "stook.yaml"]
    assert b"the-" not in b"".join(members(backup).values()) and backup.stat().st_mode & 0o077 == 0
    assert "../m.yml lies outside" in new("restore", backup).err
    assert (new.folder / "maps/n.yml").exists() and len(list(new.folder.glob("outside/*/m.yml"))) == 1


def test_it_is_of_one_moment_while_a_sync_and_gc_go_on(copy, new, tmp_path, monkeypatch):
    """It begins in the middle of a run, and gc is called when it has copied nothing yet."""
    copy.edit("stook.yaml", '"base"', '"keep": 1, "base"')
    before, perform, pending = copy.export(), draining.perform, []
    copying, waiting = threading.Event(), threading.Event()

    def back_up():
        with Stook(
            copy.folder, watcher=lambda what, *_: "artifacts" in what and (copying.set(), waiting.wait(60))
        ) as o:
            o.backup(tmp_path / "backup")

    def interrupted(task, *more, **options):
        if task.state.HasField("transformed") and not pending:
            pending.append(pool.submit(back_up))
            assert copying.wait(60)
        return perform(task, *more, **options)

    monkeypatch.setattr(draining, "perform", interrupted)
    with ThreadPoolExecutor() as pool, Stook(copy.folder, watcher=lambda w, *_: "waiting" in w and waiting.set()) as o:
        rows(copy, "x")("sync")
        assert len(o.gc().versions) == 2 and waiting.is_set()
        pending[0].result()
    new("restore", tmp_path / "backup")
    assert new.export() == before
    assert new("log", "--json").json["runs"][0]["message"].startswith("Interrupted")
    assert (rows(new, "x").sync()["version"], new.export()) == (3, copy.export())
    new("verify")


def test_a_store_of_the_lost_history_is_rebuilt(made, copy, new):
    rows(copy, "lost")("sync")
    new("restore", made[1])
    rows(new, "new")("sync")
    shutil.rmtree(new.folder / ".stook/store")
    shutil.copytree(copy.folder / ".stook/store", new.folder / ".stook/store")
    new.assert_store_agrees()


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_target_that_is_ahead_waits_for_verify(project, new, oxigraph, tmp_path, is_shared):
    base = f"{oxigraph.new_graph()}/"
    graph = f"{base}all" if is_shared else f"{base}graph/hr"
    target = {**oxigraph.target, **({"graph": graph} if is_shared else {})}
    prepared(project, {"base": base, "store": False, "targets": {"t": target}})("backup", tmp_path / "backup")
    rows(project, "a", "later")("sync")

    assert "until 'stook verify'" in new("restore", tmp_path / "backup").err
    assert "waits for 'stook verify'" in "".join(new("status", "--json").json["notes"])
    assert "until 'stook verify'" in rows(new, "a", "b", "c")("sync", code=1).err
    [drift] = new("verify", "--json", code=1).json["targets"]
    assert (drift["missing"], drift["lingering"], drift["unknown"]) == (1, not is_shared, is_shared)
    new("publish", "t", code=1)
    assert oxigraph.triples(graph) == ["0 v a", "1 v later"]
    new("verify", "--repair")
    new("sync")
    assert oxigraph.triples(graph) == ["0 v a", "1 v b", *["1 v later"] * is_shared, "2 v c"]


def test_a_target_that_was_never_published_to_waits_too(project, new, oxigraph, tmp_path):
    target = {**oxigraph.target, "graph": (graph := oxigraph.new_graph()), "publish": "manual"}
    prepared(project, {"store": False, "targets": {"t": target}})("backup", tmp_path / "backup")
    new("restore", tmp_path / "backup")
    new("publish", "t", code=1)
    new("verify")
    new("publish", "t")
    assert oxigraph.triples(graph) == ["0 v a", "1 v b"]


def test_sql_tables_wait_for_verify(project, new, tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "orchard.db")) as db:
        db.execute("CREATE TABLE tree (name TEXT UNIQUE)")
        project.configure(trees={"from": "in/", "into": {"database": f"sqlite:///{file}", "maps": "in/"}})
        project.write("in/tree.dupmap", "name\tname\ttext\n")
        project.write("in/a.tree", "name\na\n")
        project("sync")
        project("backup", tmp_path / "backup")
        new("restore", tmp_path / "backup")
        assert "Put them back" in new("sync", code=1).err
        new.write("in/a.tree", "name\na\n")
        new.write("in/b.tree", "name\nb\n")
        assert "until 'stook verify'" in new("sync", code=1).err
        assert db.execute("SELECT count(*) FROM tree").fetchone() == (1,)
        assert "cannot be compared" in new("verify").err
        assert new.change() == ("changed", 1, 0)


def test_python_writes_to_a_stream(made):
    with stook.open(made[0].folder) as opened:
        count = opened.backup(stream := io.BytesIO())
    with tarfile.open(fileobj=io.BytesIO(stream.getvalue())) as tar:
        assert sum(name.startswith("artifacts/") for name in tar.getnames()) == count > 0
