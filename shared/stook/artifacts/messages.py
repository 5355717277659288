"""Messages as stored documents."""

from stook.artifacts.packs import PackWriter
from stook.plugin.documents import Document
from stook.plugin.streams import MESSAGE_NAME, Message
from stook.proto.v1.runs_pb2 import Entry


def stored(message: Message, lineage: str, packs: PackWriter) -> Entry:
    """Its key says where it stood. Formats see one name for all, so that no output depends on that."""
    key = f"partition {message.partition}, offset {message.offset} [{lineage}]"
    if message.content is None:
        entry = Entry(key=key)
    else:
        entry = packs.add(Document(key, message.content, MESSAGE_NAME, message.media_type, named=True))
    at = entry.position
    at.lineage, at.partition, at.offset = lineage, message.partition, message.offset
    at.timestamp, at.key = message.timestamp, message.key
    return entry
