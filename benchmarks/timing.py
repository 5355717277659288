"""Times whole processes."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\n{time.perf_counter() - started} {used.ru_maxrss} {used.ru_utime + used.ru_stime}")
sys.exit(code)
"""


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str = ""
    processor: float = 0  # seconds, on all cores

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


def timed(*command: object, cwd: Path, **environment: str) -> Timing:
    os.sync()  # so that no command pays for writing out the files of the one before
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)],
        cwd=cwd,
        env=inherited | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, peak, processor = map(float, figures.split())
    return Timing(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10), output, processor)


def median(timings: list[Timing]) -> Timing:
    """The median time, with the highest peak."""
    return Timing(statistics.median(each.seconds for each in timings), max(each.megabytes for each in timings))


def print_row(what: str, ours: Timing, peer: Timing | None = None) -> None:
    beside = f"{peer.seconds:.2f} | {peer.megabytes:.0f} | {peer.seconds / ours.seconds:.1f}x" if peer else " | | "
    print(f"| {what} | {ours.seconds:.2f} | {ours.megabytes:.0f} | {beside} |", flush=True)


def print_header(title: str) -> None:
    print(f"\n| {title} | Stook, s | MB | peer, s | MB | ratio |\n|---|--:|--:|--:|--:|--:|")
