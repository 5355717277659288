"""Tries each limit from both sides, in a process that is capped in memory and processor time."""

import argparse
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from limit_cases import STATED, UNSTATED, Case, Job

STOOK = str(Path(sys.executable).with_name("stook"))
MEMORY = 4 << 30
SECONDS = 60
# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


@dataclass
class Trial:
    code: int
    message: str
    seconds: float = 0
    megabytes: float = 0


def laid_out(job: Job, folder: Path) -> list[list[str]]:
    files, commands = job
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(map(shlex.split, commands))


def fault(case: Case, size: int, trial: Trial) -> str:
    """Empty if all is well."""
    if trial.code not in (0, 1, 2):
        return f"it ended with status {trial.code}"
    if re.search(r"\w(Error|Exception)\b|--debug|Traceback", trial.message):
        return "an internal error"
    if size == case.below:
        return "refused" * bool(trial.code)
    return f"not refused with {case.words!r}" * bool(case.words and not (trial.code and case.words in trial.message))


def _cap() -> None:
    for limit, most in ((resource.RLIMIT_DATA, MEMORY), (resource.RLIMIT_CPU, SECONDS), (resource.RLIMIT_CORE, 0)):
        resource.setrlimit(limit, (most, most))


def tried(job: Job) -> Trial:
    """Up to the first command that fails."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STOOK_")}
    whole = Trial(0, "")
    with tempfile.TemporaryDirectory() as folder:
        for arguments in laid_out(job, Path(folder)):
            command = [sys.executable, "-c", _MEASURE, STOOK, *arguments]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, preexec_fn=_cap)
            code, seconds, peak = map(float, done.stdout.split())
            megabytes = peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)
            whole = Trial(int(code), done.stderr, whole.seconds + seconds, max(whole.megabytes, megabytes))
            if code:
                break
    return whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose names have one of these")
    words, faults = parser.parse_args().words, 0
    print("| what | size | processor s | MB | outcome |\n|---|--:|--:|--:|---|")
    for case in STATED + UNSTATED:
        for size in filter(None, (case.below, case.past)) if any(each in case.name for each in words or [""]) else ():
            trial = tried(case.job(size))
            problem = fault(case, size, trial)
            faults += bool(problem)
            outcome = f"FAULT: {problem}. " * bool(problem) + (
                " ".join(trial.message.split())[:200] if trial.code else "done"
            )
            print(f"| {case.name} | {size:,} | {trial.seconds:.1f} | {trial.megabytes:.0f} | {outcome} |", flush=True)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
