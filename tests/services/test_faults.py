"""Whatever happens to a service, a server or a message, the run ends, with exactly one new version."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from stook.proto.v1 import runs_pb2 as pb
from suites import Service, eventually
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


def test_each_service_is_killed_in_mid_run(distributed):
    with distributed() as suite:
        suite.project.sync()
        for stage, other in [*((stage, None) for stage in STAGES), ("transform", suite.gateway)]:
            run, worker = stalled(suite, stage)
            (victim := other or worker).kill()
            suite.open_gate(stage)
            (victim.folder / "log").unlink()
            victim.start().wait_until_ready()
            assert_ends_well(suite, run)


def test_all_in_one_process_carries_on_after_a_kill(served):
    served.project.sync()
    run, process = stalled(served, "transform")
    process.kill()
    served.open_gate("transform")
    (process.folder / "log").unlink()
    process.start().wait_until_ready()
    assert_ends_well(served, run)


@pytest.mark.parametrize("server", ["nats", "nats, emptied", "postgres", "s3"])
def test_a_server_goes_away_in_mid_run_and_health_says_so(distributed, server, request):
    going = request.getfixturevalue(server.partition(",")[0])
    with distributed() as suite:
        suite.project.sync()
        run, worker = stalled(suite, "transform")
        going.stop()
        try:
            suite.open_gate("transform")
            eventually(lambda: suite.http.get("/readyz").status_code == 503)
            eventually(lambda: "NOT_SERVING" in worker.grpcurl("grpc.health.v1.Health/Check").stdout)
            assert suite.http.get("/healthz").status_code == 200
            assert '"SERVING"' in worker.grpcurl("grpc.health.v1.Health/Check", {"service": "live"}).stdout
            assert suite.project.select("SELECT ?n { ex:person-102 foaf:givenName ?n }") == [("Bo",)]
            if "emptied" in server:
                shutil.rmtree(going.folder / "jetstream")
        finally:
            going.start()
        eventually(lambda: suite.http.get("/readyz").status_code == 200)
        assert_ends_well(suite, run)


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
