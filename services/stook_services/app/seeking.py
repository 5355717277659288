"""Reads where a stream is to go on."""

import re
from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from stook.errors import UsageError
from stook.project.edn import UNREADABLE
from stook.project.project import Project
from stook.proto.v1.runs_pb2 import RunRequest, Seek
from stook.runs.site import Site
from stook_services.app.streams import tools_of

_ENDS = {"earliest": "earliest", "start": "earliest", "beginning": "earliest", "latest": "latest", "end": "latest"}
_OFFSET = r"(?:(\d{1,9})\s*:\s*)?(\d{1,18})"


def request(project: Project, site: Site, source: str, written: str) -> RunRequest:
    options = tools_of(project, site, source).fetcher.options
    written = written.strip()
    if written.lower() in _ENDS:
        return RunRequest(seek=Seek(to=_ENDS[written.lower()]))
    if re.fullmatch(rf"{_OFFSET}(\s*,\s*{_OFFSET})*", written):
        pairs = re.findall(_OFFSET, written)
        return RunRequest(seek=Seek(offsets={int(partition or -1): int(offset) for partition, offset in pairs}))
    if "{" in written:
        return RunRequest(seek=Seek(offsets=_from_edn(written, getattr(options, "topic", None))))
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        raise UsageError(
            f"{written[:100]!r} is neither a position nor a file. Write earliest, latest, an offset, "
            "PARTITION:OFFSET,..., a time such as 2026-03-01T12:00, or the name of a partition_offsets.edn."
        ) from None
    zone = moment.tzinfo or ZoneInfo(project.settings.timezone)
    return RunRequest(seek=Seek(to=moment.replace(tzinfo=zone).isoformat()))


def _from_edn(written: str, topic: str | None) -> dict[int, int]:
    """ClinGen's file has the next offset for each [topic partition]."""
    import edn_format

    by_topic: dict[str, dict[int, int]] = {}
    try:
        saved = edn_format.loads(written, write_ply_tables=False)
        if not isinstance(saved, Mapping):
            raise ValueError("it is no map")
        for (name, partition), offset in saved.items():
            by_topic.setdefault(str(name), {}).update(Seek(offsets={partition: offset}).offsets)
    except UNREADABLE as error:
        raise UsageError(f'The offsets cannot be read ({error}). They should be like {{["topic" 0] 120}}.') from None
    if topic is None and len(by_topic) == 1:
        return by_topic.popitem()[1]
    if topic not in by_topic:
        raise UsageError(f"The file has no offsets for this source's topic. It has: {', '.join(by_topic) or 'none'}.")
    return by_topic[topic]
