"""verify finds what is wrong with the store and the record, and each kind can be mended."""

import os

import pyoxigraph as ox
import pytest

import nursery
from stook_services.loader.store.generations import Generations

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
