import hmac
import itertools
import os
from datetime import datetime

import httpx
import pytest

from stook.proto.v1.events_pb2 import Event
from stook_plugins.fetchers.stillness import QUIET_SECONDS
from suites import Suite, eventually
from support import on_nats

VALUES = "SELECT ?o { ?s e:p ?o }"


def test_a_burst_is_one_run_now_and_one_after_and_the_last_change_is_not_lost(distributed, university, nats):
    university.configure(a="a.ttl").turtle("a.ttl", ":s :p 1 .")

    async def burst(js):
        for _ in range(50):
            await js.publish("stook.trigger.a", b"anything")

    with distributed("gateway") as suite:
        suite.close_gate("load")
        on_nats(nats.url, lambda js: js.publish("stook.trigger.a", b""))
        suite.waiting_at("load")
        university.turtle("a.ttl", ":s :p 2 .")
        on_nats(nats.url, burst)
        [after] = {suite.trigger("a") for _ in range(10)}
        eventually(lambda: not on_nats(nats.url, lambda js: js.stream_info("STOOK_TRIGGERS")).state.messages)
        suite.open_gate("load")
        suite.outcome(after)
        assert [run["version"] for run in suite.runs("a")] == [1, 2]
        assert university.select(VALUES) == [("2",)]

        def last_event():
            event = Event.FromString(
                on_nats(nats.url, lambda js: js.get_last_msg("STOOK_EVENTS", "stook.event.load.a")).data
            )
            return event.run == after and (event.status, event.version, event.added, event.removed)

        assert eventually(last_event) == ("changed", 2, 1, 1)


def test_a_trigger_waits_for_a_gateway(distributed, university, nats):
    university.configure(a="a.ttl").turtle("a.ttl", ":s :p 1 .")
    with distributed() as suite:
        suite.gateway.kill()
        on_nats(nats.url, lambda js: js.publish("stook.trigger.a", b""))
        (suite.gateway.folder / "log").unlink()
        suite.gateway.start().wait_until_ready()
        assert eventually(lambda: university.select(VALUES)) == [("1",)]


def test_a_signed_webhook_opens_its_own_source_and_nothing_else(university, tmp_path):
    university.configure(a={"from": "a.ttl", "webhook_secret": "${HOOK}"}, b="a.ttl").turtle("a.ttl", ":s :p 1 .")
    with Suite(university, tmp_path, HOOK="hook-secret") as suite:

        def post(path, secret="hook-secret", body=b"{}"):
            signature = {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), b"{}", "sha256").hexdigest()}
            return httpx.post(f"{suite.url}/api/v1/sources/{path}", content=body, headers=signature)

        refused = [
            post("a/sync", "${HOOK}"),
            post("a/sync", body=b"[]"),
            post("b/sync"),
            post("c/sync"),
            post("a/approve"),
        ]
        assert {reply.status_code for reply in refused} == {401}
        assert suite.outcome(post("a/sync").json()["run"])["status"] == "changed"


def test_a_schedule_fires_once_however_many_gateways_run(distributed, university):
    university.configure({"timezone": "Asia/Kathmandu"}, a={"from": "a.ttl", "schedule": "*/3 * * * * *"})
    university.turtle("a.ttl", ":s :p 1 .")
    with distributed("gateway", "gateway") as suite:
        eventually(lambda: len(suite.runs("a")) >= 2)
        first = suite.runs("a")[-1]["id"]
        begun = datetime.now().timestamp()
        eventually(lambda: suite.runs("a")[-1]["id"] >= first + 3)
        assert datetime.now().timestamp() - begun > 3  # three gateways firing each would need no second period
        assert university.select(VALUES) == [("1",)]


def test_a_watched_file_is_read_only_once_it_is_closed(university, tmp_path):
    university.configure(a={"from": "in", "watch": True}).turtle("in/a.ttl", ":s :p 1 .")
    with Suite(university, tmp_path) as suite:
        eventually(lambda: university.select(VALUES))
        with (university.folder / "in/b.nt").open("w") as file:
            file.write('<a:s> <http://e/p> "2" .\n')
            file.flush()
            with pytest.raises(AssertionError):
                eventually(lambda: len(suite.runs("a")) > 1, 2 * QUIET_SECONDS)
            assert suite.outcome(suite.trigger("a"))["status"] == "failed"
            assert "still being written" in university.errors()[0]["message"]
            file.write('<a:s> <http://e/p> "3" .\n')
        eventually(lambda: len(university.select(VALUES)) > 1)
        assert [run["added"] for run in suite.runs("a")] == [1, 0, 2]


def test_a_watched_folder_that_never_rests_still_syncs(university, tmp_path):
    university.configure(a={"from": "in", "watch": True})
    names = (f"in/{number}.ttl" for number in itertools.count())
    with Suite(university, tmp_path):
        found = eventually(lambda: university.turtle(next(names), ":s :p 0 .") and university.select(VALUES))
        assert found == [("0",)]


@pytest.mark.parametrize(
    ("location", "values"), [("in", "12"), ("in/", "12"), ("in/**/b*.ttl", "2"), ("in/a.ttl", "1")]
)
def test_inputs_from_s3(project, shared_state, s3, location, values):
    url = os.environ["STOOK_ARTIFACTS_URL"] + "-inputs"
    bucket = s3.bucket(url)
    project.configure(a=f"{url}/{location}")
    assert url in project("sync", code=1).err
    for name, value in [("in/a.ttl", 1), ("in/sub/b é.ttl", 2), ("in/.c.ttl", 3), ("in/d.txt", 4), ("inner/e.ttl", 5)]:
        bucket.put(name, f"<a:s> <http://e/p> {value} .".encode())
    project.sync()
    assert project.select(VALUES) == [(each,) for each in values]
    assert project.change() == ("unchanged", 0, 0)
    for name in ("in/a.ttl", "in/sub/b é.ttl"):
        bucket.put(name, b"<a:s> <http://e/p> 9 .")
    assert project.change() == ("changed", 1, len(values))
