"""A stage in several parts, on local processes."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from harvested import article, article_set, author, titles
from stook.artifacts import packs
from stook.proto.v1.runs_pb2 import SourceState
from stook_services.app import workers
from stook_services.fetcher import evening
from support import Project


def census(project):
    with closing(sqlite3.connect(project.folder / ".stook/catalog.db")) as db:
        name = SourceState.FromString(db.execute("SELECT state FROM sources").fetchone()[0]).census
    return duckdb.execute(
        "FROM read_parquet(?)", [str(project.folder / ".stook/artifacts" / name[:2] / name)]
    ).fetchall()


def test_workers_take_part_after_part_and_a_dead_one_commits_nothing(project, monkeypatch):
    started, start = [], workers.subprocess.Popen

    def watched(*arguments, **options):
        started.append(child := start(*arguments, **options))
        if len(started) == 1:
            child.kill()
        return child

    monkeypatch.setenv("STOOK_THREADS", "2")
    monkeypatch.setattr(evening, "_DOCUMENT_BYTES", 48 << 20)
    monkeypatch.setattr(workers.subprocess, "Popen", watched)
    project.configure({"store": False}, s={"from": "a.xml", "format": "pubmed"})
    project.write("a.xml", article_set(*map(article, range(1, 6))))
    assert project.change(code=1) == ("failed", 0, 0)
    assert "A worker process ended with code -9" in project.errors()[0]["message"]
    before = len(started)
    project.sync()
    assert (titles(project), len(started) - before) == (["T1", "T2", "T3", "T4", "T5"], 2)
    assert None not in [child.returncode for child in started]


def test_a_first_version_is_counted_as_later_ones_are(tmp_path):
    project = Project(tmp_path / "p").configure({"store": False}, s={"from": "a.xml", "format": "pubmed"})
    project.write("a.xml", article_set(article(1)))
    project.sync()
    project.write("a.xml", article_set(article(1), article(2, authors=author("A") + author("B"))))
    project.sync()
    fresh = project.fresh_copy(tmp_path / "fresh")
    assert fresh.sync()["added"] == len(project.export())
    assert census(fresh) == census(project) != []


@pytest.mark.parametrize("predicates", [0, 63, 64, 130])
def test_a_first_version_is_counted_whatever_its_number_of_predicates(tmp_path, predicates):
    project = Project(tmp_path / "p").configure({"store": False}, s="a.ttl")
    project.turtle("a.ttl", "[] a :C .")
    project.sync()
    said = "".join(f":s{n % 3} :p{n} 1, 2 . :t{n} :p{n} [] ." for n in range(predicates))
    project.turtle("a.ttl", "[] a :C, :D ." + said)
    project.sync()
    fresh = project.fresh_copy(tmp_path / "fresh")
    fresh.sync()
    assert census(fresh) == census(project) != []


def test_workers_that_start_beside_a_fetch_end_even_if_they_get_no_part(project, monkeypatch):
    started, start = [], workers.subprocess.Popen
    monkeypatch.setenv("STOOK_THREADS", "2")
    monkeypatch.setattr(packs, "PACK_BYTES", 1)
    monkeypatch.setattr(workers, "LEAST_PART_BYTES", 1)
    monkeypatch.setattr(workers.subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    project.configure({"store": False}, s={"from": "a.xml", "format": "pubmed"})
    project.write("a.xml", article_set(article(1), article(2)))
    project.sync()
    assert (titles(project), [child.returncode for child in started]) == (["T1", "T2"], [0, 0])
