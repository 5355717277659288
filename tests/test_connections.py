"""An engine may be given the DuckDB instance of an earlier one, but nothing else of it."""

import pytest

from forking import Forked
from stook.tables import connections
from stook.tables.engine import Engine

SETTINGS = "SELECT name, value FROM duckdb_settings() ORDER BY name"
OBJECTS = """SELECT (SELECT count(*) FROM duckdb_tables()), (SELECT count(*) FROM duckdb_functions() WHERE NOT internal
    OR function_name = 'f0'), (SELECT list(database_name ORDER BY database_name) FROM duckdb_databases())"""


def spill(engine):
    engine.rows("SET memory_limit = '20MB'; SET threads = 1")
    engine.table("SELECT hash(i) AS a, hash(i + 1) AS b FROM range(2000000) AS t(i)")
    assert (engine.scratch / "spill").exists()


@pytest.mark.parametrize(
    ("use", "is_kept"),
    [
        (lambda engine: next(engine.batches(f"FROM {engine.strings('abc')}", 1)), True),
        (lambda engine: engine.rows("CREATE MACRO m() AS 1; CREATE TEMP TABLE t AS SELECT 1"), True),
        (lambda engine: engine.rows("SET threads = 7; SET memory_limit = '99MB'"), True),
        (lambda engine: engine.function(lambda text: text, ["TEXT"], "TEXT"), False),
        (spill, False),
    ],
    ids=["tables", "other objects", "settings", "function", "spill"],
)
def test_an_engine_begins_as_new(tmp_path, monkeypatch, use, is_kept):
    monkeypatch.setattr(connections, "_LITTLE_CPU_SECONDS", 1000)
    (earlier := tmp_path / "earlier").mkdir()
    own = tmp_path / "it's \\ é"
    connections._spare.clear()
    with Engine(own, 1 << 28) as engine:
        new = engine.rows(SETTINGS), engine.rows(OBJECTS)
    with Engine(earlier, 1 << 29) as engine:
        use(engine)
    assert (bool(connections._spare), list(earlier.iterdir())) == (is_kept, [])
    with Engine(own, 1 << 28) as engine:
        assert (engine.rows(SETTINGS), engine.rows(OBJECTS)) == new


def test_engines_that_are_open_together_share_nothing(tmp_path):
    with Engine(tmp_path, 1 << 28) as engine:
        engine.rows("SELECT 1")
    with Engine(tmp_path, 1 << 28) as one, Engine(tmp_path, 1 << 28) as other:
        tables = one.strings("a"), other.strings("b")
        assert (one.rows(f"FROM {tables[0]}"), other.rows(f"FROM {tables[1]}")) == ([("a",)], [("b",)])


def test_after_long_work_the_instance_is_closed(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "_LITTLE_CPU_SECONDS", 0)
    with Engine(tmp_path, 1 << 28) as engine:
        engine.rows("SELECT 1")
    assert not connections._spare


FORKING = """
import os, pathlib, sys
from stook.tables import connections, engine
with engine.Engine(pathlib.Path(), 1 << 28) as used:
    connections._LITTLE_CPU_SECONDS = 1000
    used.rows("SELECT 1")
assert connections._spare
if not os.fork():
    os._exit(len(connections._spare))
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_forked_process_inherits_no_instance(tmp_path):
    assert Forked(FORKING, cwd=tmp_path).wait(60) == 0
