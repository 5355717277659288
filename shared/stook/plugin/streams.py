"""Fetchers that follow a log of messages. Stook keeps the position, so that it commits with the data."""

from abc import abstractmethod
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

from stook.errors import PluginError
from stook.plugin.base import Fetcher
from stook.plugin.context import Context

MESSAGE_NAME = "message"  # that of every message's document
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(slots=True)
class Message:
    partition: int
    offset: int
    timestamp: int  # microseconds since 1970
    key: str
    content: bytes | None  # None for a tombstone
    media_type: str = ""

    @property
    def moment(self) -> datetime:
        return _EPOCH + self.timestamp * _MICROSECOND

    @staticmethod
    def timestamp_of(moment: datetime) -> int:
        return (moment - _EPOCH) // _MICROSECOND


@dataclass
class Backlog:
    """What a broker holds now."""

    name: str  # what the options choose, such as a topic. A position holds for one name only
    identity: str  # differs for a stream that was made anew under that name; empty if that cannot be known
    partitions: dict[int, range]  # the offsets of each
    is_compacted: bool = False  # messages leave its start only for a later one with their key


class Stream(Fetcher):
    """One object may be asked for its backlog many times a second, so it should keep its connection."""

    @abstractmethod
    def backlog(self, ctx: Context) -> Backlog: ...

    @abstractmethod
    def read(self, wanted: Mapping[int, range], ctx: Context) -> Generator[Message, None, None]:
        """The messages at these offsets, in order within a partition. To end is to say that there are no others.

        At least one is wanted, and no range is empty.
        """

    @abstractmethod
    def offsets_at(self, moment: datetime, ctx: Context) -> Mapping[int, int]:
        """For each partition that has one, the offset of the first message from that time on."""

    def close(self) -> None:
        """Drop the connection. A later call makes another."""

    def fetch(self, cursor: Any, ctx: Context) -> NoReturn:
        raise PluginError("A stream is read by its offsets.")
