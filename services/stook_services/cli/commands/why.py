from collections import defaultdict
from typing import Annotated

import typer

from stook.project.prefixes import shorten
from stook_services.cli.console import Json, Limit, opened, print_json, say
from stook_services.cli.matches import print_match, shortener


def command(
    ctx: typer.Context,
    iri: Annotated[str, typer.Argument(metavar="IRI", help="In full, or under one of the project's prefixes.")],
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """Show the sources, documents, runs and links behind an entity.

    Example: stook why ex:person-1
    """
    with opened(ctx) as project:
        report = project.why(iri, limit or None)
        prefixes = project.prefixes()
    if as_json:
        print_json(report)
        return

    def short(term: str) -> str:
        return shorten(term[1:-1], prefixes) if term[0] == "<" and term[1] != "<" else term

    groups = defaultdict(list)
    for fact in report.statements + report.references:
        when = fact.committed.astimezone().strftime("%Y-%m-%d %H:%M")
        since = f"version {fact.version} (run {fact.run}, {when})"
        origin = f"{fact.source}: {', '.join(fact.documents)}, since {'before ' * fact.or_earlier}{since}"
        said = f"{short(fact.predicate)} {short(fact.object)}"
        groups[origin].append(
            said if fact in report.statements else f"is the {short(fact.predicate)} of {short(fact.subject)}"
        )
    say(report.iri)
    name = shortener(prefixes)
    if report.minted_for:
        say(f"minted for {name(report.minted_for)}")
    if report.folded:
        more = f" and {len(report.folded) - limit:,} more" if 0 < limit < len(report.folded) else ""
        say(f"smushed with {', '.join(map(name, report.folded[: limit or None]))}{more}")
    for link in report.links:
        say()
        print_match(link, name)
    for each in report.decisions:
        if each not in [link.decision for link in report.links]:
            say()
            when = each.when.astimezone().strftime("%Y-%m-%d %H:%M")
            say(f"{name(each.incoming)} as {name(each.existing)}: {each.verdict}ed by {each.who}, {when}")
    for origin, lines in groups.items():
        say()
        say(origin)
        for line in lines:
            say(f"  {line}")
    if report.references_left_out:
        say()
        say(f"... and {report.references_left_out:,} more statements point at it. List them all with --limit 0.")
