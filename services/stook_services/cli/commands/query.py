import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Annotated, Literal

import typer

from stook.errors import UsageError
from stook.project.prefixes import shorten
from stook_services.cli.console import Json, opened, print_table, say


def command(
    ctx: typer.Context,
    sparql: Annotated[str, typer.Argument(metavar="SPARQL", help="The query, or @FILE.")],
    form: Annotated[
        Literal["table", "csv", "tsv", "json", "xml", "turtle", "ntriples"],
        typer.Option("--format", help="csv, tsv, json and xml are the SPARQL 1.1 result formats."),
    ] = "table",
    as_json: Json = False,
) -> None:
    """Run a SPARQL query. Its default graph is the union of all graphs, and the project's prefixes are declared.

    Example: stook query 'SELECT ?name { ?who a foaf:Person; rdfs:label ?name } LIMIT 5'
    """
    if sparql.startswith("@"):
        try:
            sparql = Path(sparql[1:]).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UsageError(f"The query cannot be read: {error}") from None
    form = "json" if as_json else form
    with tempfile.SpooledTemporaryFile(8 << 20) as answer:
        with opened(ctx) as project:
            written = project.answer(sparql, answer, [] if form == "table" else [form]).format
            prefixes = project.prefixes()
        answer.seek(0)
        if (form, written) == ("table", "json"):
            _print_table(answer, prefixes)
        else:
            shutil.copyfileobj(answer, sys.stdout.buffer)
            sys.stdout.buffer.write(b"\n" * (written in ("json", "xml")))


def _print_table(answer: IO[bytes], prefixes: Mapping[str, str]) -> None:
    import pyoxigraph as ox

    def cell(term: object) -> str:
        if isinstance(term, ox.NamedNode):
            return shorten(term.value, prefixes)
        return term.value if isinstance(term, ox.Literal) else str(term or "")

    results = ox.parse_query_results(answer, ox.QueryResultsFormat.JSON)
    if isinstance(results, ox.QueryBoolean):
        say(str(bool(results)).lower())
    else:
        print_table([each.value for each in results.variables], (list(map(cell, row)) for row in results))
