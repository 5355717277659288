"""Runs Stook's services as processes on loopback."""

import json
import os
import subprocess
import time

import httpx

from forking import Forked
from servers import free_ports, program

TOKEN = "token-for-tests"
TRUST = httpx.create_ssl_context()  # slow to load
SERVICES = ["loader", "fetcher", "transformer", "matcher", "annotator", "gateway"]

# The real command, except that a stage can be made to wait, or to crash its process, by a file named after it.
GATED = """
import os, pathlib, sys, time
from stook_services.app.served import work
from stook_services.cli import main
gates, perform = pathlib.Path(sys.argv.pop(1)), work.perform
def gated(task, *more, **options):
    stage = work.stage_name(task.id.stage)
    result = perform(task, *more, **options)
    (gates / f"reached-{stage}").write_text(str(os.getpid()))
    if (gates / f"crash-{task.source}").exists():
        os._exit(1)
    while (gates / stage).exists():
        time.sleep(0.02)
    return result
work.perform, work.MOST_ATTEMPTS = gated, int(os.environ.get("MOST_ATTEMPTS", work.MOST_ATTEMPTS))
main()
"""


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never came to that."
        time.sleep(0.05)
    return value


class Service:
    """Only the fetcher and the gateway see the project, and each has a state folder of its own."""

    def __init__(self, suite, name, environment=None):
        self.suite, self.name = suite, name
        self.port, self.grpc_port = free_ports(2)
        self.folder = suite.folder / f"{name or 'all'}-{len(suite.services)}"
        self.folder.mkdir()
        self.environment = ({"STOOK_STATE_DIR": str(self.folder)} if name else {}) | (environment or {})
        suite.services.append(self)

    def start(self):
        suite = self.suite
        project = ["-p", suite.project.folder] if self.name in ("", "fetcher", "gateway") else []
        ports = ["--port", str(self.port), "--grpc-port", str(self.grpc_port)]
        arguments = [suite.folder, *project, "serve", *filter(None, [self.name]), *ports]
        self.process = suite.launch(arguments, self.folder, os.environ | suite.environment | self.environment)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().split("\n")[:-1] if line[:1] == "{"]

    def said(self, words):
        return [line for line in self.log() if words in line["message"]]

    def wait_until_ready(self):
        eventually(lambda: self.process.poll() is not None or self.said("Ready."))
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def grpcurl(self, method, request=None, *, token=TOKEN, options=("-plaintext",)):
        command = [
            program("grpcurl", "grpcurl"),
            *options,
            *(["-H", f"authorization: Bearer {token}"] if token else []),
        ]
        command += ["-d", json.dumps(request)] if request is not None else []
        return subprocess.run([*command, f"127.0.0.1:{self.grpc_port}", method], capture_output=True, text=True)


class Suite:
    """With no names, everything in one process. While it runs, the project's commands drive it."""

    def __init__(self, project, folder, names=(), **environment):
        self.project, self.folder, self.services = project, folder / "suite", []
        self.folder.mkdir()
        for name in names or [""]:
            Service(self, name)
        self.gateway = self["gateway" if names else ""]
        self.url = f"http://127.0.0.1:{self.gateway.port}"
        loader = {"STOOK_LOADER_ADDRESS": f"127.0.0.1:{self['loader'].grpc_port}"} if "loader" in names else {}
        self.environment = {"STOOK_TOKEN": TOKEN, "STOOK_ACK_SECONDS": "2", **loader, **environment}
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=90, verify=TRUST)

    def __getitem__(self, name):
        return next(service for service in self.services if service.name == name)

    def __enter__(self):
        for service in self.services:
            service.start()
        try:
            for service in self.services:
                service.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        self.project.environment = {"STOOK_URL": self.url, "STOOK_TOKEN": TOKEN}
        return self

    def __exit__(self, *_):
        self.http.close()
        for service in self.services:
            service.kill()
            print(f"--- {service.folder.name}\n{(service.folder / 'log').read_text()[-3000:]}")

    def keep_states_in(self, folder):
        """Apart from the logs."""
        for service in self.services:
            service.environment["STOOK_STATE_DIR"] = str(folder / (service.name or "all"))

    def launch(self, arguments, folder, environment):
        (folder / "log").touch()
        (folder / "out").write_text("")
        return Forked(GATED, *arguments, cwd=folder, env=environment, stdout=folder / "out", stderr=folder / "log")

    def trigger(self, source):
        reply = self.http.post(f"/api/v1/sources/{source}/sync")
        assert reply.status_code == 202, reply.text
        return reply.json()["run"]

    def outcome(self, run):
        def ended():
            report = self.http.get(f"/api/v1/runs/{run}").json()
            return report.get("finished") and report

        return eventually(ended)

    def runs(self, source):
        return self.project("log", source, "--json").json["runs"][::-1]

    def close_gate(self, stage):
        (self.folder / f"reached-{stage}").unlink(missing_ok=True)
        (self.folder / stage).touch()

    def waiting_at(self, stage):
        """The service that has done a stage's work, and has yet to hand in its result."""
        mark = self.folder / f"reached-{stage}"
        process = int(eventually(lambda: mark.exists() and mark.read_text()))
        return next(service for service in self.services if service.process.pid == process)

    def open_gate(self, stage):
        (self.folder / stage).unlink()

    def embedded_export(self):
        fresh = self.project.fresh_copy(self.folder / "fresh")
        fresh("sync", code=None)
        return fresh.export()
