from typing import Annotated

import typer

from stook_services.cli.console import Json, Limit, opened, print_json, print_table, say


def command(
    ctx: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="WORDS", help="The beginnings of words, or an IRI.")],
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """Find entities by name, whatever the case, the accents and the order of the words.

    Example: stook search fern dana
    """
    with opened(ctx) as project:
        report = project.search(" ".join(words), limit=limit or None)
    if as_json:
        print_json(report)
    elif report.hits:
        print_table(["name", "kind", "entity"], ([hit.label, hit.kind, hit.short.strip("<>")] for hit in report.hits))
        if report.more:
            say("... and more. Add a word, or list them all with --limit 0.")
    else:
        say("No entity has such a name. Try fewer or shorter words.")
