"""docker-compose.yml: read by Compose itself, and run as plain processes."""

import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from deploy.containers import SERVICES, Container, Image, TrialS3, suite
from servers import program
from support import ROOT


def config(**variables):
    command = [program("docker-compose", "docker-compose"), "--env-file", os.devnull, "--profile", "commands"]
    command += ["config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.defpath, **variables}, capture_output=True, text=True)


@pytest.fixture
def services():
    done = config(STOOK_TOKEN="token-for-the-test")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.fixture
def collector():
    """In place of Jaeger. It keeps the paths that were posted to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.paths.add(self.path)
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("variables", [{}, {"STOOK_TOKEN": ""}], ids=["unset", "empty"])
def test_the_token_has_no_default(variables):
    done = config(**variables)
    assert done.returncode != 0
    assert "required variable STOOK_TOKEN is missing a value" in done.stderr


def test_only_the_gateway_and_the_trace_viewer_are_published_and_only_on_loopback(services):
    published = {(name, port.get("host_ip")) for name, each in services.items() for port in each.get("ports", [])}
    assert published == {("gateway", "127.0.0.1"), ("jaeger", "127.0.0.1")}


def test_the_bucket_is_made(services):
    server, bucket = services["s3"], services["bucket"]
    with TrialS3(server["command"], server["environment"], bucket["entrypoint"] + bucket["command"]) as s3:
        s3.assert_serves(services["loader"]["environment"])


def passes(check, process):
    kind, *command = check["test"]
    assert kind == "CMD"
    return subprocess.run(process.moved(command), env=process.environment, capture_output=True).returncode == 0


def test_the_services_sync_the_example_and_send_traces(services, tmp_path, postgres, s3, nats, collector):
    example = ROOT / "examples/university"
    binds = {str(example): shutil.copytree(example, tmp_path / "project", ignore=shutil.ignore_patterns(".*"))}
    containers = {}
    for name in ("migrate", "stook", *SERVICES):
        service = services[name]
        mounts = dict.fromkeys(service["tmpfs"])
        mounts |= {v["target"]: binds[v["source"]] if v["type"] == "bind" else None for v in service["volumes"]}
        probes = [partial(passes, service["healthcheck"])] if name in SERVICES else []
        containers[name] = Container(service["command"], service["environment"], mounts, probes)
    addresses = postgres.new_place() | s3.new_place() | nats.new_place()
    addresses["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"

    with suite(Image(Path(sys.executable).parent), containers, tmp_path / "containers", addresses) as finish:
        synced = finish(replace(containers["stook"], arguments=["sync"]))
        assert "structure: changed, version 1" in synced
        assert "hr: changed, version 1" in synced
        assert "Professor" in finish(replace(containers["stook"], arguments=["query", "@positions.rq"]))
    assert collector.paths == {"/v1/traces"}
