"""Whatever happens to a service, a server or a message, the run ends, with exactly one new version."""

import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from brokers import ROOT, NatsStream, curation, said
from endpoints import KB2
from faults.arena import Arena
from faults.campaign import Campaign
from faults.places import NatsCluster
from stook.errors import StookError
from stook.proto.v1 import runs_pb2 as pb
from stook_services.app.served.patience import unless_it_hangs
from suites import Service, Suite, eventually
from support import on_nats

STAGES = ["fetch", "transform", "match", "load"]


def stalled(suite, stage):
    """Begins a run with a new change, and returns it with the service that is about to end the stage."""
    people = suite.project.folder / "exports/people.csv"
    people.write_text(people.read_text().replace(",Ana", ",Anaa"))
    suite.before = len(suite.project("log", "hr", "--json").json["versions"])
    suite.close_gate(stage)
    return suite.trigger("hr"), suite.waiting_at(stage)


def assert_ends_well(suite, run):
    outcome = suite.outcome(run)
    assert (outcome["status"], outcome["version"]) == ("changed", suite.before + 1)
    assert suite.project.change() == ("unchanged", 0, 0)
    assert len(suite.project("log", "hr", "--json").json["versions"]) == suite.before + 1
    assert suite.project.export() == suite.embedded_export()
    suite.project.assert_store_agrees()


def test_the_campaign_in_short_on_services(tmp_path, postgres, s3):
    campaign = Campaign(seed=1)
    with (
        NatsCluster() as nats,
        Arena(tmp_path, campaign.seed, "distributed", {"postgres": postgres, "s3": s3, "nats": nats}) as arena,
    ):
        campaign.strike(arena, "kill -9", 8)
        for fault in ("gateway killed", "damaged artifact", "nats away", "postgres away", "s3 away", "target away"):
            campaign.strike(arena, fault, 1)
    assert campaign.landed.total() == 14


def test_all_in_one_process_carries_on_after_a_kill(tmp_path):
    campaign = Campaign(seed=1)
    with Arena(tmp_path, campaign.seed, "one process") as arena:
        campaign.strike(arena, "kill -9", 2, ["transform", "commit"])
    assert campaign.landed.total() == 2


def test_nats_comes_back_empty_in_mid_run_and_health_says_so(distributed, nats):
    with distributed() as suite:
        suite.project.sync()
        run, worker = stalled(suite, "transform")
        nats.stop()
        try:
            suite.open_gate("transform")
            eventually(lambda: suite.http.get("/readyz").status_code == 503)
            eventually(lambda: "NOT_SERVING" in worker.grpcurl("grpc.health.v1.Health/Check").stdout)
            assert suite.http.get("/healthz").status_code == 200
            assert '"SERVING"' in worker.grpcurl("grpc.health.v1.Health/Check", {"service": "live"}).stdout
            assert suite.project.select("SELECT ?n { ex:person-102 foaf:givenName ?n }") == [("Bo",)]
            shutil.rmtree(nats.folder / "jetstream")
        finally:
            nats.start()
        eventually(lambda: suite.http.get("/readyz").status_code == 200)
        assert_ends_well(suite, run)


def test_work_that_hangs_fails_its_run_and_the_service_goes_on(university, tmp_path):
    with Suite(university, tmp_path, STOOK_TASK_SECONDS="6") as suite:
        suite.close_gate("transform")
        assert "no progress for 6 s" in suite.outcome(suite.trigger("structure"))["message"]
        assert university.sync("hr", code=1)["status"] == "skipped"
        suite.open_gate("transform")
        assert university.sync()["version"] == 1
        assert university.errors() == []


def test_work_that_shows_progress_has_no_deadline_and_work_that_was_given_up_ends_at_its_next():
    def busy(progress):
        end = time.monotonic() + 1.5
        while time.monotonic() < end:
            progress(0, None)
            time.sleep(0.01)
        return "done"

    def stuck(progress):
        woken.wait()
        with pytest.raises(StookError):
            progress(0, None)
        ended.set()

    woken, ended = threading.Event(), threading.Event()
    assert unless_it_hangs(busy, 1) == "done"
    assert unless_it_hangs(stuck, 0.01) is None
    woken.set()
    assert ended.wait(60)


def test_a_loader_publishes_with_no_gateway_heeds_store_false_and_counts_for_readiness(
    distributed, university, nats, vivo_site
):
    stream = NatsStream(nats)
    settings, source = {"targets": {"t": vivo_site.target}}, {"from": stream.source, **ROOT}
    university.configure(settings | {"store": False}, c=source)
    with distributed() as suite:
        loader = suite["loader"]
        suite.gateway.kill()
        stream.send(curation("a", 1))
        eventually(lambda: "a says 1" in vivo_site.triples(KB2))
        assert not list(loader.folder.glob("store/generation-*"))

        university.configure(settings, c=source)
        suite.gateway.start()
        eventually(lambda: list(loader.folder.glob("store/current.json")) and len(suite.gateway.said("Ready.")) > 1)
        assert said(university) == {"a": "1"}
        loader.kill()
        eventually(lambda: suite.http.get("/readyz").status_code == 503)
        loader.start()
        eventually(lambda: suite.http.get("/readyz").status_code == 200)


