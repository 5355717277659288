"""Which document fills a graph does not depend on the road."""

import random

import pytest

from brokers import ROOT, curation, dumped, said
from curations import gene, genes, report
from stook.proto.v1.runs_pb2 import Entry, Position, Write
from stook_services.transformer.ordering import Ordering


def made_up(dice, partitions, rising):
    """Writes, retractions and tombstones. Each key keeps to one partition."""
    messages = []
    for number in range(dice.randrange(1, 25)):
        partition, kind = dice.randrange(partitions), dice.choice("wwwwrt")
        at = Position(lineage="l", partition=partition, offset=number, key=f"{partition}{dice.choice('xy')}")
        at.timestamp = number if rising else dice.randrange(12)
        graph = "" if kind == "t" else dice.choice("abc")
        messages.append(Entry(key=str(number), position=at, graph=graph, artifact=graph, retracts=kind == "r"))
    return messages


def in_batches(batches):
    stored, graphs = {}, {}
    for batch in batches:
        ordering = Ordering(batch, [], lambda names: {n: Write.FromString(stored[n]) for n in names if n in stored})
        stored.update({name: write.SerializeToString() for name, write in ordering.changed.items()})
        graphs |= ordering.winners
    return {graph: entry.key for graph, entry in graphs.items() if entry}


def shuffled(dice, messages):
    """Partitions arrive at any pace, and batches end anywhere."""
    turns = [each.position.partition for each in messages]
    dice.shuffle(turns)
    queues = {
        partition: iter([each for each in messages if each.position.partition == partition]) for partition in turns
    }
    batches = [[]]
    for partition in turns:
        batches[-1].append(next(queues[partition]))
        batches += [[]] * (dice.random() < 0.4)
    return batches


def one_by_one(messages):
    graphs, last = {}, {}
    for each in messages:
        if each.graph:
            graphs[each.graph], last[each.position.key] = None if each.retracts else each, each
        elif (written := last.get(each.position.key)) and graphs[written.graph] is written:
            graphs[written.graph] = None
    return {graph: entry.key for graph, entry in graphs.items() if entry}


@pytest.mark.parametrize("partitions", [1, 3])
@pytest.mark.parametrize("rising", [True, False])
def test_the_winners_do_not_depend_on_batches(partitions, rising):
    for seed in range(400):
        dice = random.Random(seed)
        messages = made_up(dice, partitions, rising)
        whole = in_batches([messages])
        assert in_batches(shuffled(dice, messages)) == whole, seed
        assert in_batches([messages, *shuffled(dice, messages)]) == whole, seed  # all is read again
        if rising or partitions == 1:
            assert whole == one_by_one(messages), seed


def test_a_message_that_fails_displaces_none_in_its_batch(project):
    project.configure(c={"from": {"use": "nats", "url": "never asked", "stream": "S"}, **ROOT})
    texts = [curation("a", 1), curation("a", 2) + "<"]
    project("stream", "replay", "c", project.write("d", dumped((0, n, n, "k", t) for n, t in enumerate(texts))), code=1)
    assert said(project) == {"a": "1"}


def test_any_edits_of_files_that_name_their_graphs_equal_a_fresh_sync(project, tmp_path):
    project.configure(c={"from": "d/", "guard": False, **ROOT})
    dice, files = random.Random(4), {}
    for step in range(15):
        for name in dice.sample("12345", 2):
            if name in files and dice.random() < 0.4:
                project.remove(f"d/{name}.ttl")
                del files[name]
            else:
                files[name] = dice.choice("abc"), str(step)
                project.write(f"d/{name}.ttl", curation(*files[name], "; :part [ :n 1 ]"))
        project.sync()
        assert said(project) == dict(files[name] for name in sorted(files))
    fresh = project.fresh_copy(tmp_path / "fresh")
    fresh.sync()
    assert project.export() == fresh.export()


def test_a_broken_file_keeps_its_graph_and_a_renamed_one_changes_nothing(project):
    project.configure(c={"from": "d/", **ROOT})
    for name in "ab":
        project.write(f"d/{name}.ttl", curation(name, 1, "; :part [ :n 1 ]"))
    project.sync()
    (project.folder / "d/a.ttl").rename(project.folder / "d/z.ttl")
    assert project.change() == ("unchanged", 0, 0)
    project.write("d/z.ttl", curation("a", 2) + curation("c", 2))
    project.remove("d/b.ttl")
    assert project.change(code=1) == ("failed", 0, 0)
    assert project.errors()[0]["file"] == "z.ttl"
    project.write("d/z.ttl", curation("a", 2, "; :part [ :n 1 ]"))
    assert project.change() == ("changed", 1, 5)


def test_a_file_of_messages_is_read_in_the_order_of_its_lines(project):
    lines = [*(report("a", title=f"line {n}") for n in range(1, 12)), report("b"), report("b", statusFlag="Retracted")]
    project.write("all.jsonl", "\n".join([*lines, report("a", statusFlag="In Preparation")]))
    project.write("genes.json", genes(gene(1)))
    project.configure(
        genes={"from": "genes.json", "format": "hgnc"}, c={"from": "all.jsonl", "format": "actionability"}
    )
    project.sync()
    assert project.select("SELECT ?title { [] a obo:SEPIO_0003010 ; rdfs:label ?title }") == [("line 11",)]
