"""gc removes what ``keep`` gives up, and nothing that is needed, whatever goes on beside it."""

import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import pytest
import sqlalchemy as sa

import nursery
import stook
from stook.artifacts.store import Artifacts
from stook.catalog import copying
from stook.catalog.database import metadata
from stook.plugin.host import Plugins
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.record import retention
from stook.runs import marks, records
from stook.runs.machine import Machine
from stook.runs.site import Site
from stook_services.app import Stook
from stook_services.app.safety import collecting
from stook_services.app.served import work
from stook_services.loader.store import follower
from support import LOCAL, Project


def edition(project, number, keep=1, **settings):
    project.configure({"keep": keep, "store": False, **settings}, a={"from": "a.ttl", "guard": False})
    project.turtle("a.ttl", f":old :p 0 . :a :p {number} . :only{number} :p 1 .")
    return project


def editions(project, *numbers, **settings):
    for number in numbers:
        edition(project, number, **settings)("sync")
    return project


def kept(project, source="a"):
    return sorted(each["version"] for each in project("log", source, "--json").json["versions"])


def site_of(project):
    return closing(Site(project.folder, Plugins(), 256 << 20))


def test_by_default_every_version_and_run_stays(project):
    editions(project, 1, 2, 3).edit("stook.yaml", '"keep": 1,', "")
    for number in (4, 5):
        project.turtle("a.ttl", f":a :p {number} .")
        project("sync", "--dry-run")
    report = project("gc", "--json").json
    assert (report["versions"], report["runs"], kept(project)) == ([], 0, [1, 2, 3]) and report["artifacts"]
    assert project("inspect", "a", "--run", 2, "--document", "a.ttl").out.count("only2") == 1
    assert "removed by 'stook gc'" in project("diff", "a", "--run", 4, code=1).err
    assert project("diff", "a", "--run", 5, "--json").json["added"] == 1
    project("verify")


@pytest.mark.parametrize("keep", [0, -1, True, 1.5, "some", None])
def test_keep_is_all_or_a_number(project, keep):
    assert "Write all, or a number" in edition(project, 1, keep)("gc", code=2).err


def test_a_dry_run_tells_what_then_goes_and_commands_say_that_it_has(project):
    editions(project, 1, 2, 3, 4, keep=2)
    before = nursery.artifacts(project)
    foreseen = project("gc", "--dry-run", "--json").json
    assert (nursery.artifacts(project), kept(project)) == (before, [1, 2, 3, 4])
    assert project("gc", "--json").json == foreseen | {"dry_run": False}
    assert (len(before) - len(nursery.artifacts(project)), kept(project)) == (foreseen["artifacts"], [3, 4])
    for command in ("export a --version 2", "rollback a 2", "diff a 2 4", "inspect a --version 2", "diff a --run 3"):
        assert "Version 2 of 'a' was removed by 'stook gc'. Versions 3 to 4" in project(*command.split(), code=1).err
    assert "removed by 'stook gc'" in project("inspect", "a", "--run", 1, code=1).err
    assert "Its versions are 3 to 4" in project("export", "a", "--version", 9, code=2).err
    assert "since before version 3" in project("why", "e:old").out
    assert "since version 4" in project("why", "e:a").out
    assert "Version 3 of 'a' removed it" in project("why", "e:only2", code=1).err
    assert "'stook gc'" in project("why", "e:only1", code=1).err


def test_a_target_that_lags_keeps_its_version(project, oxigraph):
    graph = oxigraph.new_graph()
    targets = {"t": {**oxigraph.target, "graph": graph, "publish": "manual"}}
    editions(project, 1, 2, targets=targets)("publish", "t")
    assert "Version 2 of 'a' stays: the target 't' has it" in editions(project, 3, 4, targets=targets)("gc").out
    assert kept(project) == [2, 4]
    project("publish", "t")
    project("gc")
    assert (oxigraph.triples(graph), kept(project)) == (["a p 4", "old p 0", "only4 p 1"], [4])
    oxigraph.insert(graph, ":only2 :p 1")
    assert "still there" in project("verify", code=1).out


def test_stores_that_lag_catch_up(project, tmp_path, monkeypatch):
    """gc knows of one. The other finds its last commit still in the log, but not all the versions that it holds."""
    monkeypatch.setattr(follower, "_CHANGE_COST", 0)
    project.configure({"keep": 1}, a={"from": "a.ttl", "guard": False}, z="z.ttl").turtle("z.ttl", ":z :p 1 .")
    for number in (1, 2, 3):
        project.turtle("a.ttl", f":a :p {number} .")
        project("sync")
        shutil.copytree(project.folder / ".stook/store", tmp_path / str(number))
    for lagging in ("2", "1"):
        shutil.rmtree(project.folder / ".stook/store")
        shutil.copytree(tmp_path / lagging, project.folder / ".stook/store")
        if lagging == "2":
            assert "Version 2 of 'a' stays: the store is at it" in project("gc").out
        project.assert_store_agrees()


