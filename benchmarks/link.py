"""Times ``stook link`` beside Splink on invented people, and scores the links of both. ``make bench`` runs this."""

import argparse
import sys
import tempfile
from pathlib import Path

import people
from timing import median, print_header, print_row, timed

STOOK = Path(sys.executable).with_name("stook")
PEER = Path(__file__).with_name("link_peer.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has splink")
    parser.add_argument("--people", type=int, nargs="*", default=[1_000, 10_000, 100_000, 1_000_000], help="a side")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    commands = [
        (STOOK, "link", "left.csv", "right.csv", "-o", "ours.csv"),
        (options.peer_python.absolute(), PEER.absolute(), "left.csv", "right.csv", "peer.csv"),
    ]
    print_header("people a side; F1 and precision of Stook, then of the peer")
    for count in options.people:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            people.generate(folder, count, count)
            rounds = [[timed(*command, cwd=folder) for command in commands] for _ in range(options.rounds)]
            scores = ("{:.3f}, {:.3f}".format(*people.scored(folder, each)) for each in ("ours.csv", "peer.csv"))
            print_row("; ".join([f"{count:,}", *scores]), *(median(list(side)) for side in zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
