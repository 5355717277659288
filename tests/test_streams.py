"""Streams, on a real NATS server and on Kafka's mock cluster."""

import json
import shutil
import signal
from datetime import UTC, datetime

import pytest

import curations
from brokers import ROOT, KafkaTopic, NatsStream, curation, dumped, said
from servers import Nats, self_signed
from stook_services.fetcher import streaming
from suites import eventually
from support import ROOT as REPOSITORY
from support import yarrrml


@pytest.fixture(params=["nats", "kafka"])
def broker(request):
    return NatsStream(request.getfixturevalue("nats")) if request.param == "nats" else KafkaTopic()


@pytest.fixture
def stream(nats):
    return NatsStream(nats)


def following(project, broker, **settings):
    return project.configure(c={"from": broker.source, **ROOT, **settings})


def test_a_message_replaces_its_graph_and_a_tombstone_removes_it(project, broker):
    following(project, broker)
    assert project.change() == ("changed", 0, 0)
    broker.send(("ka", curation("a", 1, "; :part [ :n 1 ]")), ("kb", curation("b", 1)), ("kc", curation("c", 1)))
    assert project.change() == ("changed", 8, 0)
    assert project.change() == ("unchanged", 0, 0)

    broker.send(("ka", curation("a", 2, "; :part [ :n 1 ]")))
    assert project.change() == ("changed", 1, 1)  # the blank node keeps its label
    broker.send(("kb", None), ("other", curation("c", 2)), ("kc", None), ("unknown", None))
    project.sync()
    assert said(project) == {"a": "2", "c": "2"}
    assert project("why", "e:a", "--json").json["statements"][0]["documents"] == ["http://e/a"]
    project.assert_store_agrees()


