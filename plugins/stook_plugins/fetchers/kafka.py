"""A Kafka topic."""

import logging
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from stook.plugin import Backlog, Context, InputError, Message, Options, PluginError, StookError, Stream

if TYPE_CHECKING:
    from confluent_kafka import Consumer, KafkaError

_TIMEOUT = 10
_SILENCE = 30
_AT_ONCE = 500
_MISSING = "The kafka fetcher needs an extra. Install it with: pip install 'stook[kafka]'"
# These are what keeps the position in the catalog, and a gap from being passed over.
_FIXED: dict[str, Any] = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "allow.auto.create.topics": False,
}


class KafkaOptions(Options):
    servers: str = Field(min_length=1, description="HOST:PORT of one broker, or of several with commas.")
    topic: str = Field(pattern=r"^[A-Za-z0-9._-]+$", description="The topic.")
    user: str = Field("", description="Logs in by SASL.")
    password: str = Field("", description="The user's password.")
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field("PLAIN", description="That of SASL.")
    tls: bool | None = Field(None, description="Default: on with a user, an authority or a certificate.")
    ca: str = Field("", description="A file of the authorities to trust. Default: the system's.")
    certificate: str = Field("", description="A file with the client's certificate.")
    key: str = Field("", description="A file with its key.")
    config: dict[str, str | int | bool] = Field({}, description="Further settings, by librdkafka's names.")


class Kafka(Stream):
    """All partitions of a Kafka topic. A message without a value is a tombstone."""

    Options = KafkaOptions
    options: KafkaOptions
    _client: "Consumer | None" = None
    _cause = ""

    def check(self, ctx: Context) -> Iterator[StookError]:
        from importlib.util import find_spec

        if not find_spec("confluent_kafka"):
            yield PluginError(_MISSING)

    def backlog(self, ctx: Context) -> Backlog:
        name = self.options.topic
        with self._consumer(ctx) as consumer:
            from confluent_kafka import OFFSET_BEGINNING, OFFSET_END

            cluster = consumer.list_topics(name, _TIMEOUT)
            topic = cluster.topics[name]
            if topic.error:
                raise InputError(f"The topic {name!r} cannot be read ({topic.error.str()}). Check 'topic'.")
            first, end = (self._offsets(consumer, topic.partitions, at) for at in (OFFSET_BEGINNING, OFFSET_END))
        return Backlog(name, cluster.cluster_id or "", {each: range(first[each], end[each]) for each in sorted(first)})

    def read(self, wanted: Mapping[int, range], ctx: Context) -> Generator[Message, None, None]:
        with self._consumer(ctx) as consumer:
            from confluent_kafka import KafkaError, KafkaException, TopicPartition

            topic, ends = self.options.topic, {partition: each.stop for partition, each in wanted.items()}
            consumer.assign([TopicPartition(topic, partition, each.start) for partition, each in wanted.items()])
            consumer.resume(consumer.assignment())  # a pause outlasts the assignment
            heard = time.monotonic()
            while ends:
                # Asking for many would wait for them all.
                first = consumer.poll(0.5)
                for message in [first, *consumer.consume(_AT_ONCE, 0)] if first is not None else ():
                    heard, error = time.monotonic(), message.error()
                    if error and error.code() != KafkaError._PARTITION_EOF:
                        raise KafkaException(error)
                    partition, offset = message.partition() or 0, message.offset() or 0
                    if not error and offset < ends.get(partition, 0):
                        yield _message(message)
                    if offset + (not error) >= ends.get(partition, offset + 2):
                        del ends[partition]
                        consumer.pause([TopicPartition(topic, partition)])
                if time.monotonic() - heard > _SILENCE:
                    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    def offsets_at(self, moment: datetime, ctx: Context) -> Mapping[int, int]:
        partitions = self.backlog(ctx).partitions
        with self._consumer(ctx) as consumer:
            found = self._offsets(consumer, partitions, int(moment.timestamp() * 1000))
        return {partition: offset for partition, offset in found.items() if offset >= 0}

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def _offsets(self, consumer: "Consumer", partitions: Mapping[int, object], at: int) -> dict[int, int]:
        """One request to each broker. The end is that of the committed transactions."""
        from confluent_kafka import KafkaException, TopicPartition

        found = consumer.offsets_for_times([TopicPartition(self.options.topic, p, at) for p in partitions], _TIMEOUT)
        for error in filter(None, (each.error for each in found)):
            raise KafkaException(error)
        return {each.partition: each.offset for each in found}

    @contextmanager
    def _consumer(self, ctx: Context) -> Iterator["Consumer"]:
        for missing in self.check(ctx):
            raise missing
        from confluent_kafka import Consumer, KafkaException

        try:
            if self._client is None:
                self._client, self._cause = Consumer(self._settings(ctx)), ""
            yield self._client
        except KafkaException as error:
            if self._client is not None:
                self._client.poll(0)  # hands over the cause
            self.close()
            cause = self._cause or error.args[0].str()
            raise InputError(f"Kafka cannot be read ({cause}). Check 'servers', and the login.") from None

    def _note(self, error: "KafkaError") -> None:
        self._cause = self._cause or error.str()

    def _settings(self, ctx: Context) -> dict[str, Any]:
        options = self.options
        assert ctx.folder is not None
        named = {"ca": options.ca, "certificate": options.certificate, "key": options.key}
        files = {f"ssl.{name}.location": str(ctx.folder / file) for name, file in named.items() if file}
        is_secure = bool(options.user or files) if options.tls is None else options.tls
        login = {"sasl.mechanism": options.mechanism, "sasl.username": options.user, "sasl.password": options.password}
        silent = logging.Logger("kafka")  # what matters comes as an error too
        silent.disabled = True
        return {
            "bootstrap.servers": options.servers,
            "group.id": "stook",  # the library wants one; it is never joined
            "security.protocol": "sasl_" * bool(options.user) + ("ssl" if is_secure else "plaintext"),
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
            **files,
            **(login if options.user else {}),
            **options.config,
            **_FIXED,
            "error_cb": self._note,
            "logger": silent,
        }


def _message(message: Any) -> Message:
    types = [value for name, value in message.headers() or () if name.lower() == "content-type" and value]
    return Message(
        message.partition(),
        message.offset(),
        message.timestamp()[1] * 1000,
        (message.key() or b"").decode(errors="backslashreplace"),
        message.value(),
        types[-1].decode("latin-1").partition(";")[0].strip().lower() if types else "",
    )
