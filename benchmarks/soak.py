"""Keeps a served suite busy with triggers, queries and annotation, and says whether what it holds stays flat.

It reads /proc, so it needs Linux. docs/faults.md has the rule.
"""

import argparse
import io
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path

import psycopg

sys.path.append(str(Path(__file__).absolute().parents[1] / "tests"))

from brokers import NatsStream
from faults.checks import EVERYTHING
from faults.inputs import TOPICS, Inputs
from faults.places import LastingOxigraph, forget_environment
from servers import S3, Nats, Postgres
from suites import SERVICES, Suite
from support import STOOK, Project

SHARE = 0.05
SLACK = {"memory, MB": 5, "file handles": 4, "threads": 4, "disk, MB": 2}
SAMPLES, GC_SECONDS = 180, 30


def verdict(values, slack):
    """The medians of the middle third and of the last, and whether that is flat. The first third is for warming up."""
    third = len(values) // 3
    middle, last = statistics.median(values[third:-third]), statistics.median(values[-third:])
    return middle, last, last <= middle * (1 + SHARE) + slack


class RealSuite(Suite):
    """The command itself, in processes that share no memory."""

    def launch(self, arguments, folder, environment):
        with (folder / "log").open("a") as log:
            return subprocess.Popen([STOOK, *arguments[1:]], cwd=folder, env=environment, stdout=log, stderr=log)


class Load:
    """Each method is one piece of work, of which a thread does one after another."""

    def __init__(self, suite, inputs, seed):
        self._suite, self._http, self._inputs, self._dice = suite, suite.http, inputs, random.Random(seed)
        self.done = Counter()

    def triggers(self):
        source = self._dice.choice(["hr", "fields", "papers", "news"])
        self._inputs.change(source)
        outcome = self._suite.outcome(self._suite.trigger(source))
        assert outcome["status"] in ("changed", "unchanged"), outcome
        if source == "papers":
            verdict, incoming, existing = self._inputs.choose_decision()
            said = [{"verdict": verdict, "incoming": incoming, "existing": existing}]
            self._http.post("/api/v1/decisions", params={"who": "soak"}, json=said).raise_for_status()

    def queries(self):
        self._http.get("/sparql", params={"query": EVERYTHING}).raise_for_status()
        self._http.get("/api/v1/status").raise_for_status()

    def annotations(self):
        text = " and ".join([*random.sample(TOPICS, 4), os.urandom(4).hex()])  # a new word, which no cache has
        self._http.post("/api/v1/annotate", json={"texts": [text] * 10}).raise_for_status()
        self._http.get("/annotator", params={"text": text}).raise_for_status()

    def keep_at(self, work, stopping):
        while not stopping.wait(0.1):
            work()
            self.done[work.__name__] += 1


def of_processes(process):
    """A process's figures, with those of its children."""
    folder, figures = Path(f"/proc/{process}"), Counter()
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    figures["memory, MB"] = int(status.get("VmRSS", "0").split()[0]) / 1024
    figures["threads"], figures["file handles"] = int(status["Threads"]), len(list((folder / "fd").iterdir()))
    for children in folder.glob("task/*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            for child in children.read_text().split():
                figures.update(of_processes(child))
    return figures


def megabytes(folder):
    """A file with several links counts once."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                found = Path(parent, name).stat()
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values()) / 1e6


def sample(suite, s3):
    for service in suite.services:
        name = service.name or "all"
        yield from (((name, what), value) for what, value in of_processes(service.process.pid).items())
        yield (name, "disk, MB"), megabytes(service.environment["STOOK_STATE_DIR"])
    if s3:
        pages = s3.bucket(suite.environment["STOOK_ARTIFACTS_URL"]).list()
        yield ("S3", "disk, MB"), sum(each["size"] for page in pages for each in page) / 1e6
        with psycopg.connect(suite.environment["STOOK_DATABASE_URL"]) as db:
            yield (
                ("PostgreSQL", "disk, MB"),
                db.execute("SELECT pg_database_size(current_database())").fetchone()[0] / 1e6,
            )


def soak(folder, options):
    """The samples by place and figure, and the counts of what was done."""
    series, stopping = defaultdict(list), threading.Event()
    with ExitStack() as stack:
        servers = [] if options.one_process else [stack.enter_context(kind()) for kind in (S3, Postgres, Nats)]
        places = {name: value for each in servers for name, value in each.new_place().items()}
        stream, target = NatsStream(stack.enter_context(Nats())), stack.enter_context(LastingOxigraph()).target
        project = Project(folder / "project")
        inputs = Inputs(project, random.Random(options.seed), stream, target, **({"keep": 5} if options.gc else {}))
        suite = RealSuite(project, folder, SERVICES if servers else (), STOOK_ACK_SECONDS="15", **places)
        suite.keep_states_in(folder / "state")
        stack.enter_context(suite)
        project("sync")
        load, pool = Load(suite, inputs, options.seed), stack.enter_context(ThreadPoolExecutor())
        stack.callback(stopping.set)
        threads = [
            pool.submit(load.keep_at, work, stopping) for work in (load.triggers, load.queries, load.annotations)
        ]
        began = collected = time.monotonic()
        for number in range(1, SAMPLES + 1):
            time.sleep(max(0, began + number * 60 * options.minutes / SAMPLES - time.monotonic()))
            if any(each.done() for each in threads):
                break
            if options.gc and time.monotonic() - collected > GC_SECONDS:
                project("gc")
                collected = time.monotonic()
            for key, value in sample(suite, servers[0] if servers else None):
                series[key].append(value)
            if number % 18 == 0:
                print(f"{number / SAMPLES:.0%}: {dict(load.done)}", file=sys.stderr)
        stopping.set()
        for each in threads:
            each.result()
        project("sync")
        project("verify")
    return series, load.done


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--one-process", action="store_true", help="In place of six services on shared state.")
    parser.add_argument("--gc", action="store_true", help=f"Keep five versions, and run gc every {GC_SECONDS} s.")
    options = parser.parse_args()
    forget_environment()
    folder = Path(tempfile.mkdtemp(prefix="stook-soak-"))
    print(f"The logs are in {folder}, which is kept unless all is flat.", file=sys.stderr)
    with redirect_stdout(io.StringIO()):  # a suite prints its logs when it ends
        series, done = soak(folder, options)
    print("| of | figure | middle third | last third | peak | |\n|---|---|--:|--:|--:|---|")
    growing = []
    for (place, figure), values in series.items():
        middle, last, is_flat = verdict(values, SLACK[figure])
        growing += [] if is_flat else [f"{place} ({figure})"]
        print(
            f"| {place} | {figure} | {middle:.1f} | {last:.1f} | {max(values):.1f} | {'flat' if is_flat else 'GROWS'} |"
        )
    print(f"\n{options.minutes:g} minutes: {', '.join(f'{count:,} {what}' for what, count in done.items())}.")
    if growing:
        sys.exit(f"NOT FLAT: {', '.join(growing)}.")
    print("Flat.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
