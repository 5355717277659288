"""Artifacts in S3, with local copies of those in use."""

import os
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import zstandard

from stook.artifacts import s3
from stook.artifacts.disk import new_file
from stook.artifacts.store import Artifacts, digest, is_whole
from stook.errors import UnavailableError

_IDLE_SECONDS = 7 * 24 * 3600  # far longer than any work that may still read a copy


def _object(name: str) -> str:
    """A document as it came, which has no suffix, travels compressed: sending it was a quarter of a re-sync."""
    return name if "." in name else f"{name}.zst"


class BucketArtifacts(Artifacts):
    """The standard ``AWS_*`` variables give the credentials, the region and any other endpoint."""

    def __init__(self, url: str, copies: Path) -> None:
        super().__init__(copies)
        self._url = url
        with self._explained():
            self._bucket, self._impatient = s3.connect(url), s3.connect(url, retries=0)

    def check(self) -> None:
        with self._explained():
            next(iter(self._impatient.list("none/")), None)  # unlike asking for an object, this needs the bucket

    def path(self, name: str) -> Path:
        place = self._place(name)
        with suppress(FileNotFoundError):
            if time.time() - place.stat().st_mtime > _IDLE_SECONDS / 7:  # seldom, as a touched file is hashed again
                os.utime(place)
            if is_whole(place):
                return place
        self._download(name)
        return place

    def names(self) -> set[str]:
        with self._explained():
            paths = [each["path"] for page in self._bucket.list() for each in page]
        return {path.removesuffix(".zst") for path in paths}

    def verify(self, name: str) -> None:
        """This also replaces a local copy that is damaged."""
        self._download(name)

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
            self._bucket.head(_object(name))
            return True
        return False

    def _keep(self, file: Path, name: str) -> None:
        sent = file
        if _object(name) != name:
            with file.open("rb") as plain, (sent := new_file(file.parent)).open("wb") as packed:
                zstandard.ZstdCompressor(level=1).copy_stream(plain, packed)
        with self._explained():
            self._bucket.put(_object(name), sent, max_concurrency=4)
        super()._keep(file, name)

    def _download(self, name: str) -> None:
        with self.scratch.folder() as scratch:
            file = new_file(scratch)
            with self._explained(), file.open("wb") as copy:
                unpacked = copy if _object(name) == name else zstandard.ZstdDecompressor().stream_writer(copy)
                try:
                    for chunk in self._bucket.get(_object(name)):
                        unpacked.write(chunk)
                except FileNotFoundError:
                    raise self._lost(name, f"missing from {self._url}") from None
                except zstandard.ZstdError:
                    pass  # the hash will show it
            if not name.startswith(digest(file)):
                raise self._lost(name, f"damaged in {self._url}")
            super()._keep(file, name)

    def _explained(self) -> AbstractContextManager[None]:
        advice = "Check STOOK_ARTIFACTS_URL, that the bucket exists, and the AWS_* variables."
        return s3.explained(
            lambda cause: UnavailableError(f"The artifacts in {self._url} cannot be reached: {cause}. {advice}")
        )
