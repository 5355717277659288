"""Replies whose body is made first and sent afterwards, so that an error is never found half-way."""

import tempfile
from collections.abc import Iterator
from typing import IO, Any

from fastapi.responses import StreamingResponse

from stook.reports import FailureReport

FAILURES: dict[int | str, dict[str, Any]] = {"4XX": {"model": FailureReport}, "5XX": {"model": FailureReport}}


def spool() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(4 << 20)


def sent(body: IO[bytes], media_type: str, headers: dict[str, str]) -> StreamingResponse:
    def chunks() -> Iterator[bytes]:
        with body:
            body.seek(0)
            while chunk := body.read(1 << 20):
                yield chunk

    return StreamingResponse(chunks(), headers={"Content-Length": str(body.tell()), **headers}, media_type=media_type)
