"""One project in one way of running Stook, and the round that every fault goes through."""

import os
import random
import signal
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import httpx

from brokers import NatsStream
from faults import tripwire
from faults.checks import Fresh, Ledger, read_store
from faults.inputs import SOURCES, Inputs
from faults.places import LastingOxigraph, small_disk, start_in
from servers import Nats
from suites import SERVICES, Suite, eventually
from support import Project

WIRINGS = ["embedded", "one process", "distributed"]


class _WiredSuite(Suite):
    def launch(self, arguments, folder, environment):
        return start_in(folder, tripwire.SCRIPT, *arguments, env=environment)


@dataclass
class Moment:
    """In a piece of work: before one of its steps, or else a time after its start."""

    work: str
    step: int | None = None
    seconds: float = 0

    @property
    def stage(self):
        return self.work.split()[0]

    def __str__(self):
        return f"{self.work}, " + (f"after {self.seconds:.3f} s" if self.step is None else f"before step {self.step}")


class Arena:
    """``servers`` are a distributed suite's, by the names postgres, s3 and nats."""

    def __init__(self, folder, seed, wiring, servers=None, *, on_small_disk=False):
        self.folder, self.wiring, self.servers = folder, wiring, dict(servers or {})
        self.dice = random.Random(f"{seed} {wiring}")
        self.state = folder / "state"
        self.project = Project(folder / "project", {"STOOK_STATE_DIR": str(self.state / "all")})
        self.suite, self.seen, self._command, self._on_small_disk = None, [], None, on_small_disk

    def __enter__(self):
        with ExitStack() as stack:
            if self._on_small_disk:
                stack.enter_context(small_disk(self.state))
            places = {name: value for each in self.servers.values() for name, value in each.new_place().items()}
            target, broker = stack.enter_context(LastingOxigraph()), stack.enter_context(Nats())
            self.servers |= {"target": target, "broker": broker}
            portal = target.target | {"batch_size": 25, "retries": 0}
            self.inputs = Inputs(self.project, self.dice, NatsStream(broker), portal)
            self.ledger = Ledger(self.inputs, target)
            if self.wiring != "embedded":
                names = SERVICES if self.wiring == "distributed" else ()
                self.suite = _WiredSuite(self.project, self.folder, names, STOOK_ACK_SECONDS="1", **places)
                self.suite.keep_states_in(self.state)
                stack.enter_context(self.suite)
            self.wire = tripwire.Tripwire(self.suite.folder if self.suite else self.folder)
            stack.callback(lambda: self._command and self._command.kill())
            self.recover()
            self.inputs.change(*SOURCES)  # so that the size of each piece of a re-sync is known
            self.recover()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    def moment(self, stage):
        """The same draws are made whatever was measured, so that a seed gives the same inputs again."""
        dice, sizes = self.dice, self.wire.sizes()
        works = sorted(work for work in sizes if work.split()[0] == stage)
        works = ["match papers 0"] if stage == "match" else works  # the others have nothing to do there
        work = works[int(dice.random() * len(works))]
        (steps, seconds), share = sizes[work], dice.random()
        return Moment(work, int(share * (steps + 1))) if dice.random() < 0.5 else Moment(work, None, share * seconds)

    def prepare(self, moment=None):
        """Makes a decision, and changes some inputs: among them the one that the moment is about."""
        if self.dice.random() < 0.5:
            self.inputs.decide(*self.inputs.choose_decision())
        if moment:
            self.wire.arm(moment.work, moment.step)
        aimed = moment.work.split()[1:2] if moment else []
        self.inputs.change(*sorted({*(aimed or [self.dice.choice(SOURCES)]), self.dice.choice(SOURCES)}))

    @contextmanager
    def at(self, moment):
        """Begins a sync of new input, and yields the id of the process that is at that moment; None if none came."""
        self.prepare(moment)
        self.begin_sync()
        deadline = time.monotonic() + 300
        while not (process := self.wire.sprung()) and not self.has_synced():
            assert time.monotonic() < deadline, "The sync neither ended nor came to the moment."
            time.sleep(0.002)
        time.sleep(moment.seconds)
        try:
            yield process
        finally:
            self.wire.release()

    def begin_sync(self):
        (self.folder / "sync/log").unlink(missing_ok=True)
        arguments = [self.wire.folder, "-p", self.project.folder, "sync"]
        self._command = start_in(
            self.folder / "sync", tripwire.SCRIPT, *arguments, env=os.environ | self.project.environment
        )

    def has_synced(self):
        return self._command.poll() is not None

    def end_sync(self):
        """Its exit code and its messages. A suite is read while it works."""
        deadline = time.monotonic() + 300
        while self.suite and not self.has_synced() and time.monotonic() < deadline:
            self._check_services()
            self.read()
            time.sleep(0.25)
        code = self._command.wait(max(1, deadline - time.monotonic()))
        told = "".join((self.folder / "sync" / name).read_text() for name in ("out", "log"))
        assert "Traceback" not in told and "--debug" not in told, f"The sync gave no clear error:\n{told}"
        return code, told

    def read(self):
        self.seen.append(quads := read_store(self.project))
        return quads

    def kill(self, process):
        """A service is started again at once, as a supervisor would."""
        services = {each.process.pid: each for each in self.suite.services} if self.suite else {}
        if process in services:
            services[process].kill()
            self.wire.release()
            services[process].start()
        else:
            assert process == self._command.pid
            self._command.kill()
            assert self._command.wait() == -signal.SIGKILL

    def wait_until_ready(self):
        if self.suite:
            eventually(lambda: self.readiness() == 200)

    def readiness(self):
        with suppress(httpx.TransportError):
            return self.suite.http.get("/readyz").status_code

    def recover(self):
        """One sync, with no other help, must put everything right."""
        fresh = Fresh(self.inputs, self.folder / "fresh")
        self.wait_until_ready()
        self.begin_sync()
        code, told = self.end_sync()
        assert code == 0, f"The sync after the fault ended with {code}:\n{told}"
        self.ledger.check(fresh, self.seen)
        self.seen.clear()
        self._check_services()
        if not self.suite:
            assert len(list(self.state.glob("all/store/generation-*"))) == 1, "An old generation was left."
            assert not list(self.state.glob("all/artifacts/scratch/*")), "A scratch folder was left."

    def _check_services(self):
        for service in self.suite.services if self.suite else ():
            assert service.process.poll() is None, f"The service in {service.folder} has ended by itself."
