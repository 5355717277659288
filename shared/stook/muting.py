"""Keeps a library's log records out of the logs of the program that Stook runs in."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changing = threading.Lock()


@contextmanager
def muted(name: str) -> Iterator[None]:
    """Drops what this thread logs there meanwhile. The program's own use of the library is logged as ever."""
    logger, thread = logging.getLogger(name), threading.get_ident()

    def is_anothers(_: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    # New lists, as another thread may be going through the present one.
    with _changing:
        logger.filters = [is_anothers, *logger.filters]
    try:
        yield
    finally:
        with _changing:
            logger.filters = [each for each in logger.filters if each is not is_anothers]
