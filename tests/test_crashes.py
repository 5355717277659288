"""kill -9 leaves the old version or the new one, and the next sync finishes the job unaided."""

import itertools
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest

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
        code = subprocess.run([sys.executable, "-c", DYING, str(step), "-p", trial.folder, "sync"]).returncode
        if code != -signal.SIGKILL:
            break
        seen.add(assert_recovers(trial, states, 2 - first, look_first=step % 2))
    assert (code, seen) == (0, {None, 0, 1})
    assert step > 20


@pytest.mark.parametrize("changed", [2_000, 20_000], ids=["store updated", "store rebuilt"])
def test_a_kill_at_random_moments(project, tmp_path, changed):
    states = prepare(project, tmp_path, first=False, changed=changed, size=20_000)
    started = time.monotonic()
    trial_copy(project, tmp_path).start("sync").communicate()
    whole, dice = time.monotonic() - started, random.Random(changed)
    for attempt in range(8):
        trial = trial_copy(project, tmp_path)
        process = trial.start("sync")
        time.sleep(whole * dice.uniform(0.3, 1))
        process.kill()
        process.communicate()
        assert_recovers(trial, states, 2, look_first=attempt % 2)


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
