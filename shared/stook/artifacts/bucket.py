"""Artifacts in S3, with local copies of those in use."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from stook.artifacts.disk import new_file
from stook.artifacts.store import Artifacts, digest
from stook.errors import StookError

_IDLE_SECONDS = 7 * 24 * 3600  # far longer than any work that may still read a copy


class BucketArtifacts(Artifacts):
    """The standard ``AWS_*`` variables give the credentials, the region and any other endpoint."""

    def __init__(self, url: str, copies: Path) -> None:
        super().__init__(copies)
        self._url = url
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        with self._explained():
            self._bucket = S3Store.from_url(
                url,
                client_options={
                    "allow_http": endpoint.startswith("http://"),
                    "timeout": timedelta(hours=1),
                    "read_timeout": timedelta(minutes=1),
                },
                retry_config={
                    "max_retries": 6,
                    "retry_timeout": timedelta(minutes=1),
                    "backoff": {
                        "init_backoff": timedelta(milliseconds=100),
                        "max_backoff": timedelta(seconds=5),
                        "base": 2,
                    },
                },
            )

    def path(self, name: str) -> Path:
        try:
            os.utime(self._place(name))
        except FileNotFoundError:
            self._download(name)
        return self._place(name)

    def close(self) -> None:
        """Drop the copies that have long been idle, at most once a day."""
        mark, now = self._folder / "swept", time.time()
        if not self._folder.exists() or (mark.exists() and now - mark.stat().st_mtime < 24 * 3600):
            return
        mark.touch()
        for copy in self._folder.glob("??/*"):
            with suppress(FileNotFoundError):
                if now - copy.stat().st_mtime > _IDLE_SECONDS:
                    copy.unlink()

    def _has(self, name: str) -> bool:
        """A local copy proves nothing: it may be of another bucket."""
        with self._explained(), suppress(FileNotFoundError):
            self._bucket.head(name)
            return True
        return False

    def _keep(self, file: Path, name: str) -> None:
        with self._explained():
            self._bucket.put(name, file, max_concurrency=4)
        super()._keep(file, name)

    def _download(self, name: str) -> None:
        with self.scratch.folder() as scratch:
            file = new_file(scratch)
            with self._explained(), file.open("wb") as copy:
                try:
                    copy.writelines(self._bucket.get(name))
                except FileNotFoundError:
                    raise self._lost(name, f"missing from {self._url}") from None
            if not name.startswith(digest(file)):
                raise self._lost(name, f"damaged in {self._url}")
            super()._keep(file, name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, FileNotFoundError, ValueError) as error:
            # What follows the status may be the server's copy of the request, with its credentials.
            cause = str(error).partition("\n")[0].partition("<")[0].strip(": ")
            raise StookError(
                f"The artifacts in {self._url} cannot be reached: {cause}. "
                "Check STOOK_ARTIFACTS_URL, that the bucket exists, and the AWS_* variables."
            ) from None
