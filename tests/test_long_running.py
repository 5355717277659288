import gc
import logging
import signal
import weakref

import pytest

from stook_services.app import Stook
from stook_services.app.served.suite import Suite


class Knot:
    def __init__(self):
        self.itself = self


@pytest.mark.parametrize(
    ("command", "owner", "loop"), [(["serve", "--port", 0], Suite, "run"), (["sync", "--follow"], Stook, "consume")]
)
def test_a_command_that_runs_for_long_frees_its_cycles(university, monkeypatch, command, owner, loop):
    """A short command may put that off, and the entry point tells it to."""
    left = []

    def work(*_, **__):
        knots = [weakref.ref(Knot()) for _ in range(20_000)]
        left.append(sum(knot() is not None for knot in knots))

    monkeypatch.setattr(owner, loop, work)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for library in ("uvicorn", "opentelemetry", "grpc"):
        monkeypatch.setattr(logging.getLogger(library), "handlers", [])
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        university(*command)
    finally:
        gc.set_threshold(*usual)
    assert left[0] < 6000
