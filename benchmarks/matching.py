"""Times the match stage of ``stook sync``: its first run, and its runs after 1% of either side has changed.

The people of ``people.py`` are mapped to RDF, and matched by property paths. ``make bench`` runs this.
"""

import argparse
import csv
import random
import statistics
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import people
from timing import timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from linked_sources import quality, write_project

STOOK = Path(sys.executable).with_name("stook")


def sync(project: Path) -> tuple[float, float, float]:
    """The seconds of the match stage, by the log, and the seconds and megabytes of the whole command."""
    (log := project / "log").unlink(missing_ok=True)
    whole = timed(STOOK, "sync", "--log-file", log, cwd=project)
    began = {
        words[4]: datetime.strptime(f"{words[0]} {words[1]}", "%Y-%m-%d %H:%M:%S,%f")
        for words in map(str.split, log.read_text().splitlines())
        if words[3] == "right:"
    }
    return (began["load"] - began["match"]).total_seconds(), whole.seconds, whole.megabytes


def change(table: Path, dice: random.Random) -> None:
    """Of 1% of the rows, a third are edited in a compared value, a third go, and a third are new."""
    with table.open(newline="") as file:
        header, *rows = csv.reader(file)
    for turn, place in enumerate(dice.sample(range(len(rows)), len(rows) // 100 * 2 // 3)):
        rows[place][turn % 2 * 2] += dice.choice("aeiou")  # the id, or the family name
    with table.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--changes", type=int, default=5)
    options = parser.parse_args()
    dice = random.Random(1)
    for count in options.people:
        with tempfile.TemporaryDirectory() as folder:
            tables, project = Path(folder), Path(folder, "project")
            people.generate(tables, count, count, seed=7)
            write_project(tables, project)
            timed(STOOK, "sync", "left", cwd=project)
            runs = {"first run": [sync(project)]}
            timed(STOOK, "review", "export", "--links", "links.csv", cwd=project)
            precision, f1 = quality(tables, project / "links.csv")
            for side, what, times in (("right", "incoming", options.changes), ("left", "known", 1)):
                for _ in range(times):
                    change(project / side / "t.csv", dice)
                    runs.setdefault(f"1% of the {what} changed", []).append(sync(project))
        print(f"\n| {count:,} a side: F1 {f1:.3f}, precision {precision:.3f} | match stage, s | share | sync, s | MB |")
        print("|---|--:|--:|--:|--:|")
        for what, found in runs.items():
            stage, whole, megabytes = map(statistics.median, zip(*found, strict=True))
            print(f"| {what} | {stage:.2f} | {stage / runs['first run'][0][0]:.0%} | {whole:.2f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
