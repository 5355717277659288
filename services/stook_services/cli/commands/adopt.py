from pathlib import Path
from typing import Annotated

import typer

from stook_services.cli.console import Json, opened
from stook_services.cli.outcomes import finish


def command(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="RDF, such as the Harvester's previous-harvest dump.")],
    graph: Annotated[str, typer.Option(metavar="IRI", help="The graph that holds those triples in the targets.")],
    targets: Annotated[
        list[str] | None,
        typer.Option("--target", metavar="TARGET", help="One that holds them. Default: all that take the source."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Take what an earlier tool published as a source's first version.

    Example: stook adopt hr previous-harvest.rdf --graph http://vitro.mannlib.cornell.edu/default/vitro-kb-2
    """
    with opened(ctx) as project:
        report = project.adopt(source, file, graph=graph, targets=targets or ())
    finish(report, as_json)
