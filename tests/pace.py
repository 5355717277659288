"""Hooks that keep every core busy until the suite ends, and spare the tests what a command does only once."""

import gc
import os
import re
import sys
from functools import lru_cache
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from stook.plugin import host

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does
_SLOW_FILES = re.compile("services/|deploy/|crash|fault|soak|installed|test_any_|stream_order")


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, as many tests wait for servers."""
    return (yield) + ("PYTEST_XDIST_AUTO_NUM_WORKERS" not in os.environ)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Each worker is handed an equal stretch of the tests. It begins with slow files, and quick ones end it."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0))
    if not workers:
        return
    slow, quick = {}, []
    for item in items:
        file = item.nodeid.partition("::")[0]
        (slow.setdefault(file, []) if _SLOW_FILES.search(file) else quick).append(item)
    stretch, ordered = len(items) // workers, []
    for worker in range(workers):
        ordered += [item for file in list(slow.values())[worker::workers] for item in file]
        room = max(0, (worker + 1) * stretch - len(ordered))
        ordered, quick = ordered + quick[:room], quick[room:]
    items[:] = ordered + quick


def pytest_collection_finish():
    """The garbage collector need not go through the modules and the tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)


def pytest_sessionstart():
    """The installed packages are gone through again only when a folder of them has changed."""
    scan = lru_cache(1)(lambda group, _folders: entry_points(group=group))
    host.entry_points = lambda group: scan(group, tuple(map(_condition, map(Path, sys.path))))


def _condition(folder):
    return folder.absolute(), folder.exists() and folder.stat().st_mtime_ns
