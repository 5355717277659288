"""Stops a Stook process at a chosen moment of a stage, so that a fault is sure to land in that work.

The two sides share a folder. The process that meets the ``order`` takes it, writes ``sprung``, and cannot leave the
stage while that file is there. Each piece of work adds its name, its steps and its time to ``trace``.
"""

import json
import os
import shutil
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

STAGES = ["fetch", "transform", "match", "load", "commit", "index", "store", "publish"]
SCRIPT = """
import sys
from faults import tripwire
from stook_services.cli import main
tripwire.lay(sys.argv.pop(1))
main()
"""


class Tripwire:
    """The side of whoever makes the faults. Work is named ``STAGE SOURCE PART``, or by its stage alone."""

    def __init__(self, folder):
        self.folder = folder
        self._sizes = {}

    def sizes(self):
        """The steps and the seconds of each piece of work, when it last wrote anything."""
        with suppress(FileNotFoundError):
            trace = (self.folder / "trace").rename(self.folder / "traced")
            for work, steps, seconds in map(json.loads, trace.read_text().split("\n")[:-1]):
                if steps or work not in self._sizes:
                    self._sizes[work] = steps, seconds
        return self._sizes

    def arm(self, work, step=None):
        """It springs before that step, or at the end if there are fewer. With none: at once, and the work goes on."""
        _write(self.folder / "order", json.dumps([work, step]))

    def sprung(self):
        """The id of the process that has met the order."""
        with suppress(FileNotFoundError):
            return int((self.folder / "sprung").read_text())

    def release(self):
        for name in ("order", "sprung"):
            (self.folder / name).unlink(missing_ok=True)


def lay(folder):
    """Watch this process. A step is a flush, a rename, a removal, a write to the catalog or an HTTP request."""
    import httpx
    import sqlalchemy as sa

    from stook.runs.machine import Machine
    from stook_services.app import draining
    from stook_services.app.served import work
    from stook_services.app.stages import stage_name
    from stook_services.loader.store.follower import Follower
    from stook_services.loader.targets.publisher import Publisher

    watch = _Watch(Path(folder))

    def of_task(task, *_):
        return f"{stage_name(task.id.stage)} {task.source} {task.id.part}"

    def of_result(_, task, result):
        return f"commit {task.source} 0" if result.HasField("loaded") else f"advance {of_task(task)}"

    for module in (draining, work):
        watch.stage(module, "perform", of_task)
    watch.stage(Machine, "advance", of_result)
    watch.stage(Follower, "_advance", lambda *_: "store")
    watch.stage(Publisher, "_catch_up", lambda *_: "publish")
    for owner, name in [(os, "fsync"), (os, "replace"), (shutil, "rmtree"), (httpx.Client, "send")]:
        watch.before(owner, name)
    sa.event.listen(sa.Engine, "commit", lambda db: db.info.pop("has_written", False) and watch.step())

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def _(db, cursor, statement, *more):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            db.info["has_written"] = True
            watch.step()


class _Watch(threading.local):
    def __init__(self, folder):
        self._folder, self._steps, self._stop_at = folder, 0, None

    def stage(self, owner, name, named):
        real = getattr(owner, name)

        def watched(*positional, **options):
            with self._working(named(*positional)):
                return real(*positional, **options)

        setattr(owner, name, watched)

    def before(self, owner, name):
        real = getattr(owner, name)
        setattr(owner, name, lambda *positional, **options: (self.step(), real(*positional, **options))[1])

    def step(self):
        if self._steps == self._stop_at:
            self._spring()
            self._stay()
        self._steps += 1

    @contextmanager
    def _working(self, work):
        is_ordered, step = self._take(work)
        self._steps, self._stop_at, began = 0, step, time.monotonic()
        if is_ordered and step is None:
            self._spring()
        try:
            yield
        finally:
            if self._stop_at is not None:
                self._spring()
            if is_ordered:
                self._stay()
        if not is_ordered:
            with (self._folder / "trace").open("a") as trace:
                trace.write(json.dumps([work, self._steps, time.monotonic() - began]) + "\n")

    def _take(self, work):
        with suppress(FileNotFoundError):
            wanted, step = json.loads((self._folder / "order").read_text())
            if wanted == work:
                (self._folder / "order").unlink()  # of several replicas, one succeeds
                return True, step
        return False, None

    def _spring(self):
        self._stop_at = None
        _write(self._folder / "sprung", str(os.getpid()))

    def _stay(self):
        while (self._folder / "sprung").exists():
            time.sleep(0.01)


def _write(file, text):
    draft = file.with_suffix(".new")
    draft.write_text(text)
    draft.rename(file)