def test_a_frozen_catalog_shows_in_health_and_queries_go_on(distributed, postgres):
    with distributed() as suite:
        suite.project.sync()
        main = postgres.process.pid
        frozen = [main, *map(int, subprocess.check_output(["pgrep", "-P", str(main)]).split())]
        try:
            for process in frozen:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGSTOP)
            assert suite.project.select("SELECT ?n { ex:person-102 foaf:givenName ?n }") == [("Bo",)]
            eventually(lambda: suite.http.get("/readyz").status_code == 503)
            eventually(lambda: "NOT_SERVING" in suite["loader"].grpcurl("grpc.health.v1.Health/Check").stdout)
        finally:
            for process in frozen:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGCONT)
        eventually(lambda: suite.http.get("/readyz").status_code == 200)


def test_tasks_that_nats_has_lost_are_sent_again(distributed, nats):
    with distributed() as suite:
        suite.project.sync()
        suite["matcher"].kill()
        run, _ = stalled(suite, "transform")
        suite.open_gate("transform")
        eventually(lambda: on_nats(nats.url, lambda js: js.consumer_info("STOOK_TASKS", "match")).num_pending)
        on_nats(nats.url, lambda js: js.delete_stream("STOOK_TASKS"))
        suite["matcher"].start()
        assert_ends_well(suite, run)


def test_a_paused_worker_wakes_after_its_work_went_to_another(distributed):
    with distributed("loader") as suite:
        suite.project.sync()
        run, sleeper = stalled(suite, "load")
        sleeper.process.send_signal(signal.SIGSTOP)
        suite.open_gate("load")
        suite.outcome(run)
        sleeper.process.send_signal(signal.SIGCONT)
        eventually(lambda: sleeper.said("handed to another worker"))
        assert_ends_well(suite, run)


def test_long_work_keeps_its_task_and_sigterm_lets_it_finish(distributed, nats):
    with distributed("transformer") as suite:
        suite.project.sync()
        run, worker = stalled(suite, "transform")
        worker.process.terminate()
        with pytest.raises(AssertionError):  # for twice the time within which an ack is due
            eventually(
                lambda: on_nats(nats.url, lambda js: js.consumer_info("STOOK_TASKS", "transform")).num_redelivered, 4
            )
        suite.open_gate("transform")
        assert worker.process.wait(60) == 0
        assert [line["attempt"] for line in worker.said("transform ended") if line["run"] == run] == [1]
        assert_ends_well(suite, run)


def test_repeated_late_and_poison_messages_do_no_harm(distributed, nats):
    with distributed("transformer") as suite:
        suite.project.sync()
        run, _ = stalled(suite, "transform")

        async def send(js):
            for number, stage in enumerate(STAGES, 1):
                for payload in (
                    b"\xff\xff",
                    b"",
                    *(pb.TaskId(run=each, stage=number).SerializeToString() for each in (run, 1, -5)),
                ):
                    await js.publish(f"stook.task.{stage}", payload)
            await js.publish("stook.trigger.nobody", b"")

        on_nats(nats.url, send)
        suite.open_gate("transform")
        suite.outcome(run)
        on_nats(nats.url, send)
        assert_ends_well(suite, run)
        for stream in ("STOOK_TASKS", "STOOK_TRIGGERS"):
            eventually(lambda: not on_nats(nats.url, lambda js: js.stream_info(stream)).state.messages)  # noqa: B023


def test_work_that_always_crashes_its_service_ends_in_the_error_queue(distributed):
    with distributed(MOST_ATTEMPTS="2") as suite:
        suite.project.sync()
        (suite.folder / "crash-hr").touch()
        run, fetcher = suite.trigger("hr"), suite["fetcher"]
        for _ in range(2):
            fetcher.process.wait(60)
            fetcher.start()
        assert suite.outcome(run)["status"] == "failed"
        assert "begun 2 times" in suite.project.errors()[0]["message"]
        assert suite.project.sync("structure")["status"] == "unchanged"


def test_replicas_share_a_source_and_each_loader_has_the_store(distributed, university):
    university.configure(many="in")
    for i in range(1700):
        university.turtle(f"in/{i}.ttl", f":s{i} :p [ :q {i} ] .")
    with distributed("transformer") as suite:
        suite.close_gate("transform")
        run = suite.trigger("many")
        eventually(lambda: all(each.said("transform began") for each in suite.services if each.name == "transformer"))
        suite.open_gate("transform")
        assert suite.outcome(run)["added"] == 3400
        assert university.export() == suite.embedded_export()
        late = Service(suite, "loader").start()
        late.wait_until_ready()
        assert '"position": "1"' in late.grpcurl("stook.proto.v1.LoaderService/Position").stdout
        assert list(late.folder.glob("store/generation-*/*.sst"))
