import logging
import shutil
import sys
import tempfile
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from stook.annotation.options import AnnotateOptions
from stook.errors import UsageError
from stook_services.cli.console import opened, tell

_MOST_TOLD = 20


class Method(StrEnum):
    old = "old"
    cvalue = "cvalue"
    cvalueh = "cvalueh"


def _flag(name: str, meaning: str) -> Any:
    return typer.Option(f"--{name}", help=meaning)


def command(
    ctx: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Text, or .jsonl. Default: standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Annotate this in place of a file.")] = None,
    ontology: Annotated[
        list[str] | None, typer.Option(metavar="ACRONYM", help="Repeat it for several. Default: all.")
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Default: standard output.")] = None,
    jsonl: Annotated[bool, _flag("jsonl", 'Read lines of {"id", "text"}, whatever the file is called.')] = False,
    nested: Annotated[bool, _flag("nested", "Keep mentions inside longer ones, and read lists item by item.")] = False,
    exact: Annotated[bool, _flag("exact", "Match letter by letter, as the NCBO Annotator does.")] = False,
    inside_words: Annotated[bool, _flag("inside-words", "Match inside words too. Implies --exact.")] = False,
    labels_only: Annotated[bool, _flag("labels-only", "Leave synonyms out.")] = False,
    exclude_numbers: Annotated[bool, _flag("exclude-numbers", "Leave out matches that are numbers.")] = False,
    min_length: Annotated[int, typer.Option(min=0, metavar="N", help="Leave out shorter matches.")] = 0,
    stop_word: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Never a match. Repeat it for several.")
    ] = None,
    semantic_type: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Keep only a UMLS type (T047) or group (DISO). Repeatable.")
    ] = None,
    negation: Annotated[bool, _flag("negation", "Say whether each mention is denied.")] = False,
    ancestors: Annotated[int, typer.Option(min=0, metavar="LEVELS", help="Add ancestors, so far up.")] = 0,
    mappings: Annotated[bool, _flag("mappings", "Add mapped concepts.")] = False,
    score: Annotated[Method | None, typer.Option(help="Add scores: old, cvalue or cvalueh.")] = None,
    details: Annotated[bool, _flag("details", "Add the matched text, the ontology, the IRI and the label.")] = False,
) -> None:
    """Find ontology concepts in text, and write a line of JSON for each document.

    Example: stook annotate abstracts.jsonl --ontology HP -o mentions.jsonl
    """
    import msgspec

    from stook_services.app.delivery import delivering
    from stook_services.cli.documents import Text, batches

    if (file and text is not None) or (not file and text is None and sys.stdin.isatty()):
        raise UsageError("Give either a FILE or --text.")
    method: Any = score and score.value
    options = AnnotateOptions(
        ontologies=[acronym for given in ontology or () for acronym in given.split(",")],
        exact=exact,
        nested=nested,
        inside_words=inside_words,
        labels_only=labels_only,
        exclude_numbers=exclude_numbers,
        min_length=min_length,
        stop_words=stop_word or None,
        semantic_types=[code for given in semantic_type or () for code in given.split(",")],
        negation=negation,
        ancestors=ancestors,
        mappings=mappings,
        score=method,
        details=details,
    )
    faults: list[str] = []
    with opened(ctx, shown=bool(output)) as project, ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sink = (
            stack.enter_context(stack.enter_context(delivering(output, scratch)).open("wb"))
            if output
            else sys.stdout.buffer
        )
        if text is not None:
            found = iter([[Text(text, "text")]])
        else:
            found = batches(_seekable(file, scratch), file.name if file else "-", scratch, jsonl, faults)
        for batch in found:
            mentions = project.annotate([each.text for each in batch], options)
            lines = [{"id": each.id, "mentions": its} for each, its in zip(batch, mentions, strict=True)]
            sink.write(msgspec.json.Encoder().encode_lines(lines))
    for fault in faults[:_MOST_TOLD]:
        tell(f"error: {fault}", logging.ERROR)
    if len(faults) > _MOST_TOLD:
        tell(f"... and {len(faults) - _MOST_TOLD:,} more lines that are no document.")
    raise typer.Exit(1 if faults else 0)


def _seekable(file: Path | None, scratch: Path) -> Path:
    is_standard = file is None or str(file) == "-"
    if file and not (is_standard or file.is_fifo()):
        return file
    with (scratch / "input").open("wb") as copy, ExitStack() as stack:
        shutil.copyfileobj(stack.enter_context(file.open("rb")) if file and not is_standard else sys.stdin.buffer, copy)
    return scratch / "input"