def test_the_disk_stays_flat(project, monkeypatch):
    monkeypatch.setattr(retention, "RECENT_RUNS", 2)
    monkeypatch.setattr(layer, "_MOST_FILES", 2)
    sizes = []
    with stook.open(edition(project, 0, 2).folder) as opened:
        for number in range(12):
            edition(project, number, 2)
            opened.sync()
            opened.sync()
            opened.gc()
            with site_of(project) as site, site.catalog.read() as db:
                rows = sum(len(list(copying.rows(db, each))) for each in copying.tables())
            sizes.append((rows, len(nursery.artifacts(project))))
    for early, late in zip(zip(*sizes[3:7], strict=True), zip(*sizes[7:], strict=True), strict=True):
        assert max(late) <= max(early)


def test_a_gc_that_dies_leaves_the_rest_to_the_next(project, tmp_path, monkeypatch):
    editions(project, 1, 2, 3)
    whole = Project(shutil.copytree(project.folder, tmp_path / "whole"))
    whole("gc")
    remove = Artifacts.remove
    monkeypatch.setattr(collecting, "_AT_ONCE", 4)
    monkeypatch.setattr(Artifacts, "remove", lambda self, names: (remove(self, names), 1 / 0))
    while project("gc", code=None).code:
        project("verify")
        assert project.export() == whole.export()
    assert [each.name for each in nursery.artifacts(project)] == [each.name for each in nursery.artifacts(whole)]


def test_nothing_goes_from_a_damaged_record(project):
    editions(project, 1, 2)
    for file in nursery.artifacts(project, "*.pb"):
        file.write_bytes(b"")
    before = nursery.artifacts(project)
    assert "Nothing was removed" in project("gc", code=1).err
    assert (nursery.artifacts(project), kept(project)) == (before, [1, 2])


def test_nothing_goes_from_a_place_that_another_catalog_uses(project, tmp_path, monkeypatch):
    """As when STOOK_DATABASE_URL was forgotten."""
    monkeypatch.setenv("STOOK_ARTIFACTS_URL", (tmp_path / "shared").as_uri())
    editions(project, 1)
    said = edition(Project(tmp_path / "other"), 2)("gc", code=1).err
    assert "another catalog" in said and next(tmp_path.glob("shared/??/*.owner")).name in said
    project("gc")
    project("verify")


def test_an_artifact_is_kept_whatever_field_or_column_names_it(project):
    with site_of(editions(project, 1)) as site:
        inner, in_column, stray = (site.artifacts.put_bytes(each, ".new") for each in (b"1", b"2", b"3"))
        outer = site.artifacts.put_message(pb.Slot(options=inner))
        with site.catalog.write() as db:
            source = records.get_source(db, "a")
            source.state.memo = f'{{"new": "{outer}"}}'
            records.save_source(db, source)
            marks.put(db, "a", "new", in_column)
    project("gc")
    left = {each.name for each in nursery.artifacts(project)}
    assert {inner, outer, in_column} <= left and stray not in left
    assert {each.name for each in copying.tables()} >= metadata.tables.keys()


@pytest.mark.parametrize("keeps_its_lock", [True, False])
def test_a_worker_that_has_stored_garbage_again_loses_nothing(project, storage, monkeypatch, keeps_its_lock):
    """Dry runs leave just the artifacts that the real run then stores, and has yet to hand in."""
    for number in (1, 2):
        edition(project, number)("sync", "--dry-run")
    edition(project, 1)
    stored, waits, perform = threading.Event(), threading.Event(), work.perform

    def paused(task, *more, **options):
        result = perform(task, *more, **options)
        if task.id.stage == pb.STAGE_TRANSFORM and not stored.is_set():
            stored.set()
            assert waits.wait(60)
        return result

    def collect():
        assert stored.wait(60)
        try:
            with Stook(project.folder, watcher=lambda what, *_: "waiting" in what and waits.set()) as opened:
                opened.gc()
            return waits.is_set()
        finally:
            waits.set()

    monkeypatch.setattr(work, "perform", paused)
    with site_of(project) as site, ThreadPoolExecutor() as pool:
        if not keeps_its_lock:
            site.catalog.keeping = nullcontext
        machine, worker = Machine(site.catalog, site.artifacts), work.Worker(site, lambda _: None)
        with site.catalog.read() as db:
            machine.request("a", pb.RunRequest(recipe=records.get_run(db, 2).state.request.recipe, served=True))
        has_waited = pool.submit(collect)
        while waiting := machine.outbox():
            worker.work(waiting[0])
        assert has_waited.result() == keeps_its_lock
    assert len(project.export("a")) == 3
    project("verify")


