"""Prints a link, or a doubtful pair, with its reasons."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from stook.project.prefixes import shorten
from stook_services.cli.console import say

if TYPE_CHECKING:
    from stook.reports import MatchReport

_LONGEST = 80


def shortener(prefixes: Mapping[str, str]) -> Callable[[str], str]:
    """Its names can be pasted into a shell: there are no angle brackets."""
    return lambda iri: shorten(iri, prefixes).removeprefix("<").removesuffix(">")


def print_match(match: "MatchReport", short: Callable[[str], str]) -> None:
    verb = "is linked to" if match.status == "link" else "may be"
    score = "" if match.score is None else f" (score {match.score:.2f})"
    say(f"{match.source}: {short(match.incoming)} {verb} {short(match.existing)}{score}")
    if decision := match.decision:
        say(f"  {decision.verdict}ed by {decision.who}, {decision.when.astimezone():%Y-%m-%d %H:%M}")
    width = max((len(field.field) for field in match.fields), default=0)
    for field in match.fields:
        say(f"  {field.field:{width}}  {field.weight:+6.2f}  {_shown(field.incoming)} | {_shown(field.existing)}")


def _shown(value: str | None) -> str:
    return "(none)" if value is None else value if len(value) <= _LONGEST else f"{value[:_LONGEST]}..."
