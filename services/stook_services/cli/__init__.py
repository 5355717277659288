"""The ``stook`` command. Each command's module parses its arguments, calls ``Stook``, and prints."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def main() -> None:
    # Imports make many objects and no garbage; collecting meanwhile would cost a fifth of an idle sync.
    gc.set_threshold(200_000, 50, 100)
    # Arrow's own allocator would hold a second store of freed memory, and idle BLAS threads spin.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from stook_services.cli.application import run

    code = run(sys.argv[1:])
    gc.freeze()  # likewise for the last collection, on the way out
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)


@contextmanager
def running_for_long() -> Iterator[None]:
    """Collect often: a few objects in a cycle can hold much memory outside Python, which the collector cannot see."""
    before = gc.get_threshold()
    gc.set_threshold(5_000, 10, 10)
    try:
        yield
    finally:
        gc.set_threshold(*before)
