"""Local processes for the parts of a stage. Each takes part after part, as starting costs as much as a small one.

Run as a module, it is such a process. A line on standard input names a file with a task, which it replaces by the
result before it answers with a line.
"""

import gc
import logging
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue

from stook.artifacts.disk import new_file
from stook.errors import StookError
from stook.plugin.host import Plugins
from stook.project.environment import threads
from stook.proto.v1 import runs_pb2 as pb
from stook.runs.problems import failed_run
from stook.runs.site import Site
from stook_services.app.stages import perform
from stook_services.fetcher.evening import LEAST_PART_BYTES

logger = logging.getLogger("stook.run")
_MEMORY_PER_PROCESS = 256 << 20
# A part makes and frees millions of small nodes and many large buffers, which these allocators then keep for the next.
_MALLOC = {"tcache_count": 2000, "mmap_threshold": 32 << 20, "trim_threshold": 128 << 20}
_ALLOCATORS = {
    "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items()),
    "DUCKDB_JE_MALLOC_CONF": "dirty_decay_ms:20000",
}


class Workers:
    """There are none before ``start``, and none after ``close``."""

    def __init__(self, site: Site) -> None:
        self.most = min(threads(), site.memory // _MEMORY_PER_PROCESS)
        self._site = site
        self._count = 0
        self._stack = ExitStack()
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def expect(self, size: int) -> None:
        """Once a fetch has brought enough bytes for all, they start beside it."""
        if self.most > 1 and size >= self.most * LEAST_PART_BYTES:
            self.start(self.most)

    def start(self, count: int) -> None:
        """Each gets its share of the memory and the cores. As many threads may then call ``perform`` at once."""
        if count != self._count:
            self.close()
            self._count, self._scratch = count, self._stack.enter_context(self._site.artifacts.scratch.folder())
            for _ in range(count):
                self._idle.put(self._new())

    def perform(self, task: pb.Task) -> pb.Result:
        file, log = new_file(self._scratch), self._scratch / "log"
        file.write_bytes(task.SerializeToString())
        try:
            child = self._idle.get_nowait()
        except Empty:  # one has died
            child = self._new()
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):
            child.stdin.write(f"{file.name}\n".encode())
        if child.stdout.readline():
            self._idle.put(child)
            return pb.Result.FromString(file.read_bytes())
        child.communicate()
        logger.debug("A worker process failed: %s", log.read_text(errors="replace"))
        cause = f"A worker process ended with code {child.returncode}. If memory ran out, lower STOOK_MEMORY."
        return pb.Result(failure=failed_run(StookError(cause)))

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().communicate()
        self._stack.close()
        self._count = 0

    def _new(self) -> "subprocess.Popen[bytes]":
        shares = self._site.memory // self._count, max(threads() // self._count, 1)
        command = [sys.executable, "-P", "-m", __name__, *map(str, (self._site.project, *shares, self._scratch))]
        with (self._scratch / "log").open("ab") as log:
            pipe = subprocess.PIPE
            return subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, env=_ALLOCATORS | os.environ
            )


def _serve(project: str, memory: str, cores: str, scratch: str) -> None:
    os.environ["STOOK_THREADS"] = cores
    gc.set_threshold(200_000, 50, 100)
    answers = os.dup(1)
    os.dup2(2, 1)  # a plugin may print
    site = Site(Path(project), Plugins(), int(memory))
    with site.engine() as engine:  # while the fetch may still go on
        engine.strings(["ready"])
        import_module("stook_services.transformer.service")
    for line in sys.stdin:
        file = Path(scratch, line.strip())
        file.write_bytes(perform(pb.Task.FromString(file.read_bytes()), site).SerializeToString())
        os.write(answers, b"\n")
    site.close()
    gc.freeze()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
