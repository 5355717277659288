"""The one S3 client. The standard ``AWS_*`` variables give the credentials, the region and any other endpoint."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store


def connect(url: str, *, retries: int = 6) -> S3Store:
    endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
    return S3Store.from_url(
        url,
        client_options={
            "allow_http": endpoint.startswith("http://"),
            "timeout": timedelta(hours=1),
            "read_timeout": timedelta(seconds=60 if retries else 5),
        },
        retry_config={
            "max_retries": retries,
            "retry_timeout": timedelta(minutes=1),
            "backoff": {"init_backoff": timedelta(milliseconds=100), "max_backoff": timedelta(seconds=5), "base": 2},
        },
    )


@contextmanager
def explained(as_error: Callable[[str], Exception]) -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError, ValueError) as error:
        # What follows the status may be the server's copy of the request, with its credentials.
        raise as_error(str(error).partition("\n")[0].partition("<")[0].strip(": ")) from None
