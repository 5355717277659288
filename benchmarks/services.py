"""Times the distributed suite beside the embedded command, with NATS, PostgreSQL and S3 on the same machine."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # for its ways to start the servers

from servers import S3, Nats, Postgres
from suites import SERVICES, Suite
from support import Project
from sync import Bench

PEOPLE = 180_000
DOCUMENTS = 20_000


@contextmanager
def running(project: Path, servers: tuple[Postgres, S3], *replicas: str, **environment: str) -> Iterator[Suite]:
    with Nats() as nats, tempfile.TemporaryDirectory() as folder:
        for server in (nats, *servers):
            environment |= server.new_place()
        suite = Suite(Project(project), Path(folder), [*SERVICES, *replicas], STOOK_ACK_SECONDS="15", **environment)
        with redirect_stdout(None), suite:
            yield suite


def trigger_to_queryable(suite: Suite, source: str) -> float:
    """The call returns once the loader's store has the new version."""
    os.sync()
    started = time.perf_counter()
    report = suite.http.post("/api/v1/sync", params={"sources": source}).json()
    assert report["sources"][0]["status"] == "changed" and not report["errors"], report
    return time.perf_counter() - started


def row(what: str, ours: list[float], other: list[float]) -> None:
    first, second = statistics.median(ours), statistics.median(other)
    print(f"| {what} | {first:.2f} | {second:.2f} | {first / second:.2f} |", flush=True)


def beside_embedded(folder: Path, servers: tuple[Postgres, S3]) -> None:
    bench = Bench(folder, PEOPLE, Path())
    first, small = ([], []), ([], [])
    for _ in range(3):
        first[1].append(bench.first_sync().seconds)
        with running(folder, servers) as suite:
            first[0].append(trigger_to_queryable(suite, "campus"))
            for _ in range(3):
                small[1].append(bench.resync().seconds)
                small[0].append(trigger_to_queryable(suite, "campus"))
    print("| 2M triples | distributed, s | embedded, s | time, relative |\n|---|--:|--:|--:|")
    row("first sync", *first)
    row("1% re-sync", *small)


def transform_seconds(suite: Suite) -> float:
    trigger_to_queryable(suite, "many")
    lines = [line for service in suite.services for line in service.said("many: transform")]
    times = sorted(datetime.fromisoformat(line["time"]) for line in lines)
    return (times[-1] - times[0]).total_seconds()


def replicas(folder: Path, servers: tuple[Postgres, S3]) -> None:
    project = Project(folder).configure({"store": False}, many="in")
    for number in range(DOCUMENTS):
        project.turtle(f"in/{number}.ttl", "".join(f':s{number} :p{i} "value {number} {i}" .\n' for i in range(100)))
    seconds = [], []
    for count in (1, 0) * 3:
        with running(folder, servers, *["transformer"] * count, STOOK_THREADS="1") as suite:
            seconds[count].append(transform_seconds(suite))
    print(f"\n| {DOCUMENTS:,} documents | one replica, s | two, s | speed-up |\n|---|--:|--:|--:|")
    row("transform stage, one thread each", *seconds)


def main() -> None:
    with Postgres() as postgres, S3() as s3:
        for measure in (beside_embedded, replicas):
            folder = Path(tempfile.mkdtemp())
            try:
                measure(folder, (postgres, s3))
            finally:
                shutil.rmtree(folder)


if __name__ == "__main__":
    main()
