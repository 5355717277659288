"""Documents in one HTTP reply. A frame is its length in eight bytes, and MessagePack: a key and bytes, or an error."""

from collections.abc import Iterable, Iterator

from stook.errors import StookError
from stook_services.app import Content

_CHUNK_BYTES = 1 << 20
_HEAD = 8


def written(contents: Iterable[Content]) -> Iterator[bytes]:
    import msgspec

    def add(item: Content | str) -> None:
        frame = msgspec.msgpack.encode(item)
        chunk.extend(len(frame).to_bytes(_HEAD))
        chunk.extend(frame)

    chunk = bytearray()
    try:
        for each in contents:
            add(each)
            if len(chunk) >= _CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    except StookError as error:  # the status has been sent by now
        add(str(error))
    yield bytes(chunk)


def read(chunks: Iterable[bytes]) -> Iterator[Content]:
    import msgspec

    decode, held = msgspec.msgpack.Decoder(Content | str).decode, bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= (end := _HEAD + int.from_bytes(held[:_HEAD])):
            item = decode(held[_HEAD:end])
            del held[:end]
            if isinstance(item, str):
                raise StookError(item)
            yield item
    if held:
        raise StookError("The suite's reply was cut off. Ask again.")
