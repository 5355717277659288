"""What the environment decides: where state lives, and how much memory work may take."""

import math
import os
import re
from pathlib import Path
from urllib.parse import unquote

from pydantic import ByteSize, TypeAdapter, ValidationError

from stook.errors import SettingsError

_DEFAULT_MEMORY = 2 << 30
_LEAST_MEMORY = 256_000_000


def memory_limit() -> int:
    written = os.environ.get("STOOK_MEMORY")
    if not written:
        return _DEFAULT_MEMORY
    try:
        limit = int(TypeAdapter(ByteSize).validate_python(written))
    except ValidationError:
        limit = 0
    if limit < _LEAST_MEMORY:
        raise SettingsError(f"STOOK_MEMORY is {written!r}. Give a size of at least 256MB, such as 512MB or 4GB.")
    return limit


def number(name: str, default: float) -> float:
    written = os.environ.get(name)
    if written and not (re.fullmatch(r"\d+(\.\d+)?", written) and float(written)):
        raise SettingsError(f"{name} is {written!r}. Give a number above zero.")
    return float(written or default)


def threads() -> int:
    return math.ceil(number("STOOK_THREADS", os.cpu_count() or 1))


def database_url() -> str | None:
    return os.environ.get("STOOK_DATABASE_URL") or None


def artifacts_place() -> Path | str | None:
    """A folder, or the URL of a bucket."""
    url = os.environ.get("STOOK_ARTIFACTS_URL")
    if not url:
        return None
    if re.fullmatch(r"s3://[^/@:]+(/.*)?", url):
        return url
    if url.startswith("file:///"):
        return Path(unquote(url.removeprefix("file://")))
    raise SettingsError("STOOK_ARTIFACTS_URL must be file:///FOLDER or s3://BUCKET/PREFIX, without credentials.")


def state_place(project: Path) -> Path:
    return Path(os.environ.get("STOOK_STATE_DIR") or project / ".stook").absolute()


def state_folder(project: Path) -> Path:
    """``STOOK_STATE_DIR`` or the project's ``.stook``, made if need be. Git is told to ignore it."""
    folder = state_place(project)
    ignore = folder / ".gitignore"
    if not ignore.exists():
        folder.mkdir(parents=True, exist_ok=True)
        ignore.write_text("*\n")
    return folder
