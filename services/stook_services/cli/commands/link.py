from pathlib import Path
from typing import Annotated

import typer

from stook.errors import plural
from stook_services.cli.console import Json, print_json, progress, tell


def command(
    left: Annotated[Path, typer.Argument(metavar="LEFT", help="The known records: a table with an id column.")],
    right: Annotated[Path, typer.Argument(metavar="RIGHT", help="The records to look for among them.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="Takes the links, as left_id,right_id,score.")],
    one_to_one: Annotated[
        bool, typer.Option("--one-to-one", help="Link at most one RIGHT row to each LEFT row.")
    ] = False,
    review: Annotated[Path | None, typer.Option(help="Takes the doubtful pairs, with their values.")] = None,
    as_json: Json = False,
) -> None:
    """Link two tables on the columns that they share, without training data. Needs no project.

    Example: stook link staff.csv authors.csv -o links.csv --review doubtful.csv
    """
    from stook_services.app import Stook

    with progress("linking"):
        report = Stook.link(left, right, output, review=review, one_to_one=one_to_one).report
    if as_json:
        print_json(report)
        return
    for note in report.notes:
        tell(f"note: {note}")
    tell(f"Compared {', '.join(f'{name} (as {kind})' for name, kind in report.fields.items())}.")
    doubtful = f"in {review}" if review else "--review FILE lists them"
    tell(
        f"Wrote {plural(report.links, 'link')} to {output}. Of the other rows of {right}, {report.new:,} had no "
        f"match, and {report.reviews:,} a doubtful one{f' ({doubtful})' if report.reviews else ''}."
    )
