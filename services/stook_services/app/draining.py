"""The embedded wiring: this process drains the outbox itself, with local processes for parts.

Run as a module, it is such a process: a task on standard input, its result in the file that it is given.
"""

import logging
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from stook.errors import StookError
from stook.plugin.host import Plugins
from stook.project.environment import threads
from stook.proto.v1 import runs_pb2 as pb
from stook.runs.problems import failed_run
from stook.runs.site import Site
from stook_services.app.stages import perform, stage_name

if TYPE_CHECKING:
    from stook.runs.machine import Machine

logger = logging.getLogger("stook.run")
_MEMORY_PER_PROCESS = 256 << 20


def drain(machine: "Machine", site: Site, watcher: Callable[[str, int, int | None], None]) -> None:
    while waiting := machine.outbox():
        tasks = [task for each in waiting if each.run == waiting[0].run and (task := machine.claim(each))]
        if not tasks:
            continue
        what = f"{tasks[0].source}: {stage_name(tasks[0].id.stage)}"
        logger.info("%s (run %d, %d part(s))", what, tasks[0].id.run, len(tasks))
        watcher(what, 0, None)
        processes = min(threads(), site.memory // _MEMORY_PER_PROCESS, _heavy_parts(tasks, site))
        if processes < 2:
            for task in tasks:
                machine.advance(task, perform(task, site, partial(watcher, what)))
            continue
        pool = ThreadPoolExecutor(processes)
        try:
            results = pool.map(partial(_perform_elsewhere, site=site, memory=site.memory // processes), tasks)
            for done, (task, result) in enumerate(zip(tasks, results, strict=True), 1):
                machine.advance(task, result)
                watcher(what, done, len(tasks))
        finally:
            pool.shutdown(cancel_futures=True)


def _heavy_parts(tasks: list[pb.Task], site: Site) -> int:
    """Parts that only delete are not worth a process."""
    if len(tasks) < 2 or tasks[0].id.stage != pb.STAGE_TRANSFORM:
        return 1
    return sum(bool(site.artifacts.message(name, pb.Batch).documents) for name in tasks[0].state.fetched.batches)


def _perform_elsewhere(task: pb.Task, site: Site, memory: int) -> pb.Result:
    with site.artifacts.scratch.folder() as scratch:
        answer = scratch / "result"
        command = [sys.executable, "-P", "-m", __name__, str(site.project), str(memory), str(answer)]
        child = subprocess.run(command, input=task.SerializeToString(), capture_output=True, check=False)
        if child.returncode == 0:
            return pb.Result.FromString(answer.read_bytes())
    logger.debug("A worker process failed: %s", child.stderr.decode(errors="replace"))
    cause = f"A worker process ended with code {child.returncode}. If memory ran out, lower STOOK_MEMORY."
    return pb.Result(failure=failed_run(StookError(cause)))


if __name__ == "__main__":
    _site = Site(Path(sys.argv[1]), Plugins(), int(sys.argv[2]))
    Path(sys.argv[3]).write_bytes(perform(pb.Task.FromString(sys.stdin.buffer.read()), _site).SerializeToString())
