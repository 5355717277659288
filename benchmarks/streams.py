"""Times catching up on a NATS stream beside a plain loop, single messages, and a long run of small commits."""

import argparse
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # for its ways to start the servers

import stook
from brokers import ROOT, NatsStream
from servers import Nats
from stook_services.loader.store.generations import Generations
from support import STOOK, Project
from timing import median, print_header, print_row, timed

DICE = random.Random(0)


def message(number: int) -> tuple[str, str]:
    """30 triples, with shared genes and diseases, text, and a blank node."""
    name = f"c{number * 2654435761 % 2**32:x}"
    evidence = "".join(
        f""":{name} :evidence :{name}-{n} . :{name}-{n} a :Evidence ; :score {DICE.randrange(100)} ;
        :paper :pmid{DICE.randrange(10**7)} ; :note "Finding {DICE.random()} in family {n}"@en .\n"""
        for n in range(4)
    )
    return (
        name,
        f"""@prefix : <http://e/> .
        :{name} a :Curation ; :title "Curation {number}" ; :gene :gene{number % 5000} ; :disease :d{number % 900} ;
            :verdict :v{DICE.randrange(5)} ; :revision {DICE.randrange(10**6)} ;
            :contribution [ :agent :group{number % 40} ; :role :approver ; :date "2026-01-{number % 28 + 1:02}" ] .
        {evidence}""",
    )


@contextmanager
def filled(graphs: int) -> Iterator[tuple[Project, NatsStream]]:
    with Nats() as nats, tempfile.TemporaryDirectory() as folder:
        stream = NatsStream(nats)
        stream.send(*map(message, range(graphs)))
        yield Project(folder).configure(c={"from": stream.source, **ROOT}), stream


def catching_up(count: int) -> None:
    print_header("catching up")
    with filled(count) as (project, stream):
        ours, peers = [], []
        for run in range(3):
            shutil.rmtree(project.folder / ".stook", ignore_errors=True)
            ours.append(timed(STOOK, "sync", cwd=project.folder))
            assert project("status", "--json").json["sources"][0]["quads"] == 30 * count
            peer = Path(__file__).with_name("streams_peer.py")
            peers.append(timed(sys.executable, peer, stream.url, f"peer-{run}", cwd=project.folder))
        print_row(f"{count:,} messages", median(ours), median(peers))


def single_messages(project: Project, stream: NatsStream, graphs: int, count: int) -> Iterator[float]:
    """Each replaces a graph, and is sent as soon as the one before can be queried."""
    project.sync()
    store = Generations(project.folder / ".stook/store")
    with subprocess.Popen([STOOK, "sync", "--follow"], cwd=project.folder, stdout=subprocess.DEVNULL) as process:
        for number in range(count + 1):
            position = store.current().position
            stream.send(message(DICE.randrange(graphs)))
            started = time.perf_counter()
            while store.current() is None or store.current().position == position:
                time.sleep(0.002)
            if number:  # the first waits for the start
                yield time.perf_counter() - started
        process.send_signal(signal.SIGTERM)


def megabytes(folder: Path) -> float:
    return int(subprocess.run([shutil.which("du"), "-sk", folder], capture_output=True).stdout.split()[0]) / 1024


def small_commits(count: int) -> None:
    """One message each, among 1,000 graphs. Processor time shows growth whatever else the machine does."""
    print("\n| commits | processor time of one, median ms | record, MB | store, MB |\n|--:|--:|--:|--:|")
    with filled(1000) as (project, stream), stook.open(project.folder) as opened:
        opened.sync()
        times, state = [], project.folder / ".stook"
        for number in range(1, count + 1):
            stream.send(message(DICE.randrange(1000)))
            started = time.process_time()
            assert opened.sync().sources[0].version == number + 1
            times.append(1000 * (time.process_time() - started))
            if number % (count // 5) == 0:
                store, whole = megabytes(state / "store"), megabytes(state)
                print(
                    f"| {number:,} | {statistics.median(times):.0f} | {whole - store:.0f} | {store:.0f} |", flush=True
                )
                times.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="*", default=[500, 50_000])
    parser.add_argument("--graphs", type=int, nargs="*", default=[100, 100_000])
    parser.add_argument("--commits", type=int, default=1000)
    given = parser.parse_args()
    for count in given.messages:
        catching_up(count)
    print("\n| graphs stored | median, ms | 90th percentile | worst |\n|--:|--:|--:|--:|")
    for graphs in given.graphs:
        with filled(graphs) as (project, stream):
            times = sorted(1000 * each for each in single_messages(project, stream, graphs, 100))
            print(f"| {graphs:,} | {times[50]:.0f} | {times[90]:.0f} | {times[-1]:.0f} |", flush=True)
    if given.commits:
        small_commits(given.commits)


if __name__ == "__main__":
    main()
