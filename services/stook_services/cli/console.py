"""Results go to standard output; progress and messages to standard error. Users' text stays text."""

import logging
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from stook.reports import Report
    from stook_services.app import Stook, Watcher

Json = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
HeldRun = Annotated[int | None, typer.Option(metavar="ID", min=1, help="Refuse unless this run is still the held one.")]
Limit = Annotated[int, typer.Option(min=0, help="The most entities or rows to list; 0 for all.")]

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 0.6


@dataclass
class Session:
    project: Path
    is_level_chosen: bool


@contextmanager
def opened(ctx: typer.Context, *, shown: bool = True) -> Iterator["Stook"]:
    """The project, or the suite that ``STOOK_URL`` names, with a progress bar while the block lasts."""
    from stook_services.app import Stook

    with progress(shown=shown) as watcher:
        if url := os.environ.get("STOOK_URL"):
            from stook_services.app.remote import RemoteStook

            project: Stook = RemoteStook(url, watcher=watcher)
        else:
            project = Stook(ctx.obj.project, watcher=watcher)
        with project:
            yield project


@contextmanager
def running_plugins(ctx: typer.Context) -> Iterator["Stook"]:
    """As ``opened``, for a command that prints afterwards. What a plugin prints is no part of its result."""
    with redirect_stdout(sys.stderr), opened(ctx) as project:
        yield project


@contextmanager
def progress(what: str = "working", *, shown: bool = True) -> Iterator["Watcher"]:
    """Shown only on a terminal, and only once the work has taken a while."""
    latest: list[tuple[str, int, int | None]] = [(what, 0, None)]
    finished = threading.Event()

    def watch(what: str, done: int, total: int | None) -> None:
        latest[0] = what, done, total

    def draw() -> None:
        if finished.wait(_QUIET_SECONDS):
            return
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
        )
        with bars.Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task("", total=None)
            while not finished.wait(0.1):
                description, done, bar.tasks[0].total = latest[0]
                bar.update(task, description=description, completed=done)

    drawer = threading.Thread(target=draw, daemon=True)
    if shown and sys.stderr.isatty():
        drawer.start()
    try:
        yield watch
    finally:
        finished.set()
        if drawer.ident:
            drawer.join()


def visible(text: str) -> str:
    """Control characters are spelled out, so that data cannot drive the terminal or fake a line."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(line: str = "") -> None:
    print(visible(line))


def tell(message: str, level: int = logging.INFO) -> None:
    sys.stdout.flush()
    for line in message.split("\n"):
        print(visible(line), file=sys.stderr)
    logging.getLogger("stook.told").log(level, "%s", visible(message))


def print_json(report: "Report") -> None:
    sys.stdout.buffer.write(report.model_dump_json(indent=2).encode() + b"\n")


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, never cut short. Numbers stand to the right."""
    from rich.cells import cell_len

    rows = list(rows)
    numeric = [any(isinstance(row[i], int) for row in rows) for i in range(len(titles))]
    cells = [list(titles), *([_cell(value) for value in row] for row in rows)]
    widths = [max(cell_len(row[i]) for row in cells) for i in range(len(titles))]
    for row in [cells[0], ["-" * min(width, 60) for width in widths], *cells[1:]]:
        gaps = [" " * (min(width, 60) - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        print(
            "  ".join(
                gap + cell if right else cell + gap for cell, gap, right in zip(row, gaps, numeric, strict=True)
            ).rstrip()
        )


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone().strftime("%Y-%m-%d %H:%M:%S")
    return "" if value is None else f"{value:,}" if isinstance(value, int) else visible(str(value))
