"""Hooks that keep every core busy until the suite ends."""

import gc
import os
import re

import pytest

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
