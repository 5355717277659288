"""kill -9 leaves the old version or the new one, and the next sync finishes the job unaided."""

import itertools
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

from faults.arena import Arena
from faults.campaign import Campaign
from faults.places import NoDiskError, start_in
from faults.tripwire import SCRIPT, Tripwire
from forking import Forked
from soak import verdict
from stook.plugin import Context, Document, Format
from stook.tables.engine import Engine
from stook_services.transformer.messages import Isolating
from suites import eventually
from support import Project, mapped, table, yarrrml

# Dies just before its n-th step that changes the disk: an fsync, a rename, a removal or a catalog commit.
DYING = """
import os, shutil, signal, sys, sqlalchemy as sa
from stook_services.cli.application import run
left = int(sys.argv[1])
def step():
    global left
    left -= 1
    if left < 0:
        os.kill(os.getpid(), signal.SIGKILL)
def watch(module, name):
    real = getattr(module, name)
    setattr(module, name, lambda *a, **k: (step(), real(*a, **k))[1])
watch(os, "fsync"), watch(os, "replace"), watch(shutil, "rmtree")
sa.event.listen(sa.Engine, "commit", lambda db: db.connection.driver_connection.total_changes != db.info.get("seen")
    and (db.info.update(seen=db.connection.driver_connection.total_changes), step()))
sys.exit(run(sys.argv[2:]))
"""
COUNTS = "SELECT ?v (COUNT(*) AS ?n) { ?s e:v ?v } GROUP BY ?v"


def edition(project, changed, size):
    project.configure(hr=mapped()).write("m.yml", yarrrml(["e:v", "$(v)"], ["a", "e:T"]))
    project.write("data/t.csv", table("id,v", ([i, "new" if i < changed else "old"] for i in range(size))))


def prepare(project, tmp_path, *, first, changed, size):
    """Leaves the project about to sync. Returns its export and counts before, and after."""
    edition(project, 0, size)
    if not first:
        project.sync()
    edition(project, changed, size)
    fresh = project.fresh_copy(tmp_path / "fresh")
    fresh.sync()
    return [(project.export(), project.select(COUNTS)), (fresh.export(), fresh.select(COUNTS))]


def trial_copy(project, tmp_path):
    shutil.rmtree(tmp_path / "trial", ignore_errors=True)
    return Project(shutil.copytree(project.folder, tmp_path / "trial"))


def assert_recovers(trial, states, versions, *, look_first):
    """Returns which state the kill left, if it looks: a query would repair the store before the sync could."""
    left = states.index((trial.export(), trial.select(COUNTS))) if look_first else None
    assert trial.sync()["version"] == versions
    assert trial("status", "--json").json["targets"][0]["lag"] == 0
    assert (trial.export(), trial.select(COUNTS)) == states[1]
    assert len(list(trial.folder.glob(".stook/store/generation-*"))) == 1
    assert not list(trial.folder.glob(".stook/artifacts/scratch/*"))
    assert "running" not in {run["status"] for run in trial("log", "--json").json["runs"]}
    return left


@pytest.mark.parametrize("first", [True, False], ids=["first sync", "re-sync"])
def test_a_kill_before_each_step_that_changes_the_disk(project, tmp_path, first):
    states = prepare(project, tmp_path, first=first, changed=2, size=40)
    if first:
        shutil.rmtree(project.folder / ".stook")
    seen = set()
    for step in itertools.count():
        trial = trial_copy(project, tmp_path)
        code = Forked(DYING, step, "-p", trial.folder, "sync").wait()
        if code != -signal.SIGKILL:
            break
        seen.add(assert_recovers(trial, states, 2 - first, look_first=step % 2))
    assert (code, seen) == (0, {None, 0, 1})
    assert step > 20


@pytest.mark.parametrize("changed", [2_000, 20_000], ids=["store updated", "store rebuilt"])
def test_a_kill_while_a_large_store_is_written(project, tmp_path, changed):
    states = prepare(project, tmp_path, first=False, changed=changed, size=20_000)
    wire, dice = Tripwire(tmp_path), random.Random(changed)

    def start(trial):
        return start_in(tmp_path, SCRIPT, wire.folder, "-p", trial.folder, "sync")

    assert start(trial_copy(project, tmp_path)).wait() == 0
    _, seconds = wire.sizes()["store"]
    for attempt in range(3):
        wire.arm("store")
        process = start(trial := trial_copy(project, tmp_path))
        eventually(wire.sprung)
        time.sleep(seconds * dice.random())
        process.kill()
        assert process.wait() == -signal.SIGKILL
        wire.release()
        assert_recovers(trial, states, 2, look_first=attempt % 2)


@pytest.mark.parametrize("faults", [{"kill -9": 8, "damaged artifact": 1}, {"full disk": 2}], ids=["kills", "disk"])
def test_the_campaign_in_short(tmp_path, faults):
    campaign = Campaign(seed=1)
    try:
        with Arena(tmp_path, campaign.seed, "embedded", on_small_disk="full disk" in faults) as arena:
            for fault, times in faults.items():
                campaign.strike(arena, fault, times)
    except NoDiskError as error:
        pytest.skip(str(error))
    assert campaign.landed.total() == sum(faults.values())


def test_a_flipped_bit_is_never_read_as_other_data(project, storage):
    """A copy of an object in S3 is fetched again."""
    edition(project, 0, 100)
    project.sync()
    whole, is_copy = project.export(), (project.folder / ".stook/copies").exists()
    layer = max(project.folder.glob(".stook/*/??/*.parquet"), key=lambda file: file.stat().st_size)
    content = layer.read_bytes()
    for place in range(0, len(content), len(content) // 5):
        layer.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        exported = project("export", code=int(not is_copy))
        assert exported.lines == whole if is_copy else f"{layer.name} is damaged" in exported.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs Linux.")
def test_a_disk_that_is_full_for_the_table_engine_is_not_blamed_on_a_message(tmp_path):
    """The stream would go on without it."""

    class Writing(Format):
        def transform(self, documents, ctx):
            yield ctx.engine.write_lines("SELECT 'line'", Path("/dev/full"))

    with Engine(tmp_path, 1 << 28) as engine, pytest.raises(OSError, match="No space left"):
        list(Isolating(Writing(Writing.Options())).transform([Document("message", b"")], Context(engine)))


@pytest.mark.parametrize(
    ("values", "is_flat"),
    [([10, 50, 90, *[100] * 6], True), ([100, 140] * 6, True), ([*[100] * 8, 900], True), (range(100, 145, 5), False)],
    ids=["warming up", "sawtooth", "one peak", "leak"],
)
def test_the_verdict_of_the_soak(values, is_flat):
    assert verdict(list(values), slack=5)[2] == is_flat


def test_syncs_at_once_make_one_version_while_readers_see_only_whole_ones(project, storage):
    edition(project, 0, 5_000)
    for version, changed in enumerate([0, 500, 5_000], 1):
        before = project.select(COUNTS) if changed else []
        edition(project, changed, 5_000)
        syncs = [project.start("sync") for _ in range(3)]
        answers = []
        while not answers or any(each.poll() is None for each in syncs):
            answers.append(project.select(COUNTS))
        reports = sorted(each.communicate()[0].split(":")[1] for each in syncs)
        assert [each.returncode for each in syncs] == [0, 0, 0]
        assert reports == [f" changed, version {version}", *[f" unchanged, version {version}\n"] * 2]
        assert all(answer in (before, project.select(COUNTS)) for answer in answers)
    project.assert_store_agrees()
