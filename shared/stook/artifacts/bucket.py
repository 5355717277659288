"""Artifacts in S3, with local copies of those in use."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import zstandard

from stook.artifacts import s3
from stook.artifacts.disk import new_file
from stook.artifacts.store import Artifacts, digest, has_its_hash, is_name, is_whole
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
        with self._downloaded(name) as file:
            super()._keep(file, name)
        return place

    def sizes(self) -> dict[str, int]:
        with self._explained():
            listed = {each["path"]: each["size"] for page in self._bucket.list() for each in page}
        names = (path.removesuffix(".zst") for path in listed)
        return {name: listed[_object(name)] for name in names if is_name(name) and _object(name) in listed}

    @contextmanager
    def checked(self, name: str) -> Iterator[Path]:
        """A local copy proves nothing: it may be of another bucket. One that is damaged is dropped."""
        with self._downloaded(name) as file:
            if self._place(name).exists() and not self._has_sound_copy(name):
                super().remove([name])
            yield file

    def mend(self, name: str) -> bool:
        if is_sound := self._has_sound_copy(name):
            with self.scratch.folder() as scratch:
                self._keep(shutil.copyfile(self._place(name), new_file(scratch)), name)
        return is_sound

    def remove(self, names: Sequence[str]) -> None:
        with self._explained():
            self._bucket.delete(list(map(_object, names)))
        super().remove(names)

    def drop_stale_copies(self) -> None:
        began = time.time() - 1  # a file's time comes from a coarser clock
        stored = self.sizes()
        self._drop([copy for copy in self._files() if copy.name not in stored], idle_since=began)

    def close(self) -> None:
        """Drop the copies that have long been idle, at most once a day."""
        mark, now = self._folder / "swept", time.time()
        if not self._folder.exists() or (mark.exists() and now - mark.stat().st_mtime < 24 * 3600):
            return
        mark.touch()
        self._drop(self._files(), idle_since=now - _IDLE_SECONDS)

    def _drop(self, copies: list[Path], idle_since: float) -> None:
        for copy in copies:
            with suppress(FileNotFoundError):
                if copy.stat().st_mtime < idle_since:
                    copy.unlink()

    def _has_sound_copy(self, name: str) -> bool:
        with suppress(OSError):
            return has_its_hash(self._place(name))
        return False

    def _keep(self, file: Path, name: str) -> None:
        sent = file
        if _object(name) != name:
            with file.open("rb") as plain, (sent := new_file(file.parent)).open("wb") as packed:
                zstandard.ZstdCompressor(level=1).copy_stream(plain, packed)
        with self._explained():
            self._bucket.put(_object(name), sent, max_concurrency=4)
        super()._keep(file, name)

    @contextmanager
    def _downloaded(self, name: str) -> Iterator[Path]:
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
            yield file

    def _explained(self) -> AbstractContextManager[None]:
        advice = "Check STOOK_ARTIFACTS_URL, that the bucket exists, and the AWS_* variables."
        return s3.explained(
            lambda cause: UnavailableError(f"The artifacts in {self._url} cannot be reached: {cause}. {advice}")
        )
