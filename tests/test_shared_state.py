"""The catalog in PostgreSQL and the artifacts in S3: what one machine and one disk do not show."""

import os
import shutil
import time

import psycopg
import pytest

from stook.catalog import database
from stook_services.loader.service import LoaderService
from support import Project

shared = pytest.mark.parametrize("storage", ["shared"], indirect=True)


def elsewhere(project, folder):
    """The same project on another machine."""
    return Project(project.fresh_copy(folder).folder)


@shared
def test_another_machine_carries_on_with_nothing_local(university, storage, tmp_path):
    university.sync()
    other = elsewhere(university, tmp_path / "other")
    assert other.export() == university.export()
    other.edit("exports/people.csv", "Ana", "Anna")
    assert other.change() == ("changed", 2, 2)
    assert university.select("SELECT ?name { ex:person-101 foaf:givenName ?name }") == [("Anna",)]
    assert {path.name for path in (other.folder / ".stook").iterdir()} == {".gitignore", "copies", "store"}


@shared
def test_machines_that_start_at_once_set_up_one_catalog_and_make_one_version(university, storage, tmp_path):
    syncs = [elsewhere(university, tmp_path / name).start("sync") for name in "abc"]
    reports = [each.communicate() for each in syncs]
    assert [each.returncode for each in syncs] == [0, 0, 0], reports
    assert sorted(out.splitlines()[1].split(",")[0] for out, _ in reports) == [
        "hr: changed",
        "hr: unchanged",
        "hr: unchanged",
    ]


@shared
def test_a_database_that_crashes_in_mid_run_loses_nothing(university, storage, postgres, monkeypatch):
    university.sync()
    before = university.export()
    university.edit("exports/people.csv", "Ana", "Anna")
    load = LoaderService.load
    with monkeypatch.context() as patch:
        patch.setattr(LoaderService, "load", lambda *call: (postgres.stop(), load(*call))[1])
        outcome = university("sync", code=1)
    postgres.start()
    assert "that the server is up" in outcome.err
    assert university.export() == before
    assert university.sync()["version"] == 2


@shared
def test_a_sync_that_lost_its_turn_commits_nothing(university, storage, postgres, monkeypatch):
    """The restart frees the lock, so another sync overtakes this one."""
    university.sync()
    university.edit("exports/people.csv", "Ana", "Anna")
    load = LoaderService.load

    def overtaken(*call):
        postgres.stop(), postgres.start()
        university.edit("exports/people.csv", "Anna", "Annika")
        assert "hr: changed, version 2" in university.start("sync").communicate()[0]
        return load(*call)

    monkeypatch.setattr(LoaderService, "load", overtaken)
    assert "Interrupted" in university("sync", code=1).err
    assert university.select("SELECT ?name { ex:person-101 foaf:givenName ?name }") == [("Annika",)]


@shared
def test_a_damaged_or_missing_object_is_named_and_never_used(university, storage, s3):
    university.sync()
    bucket = s3.bucket(os.environ["STOOK_ARTIFACTS_URL"])
    names = [each["path"] for each in bucket.list().collect()]
    shutil.rmtree(university.folder / ".stook")
    for name in names:
        bucket.put(name, b"other bytes")
    assert "is damaged in s3://stook/" in university("export", code=1).err
    bucket.delete(names)
    assert "is missing from s3://stook/" in university("export", code=1).err


@shared
def test_a_large_document_travels_compressed_and_comes_back_whole(project, storage, s3, tmp_path):
    project.configure(a="a.ttl").turtle("a.ttl", "# padding\n" * 200_000 + ":s :p 1 .")
    project.sync()
    bucket = s3.bucket(os.environ["STOOK_ARTIFACTS_URL"])
    [packed] = [each for each in bucket.list().collect() if each["path"].endswith(".zst")]
    assert packed["size"] < 10_000
    assert elsewhere(project, tmp_path / "other").change("--from-stage", "transform") == ("unchanged", 0, 0)
    bucket.put(packed["path"], b"other bytes")
    assert "is damaged" in elsewhere(project, tmp_path / "other")("sync", "--from-stage", "transform", code=1).err


@shared
def test_idle_local_copies_are_dropped_and_fetched_again(university, storage):
    university.sync()
    before, copies = university.export(), university.folder / ".stook/copies"
    for file in [copies / "swept", *copies.glob("??/*")]:
        os.utime(file, (time.time() - 8 * 24 * 3600,) * 2)
    assert university.export("structure") == [line for line in before if line.endswith("structure> .")]
    assert len(list(copies.glob("??/*"))) == 1
    assert university.export() == before


@shared
@pytest.mark.parametrize("variable", ["STOOK_DATABASE_URL", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_are_reported_without_them(university, storage, postgres, monkeypatch, variable):
    wrong = os.environ[variable].replace(postgres.password, "hunter-two") if "URL" in variable else "hunter-two"
    monkeypatch.setenv(variable, wrong)
    outcome = university("sync", "--log-level", "debug", code=1)
    assert "Check STOOK_" in outcome.err
    assert "hunter-two" not in repr(outcome)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("STOOK_DATABASE_URL", "mysql://me:hunter-two@127.0.0.1/db"),
        ("STOOK_DATABASE_URL", "postgresql://me:hunter@two@127.0.0.1/db"),
        ("STOOK_DATABASE_URL", "hunter-two"),
        ("STOOK_ARTIFACTS_URL", "s3://me:hunter-two@bucket"),
        ("STOOK_ARTIFACTS_URL", "some/folder"),
    ],
)
def test_a_wrong_url_is_refused_without_being_shown(university, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    told = university("sync", code=2).err
    assert f"{variable} must be" in told
    assert "two" not in told


def test_artifacts_in_another_folder(university, monkeypatch, tmp_path):
    monkeypatch.setenv("STOOK_ARTIFACTS_URL", (tmp_path / "else where").as_uri())
    university.sync()
    assert list(tmp_path.glob("else where/*/*.parquet"))
    monkeypatch.delenv("STOOK_ARTIFACTS_URL")
    assert "Check STOOK_ARTIFACTS_URL" in university("export", code=1).err


@shared
def test_a_shared_catalog_is_set_up_by_itself_but_upgraded_only_when_asked(university, storage, monkeypatch):
    assert university("migrate").lines == ["The catalog is now in format 0001."]
    assert university("migrate").lines == ["The catalog was already in format 0001."]
    with monkeypatch.context() as patch:
        patch.setattr(database, "REVISION", "0002")
        assert "run 'stook migrate'" in university("sync", code=1).err
    with psycopg.connect(os.environ["STOOK_DATABASE_URL"]) as db:
        db.execute("UPDATE stook_version SET version_num = '9999'")
    for command in ("sync", "migrate"):
        assert "A newer Stook" in university(command, code=1).err
