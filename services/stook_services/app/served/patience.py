"""Gives up on work that hangs. A service would otherwise keep its task for ever, and take no other."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from stook.errors import StookError
from stook.runs.site import Progress

T = TypeVar("T")


def unless_it_hangs(work: Callable[[Progress], T], seconds: float) -> T | None:
    """None once the work has told of no progress for that long.

    A thread cannot be stopped from outside: it is left behind, and ends at its next word of progress.
    """
    outcome: Future[T] = Future()
    deadline, is_abandoned = time.monotonic() + seconds, False

    def progress(*_: object) -> None:
        nonlocal deadline
        if is_abandoned:
            raise StookError("This work was given up.")
        deadline = time.monotonic() + seconds

    def run() -> None:
        try:
            outcome.set_result(work(progress))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    while not outcome.done() and (left := deadline - time.monotonic()) > 0:
        wait([outcome], min(left, threading.TIMEOUT_MAX))
    is_abandoned = not outcome.done()
    return None if is_abandoned else outcome.result()
