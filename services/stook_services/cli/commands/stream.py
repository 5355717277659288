import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from stook.errors import InputError, UsageError, plural
from stook.plugin.documents import Document
from stook.project.settings import explain, keys_of
from stook.reports import StreamMessage, SyncReport
from stook_services.cli.console import Json, opened, tell
from stook_services.cli.outcomes import finish

_USAGE = "dump SOURCE [FILE] | replay SOURCE FILE | seek SOURCE POSITION"
_BATCH_BYTES = 24 << 20


def command(
    ctx: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar=_USAGE, help="What to do.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The file to dump to. Default: standard output.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Save a stream's messages to a file, feed such a file back, or move the position.

    A position is earliest, latest, an offset, PARTITION:OFFSET,..., a time, or a partition_offsets.edn file.

    Example: stook stream seek curations earliest
    """
    with opened(ctx) as project:
        match [*words, str(output)] if output else words:
            case ["dump", source, *file] if len(file) < 2:
                count = project.dump(source, Path(file[0]) if file else sys.stdout.buffer)
                tell(f"Saved {plural(count, 'message')}.")
                return
            case ["replay", source, name] if not output:
                for _ in _batches(Path(name)):  # a damaged dump changes nothing
                    pass
                report: SyncReport | None = None
                for batch in _batches(Path(name)):
                    earlier, report = report, project.replay(source, batch)
                    if earlier:
                        report.sources[0] = report.sources[0].after(earlier.sources[0])
                    if report.sources[0].status in ("held", "skipped"):
                        break
            case ["seek", source, to] if not output:
                report = project.seek(source, Path(to).read_text("utf-8-sig") if Path(to).is_file() else to)
            case _:
                raise UsageError(f"Write one of: stook stream {_USAGE}")
    assert report is not None
    finish(report, as_json)


def _batches(path: Path) -> Iterator[list[StreamMessage]]:
    if not path.is_file():
        raise UsageError("There is no such file. 'stook stream dump' writes one.", file=str(path))
    batch: list[StreamMessage] = []
    size = 0
    with Document(path.name, path).open() as file:
        for number, line in enumerate(file, 1):
            if size + len(line) > _BATCH_BYTES and batch:
                yield batch
                batch, size = [], 0
            size += len(line)
            try:
                batch += [StreamMessage.model_validate_json(text)] if (text := line.decode("utf-8-sig").strip()) else []
            except (ValidationError, UnicodeError) as error:
                cause = (
                    explain(error, keys_of(StreamMessage))[1] if isinstance(error, ValidationError) else "Not UTF-8."
                )
                raise InputError(f"This is no line of a dump. {cause}", file=str(path), line=number) from None
    yield batch
