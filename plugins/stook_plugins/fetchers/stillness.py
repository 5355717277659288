"""Tells when watched files have been written to their end."""

import fcntl
import hashlib
import math
import signal
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from stook.plugin import Context, Document, Failed

QUIET_SECONDS = 3
_LONGEST_WAIT = 10
_LONGEST_WRITE_PAUSE = 600


def mark_of(items: list[Document | Failed]) -> str | None:
    """Differs whenever a finished file does. None while an export is under way."""
    mark, ages = hashlib.sha256(), [0.0]
    for item in items:
        age, facts = _condition(item)
        ages.append(age)
        if age >= QUIET_SECONDS:
            mark.update(ascii((item.key, facts)).encode())
    # An export of several files is waited for as a whole, but a folder that never rests must sync too.
    ages.sort()
    busy_for = next((age for age, older in pairwise(ages) if older - age >= QUIET_SECONDS), ages[-1])
    unfinished = sum(age < QUIET_SECONDS for age in ages) > 1
    return None if unfinished and busy_for < _LONGEST_WAIT else mark.hexdigest()


def _condition(item: Document | Failed) -> tuple[float, object]:
    """For how long a file has been finished, and what would show a change to it."""
    if not (isinstance(item, Document) and isinstance(item.content, Path)):
        return math.inf, None
    try:
        status = item.content.stat()
    except FileNotFoundError:
        return 0, None
    age = abs(time.time() - status.st_ctime)  # a file server's clock may be ahead
    is_open = age < _LONGEST_WRITE_PAUSE and _is_open_for_writing(item.content)
    return -1 if is_open else age, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def once_still(items: list[Document | Failed], ctx: Context) -> Iterator[Document | Failed]:
    """A run may begin, on any trigger, while a watched file is being written."""
    before = [_condition(item) for item in items]
    if fresh := [age for age, _ in before if 0 <= age < QUIET_SECONDS]:
        time.sleep(QUIET_SECONDS - min(fresh))
    for item, (_, facts) in zip(items, before, strict=True):
        age, now = _condition(item)
        if (age < 0 or now != facts) and isinstance(item, Document) and ctx.wants(item):
            yield Failed(item.key, "The file is still being written. It is read once that has ended.")
        else:
            yield item


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. Elsewhere, and for another user's file, it cannot be known."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's usual signal would kill
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
