"""Runs served queries in child processes: a query cannot be stopped in-process, and some crash the parser.

Run as a module, it is such a process. The kernel enforces its limits, so they hold even if its parent dies.
"""

import os
import queue
import signal
import socket
import subprocess
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from stook.errors import StookError, UnavailableError
from stook.proto.v1.loader_pb2 import QueryRequest
from stook.quads.sparql import confine, why_stopped
from stook_services.loader.store import sparql

_PROCESSES = 4
_MOST_WAITING = 96


class QueryPool:
    def __init__(self, seconds: float, memory: int) -> None:
        self._seconds = seconds
        self._memory = memory
        self._places = threading.Semaphore(_PROCESSES)
        self._queue = threading.Semaphore(_MOST_WAITING)
        self._idle: queue.LifoQueue[tuple[subprocess.Popen[bytes], Connection]] = queue.LifoQueue()

    def answer(self, generation: Path | None, apart: str | None, request: QueryRequest, output: Path) -> sparql.Written:
        # Each waiter holds one of the server's threads, and health checks need some of those.
        if not self._queue.acquire(blocking=False):
            raise UnavailableError(f"{_MOST_WAITING} queries are waiting already. Try again later.")
        admitted = self._places.acquire(timeout=self._seconds)
        self._queue.release()
        if not admitted:
            raise UnavailableError(f"{_PROCESSES} other queries have been running for long. Try again later.")
        try:
            child, line = self._take()
            try:
                line.send((generation, apart, request.SerializeToString(), output))
                outcome: sparql.Written | StookError = line.recv()
            except (EOFError, OSError):
                line.close()
                raise StookError(self._why(child.wait())) from None
            self._idle.put((child, line))
        finally:
            self._places.release()
        if isinstance(outcome, StookError):
            raise outcome
        return outcome

    def close(self) -> None:
        while not self._idle.empty():
            child, line = self._idle.get()
            line.close()
            child.wait()

    def _take(self) -> tuple[subprocess.Popen[bytes], Connection]:
        while True:
            try:
                child, line = self._idle.get_nowait()
            except queue.Empty:
                break
            if child.poll() is None:
                return child, line
            line.close()
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(self._seconds), str(self._memory)]
            child = subprocess.Popen(command, stdin=theirs.fileno(), stderr=subprocess.DEVNULL, start_new_session=True)
        return child, Connection(ours.detach())

    def _why(self, code: int) -> str:
        cause = why_stopped(code, f"{self._seconds:g} s (STOOK_QUERY_SECONDS)", self._memory)
        return f"The query was stopped: {cause}. Simplify it, or add a LIMIT."


def _serve(line: Connection, seconds: float, memory: int) -> None:
    confine(memory)
    opened, store = None, sparql.open_store(None)
    while True:
        if not line.poll(60):  # an open store keeps the files of an old generation on disk
            opened, store = None, sparql.open_store(None)
            continue
        generation, apart, request, output = line.recv()
        signal.setitimer(signal.ITIMER_REAL, seconds)
        outcome: sparql.Written | StookError
        try:
            if generation != opened:
                opened, store = generation, sparql.open_store(generation)
            with output.open("wb") as file:
                outcome = sparql.answer(store, apart, QueryRequest.FromString(request), file)
        except StookError as error:
            outcome = error
        except (OSError, RuntimeError, ValueError) as error:
            outcome = StookError(f"The query failed: {error}")
        signal.setitimer(signal.ITIMER_REAL, 0)
        line.send(outcome)


if __name__ == "__main__":
    _serve(Connection(os.dup(0)), float(sys.argv[1]), int(sys.argv[2]))
