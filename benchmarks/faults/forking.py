"""Starts Stook as a copy of a process that has done its imports, which cost more than a small sync does."""

import gc
import multiprocessing
import os
import re
import signal
import sys
from pathlib import Path

import stook
import stook_plugins
import stook_services

_LIBRARIES = ["pytest", "alembic.command", "psycopg", "sqlite3", "pyarrow.parquet", "confluent_kafka", "chardet"]
_LIBRARIES += ["sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql"]
_UNUSED = re.compile("migrations|xslt|shacl")
_MODULES = [
    ".".join(file.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
    for folder in (Path(package.__file__).parent for package in (stook, stook_services, stook_plugins))
    for file in sorted(folder.rglob("*.py"))
]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([*_LIBRARIES, *(name for name in _MODULES if not _UNUSED.search(name))])


class Forked:
    """Like a ``Popen`` of ``python -c script``. It writes to ``out`` in the folder, and adds its errors to ``log``."""

    def __init__(self, script, arguments, folder, environment):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        given = script, list(map(str, arguments)), self.folder, dict(environment)
        self._process = _CONTEXT.Process(target=_run, args=given, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=300):
        self._process.join(timeout)
        assert self.poll() is not None, f"The process in {self.folder} has not ended within {timeout} s."
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def terminate(self):
        self.send_signal(signal.SIGTERM)


def _run(script, arguments, folder, environment):
    gc.freeze()  # a collection would copy every page that is shared
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open("out", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    sys.argv = ["stook", *arguments]
    exec(script, {"__name__": "__main__"})
