"""A NATS JetStream stream."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import Field

from stook.plugin import Backlog, Context, InputError, Message, Options, Stream

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.msg import Msg
    from nats.js import JetStreamContext

T = TypeVar("T")

_TIMEOUT = 10
_PULL_MESSAGES = 256
_PULL_BYTES = 16 << 20  # the server drops a client that is 64 MB behind


class NatsOptions(Options):
    url: str = Field(min_length=1, description="nats://[USER:PASSWORD@]HOST:PORT or tls://...; several with commas.")
    stream: str = Field(pattern=r"^[^\s.*>/\\]+$", description="The stream's name.")
    subject: str = Field("", description="Only messages whose subject fits this, such as curations.>")
    credentials: str = Field("", description="A .creds file.")
    ca: str = Field("", description="A file of the authorities to trust. Default: the system's.")
    certificate: str = Field("", description="A file with the client's certificate, and its key unless 'key' is set.")
    key: str = Field("", description="A file with that key.")


class Nats(Stream):
    """A NATS JetStream stream. An empty message is a tombstone."""

    Options = NatsOptions
    options: NatsOptions
    _loop: asyncio.AbstractEventLoop | None = None
    _client: "Client"
    _call: asyncio.Future[Any]

    def backlog(self, ctx: Context) -> Backlog:
        info = self._run(self._streams(ctx).stream_info(self.options.stream))
        config, state = info.config, info.state
        if config.retention != "limits":
            raise InputError(
                f"The stream {config.name!r} has {config.retention} retention, so reading would remove its messages "
                "before they are committed. Make a stream with limits retention that takes it as a source."
            )
        limits = (config.max_age, config.max_msgs, config.max_bytes)
        return Backlog(
            name=" ".join(filter(None, [self.options.stream, self.options.subject])),
            identity=str(info.created or ""),
            partitions={0: range(state.first_seq or state.last_seq + 1, state.last_seq + 1)},
            is_compacted=(config.max_msgs_per_subject or 0) > 0 and not any((each or 0) > 0 for each in limits),
        )

    def read(self, wanted: Mapping[int, range], ctx: Context) -> Generator[Message, None, None]:
        pulls = self._pulls(self._streams(ctx), wanted[0])
        try:
            while messages := self._run(anext(pulls, None)):
                yield from messages
        finally:
            if self._loop:
                self._run(pulls.aclose())

    def offsets_at(self, moment: datetime, ctx: Context) -> Mapping[int, int]:
        async def first() -> dict[int, int]:
            async with self._consumer(streams, deliver_policy="by_start_time", opt_start_time=moment) as (pull, left):
                return {0: (await pull.fetch(1, _TIMEOUT))[0].metadata.sequence.stream} if left else {}

        streams = self._streams(ctx)
        return self._run(first())

    def close(self) -> None:
        loop, self._loop = self._loop, None
        if loop:
            with suppress(Exception):
                _complete(loop, asyncio.wait_for(self._client.close(), 1))
            for task in (tasks := asyncio.all_tasks(loop)):
                task.cancel()
            _complete(loop, asyncio.wait([*tasks, loop.create_task(loop.shutdown_asyncgens())]))
            loop.close()

    async def _pulls(self, streams: "JetStreamContext", wanted: range) -> AsyncGenerator[list[Message], None]:
        """Nothing is acknowledged or sent again, so each message must be the next that the consumer counted."""
        start = {"deliver_policy": "by_start_sequence", "opt_start_seq": wanted.start}
        async with self._consumer(streams, **start) as (pull, left):
            counted, largest = 0, self._client.max_payload
            while left:
                try:
                    pulled: list[Msg] = await pull.fetch(
                        min(left, _PULL_MESSAGES, _PULL_BYTES // largest + 1), _TIMEOUT
                    )
                except TimeoutError:
                    info = await pull.consumer_info()
                    if info.num_pending or info.delivered.consumer_seq != counted:
                        raise
                    return  # the rest has been removed meanwhile
                messages = []
                for each in pulled:
                    about = each.metadata
                    counted, left = counted + 1, about.num_pending
                    if about.sequence.consumer != counted:
                        raise InputError("NATS dropped messages on their way. Nothing was skipped; sync again.")
                    if about.sequence.stream >= wanted.stop:
                        left = 0
                        break
                    headers = {name.lower(): value for name, value in (each.headers or {}).items()}
                    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
                    timestamp = Message.timestamp_of(about.timestamp)
                    messages.append(
                        Message(0, about.sequence.stream, timestamp, each.subject, each.data or None, media_type)
                    )
                if messages:
                    largest = max(len(each.data) for each in pulled) + 1
                    yield messages

    @asynccontextmanager
    async def _consumer(self, streams: "JetStreamContext", **start: Any) -> AsyncIterator[tuple[Any, int]]:
        """One that the server forgets, with the number of messages that it has to give."""
        from nats.js.api import AckPolicy

        stream = self.options.stream
        info = await streams.add_consumer(
            stream,
            ack_policy=AckPolicy.NONE,
            filter_subject=self.options.subject or None,
            inactive_threshold=60,
            mem_storage=True,
            num_replicas=1,
            **start,
        )
        yield await streams.pull_subscribe_bind(info.name, stream), info.num_pending or 0
        await streams.delete_consumer(stream, info.name)

    def _streams(self, ctx: Context) -> "JetStreamContext":
        from nats.aio.client import Client

        if self._loop is None:
            settings = self._login(ctx)
            self._loop, self._client, self._cause = asyncio.new_event_loop(), Client(), ""
            servers = [url.strip() for url in self.options.url.split(",")]
            settings |= {"allow_reconnect": False, "max_reconnect_attempts": 1, "reconnect_time_wait": 0.2}
            settings["name"] = "stook"
            self._run(self._client.connect(servers, error_cb=self._note, closed_cb=self._give_up, **settings))
        return self._client.jetstream(timeout=_TIMEOUT)

    async def _note(self, error: Exception) -> None:
        self._cause = str(error)

    async def _give_up(self) -> None:
        """A request would otherwise wait out its time on a connection that has gone."""
        self._call.cancel()

    def _login(self, ctx: Context) -> dict[str, Any]:
        assert ctx.folder is not None
        named = self.options.model_dump(include={"credentials", "ca", "certificate", "key"})
        files = {name: str(ctx.folder / file) for name, file in named.items() if file}
        settings: dict[str, Any] = {"user_credentials": files.pop("credentials", None)}
        if files:
            settings["tls"] = ssl.create_default_context(cafile=files.get("ca"))
        if "certificate" in files:
            settings["tls"].load_cert_chain(files["certificate"], files.get("key"))
        return settings

    def _run(self, call: Awaitable[T]) -> T:
        from nats.errors import Error
        from nats.js.errors import NotFoundError

        assert self._loop is not None
        self._call = running = asyncio.ensure_future(call, loop=self._loop)
        try:
            return _complete(self._loop, running)
        except NotFoundError:
            raise InputError(f"NATS has no stream {self.options.stream!r}. Check its name, letter case too.") from None
        except (Error, OSError, asyncio.CancelledError) as error:
            cause = self._cause or str(error) or "no answer"
            self.close()
            raise InputError(f"NATS cannot be read ({cause}). Check 'url', and that JetStream is on.") from None


def _complete(loop: asyncio.AbstractEventLoop, call: Awaitable[T]) -> T:
    """A thread runs one loop at a time, and a notebook's is running already."""
    if asyncio._get_running_loop() is None:
        return loop.run_until_complete(call)
    with ThreadPoolExecutor(1) as other:
        return other.submit(lambda: loop.run_until_complete(call)).result()