def test_a_sync_reads_batch_after_batch_and_reports_the_net_change(project, broker, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_MESSAGES", 3)
    following(project, broker)
    broker.send(curation("a", 0))
    project.sync()
    broker.send(*(curation("ab"[n % 2], n) for n in range(1, 8)), "broken")
    report = project.sync(code=1)
    assert [report[name] for name in ("status", "version", "added", "removed", "errors")] == ["changed", 4, 3, 1, 1]
    assert said(project) == {"a": "6", "b": "7"}


def test_without_a_root_type_each_message_replaces_the_graph_of_the_source(project, stream):
    following(project, stream, root_type=None, graph="e:g")
    stream.send(curation("a", 1), curation("b", 2))
    project.sync()
    assert project.select("SELECT ?a { GRAPH e:g { ?a e:says [] } }") == [("http://e/b",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("this is no Turtle", "not valid Turtle"),
        ("<http://e/a> <http://e/says> 1 .", "no node of the root type <http://e/Curation>"),
        (curation("a", 9) + curation("b", 9), "2 nodes of the root type"),
        ("[] a <http://e/Curation> .", "is blank"),
    ],
)
def test_a_bad_message_is_queued_with_its_position_and_the_stream_goes_on(project, stream, text, cause):
    following(project, stream)
    stream.send(curation("a", 1), text, curation("b", 1))
    assert project.sync(code=1)["errors"] == 1
    assert said(project) == {"a": "1", "b": "1"}
    [error] = project.errors()
    assert cause in error["message"] and "offset 2" in error["file"]
    assert project("inspect", "c", "--document", error["file"]).out == text
    assert project("inspect", "c", "--document", "http://e/b").out == curation("b", 1)

    assert "error queue" in project.sync()["notes"][0]
    assert project("errors", "retry", code=1) and project.errors() == [error]
    project("errors", "dismiss")
    assert project.sync()["notes"] == []


def test_a_retry_never_overwrites_a_newer_message(project, stream):
    shape = (
        "@prefix sh: <http://www.w3.org/ns/shacl#> . [] sh:targetClass :Curation ; sh:property [ sh:path :says ; {} ] ."
    )
    project.turtle("shapes.ttl", shape.format("sh:maxLength 1"))
    following(project, stream, steps=[{"use": "shacl", "shapes": "shapes.ttl"}])
    stream.send(curation("a", 1), *((f"k{name}", curation(name, "long")) for name in "abcd"))
    stream.send(curation("b", 2), ("kc", None))
    assert project.sync(code=1)["errors"] == 4
    assert said(project) == {"a": "1", "b": "2"}

    project.turtle("shapes.ttl", shape.format("sh:maxLength 9"))
    project("errors", "retry")
    assert said(project) == {"a": "long", "b": "2", "d": "long"}
    assert project.errors() == []


def test_a_changed_format_runs_on_the_stored_messages_under_the_guard(project, nats):
    stream = NatsStream(nats)
    source = {"access": "m.json", "referenceFormulation": "jsonpath", "iterator": "$"}
    project.write("m.yml", yarrrml(["a", "e:Curation"], ["e:says", "$(x)"], source=source))
    following(project, stream, format={"use": "rml", "mapping": "m.yml"})
    stream.send('{"id": "a", "x": 1, "y": 2}', '{"id": "b", "x": 3, "y": 4}', "{")
    project.sync(code=1)
    project("errors", "dismiss")
    stream.call("purge_stream", "CURATIONS")
    project.edit("m.yml", "$(x)", "$(y)")
    assert project.change(code=1) == ("changed", 2, 2)
    assert said(project) == {"a": "2", "b": "4"}

    project.edit("m.yml", "e:$(id)", "e:new-$(id)")
    assert project.sync(code=1)["status"] == "held"
    project("approve", "c", code=None)
    stream.send('{"id": "a", "y": 5}')
    project.sync()
    assert said(project) == {"new-a": "5", "new-b": "4"}


def test_curations_follow_the_genes_that_they_look_up(project, stream):
    project.write("genes.json", curations.genes(curations.gene(1), curations.gene(2)))
    project.write("diseases.ttl", curations.diseases(MONDO_1="fever"))
    genes = {"from": "genes.json", "format": "hgnc"}
    reports = {"from": stream.source, "format": "actionability", "after": ["genes", "diseases"]}
    project.configure(genes=genes, diseases="diseases.ttl", c=reports)
    stream.send(
        *(curations.report(name, curations.condition(n)) for name, n in [("a", 2), ("a", 1), ("b", 2), ("c", 1)])
    )
    stream.send(curations.report("c", statusFlag="Retracted"), curations.report("b", statusFlag="In Preparation"))
    assert project.sync("c", code=1)["status"] == "skipped"
    project.sync()
    assert curations.conditions(project) == [("a", "fever, G1"), ("b", "fever, G2")]
    project.edit("genes.json", "G1", "ONE")
    project.sync("genes")
    assert curations.conditions(project) == [("a", "fever, ONE"), ("b", "fever, G2")]


def test_expired_messages_stop_the_stream_until_a_seek(project, nats):
    stream = NatsStream(nats, max_msgs=2)
    following(project, stream)
    stream.send(curation("a", 1))
    project.sync()
    stream.send(*(curation(name, 1) for name in "bcd"))
    for _ in range(2):
        message = project("sync", code=1).err
        assert "expired on the broker: 1 offset from offset 2 on" in message and "stream seek c earliest" in message
    assert "1 offset will not be read" in project("stream", "seek", "c", "earliest").err
    project.sync()
    assert said(project) == dict.fromkeys("acd", "1") and project.errors() == []


def test_a_message_that_its_successor_has_pushed_out_is_no_loss(project, nats):
    stream = NatsStream(nats, max_msgs_per_subject=1)
    following(project, stream)
    project.sync()
    stream.send(("a", curation("a", 1)), ("a", curation("a", 2)))
    project.sync()
    assert said(project) == {"a": "2"}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_stream_that_was_made_anew_is_refused_and_then_wins(project, stream, count):
    following(project, stream)
    stream.send(curation("a", "old"), curation("a", "older"))
    project.sync()
    stream.call("delete_stream", "CURATIONS")
    stream.make()
    stream.send(*[curation("a", "new")] * count)
    assert "made anew" in project("sync", code=1).err
    project("stream", "seek", "c", "earliest")
    project.sync()
    assert said(project) == {"a": "new"}


def test_another_topic_of_that_name_is_noticed_by_its_messages(project):
    first, second = KafkaTopic(), KafkaTopic()
    first.send(curation("a", "old"), second=100)
    following(project, first).sync()
    second.send(curation("b", "new"), curation("a", "new"), second=200)
    assert "made anew" in following(project, second)("sync", code=1).err
    project("stream", "seek", "c", "earliest")
    project.sync()
    assert said(project) == {"a": "new", "b": "new"}


def test_other_subjects_are_another_stream_but_another_address_is_not(project, stream):
    stream.send(("x", curation("a", 1)), ("y", curation("b", 1)))
    stream.source["subject"] = "c.x"
    following(project, stream).sync()
    assert said(project) == {"a": "1"}
    stream.source["url"] += f",{stream.url}"
    assert following(project, stream).change() == ("unchanged", 0, 0)
    del stream.source["subject"]
    assert "the settings now name 'CURATIONS'" in following(project, stream)("sync", code=1).err


def test_all_partitions_are_read_and_the_latest_timestamp_wins(project):
    topic = KafkaTopic()
    following(project, topic)
    topic.send(curation("a", "latest"), curation("b", "lower"), partition=1, second=200)
    project.sync()
    topic.send(curation("a", "late"), partition=3, second=100)
    topic.send(curation("b", "higher"), partition=2, second=200)
    project.sync()
    assert said(project) == {"a": "latest", "b": "higher"}
    assert project("status", "--json").json["sources"][0]["stream"]["offsets"] == {"0": 0, "1": 2, "2": 1, "3": 1}


def test_a_partition_that_is_added_later_is_read_from_its_start(project, monkeypatch):
    from stook_plugins.fetchers.kafka import Kafka

    def fewer(self, ctx, backlog=Kafka.backlog):  # the mock cluster cannot add one
        found = backlog(self, ctx)
        del found.partitions[3]
        return found

    topic = KafkaTopic()
    topic.send(curation("a", 1), partition=3)
    with monkeypatch.context() as patch:
        patch.setattr(Kafka, "backlog", fewer)
        assert following(project, topic).change() == ("changed", 0, 0)
    assert project.change() == ("changed", 2, 0)


def test_clingens_offsets_are_imported(project):
    topic = KafkaTopic()
    topic.send(curation("a", 1), curation("b", 1))
    topic.send(curation("c", 1), partition=2)
    file = following(project, topic).write("partition_offsets.edn", '{["curations" 0] 1, ["other" 2] 7}\n')
    project("stream", "seek", "c", file)
    project.sync()
    assert said(project) == {"b": "1", "c": "1"}
    for position, cause, code in [
        ('{["other" 0] 1}', "It has: other", 2),
        ('{["curations" 0] "x"}', "cannot be read", 2),
        ("{[", "cannot be read", 2),
        ("missing.edn", "neither a position nor a file", 2),
        ("1", "several partitions", 1),
        ("9:0", "no partition 9", 1),
        ("0:3", "Name one of 0 to 2", 1),
    ]:
        assert cause in project("stream", "seek", "c", position, code=code).err


def test_seeking_back_fills_gaps_and_undoes_nothing(project, stream):
    following(project, stream)
    stream.send(curation("a", 1), ("kb", curation("b", 1)), curation("c", 1))
    moment = datetime.now(UTC).isoformat()
    stream.send(("kb", curation("b", 2)), ("kb", None), ("kb", curation("d", 1)), curation("c", 2))
    project("stream", "seek", "c", moment)
    project.sync()
    assert said(project) == {"c": "2", "d": "1"}
    project("stream", "seek", "c", "1")
    assert project.change() == ("changed", 2, 0)
    stream.send(curation("e", 1))
    project("stream", "seek", "c", "latest")
    assert project.change() == ("unchanged", 0, 0)


def test_a_dump_gives_the_same_graph_with_no_broker(project, broker, tmp_path):
    following(project, broker)
    broker.send(("ka", curation("a", "é")), curation("b", 1), ("ka", None), curation("b", 2), "broken")
    project.sync(code=1)
    project("stream", "dump", "c", "-o", tmp_path / "dump.jsonl.gz")
    assert [json.loads(line)["key"].removeprefix("c.") for line in project("stream", "dump", "c").lines] == [
        "ka",
        "any",
        "ka",
        "any",
        "any",
    ]

    elsewhere = project.fresh_copy(tmp_path / "elsewhere")
    elsewhere.configure(c={"from": {"use": "nats", "url": "never asked", "stream": "S"}, **ROOT})
    elsewhere("stream", "replay", "c", tmp_path / "dump.jsonl.gz", code=1)
    assert elsewhere.export() == project.export() != []
    assert [each["file"] for each in elsewhere.errors()] == [each["file"] for each in project.errors()]

    damaged = project.write("d.jsonl", dumped([(0, 99, 9e9, "", curation("z", 1))]) + '{"ofset": 1}\n')
    assert (
        "line 2: This is no line of a dump. Unknown key 'ofset'"
        in project("stream", "replay", "c", damaged, code=1).err
    )
    assert said(project) == {"b": "2"}


def test_following_goes_on_past_an_outage_and_rests_after_a_rollback(project, nats):
    stream = NatsStream(nats)
    stream.send(curation("a", 1))
    process = following(project, stream).start("sync", "--follow")
    try:
        stream.send(curation("a", 2))
        eventually(lambda: said(project) == {"a": "2"})
        nats.stop()
        eventually(project.errors)
        nats.start()
        stream.send(curation("a", 3))
        eventually(lambda: said(project) == {"a": "3"} and not project.errors())

        version = project("status", "--json").json["sources"][0]["version"]
        assert "paused" in project("rollback", "c", version - 1).err
        stream.send(curation("b", 1))
        assert project("status", "--json").json["sources"][0]["stream"]["paused"]
        assert said(project) == {"a": "2"}
        project.sync()
        stream.send(curation("c", 1))
        eventually(lambda: said(project) == {"a": "3", "b": "1", "c": "1"})
    finally:
        process.send_signal(signal.SIGTERM)
        out, _ = process.communicate()
    assert process.returncode == 0 and "c: changed" in out


def test_what_cannot_be_read_is_named_without_the_password(project, monkeypatch):
    with Nats("--user", "u", "--pass", "right-word") as server:
        url = server.url.replace("//", "//u:${WORD}@")
        server.url = server.url.replace("//", "//u:right-word@")
        NatsStream(server, retention="workqueue")
        for word, name, cause in [
            ("wrong-word", "CURATIONS", "Authorization"),
            ("right-word", "curations", "no stream 'curations'"),
            ("right-word", "CURATIONS", "workqueue retention"),
        ]:
            monkeypatch.setenv("WORD", word)
            project.configure(c={"from": {"use": "nats", "url": url, "stream": name}, **ROOT})
            told = project("sync", "--log-level", "debug", code=1).err
            assert cause in told and "-word" not in told


def test_nats_over_tls_with_a_client_certificate(project):
    cert, key = self_signed(project.folder)
    with Nats() as server:
        NatsStream(server).send(curation("a", 1))
        server.stop()
        server.command += ["--tlsverify", "--tlscert", cert, "--tlskey", key, "--tlscacert", cert]
        server.start()
        source = {"use": "nats", "url": server.url.replace("nats:", "tls:"), "stream": "CURATIONS"}
        assert "certificate" in project.configure(c={"from": source, **ROOT})("sync", code=1).err
        source |= {"ca": "cert.pem", "certificate": "cert.pem", "key": "key.pem"}
        assert project.configure(c={"from": source, **ROOT}).change() == ("changed", 2, 0)


def test_a_kafka_login_goes_over_tls_unless_told_otherwise(project, monkeypatch):
    topic = KafkaTopic()
    topic.source |= {"user": "u", "password": "${WORD}"}
    monkeypatch.setenv("WORD", "secret-word")
    monkeypatch.setattr("stook_plugins.fetchers.kafka._TIMEOUT", 1)
    told = following(project, topic)("sync", "--log-level", "debug", code=1).err
    assert "sasl_ssl://" in told and "secret-word" not in told


def test_verify_misses_a_message_that_a_later_one_has_replaced(project, stream):
    following(project, stream)
    stream.send(curation("a", 1), curation("a", 2))
    project.sync()
    [pack] = (project.folder / ".stook/artifacts").glob("*/*.pack")
    stream.send(curation("a", 3))
    project.sync()
    project("verify")
    pack.unlink()
    assert pack.name in project("verify", "--json", code=1).out


def test_the_example_replays(project):
    shutil.copytree(REPOSITORY / "examples/stream", project.folder, dirs_exist_ok=True)
    project("stream", "replay", "dosage", project.folder / "dump.jsonl")
    assert project.select("SELECT ?a ?b { GRAPH ?a { ?a ex:score ?b } }") == [("https://example.org/dosage/1", "3")]


def test_a_source_can_change_between_files_and_a_stream(project, stream):
    project.write("d/a.ttl", curation("a", "file"))
    stream.send(curation("b", "message"))
    files, named = {"from": "d/", "guard": False}, {"guard": False, **ROOT}
    for settings in [files, files | named, {"from": stream.source, **named}, files, {"from": stream.source, **named}]:
        project.configure(c=settings).sync()
        assert sorted(line.split()[2] for line in project.export())[0] == (
            '"file"' if settings["from"] == "d/" else '"message"'
        )
        assert len(project.export()) == 2
