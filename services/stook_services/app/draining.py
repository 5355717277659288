"""The embedded wiring: this process drains the outbox itself, with local processes for parts."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from stook.proto.v1 import runs_pb2 as pb
from stook.runs.site import Site
from stook_services.app.stages import perform, stage_name
from stook_services.app.workers import Workers

if TYPE_CHECKING:
    from stook.runs.machine import Machine

logger = logging.getLogger("stook.run")


def drain(machine: "Machine", site: Site, watcher: Callable[[str, int, int | None], None]) -> None:
    with closing(Workers(site)) as workers:
        while waiting := machine.outbox():
            tasks = [task for each in waiting if each.run == waiting[0].run and (task := machine.claim(each))]
            if not tasks:
                continue
            what = f"{tasks[0].source}: {stage_name(tasks[0].id.stage)}"
            logger.info("%s (run %d, %d part(s))", what, tasks[0].id.run, len(tasks))
            watcher(what, 0, None)
            processes = min(workers.most, _heavy_parts(tasks, site))
            if processes < 2:
                workers.close()
                for task in tasks:
                    machine.advance(task, perform(task, site, partial(watcher, what), on_stored=workers.expect))
                continue
            workers.start(processes)
            pool = ThreadPoolExecutor(processes)
            try:
                for done, (task, result) in enumerate(zip(tasks, pool.map(workers.perform, tasks), strict=True), 1):
                    machine.advance(task, result)
                    watcher(what, done, len(tasks))
            finally:
                pool.shutdown(cancel_futures=True)
                workers.close()


def _heavy_parts(tasks: list[pb.Task], site: Site) -> int:
    """Parts that only delete are not worth a process."""
    if len(tasks) < 2 or tasks[0].id.stage != pb.STAGE_TRANSFORM:
        return 1
    return sum(bool(site.artifacts.message(name, pb.Batch).documents) for name in tasks[0].state.fetched.batches)
