"""Stands in for a container engine: what the files declare is run as plain processes, on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store
from ruamel.yaml import YAML

from servers import S3, free_ports, program
from support import ROOT

K8S = ROOT / "deploy/k8s"
SERVICES = ["fetcher", "transformer", "matcher", "loader", "annotator", "gateway"]
PATIENCE = 120


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def listing(folder):
    return sorted(folder.rglob("*"))


def rendered(folder):
    """The objects of a kustomization, by kind and name."""
    documents = YAML(typ="safe").load_all(run(program("kubectl", "kubernetes-client"), "kustomize", folder))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def pod_of(workload):
    """A workload's pod, and its one container."""
    pod = workload["spec"]["template"]["spec"]
    [container] = pod["containers"]
    return pod, container


def expanded(text, environment):
    return re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], text)


def environment_of(container, objects, secret):
    """As the kubelet works it out, given the operator's Secret."""
    secrets, environment = {"stook": secret}, {}
    for source in container.get("envFrom", []):
        if "secretRef" in source:
            environment |= secrets[source["secretRef"]["name"]]
        else:
            environment |= objects["ConfigMap", source["configMapRef"]["name"]]["data"]
    for variable in container.get("env", []):
        key = variable.get("valueFrom", {}).get("secretKeyRef")
        value = secrets[key["name"]][key["key"]] if key else expanded(variable["value"], environment)
        environment[variable["name"]] = value
    return environment


def instructions():
    """The Dockerfile, as a list of (word, rest) for each stage."""
    stages = []
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        word, _, rest = line.partition(" ")
        if word == "FROM":
            stages.append([])
        elif word.isupper():
            stages[-1].append((word, rest))
    return stages


class Image:
    """The Dockerfile's settings, around an environment that has Stook."""

    def __init__(self, programs):
        self.settings = dict(instructions()[-1])
        self.environment = dict(pair.split("=") for pair in self.settings["ENV"].split())
        self.environment["PATH"] = f"{programs}{os.pathsep}{os.defpath}"
        self.entrypoint = json.loads(self.settings["ENTRYPOINT"])

    @classmethod
    def built(cls, folder, plugins=()):
        """Does the first stage under a folder, and keeps only what the second stage copies from it."""
        first, second = instructions()
        context, root, base = folder / "context", folder / "root", folder / "base"
        context.mkdir(parents=True)
        for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
            (parent := (context / name).parent).mkdir(exist_ok=True)
            _copy(ROOT / name, parent)
        for plugin in plugins:
            _copy(plugin, context / "deploy/plugins")
        arguments = {"PLUGINS": " ".join(f"./deploy/plugins/{each.name}" for each in plugins)}
        base.mkdir()
        (base / "python").symlink_to(Path(sys.executable).resolve())
        environment = os.environ | {"PATH": f"{base}{os.pathsep}{os.defpath}"}

        def inside(text):
            return re.sub(r"(?<!\S)/", f"{root}/", text)

        for word, rest in first:
            if word == "WORKDIR":
                (here := Path(inside(rest))).mkdir(parents=True)
            elif word == "ARG":
                name, _, default = rest.partition("=")
                environment[name] = arguments.get(name) or default
            elif word == "COPY":
                source, target = rest.split()
                for each in context.iterdir() if source == "." else [context / source]:
                    _copy(each, here / target)
            else:
                assert word == "RUN"
                run("sh", "-c", inside(rest), cwd=here, env=environment)
        left = root.rename(folder / "first-stage")
        settings = dict(second)
        _, source, target = settings["COPY"].split()
        os.renames(f"{left}{source}", inside(target))
        shutil.rmtree(left)
        shutil.rmtree(context)
        return cls(inside(re.search(r"PATH=([^:]+)", settings["ENV"])[1]))


def _copy(source, folder):
    if source.is_dir():
        shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(source, folder)


@dataclass
class Container:
    arguments: list
    environment: dict
    mounts: dict  # by path: the folder that is mounted there, or None for an empty one
    probes: list = field(default_factory=list)  # each takes the Process, and says whether it passes


