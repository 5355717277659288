"""Starts Python processes from a parent that has done their imports, which are most of what a service costs to start.

Run as a script, it is that parent. It answers each line of its input: with the id of a new child, or with how a child
has ended. A child ends as any interpreter does. The deployment's tests start the services from nothing.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time
from functools import cache
from importlib import import_module

# None of these may read a setting, or start a thread that a child would miss.
PRELOADED = """
    stook_services.cli.application stook_services.cli.commands.serve stook_services.app.served.suite
    stook_services.gateway.server stook_services.fetcher.service stook_services.transformer.service
    stook_services.matcher.service stook_services.loader.service stook_services.annotator.service
    stook.artifacts.bucket stook_plugins.formats.rml alembic.command sqlalchemy.dialects.postgresql.psycopg
    sqlalchemy.dialects.sqlite psycopg httpx numpy chardet duckdb pyarrow.compute rdflib
    stook_services.cli.commands.sync stook_services.app.syncing stook_services.loader.store.target sqlite3
    stook_services.loader.targets.publisher stook_services.matcher.identities stook_services.matcher.annotating
    stook_services.matcher.steps stook.annotation.finder stook.tables.reader stook.tables.alignment
    stook_plugins.formats.rml.compiling.execution stook_plugins.formats.rml.languages.yarrrml stook_plugins.functions
    stook_plugins.formats.rdf.parsing stook_plugins.formats.ontology.obo stook_plugins.scorers.harvester
    stook_plugins.fetchers.files stook_plugins.fetchers.nats stook_plugins.targets.sparql stook_plugins.steps.annotate
"""
# As it was before any test, with what the command sets ahead of its imports.
_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1", **os.environ}
_asking = threading.Lock()


class Forked:
    """Like ``Popen([python, "-c", script, *arguments])``, with its output added to two files."""

    def __init__(self, script, *arguments, cwd=".", env=os.environ, stdout=os.devnull, stderr=os.devnull):
        self.args, self.returncode = ["-c", *map(str, arguments)], None
        self._python = sys.executable
        self.pid = _ask(self._python, [script, self.args, os.path.abspath(cwd), dict(env), str(stdout), str(stderr)])  # noqa: PTH100

    def poll(self):
        if self.returncode is None:
            self.returncode = _ask(self._python, self.pid)
        return self.returncode

    def wait(self, timeout=None):
        began = time.monotonic()
        while self.poll() is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.005)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _parent(python):
    pipe = subprocess.PIPE
    parent = subprocess.Popen([python, "-P", __file__], stdin=pipe, stdout=pipe, text=True, env=_ENVIRONMENT)
    atexit.register(parent.communicate)
    return parent


def _ask(python, request):
    with _asking:
        parent = _parent(python)
        print(json.dumps(request), file=parent.stdin, flush=True)
        return json.loads(parent.stdout.readline())


def _serve():
    """Returns only in a child, with its request."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an interrupted test has children to end
    gc.disable()
    for name in PRELOADED.split():
        import_module(name)
    gc.freeze()
    for request in map(json.loads, sys.stdin):
        if isinstance(request, int):
            ended, status = os.waitpid(request, os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        elif not (answer := os.fork()):
            return request
        print(json.dumps(answer), flush=True)
    os._exit(0)


def _become(script, arguments, folder, environment, *outputs):
    for number, file in enumerate([os.devnull, *outputs]):
        opened = os.open(file, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = arguments
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.enable()
    exec(script, {"__name__": "__main__"})


if __name__ == "__main__":
    _become(*_serve())
