"""Neither a dying consumer nor a dying broker loses or repeats anything."""

import random
import time

from brokers import ROOT, NatsStream, curation
from forking import Forked
from suites import eventually

# The real command, with smaller batches so that the kills fall among many commits.
CONSUMER = """
from stook_services.cli import main
from stook_services.fetcher import streaming
streaming.BATCH_MESSAGES = 500
main()
"""


def test_twenty_kills_of_the_consumer_and_two_of_the_broker_change_nothing(project, nats, tmp_path):
    dice, stream = random.Random(1), NatsStream(nats)
    project.configure(c={"from": stream.source, **ROOT})
    names = [f"g{dice.randrange(3000)}" for _ in range(20_000)]
    messages = [(name, curation(name, n, "; :part [ :n 1 ]") if n % 17 else None) for n, name in enumerate(names)]

    def position():
        return (project("status", "--json").json["sources"][0]["stream"] or {"offsets": {"0": 0}})["offsets"]["0"]

    for turn in range(20):
        before = position()
        stream.send(*messages[turn * 1000 : (turn + 1) * 1000])
        consumer = Forked(CONSUMER, "-p", project.folder, "sync", "--follow")
        try:
            if turn % 2:
                eventually(lambda: position() > before)  # noqa: B023
            time.sleep(dice.uniform(0, 0.6))
            if turn in (7, 14):
                nats.stop()
                nats.start()
        finally:
            consumer.kill()
            consumer.wait()
    assert position() > 5000
    project.sync()

    undisturbed = project.fresh_copy(tmp_path / "undisturbed")
    undisturbed.sync()
    assert project.export() == undisturbed.export()
    assert len(project.export()) == 4 * sum(map(bool, dict(messages).values()))
    project.assert_store_agrees()
