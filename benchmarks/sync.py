"""Times map and sync beside "the peer way": Morph-KGC, then Oxigraph's bulk load into a fresh store.

Stook and the peer take turns, so that a machine whose speed drifts treats both alike. ``make bench`` runs this.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from campus import Campus
from timing import Timing, median, print_header, print_row, timed

STOOK = Path(sys.executable).with_name("stook")
MAPPING = Path(__file__).with_name("campus.rml.ttl")
SETTINGS = """base: http://campus.example/
sources:
  campus:
    from: data/
    format: {use: rml, mapping: data/campus.rml.ttl}
"""
BULK_LOAD = "import pyoxigraph as o; s = o.Store('../peer-store'); s.bulk_load(path='../peer.nt'); s.flush()"
COUNT = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"


class Bench:
    def __init__(self, folder: Path, people: int, peer_python: Path) -> None:
        self.folder, self.data, self.peer_python = folder, folder / "data", peer_python
        self.campus = Campus(people)
        self.campus.write(self.data)
        shutil.copy(MAPPING, self.data)
        (folder / "stook.yaml").write_text(SETTINGS)
        (folder / "morph.ini").write_text(
            f"[CONFIGURATION]\noutput_file=../peer.nt\nlogging_level=ERROR\n[campus]\nmappings={MAPPING.name}\n"
        )

    def stook(self, *arguments: str, **environment: str) -> Timing:
        return timed(STOOK, *arguments, cwd=self.folder, **environment)

    def sync(self, expected: str, **environment: str) -> Timing:
        timing = self.stook("sync", "--json", **environment)
        assert json.loads(timing.output)["sources"][0]["status"] == expected, timing.output
        return timing

    def first_sync(self, **environment: str) -> Timing:
        shutil.rmtree(self.folder / ".stook", ignore_errors=True)
        return self.sync("changed", **environment)

    def resync(self, **environment: str) -> Timing:
        self.campus.churn(0.01)
        self.campus.write(self.data)
        return self.sync("changed", **environment)

    def morph(self) -> Timing:
        return timed(self.peer_python, "-m", "morph_kgc", "../morph.ini", cwd=self.data)

    def peer_way(self) -> Timing:
        shutil.rmtree(self.folder / "peer-store", ignore_errors=True)
        return self.morph() + timed(sys.executable, "-c", BULK_LOAD, cwd=self.data)

    def check_against_peer(self) -> int:
        """The store must hold as many triples as the peer has just made."""
        with (self.folder / "peer.nt").open("rb") as file:
            triples = sum(1 for _ in file)
        assert int(self.stook("query", COUNT, "--format", "csv").output.split()[1]) == triples
        return triples


def beside_the_peer(bench: Bench, resyncs: int, rounds: int) -> None:
    bench.first_sync(), bench.morph()  # compiles bytecode and warms the disk cache
    mapped = [(bench.stook("map", f"data/{MAPPING.name}", "-o", "ours.nq"), bench.morph()) for _ in range(rounds)]
    first = [(bench.first_sync(), bench.peer_way()) for _ in range(rounds)]
    print_header(f"{bench.check_against_peer():,} triples")
    for what, pairs in [("`map`, beside Morph-KGC", mapped), ("first sync", first)]:
        print_row(what, *(median(list(side)) for side in zip(*pairs, strict=True)))
    changed, idle, peer = [], [], []
    for number in range(1, resyncs + 1):
        changed.append(bench.resync())
        idle.append(bench.sync("unchanged"))
        if number % 8 == 0 or number == resyncs:
            peer.append(bench.peer_way())
    bench.check_against_peer()
    print_row(f"1% re-sync, median of {resyncs}", median(changed), median(peer))
    print_row("1% re-sync, worst", max(changed, key=lambda each: each.seconds), median(peer))
    print_row("nothing changed", median(idle), median(peer))
    for what, *arguments in [
        ("`diff` of the last re-sync", "diff", "campus"),
        ("`diff --rows`", "diff", "campus", "--rows"),
        ("`why` of one person", "why", "http://campus.example/person/p00000001"),
        ("`query` of one person", "query", "SELECT * { <http://campus.example/person/p00000001> ?p ?o }"),
        ("`export`", "export", "-o", "ours.nq"),
        ("`rollback` of one re-sync", "rollback", "campus", str(resyncs)),
    ]:
        print_row(what, bench.stook(*arguments))


def bounded(bench: Bench, title: str, resyncs: int) -> None:
    print_header(f"{title}, `STOOK_MEMORY=512MB`")
    print_row("first sync", bench.first_sync(STOOK_MEMORY="512MB"))
    changed = [bench.resync(STOOK_MEMORY="512MB") for _ in range(resyncs)]
    print_row(f"1% re-sync, median of {resyncs}", median(changed))
    print_row("1% re-sync, worst", max(changed, key=lambda each: each.seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has morph-kgc")
    parser.add_argument("--people", type=int, nargs="*", default=[1_800, 180_000])
    parser.add_argument("--bounded", type=int, nargs="*", default=[180_000, 1_800_000], help="sizes to run in 512 MB")
    parser.add_argument("--resyncs", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for people in options.people:
        with tempfile.TemporaryDirectory() as folder:
            beside_the_peer(
                Bench(Path(folder), people, options.peer_python.absolute()), options.resyncs, options.rounds
            )
    for people in options.bounded:
        with tempfile.TemporaryDirectory() as folder:
            bounded(Bench(Path(folder), people, options.peer_python), f"{people:,} people", min(options.resyncs, 20))


if __name__ == "__main__":
    main()
