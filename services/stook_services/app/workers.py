"""Local processes for the parts of a stage. Each takes part after part, as starting costs as much as a small one.

Run as a module, it is such a process. A line on standard input names a file with a task, which it replaces by the
result before it answers with a line.
"""

import gc
import logging
import os
import subprocess
import sys
from contextlib import suppress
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

logger = logging.getLogger("stook.run")


class Workers:
    """As many as there are threads that call ``perform`` at once."""

    def __init__(self, site: Site, count: int, scratch: Path) -> None:
        """Each gets its share of the memory and the cores."""
        memory, cores = site.memory // count, max(threads() // count, 1)
        self._command = [sys.executable, "-P", "-m", __name__, *map(str, (site.project, memory, cores, scratch))]
        self._scratch = scratch
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def perform(self, task: pb.Task) -> pb.Result:
        file, log = new_file(self._scratch), self._scratch / "log"
        file.write_bytes(task.SerializeToString())
        try:
            child = self._idle.get_nowait()
        except Empty:
            with log.open("ab") as errors:
                child = subprocess.Popen(
                    self._command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
                )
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


def _serve(project: str, memory: str, cores: str, scratch: str) -> None:
    os.environ["STOOK_THREADS"] = cores
    gc.set_threshold(200_000, 50, 100)
    answers = os.dup(1)
    os.dup2(2, 1)  # a plugin may print
    site = Site(Path(project), Plugins(), int(memory))
    for line in sys.stdin:
        file = Path(scratch, line.strip())
        file.write_bytes(perform(pb.Task.FromString(file.read_bytes()), site).SerializeToString())
        os.write(answers, b"\n")
    site.close()
    gc.freeze()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
