"""NATS JetStream. The connection has a thread of its own, so that long work never starves its acks."""

import asyncio
import logging
import os
import re
import ssl
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import NotFoundError

from stook.errors import SettingsError, UnavailableError
from stook.project.environment import number
from stook.runtime import access

logger = logging.getLogger("stook.bus")
T = TypeVar("T")

TASKS, TRIGGERS, EVENTS = "STOOK_TASKS", "STOOK_TRIGGERS", "STOOK_EVENTS"
_STREAMS: dict[str, dict[str, Any]] = {
    TASKS: {"subjects": ["stook.task.>"], "retention": api.RetentionPolicy.WORK_QUEUE, "duplicate_window": 2},
    # All that matters of a trigger is that there is one, so a flood of them takes no more room than a few.
    TRIGGERS: {
        "subjects": ["stook.trigger.>"],
        "retention": api.RetentionPolicy.WORK_QUEUE,
        "max_msgs_per_subject": 16,
    },
    EVENTS: {"subjects": ["stook.event.>"], "max_age": 7 * 24 * 3600, "max_msgs": 1_000_000},
}
_FAULTS = (nats.errors.Error, TimeoutError, OSError)
_TIMEOUT = 3
LONGEST_BACKOFF = 30


class Bus:
    def __init__(self, urls: str) -> None:
        self._options: dict[str, Any] = {"servers": [url.strip() for url in urls.split(",")]}
        if not all(
            re.fullmatch(r"(nats|tls)://(\S*@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?/?", url)
            for url in self._options["servers"]
        ):
            raise SettingsError("STOOK_NATS_URL must be nats://HOST:PORT or tls://HOST:PORT, or several with commas.")
        if credentials := access.named_file("STOOK_NATS_CREDENTIALS"):
            self._options["user_credentials"] = str(credentials)
        authority, pair = access.authority("STOOK_NATS_TLS_CA"), access.certificate("STOOK_NATS_TLS")
        if authority or pair:
            self._options["tls"] = ssl.create_default_context(cafile=authority)
            if pair:
                self._options["tls"].load_cert_chain(*pair)
        self._ack_seconds = number("STOOK_ACK_SECONDS", 15)
        self._replicas = int(number("STOOK_NATS_REPLICAS", 1))
        self._client = Client()
        self._streams = self._client.jetstream(timeout=_TIMEOUT)
        self._complaint = "not connected yet"
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="bus", daemon=True).start()
        self._connecting = asyncio.run_coroutine_threadsafe(self._stay_connected(), self._loop)

    def close(self) -> None:
        self._connecting.cancel()
        with suppress(UnavailableError):
            self._call(self._client.close)

    def check(self) -> None:
        """Makes the streams too, if they are missing: a server may come back empty."""
        self._call(self._make_streams)

    def publish(self, subject: str, payload: bytes, *, once_as: str = "") -> None:
        """Returns once the message is stored. One with the ``once_as`` of a recent one is dropped."""
        headers = {"Nats-Msg-Id": once_as} if once_as else None
        self._call(lambda: self._streams.publish(subject, payload, headers=headers))

    def backlog(self, stream: str, consumer: str) -> int:
        """The messages that wait, or are being worked on."""
        info = self._call(lambda: self._streams.consumer_info(stream, consumer))
        return (info.num_pending or 0) + (info.num_ack_pending or 0)

    def coalescing(self, stream: str, handle: Callable[[Msg], None]) -> Callable[[Msg], None]:
        """A handler that answers for all that was waiting on its message's subject when it began."""

        def once_for_all(message: Msg) -> None:
            last = self._call(lambda: self._streams.stream_info(stream)).state.last_seq
            handle(message)
            if not {"*", ">"} & set(message.subject):
                self._call(lambda: self._streams.purge_stream(stream, seq=last + 1, subject=message.subject))

        return once_for_all

    def listen(self, subject: str, callback: Callable[[], None], stopping: threading.Event) -> None:
        """Call back, on the bus's thread, for whatever passes while the connection is up."""

        async def heard(_: Msg) -> None:
            callback()

        while not stopping.is_set():
            with suppress(UnavailableError):
                self._call(lambda: self._client.subscribe(subject, cb=heard))
                return
            stopping.wait(0.2)

    def consume(
        self, stream: str, name: str, subject: str, handle: Callable[[Msg], None], stopping: threading.Event
    ) -> None:
        """Share a durable pull consumer until told to stop. A message whose handler raises comes again, later."""
        subscription = None
        while not stopping.is_set():
            try:
                subscription = subscription or self._call(lambda: self._subscribe(stream, name, subject))
                for message in self._call(lambda: _next(subscription)):  # noqa: B023 (called within this turn)
                    self._work_on(message, handle)
            except UnavailableError:
                if subscription:
                    asyncio.run_coroutine_threadsafe(subscription.unsubscribe(), self._loop)
                subscription = None
                stopping.wait(0.2)

    def _work_on(self, message: Msg, handle: Callable[[Msg], None]) -> None:
        beating = asyncio.run_coroutine_threadsafe(self._beat(message), self._loop)
        try:
            handle(message)
        except Exception as error:
            delay = min(0.25 * 2 ** min(message.metadata.num_delivered, 10), LONGEST_BACKOFF)
            expected = isinstance(error, UnavailableError)
            logger.warning("%s is tried again in %g s: %s", message.subject, delay, error, exc_info=not expected)
            self._call(lambda: message.nak(delay))
        else:
            self._call(message.ack)
        finally:
            beating.cancel()

    async def _beat(self, message: Msg) -> None:
        while True:
            await asyncio.sleep(self._ack_seconds / 4)
            with suppress(*_FAULTS):
                await message.in_progress()

    async def _subscribe(self, stream: str, name: str, subject: str) -> Any:
        await self._make_streams()
        settings = api.ConsumerConfig(durable_name=name, filter_subject=subject, ack_wait=self._ack_seconds)
        await self._streams.add_consumer(stream, settings)
        return await self._streams.pull_subscribe_bind(name, stream)

    async def _make_streams(self) -> None:
        missing = []
        for name in _STREAMS:
            try:
                await self._streams.stream_info(name)
            except NotFoundError:
                missing.append(name)
        if missing:
            # NATS 2.9 may still be removing a deleted stream's folder. A new stream would lose its files with that,
            # and then hold messages that it never delivers.
            await asyncio.sleep(0.5)
        for name in missing:
            await self._streams.add_stream(name=name, num_replicas=self._replicas, **_STREAMS[name])

    async def _stay_connected(self) -> None:
        """The client reconnects by itself, but gives up for good after some errors, such as a refused login."""

        async def note(error: Exception) -> None:
            self._complaint = str(error) or type(error).__name__

        while True:
            if not self._client.is_connected and not self._client.is_reconnecting:
                try:
                    await self._client.connect(
                        error_cb=note,
                        max_reconnect_attempts=-1,
                        reconnect_time_wait=1,
                        ping_interval=5,
                        name=f"stook {os.getpid()}",
                        **self._options,
                    )
                except (*_FAULTS, ValueError) as error:
                    await note(error)
            await asyncio.sleep(1)

    def _call(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        cause = self._complaint
        if self._client.is_connected:
            try:
                return asyncio.run_coroutine_threadsafe(start(), self._loop).result(4 * _TIMEOUT)
            except _FAULTS as error:
                cause = str(error) or type(error).__name__
        raise UnavailableError(f"NATS cannot be used ({cause}). Check STOOK_NATS_URL, and that JetStream is on.")


async def _next(subscription: Any) -> list[Msg]:
    try:
        messages: list[Msg] = await subscription.fetch(1, timeout=1)
    except TimeoutError:
        await subscription.consumer_info()  # fetching from a consumer that is gone would time out for ever
        return []
    return messages