class Process:
    def __init__(self, image, container, folder, ports, addresses):
        """``ports`` maps declared ports to free ones. ``addresses`` replaces variables, but adds none."""
        self.ports, self.probes, self.log = ports, container.probes, folder / "log"
        (folder / "unmounted").mkdir(parents=True)
        mounts = {path: source or folder / path.strip("/") for path, source in container.mounts.items()}
        for mount in mounts.values():
            mount.mkdir(exist_ok=True)
        self.folder = mounts.get(image.settings["WORKDIR"], folder / "unmounted")
        self._untouched = listing(self.folder)
        declared = image.environment | container.environment
        self.environment = {name: addresses.get(name, value) for name, value in declared.items()}
        paths = {"STOOK_STATE_DIR": declared["STOOK_STATE_DIR"], "TMPDIR": "/tmp", "HOME": "/tmp"}
        self.environment |= {name: str(mounts[path]) for name, path in paths.items()}
        with self.log.open("w") as log:
            command = self.moved([*image.entrypoint, *container.arguments])
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)

    def moved(self, words):
        places = {"0.0.0.0": "127.0.0.1", **{str(old): str(new) for old, new in self.ports.items()}}
        pattern = rf"\b({'|'.join(map(re.escape, places))})\b"
        return [re.sub(pattern, lambda found: places[found[0]], word) for word in words]

    def wait_for_probes(self):
        deadline = time.monotonic() + PATIENCE
        for probe in self.probes:
            while not probe(self):
                assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
                time.sleep(0.5)

    def output(self):
        """Once it has ended well, having written nothing where the file system would be read-only."""
        assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        assert listing(self.folder) == self._untouched
        return self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def suite(image, containers, folder, addresses):
    """Migrates, starts the services and waits for their probes. Yields a function that runs a command's container."""
    http, *grpc = free_ports(len(SERVICES))
    ports = {name: {50051: port} for name, port in zip(SERVICES, grpc, strict=False)} | {"gateway": {8000: http}}
    assert containers["gateway"].environment["STOOK_LOADER_ADDRESS"] == "loader:50051"
    loader = f"127.0.0.1:{ports['loader'][50051]}"
    addresses = addresses | {"STOOK_LOADER_ADDRESS": loader, "STOOK_URL": f"http://127.0.0.1:{http}"}
    started = []
    with ExitStack() as stack:

        def start(container, ports):
            started.append(Process(image, container, folder / str(len(started)), ports, addresses))
            stack.callback(started[-1].kill)
            return started[-1]

        assert "The catalog is now in format" in start(containers["migrate"], {}).output()
        services = [start(containers[name], ports[name]) for name in SERVICES]
        for service in services:
            service.wait_for_probes()
        yield lambda container: start(container, {}).output()
        for service in services:
            service.process.terminate()
        for service in services:
            service.output()


class TrialS3(S3):
    """SeaweedFS as a trial declares it, with the command that makes its bucket."""

    def __init__(self, arguments, environment, make_bucket):
        self.arguments, self.environment, self.make_bucket = arguments, environment, make_bucket

    def prepare(self):
        weed = Path(program("weed", "seaweedfs"))
        names = [f"-{part}.port{kind}" for part in ("s3", "filer", "master", "volume") for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
        master = f"{ports['-master.port']}.{ports['-master.port.grpc']}"
        self.make_bucket = [word.replace(":9333", f":{master}") for word in self.make_bucket]
        self.variables = {"PATH": f"{weed.parent}{os.pathsep}{os.defpath}", "HOME": str(self.folder)}
        arguments = [word.replace("0.0.0.0", "127.0.0.1").replace("=/data", "=.") for word in self.arguments]
        variables = map("=".join, self.environment.items())
        return ["env", *variables, weed, *arguments, *(f"{name}={port}" for name, port in ports.items())]

    def probe(self):
        """Not waited for: the command that makes the bucket must cope with a server that is still starting."""

    def assert_serves(self, client):
        """Given a service's variables."""
        for _ in range(2):  # as after a restart
            run(*self.make_bucket, env=self.variables, cwd=self.folder)
        assert client["AWS_ENDPOINT_URL"] == "http://s3:8333"
        store = S3Store.from_url(
            client["STOOK_ARTIFACTS_URL"],
            endpoint=self.endpoint,
            access_key_id=client["AWS_ACCESS_KEY_ID"],
            secret_access_key=client["AWS_SECRET_ACCESS_KEY"],
            region=client["AWS_REGION"],
            client_options={"allow_http": True},
        )
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                assert store.list().collect() == []  # before any upload, which might make the bucket itself
                break
            except BaseError:
                assert time.monotonic() < deadline, (self.folder / "log").read_text()[-3000:]
                time.sleep(0.2)
        store.put("artifact", b"x" * 5000)
        assert bytes(store.get("artifact").bytes()) == b"x" * 5000
