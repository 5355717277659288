"""Streams to test on: a NATS stream, a topic on Kafka's mock cluster, and dumps."""

import json
import time
from datetime import UTC, datetime

from confluent_kafka import Producer

from support import on_nats

ROOT = {"root_type": "e:Curation", "format": {"use": "rdf", "syntax": "turtle"}}
STATE = "SELECT ?a ?b { GRAPH ?a { ?a e:says ?b } }"


def curation(name, says, more=""):
    return f'@prefix : <http://e/> . :{name} a :Curation ; :says "{says}" {more} .'


def said(project):
    return {graph.removeprefix("http://e/"): says for graph, says in project.select(STATE)}


class NatsStream:
    def __init__(self, server, **settings):
        self.url, self.settings = server.url, settings
        self.source = {"use": "nats", "url": self.url, "stream": "CURATIONS"}
        self.make()

    def make(self):
        self.call("add_stream", name="CURATIONS", subjects=["c.>"], **self.settings)

    def call(self, method, *positional, **named):
        return on_nats(self.url, lambda streams: getattr(streams, method)(*positional, **named))

    def send(self, *messages):
        """Each is a text, or a key with a text or None."""

        async def publish(streams):
            pairs = [each if isinstance(each, tuple) else ("any", each) for each in messages]
            for number, (key, text) in enumerate(pairs, 1):
                waits = number % 500 == 0 or number == len(pairs)
                await (streams if waits else streams._nc).publish(f"c.{key}", (text or "").encode())

        on_nats(self.url, publish)


class KafkaTopic:
    """The cluster lives as long as its producer. It makes topics of four partitions."""

    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 2, "log_level": 0, "linger.ms": 0})
        brokers = self.producer.list_topics("curations", 10).brokers.values()
        servers = ",".join(f"{each.host}:{each.port}" for each in brokers)
        self.source = {"use": "kafka", "servers": servers, "topic": "curations"}

    def send(self, *messages, partition=0, second=None):
        for each in messages:
            key, text = each if isinstance(each, tuple) else ("any", each)
            stamp = int(1000 * (second or time.time()))
            self.producer.produce("curations", text, key, partition=partition, timestamp=stamp)
        assert self.producer.flush(30) == 0


def dumped(messages):
    """Each is (partition, offset, second, key, text)."""
    return "".join(
        json.dumps(
            {
                "partition": partition,
                "offset": offset,
                "timestamp": datetime.fromtimestamp(second, UTC).isoformat(),
                "key": key,
                "value": text,
            }
        )
        + "\n"
        for partition, offset, second, key, text in messages
    )