def test_a_gc_that_has_lost_its_lock_stops(project, shared_state, monkeypatch):
    editions(project, 1, 2)
    needs, engine = collecting.needs, sa.create_engine(os.environ["STOOK_DATABASE_URL"].replace(":", "+psycopg:", 1))

    def cut_off(*arguments):
        with engine.connect() as db:
            db.exec_driver_sql(
                """SELECT pg_terminate_backend(pid, 10000) FROM pg_locks JOIN pg_database ON database = pg_database.oid
                WHERE locktype = 'advisory' AND datname = current_database()"""
            )
        return needs(*arguments)

    monkeypatch.setattr(collecting, "needs", cut_off)
    assert "cannot be used" in project("gc", code=1).err
    engine.dispose()
    assert kept(project) == [1, 2]


def test_other_machines_drop_their_copies(project, shared_state, tmp_path):
    editions(project, 1, 2, 3)
    other = Project(tmp_path / "other")
    removed = edition(other, 3)("gc", "--json").json["artifacts"]
    copies = list(project.folder.glob(".stook/copies/??/*"))
    for copy in copies:
        os.utime(copy, (1, copy.stat().st_mtime - 60))
    with site_of(project) as site:
        collecting.CopyKeeper(site).look()
    assert sum(not copy.exists() for copy in copies) == removed > 0


class Twins:
    """The same things happen to two projects, and only the first is collected."""

    def __init__(self, folder, seed):
        self.dice, self.staff, self.offset = random.Random(seed), nursery.STAFF, 0
        self.keep = 1 + seed % 2
        self.both = Project(folder / "collected"), Project(folder / "whole", LOCAL)
        for project in self.both:
            nursery.plant(project, {"keep": self.keep, "store": False})
        self.run("sync", *nursery.SOURCES)

    def run(self, *command):
        ours, theirs = (project(*command, code=None) for project in self.both)
        assert (ours.code, ours.out) == (theirs.code, theirs.out), (command, ours.err)

    def each(self, change, *arguments):
        for project in self.both:
            change(project, *arguments)

    def step(self, kind):
        """Returns the source that it concerned."""
        dice, word = self.dice, self.dice.choice(["Reed", "Sedge", "Moss", "Fern"])
        match kind:
            case "grow" | "shrink" | "dry run":
                self.staff = [*self.staff, [dice.randrange(99), f"{word} Larkspur"]]
                self.each(nursery.write_staff, self.staff[:1] if kind == "shrink" else self.staff)
                self.run("sync", "staff", *["--dry-run"] * (kind == "dry run"))
            case "settle":
                self.run(dice.choice(["approve", "approve", "discard"]), "staff")
            case "restart":
                self.run("sync", "staff", "c", "--from-stage", "transform")
            case "rollback":
                self.run("rollback", "staff", dice.choice(kept(self.both[0], "staff")))
            case "visit":
                self.each(nursery.write_visits, "Ada Thornapple", f"{word} Larkspur")
                self.each(nursery.write_traits, *dice.sample(["leaf rust", "rust", "frost"], 2))
                self.run("review", dice.choice(["accept", "reject"]), "e:visitor-1", "e:staff-0")
                self.run("sync", "traits", "visits")
                return "visits"
            case "note" | "break":
                self.each(
                    Project.turtle, f"notes/{dice.choice('ab')}.ttl", f":plot :is :{word} ." + " <" * (kind == "break")
                )
                self.run("sync", "notes")
                return "notes"
            case "message":
                self.offset += 1
                self.each(nursery.replay, self.offset, dice.choice("ab"), dice.choice([word, word, None]))
                return "c"
        return "staff"

    def compare(self, source):
        numbers = kept(self.both[0], source)
        assert set(kept(self.both[1], source)[-self.keep :]) <= set(numbers)
        for number in numbers:
            self.run("export", source, "--version", number)
            self.run("inspect", source, "--version", number)
        if len(numbers) > 1:
            self.run("diff", source, numbers[0], numbers[-1], "--rows")


KINDS = ["grow", "grow", "shrink", "dry run", "restart", "rollback", "visit", "note", "break", "message", "message"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("STOOK_TEST_SEEDS", 1))))
def test_whatever_is_kept_equals_a_twin_without_gc(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(layer, "_MOST_FILES", 2)  # so that old layers fall out of use
    twins = Twins(tmp_path, seed)
    collected, removed = twins.both[0], 0
    for kind in twins.dice.sample(KINDS, len(KINDS)):
        for step in [kind, *["settle"] * (kind == "shrink")]:
            source = twins.step(step)
            removed += len(collected("gc", "--json").json["versions"])
            twins.compare(source)
    assert removed
    twins.run("sync", "c", "--from-stage", "transform")
    twins.run("sync", *nursery.SOURCES)
    for command in (["export"], ["annotate", "--text", "leaf rust"], ["review"]):
        twins.run(*command)
    collected("verify")
