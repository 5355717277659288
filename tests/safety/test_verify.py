"""verify finds what is wrong with the store and the record, and each kind can be mended."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pyoxigraph as ox
import pytest
import rdflib

import nursery
from stook.plugin import Format
from stook.plugin.host import Plugins
from stook.proto.v1 import runs_pb2 as pb
from stook.runs import records
from stook.runs.machine import Machine
from stook.runs.site import Site
from stook.tables.engine import Engine
from stook_services.loader.store.generations import Generations
from support import mapped, table, yarrrml

ODD = ':a :p 01, "1"^^xsd:int, 1.50, 1e0, "x"@EN-gb, "two\\nlines .", [ :p true ] . :g { :a :p 1, :b } _:g { :a :p :c }'


@pytest.fixture
def synced(project):
    project.configure(a="a.trig").turtle("a.trig", ODD)
    project("sync")
    return project


def flip_a_byte(generations):
    file = max(generations.path(generations.current().name).glob("*.sst"), key=lambda each: each.stat().st_size)
    content = file.read_bytes()
    file.write_bytes(content[:9] + bytes([content[9] ^ 1]) + content[10:])


def lose_its_manifest(generations):
    next(generations.path(generations.current().name).glob("MANIFEST-*")).unlink()


def change_it(generations):
    """As a fault in Stook would, so that its files have their checksums."""
    store = ox.Store(generations.path((current := generations.current()).name))
    store.update("DELETE DATA { GRAPH <http://e/g> { <http://e/a> <http://e/p> <http://e/b> } }")
    store.update("INSERT DATA { <http://e/x> <http://e/p> 1 }")
    store.flush()
    del store
    current.checksums.clear()
    generations.switch(current)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [(flip_a_byte, "has changed on the disk"), (lose_its_manifest, "It is damaged"), (change_it, "still there: <http")],
)
def test_the_store_is_checked_and_rebuilt(synced, spoil, said):
    assert "store: no drift" in synced("verify").out
    spoil(Generations(synced.folder / ".stook/store"))
    found = synced("verify", code=1)
    assert said in found.out + found.err
    assert synced("verify", "store", "--repair", "--json").json["store"]["repaired"]
    synced("verify")
    synced.assert_store_agrees()


@pytest.mark.parametrize("pattern", ["*.pack", "*.pb"])
def test_a_forced_sync_stores_recipes_and_documents_again(synced, pattern):
    before = synced.export()
    for file in nursery.artifacts(synced, pattern):
        file.write_bytes(b"damaged")
    synced("verify", code=1)
    synced("sync", "--force")
    assert "needed for" not in synced("verify", "--repair", code=None).err
    synced("gc")
    synced("verify")
    assert synced.export() == before


def test_a_bucket_is_mended_from_local_copies(project, shared_state, s3):
    project.configure({"store": False}, a="a.ttl").turtle("a.ttl", ":a :p 1 .")
    project("sync")
    name = next(project.folder.glob(".stook/copies/??/*.parquet")).name
    s3.bucket(os.environ["STOOK_ARTIFACTS_URL"]).put(name, b"damaged")
    project("verify", code=1)
    assert project("verify", "--repair", "--json").json["mended"] == [name]


class Dice(Format):
    def parse(self, document):
        return rdflib.Graph().parse(data=f'<http://e/a> <http://e/p> "{os.urandom(8).hex()}" .', format="nt")


@pytest.fixture
def reordering(monkeypatch):
    """Makes each Parquet file from then on differ in its bytes, as the order of many rows does."""
    write = Engine.write_parquet

    def rewritten(self, query, parameters=()):
        path, rows = write(self, query, parameters)
        pq.write_table(pq.read_table(path), path)
        return path, rows

    return lambda: monkeypatch.setattr(Engine, "write_parquet", rewritten)


@pytest.mark.parametrize("differs", [False, True])
def test_lost_layers_are_rebuilt_from_the_stored_documents(project, reordering, differs):
    project.configure(a={"from": "a.ttl", "guard": False})
    for body in (ODD.partition(":g")[0], ":a :p 1.50, 2 ."):
        project.turtle("a.ttl", body)
        project("sync")
    project("rollback", "a", 1)
    questions = [["export", "a", "--version", 2], ["export"], ["diff", "a", "--format", "patch"], ["log"]]
    before = [sorted(project(*each).lines) for each in questions]
    project.remove("a.ttl")
    for place, file in enumerate(files := nursery.artifacts(project, "*.parquet")):
        file.unlink() if place % 2 else file.write_bytes(b"damaged")
    if differs:
        reordering()
    assert project("verify", "--repair", "--json").json["mended"] == [each.name for each in files]
    assert [sorted(project(*each).lines) for each in questions] == before
    project.turtle("a.ttl", ":a :p 3 .")
    project("sync")
    assert len(project.export()) == 1
    project("verify")


@pytest.mark.parametrize("cause", ["chance", "a variable", "an open run"])
def test_no_layer_is_replaced_by_one_that_may_differ(project, install, monkeypatch, reordering, cause):
    hook = f"def register_formats(register): register('dice', sys.modules[{__name__!r}].Dice)"
    install("dice", f"import sys\nfrom stook.plugin import hookimpl\n@hookimpl\n{hook}")
    monkeypatch.setenv("NULL", "x")
    project.write("m.yml", yarrrml(["e:v", "$(v)"]))
    project.write("data/t.csv", table("id,v", [[1, "x"], [2, "y"]]))
    source = {"from": "m.yml", "format": "dice"} if cause == "chance" else mapped(options={"nulls": ["${NULL}"]})
    project.configure({"store": False}, a=source)("sync")
    monkeypatch.setenv("NULL", "y" if cause == "a variable" else "x")
    with closing(Site(project.folder, Plugins(), 256 << 20)) as site:
        with site.catalog.read() as db:
            [file] = records.get_source(db, "a").state.published.files
        site.artifacts.remove([file.artifact])
        if cause == "an open run":
            Machine(site.catalog, site.artifacts).request("a", pb.RunRequest(served=True))
    reordering()
    project("verify", "--repair", code=1)
    assert file.artifact in project("verify", code=1).err


@pytest.mark.parametrize("lose", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_a_lost_catalog_does_not_pass_for_a_new_project(synced, tmp_path, lose):
    synced("backup", backup := tmp_path / "backup")
    whole = backup.read_bytes()
    lose(synced.folder / ".stook/catalog.db")
    for command in (["sync"], ["verify", "--repair"], ["backup", backup]):
        assert "The catalog is empty" in synced(*command, code=1).err
    shutil.rmtree(synced.folder / ".stook")
    assert "the project now has none" in synced("backup", backup, code=1).err
    assert backup.read_bytes() == whole
