"""What the campaign needs beside the tests' servers: a cluster, a target that keeps its data, and a small disk."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import nats

from endpoints import Oxigraph
from forking import Forked
from servers import Nats, free_ports
from suites import eventually
from support import ROOT, on_nats


def forget_environment():
    """So that no fault reaches the state of a real project."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "OTEL_", "STOOK_"))]:
        del os.environ[name]


def start_in(folder, script, *arguments, env=os.environ):
    """A process that can import the campaign. It writes to ``out`` in the folder, and adds its errors to ``log``."""
    folder.mkdir(exist_ok=True)
    (folder / "log").touch()
    (folder / "out").write_text("")
    env = env | {"PYTHONPATH": os.pathsep.join(str(ROOT / each) for each in ("benchmarks", "tests"))}
    return Forked(script, *arguments, cwd=folder, env=env, stdout=folder / "out", stderr=folder / "log")


class LastingOxigraph(Oxigraph):
    def prepare(self):
        return [*super().prepare(), "--location", "data"]


class NatsCluster:
    """Three nodes. To stop it is to kill the leader of the stream of tasks."""

    def __enter__(self):
        routes = [f"nats://127.0.0.1:{port}" for port in free_ports(3)]
        with ExitStack() as stack:
            options = ["--cluster_name", "c", "--routes", ",".join(routes), "--cluster"]
            self._nodes = {f"n{i}": Nats("-n", f"n{i}", *options, route) for i, route in enumerate(routes)}
            for node in self._nodes.values():
                stack.enter_context(node)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def new_place(self):
        return {"STOOK_NATS_URL": ",".join(node.url for node in self._nodes.values()), "STOOK_NATS_REPLICAS": "3"}

    def stop(self):
        self._killed = self._nodes[eventually(self.leader)]
        self._killed.stop()

    def start(self):
        self._killed.start()
        eventually(self.leader)

    def leader(self):
        """None until every copy is current: with two of three away, nothing is promised."""
        with suppress(nats.errors.Error, TimeoutError):
            cluster = on_nats(self._nodes["n0"].url, lambda streams: streams.stream_info("STOOK_TASKS")).cluster
            return all(each.current for each in cluster.replicas or ()) and cluster.leader


class NoDiskError(Exception):
    pass


@contextmanager
def small_disk(folder):
    """Mounts a tmpfs there. After a failure, its content is left in the folder's place."""
    folder.mkdir(parents=True)
    try:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "stook", folder], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise NoDiskError(f"no tmpfs can be mounted, which needs Linux and root ({error})") from None
    kept = folder.with_suffix(".kept")
    try:
        yield
    except BaseException:
        (folder / "ballast").unlink(missing_ok=True)
        shutil.copytree(folder, kept)
        raise
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
        if kept.exists():
            kept.replace(folder)


@contextmanager
def filled(disk, spare):
    """All but so many bytes of the disk are taken."""
    assert disk.is_mount()
    with (disk / "ballast").open("wb") as ballast:
        while (size := shutil.disk_usage(disk).free - spare) > 0:
            with suppress(OSError):  # another writer was quicker
                os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, size)
    yield
    (disk / "ballast").unlink()


def damage(file, dice):
    """Returns how."""
    content, how = bytearray(file.read_bytes()), dice.choice(["a bit flipped"] * 3 + ["cut short", "removed"])
    place = dice.randrange(len(content))
    content[place] ^= 1
    file.unlink()
    if how != "removed":
        file.write_bytes(content[:place] if how == "cut short" else content)
    return how
