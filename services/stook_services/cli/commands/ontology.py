import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stook.errors import StookError, UsageError, plural
from stook_services.cli.console import Json, opened, print_json, print_table, say, tell
from stook_services.cli.outcomes import finish

if TYPE_CHECKING:
    from stook.ontology_reports import OffersReport, OntologiesReport, PathsReport, RelativesReport
    from stook_services.app import Stook

_USAGE = "list | ancestors|descendants|paths CONCEPT | dictionary DIR | reset ACRONYM | offers | add|remove ACRONYM"


def command(
    ctx: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar=_USAGE, help="What to do. Default: list.")] = None,
    ontology: Annotated[
        list[str] | None,
        typer.Option(metavar="ACRONYM", help="Which to list, look in, or put in the dictionary. Default: all."),
    ] = None,
    to: Annotated[
        str | None, typer.Option(help="For paths: root or leaf. For reset: 3 or 14. Default: the first.")
    ] = None,
    levels: Annotated[
        int, typer.Option(min=0, metavar="N", help="How far up or down to go. Default: all the way.")
    ] = 0,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Pass over so many paths.")] = 0,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="The most paths to list; 0 for all.")] = 100,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The portal's source, if there are several.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Inspect ontologies, write their dictionary for mgrep, and choose among those of a portal.

    After a reset, the former index serves until the next sync has built another.

    Example: stook ontology ancestors HP:0001250
    """
    acronyms = ontology or []
    with opened(ctx) as project:
        match words or ["list"]:
            case ["list"]:
                _print_list(project.ontologies(*acronyms), as_json)
            case ["ancestors" | "descendants" as way, concept]:
                _print_relatives(getattr(project, way)(concept, *acronyms, levels=levels or None), as_json)
            case ["paths", concept]:
                _print_paths(project.paths(concept, *acronyms, to=to or "root", offset=offset, limit=limit), as_json)
            case ["dictionary", folder]:
                _write_dictionary(project, acronyms, Path(folder))
            case ["reset" | "offers" | "add" | "remove" as verb, *_] if acronyms:
                raise UsageError(f"'ontology {verb}' takes no --ontology. Write one of: {_USAGE}.")
            case ["reset", name] if (to or "3").isdecimal():
                _print_list(project.reset_ontology(name, int(to or 3)), as_json)
            case ["offers"]:
                _print_offers(project.offers(source), as_json)
            case ["add" | "remove" as verb, *names]:
                finish(project.follow(*names, source=source, stop=verb == "remove"), as_json)
            case _:
                raise UsageError(f"Write one of: {_USAGE}. A reset goes --to 3 or 14.")


def _print_list(report: "OntologiesReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
    elif not report.ontologies:
        say("There are no ontologies. Give a source 'ontology: ACRONYM'.")
    else:
        titles = [
            "acronym",
            "source",
            "status",
            "stage",
            "version",
            "concepts",
            "terms",
            "relations",
            "mappings",
            "errors",
        ]
        print_table(titles, ([getattr(each, title) for title in titles] for each in report.ontologies))
        for each in report.ontologies:
            if each.warning:
                say(f"{each.acronym}: {each.warning}")
            if each.serving and each.status != 28:
                say(f"{each.acronym}: The index of version {each.serving} serves meanwhile.")


def _print_relatives(report: "RelativesReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        tell(f"{report.concept} {report.label}")
        print_table(
            ["distance", "concept", "label"], ([each.distance, each.concept, each.label] for each in report.relatives)
        )


def _print_paths(report: "PathsReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    for path in report.paths:
        say(" > ".join(f"{concept} {report.labels[concept]}".strip() for concept in path))
    if report.next_offset:
        tell(f"There are more. Go on with --offset {report.next_offset}.")


def _print_offers(report: "OffersReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    print_table(
        ["acronym", "source", "state", "followed", "loaded", "offered", "release"],
        (
            [
                each.acronym,
                each.source,
                each.state,
                "yes" * each.followed,
                each.loaded_submission,
                each.submission,
                each.release,
            ]
            for each in report.offers
        ),
    )


def _write_dictionary(project: "Stook", acronyms: list[str], folder: Path) -> None:
    from stook_services.app.delivery import delivering

    with tempfile.TemporaryDirectory() as scratch:
        count = project.dictionary(*acronyms, output=Path(scratch, "all.tar"))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            problem = f"No folder can be made there ({error.strerror}). Name a folder for the dictionary's files."
            raise StookError(problem, file=str(folder)) from None
        with tarfile.open(Path(scratch, "all.tar")) as archive:
            names = [Path(name).name for name in archive.getnames()]
            for name in names:
                with delivering(folder / name, Path(scratch)) as path, path.open("wb") as file:
                    shutil.copyfileobj(archive.extractfile(name), file)  # type: ignore[arg-type]
    for stale in folder.glob("dictionary-*.txt"):  # mgrep would go on matching its terms
        if stale.name not in names and stale.stem.removeprefix("dictionary-").isdecimal():
            stale.unlink()
    say(f"Wrote {plural(count, 'term')} to {folder}: {', '.join(names)}")
