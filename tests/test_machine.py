"""The state machine and the catalog, where a single process does not show what they promise."""

import importlib
import pkgutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from stook import runs
from stook.catalog.database import REVISION, VERSION_TABLE, metadata
from stook.plugin.host import Plugins
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import records
from stook.runs.machine import Machine
from stook.runs.site import Site
from support import ROOT

FAILURE = pb.Result(failure=pb.Problem(kind=pb.Problem.KIND_SOURCE, message="no", count=1))


@pytest.fixture
def site(project, storage):
    with closing(Site(project.folder, Plugins(), 1 << 28)) as opened:
        yield opened


@pytest.fixture
def machine(site):
    return Machine(site.catalog, site.artifacts)


def status(site, run):
    with site.catalog.read() as db:
        return records.get_run(db, run).status


def test_a_stale_or_repeated_result_is_refused(machine):
    machine.request("a", pb.RunRequest())
    [task_id] = machine.outbox()
    first, second = machine.claim(task_id), machine.claim(task_id)
    result = pb.Result(fetched=pb.Fetched())
    assert [bool(machine.advance(task, result)) for task in (first, second, second)] == [False, True, False]
    assert machine.claim(task_id) is None
    assert [each.stage for each in machine.outbox()] == [pb.STAGE_MATCH]


def test_the_last_part_starts_the_next_stage(machine):
    machine.request("a", pb.RunRequest())
    machine.advance(machine.claim(machine.outbox()[0]), pb.Result(fetched=pb.Fetched(batches=["x", "y"])))
    tasks = [machine.claim(each) for each in machine.outbox()]
    for task in reversed(tasks):
        assert machine.outbox() == []
        files = [pb.LayerFile(artifact=str(task.id.part))]
        machine.advance(task, pb.Result(transformed=pb.Transformed(files=files, changed=True)))
    assert [file.artifact for file in machine.claim(machine.outbox()[0]).state.transformed.files] == ["0", "1"]


def test_a_burst_of_requests_is_one_run_now_and_one_after(site, machine):
    now, *later = (machine.request("a", pb.RunRequest()) for _ in range(5))
    dependant = machine.request("b", pb.RunRequest(after=["a"]))
    assert len(set(later)) == 1
    runs = [now, later[0], dependant]
    assert [status(site, run) for run in runs] == ["running", "queued", "queued"]
    machine.advance(machine.claim(machine.outbox()[0]), FAILURE)
    assert [status(site, run) for run in runs] == ["failed", "running", "queued"]
    machine.advance(machine.claim(machine.outbox()[0]), FAILURE)
    assert status(site, dependant) == "skipped"


def test_a_request_does_not_join_one_that_would_run_before_its_dependency(machine):
    runs = [machine.request(name, pb.RunRequest(after=["a"] * (name == "c"))) for name in "acacc"]
    assert runs == [1, 2, 3, 4, 4]


def test_a_stepwise_run_goes_on_unasked_once_another_waits(machine):
    run = machine.request("a", pb.RunRequest(stepwise=True))
    assert machine.outbox() == []
    machine.request("a", pb.RunRequest())
    assert [task.run for task in machine.outbox()] == [run]


def test_the_migrations_build_the_tables_that_the_code_defines(site):
    for module in pkgutil.iter_modules(runs.__path__, "stook.runs."):  # each defines its own tables
        importlib.import_module(module.name)
    with site.catalog.read() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, metadata) == []


def test_state_from_a_newer_release_is_refused_untouched(university):
    university.sync()
    catalog = university.folder / ".stook/catalog.db"
    with closing(sqlite3.connect(catalog)) as db, db:
        db.execute("UPDATE stook_version SET version_num = '9999'")
    before = catalog.read_bytes()
    assert "A newer Stook wrote this state" in university("sync", code=1).err
    assert catalog.read_bytes() == before


def test_an_idle_sync_imports_nothing_heavy(university):
    university.sync()
    script = "import stook, sys; stook.open(sys.argv[1]).sync(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, university.folder], text=True).split()
    assert {"duckdb", "alembic", "rdflib", "httpx", "lxml", "rich", "sqlalchemy.orm"}.isdisjoint(modules)


def test_the_generated_code_is_current(tmp_path):
    protos = list(ROOT.glob("proto/stook/proto/v1/*.proto"))
    command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}", f"--python_out={tmp_path}", *protos]
    subprocess.run(command, check=True)
    generated = list(tmp_path.rglob("*_pb2.py"))
    assert len(generated) == len(protos)
    for file in generated:
        assert file.read_text() == (ROOT / "shared" / file.relative_to(tmp_path)).read_text(), "Run 'make proto'."
