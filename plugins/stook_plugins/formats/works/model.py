"""A work as the readers find it. An empty text says nothing, and gives no triple."""

import re
from datetime import date

from msgspec import Struct

from stook import plugin

_SPACE = re.compile(r"[ \t\r\n]+")
_MONTHS = {name: n for n, name in enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}  # noqa: SIM905
_ORCID = re.compile(r"(?<![\dX])(\d{4})[- ]?(\d{4})[- ]?(\d{4})[- ]?(\d{3}[\dX])(?![\dX])")


class Agent(Struct, omit_defaults=True, gc=False):
    slug: str = ""  # the end of its IRI
    rank: int = 0
    role: str = "author"  # or "editor" or "contributor"
    label: str = ""
    is_group: bool = False
    family: str = ""
    given: str = ""
    suffix: str = ""
    orcid: str = ""
    affiliations: list[str] = []  # a Struct copies it
    emails: list[str] = []


class Work(Struct, omit_defaults=True, gc=False):
    document: str
    slug: str
    kind: str  # a class, as a CURIE
    agents: list[Agent]
    concepts: dict[str, str]  # labels by MeSH id
    keywords: list[str]
    title: str = ""
    abstract: str = ""
    pmid: str = ""
    pmcid: str = ""
    doi: str = ""
    volume: str = ""
    issue: str = ""
    first_page: str = ""
    last_page: str = ""
    date: str = ""  # a year, with its month and day if they are known
    publisher: str = ""
    venue: str = ""  # the slug of its journal or book
    venue_kind: str = "bibo:Journal"
    venue_title: str = ""
    issn: str = ""
    more: list[tuple[str, str]] = []  # further predicates, as CURIEs, each with a text


def text_of(element: plugin.xml.Element | None) -> str:
    """All its text, without inline markup."""
    if element is None:
        return ""
    text = "".join(element.itertext()) if len(element) else element.text or ""  # type: ignore[arg-type]
    return text if text.isalnum() else tidy(text)


def tidy(text: str) -> str:
    return (_SPACE.sub(" ", text) if "\n" in text or "  " in text or "\t" in text or "\r" in text else text).strip()


def slug_of(text: str) -> str:
    return text.lower().replace(" ", "-")


def lined_up(agents: list[Agent]) -> list[Agent]:
    """Give those in one role their ranks, labels and slugs.

    A slug follows the name and not the rank, so that a link stays with its person when the list is corrected.
    """
    namesakes: dict[str, int] = {}
    for rank, agent in enumerate(agents, 1):
        family, given = agent.family, agent.given
        agent.label = agent.label or (f"{family}, {given}" if family and given else family or given)
        slug = slug_of(f"{agent.role} {family} {given[0]}" if family and given else f"{agent.role} {agent.label}")
        count = namesakes[slug] = namesakes.get(slug, 0) + 1
        agent.rank, agent.slug = rank, slug if count == 1 else f"{slug}~{count}"
    return agents


def date_of(year: str, month: str = "", day: str = "") -> str:
    """As much of a date as is valid. The month is a number or an English name."""
    try:
        known = date(int(year), 1, 1).isoformat()[:4]
    except (ValueError, OverflowError):
        return ""
    try:
        number = _MONTHS.get(month[:3].lower()) or int(month)
        known = date(int(year), number, 1).isoformat()[:7]
        return date(int(year), number, int(day)).isoformat() if day else known
    except (ValueError, OverflowError):
        return known


def date_in(text: str) -> str:
    """The start of a date or a span in free text: 2001-03-04T10:00Z, 1998 Dec-1999 Jan, January 2003, Spring 2000."""
    if found := re.search(r"(?<!\d)(\d{4})(?:-(\d\d)(?:-(\d\d))?(?!\d)|(\d\d)(\d\d)$)", text):
        return date_of(found[1], found[2] or found[4], found[3] or found[5] or "")
    year = re.search(r"(?<!\d)\d{4}(?!\d)", text)
    if not year:
        return ""
    after = re.match(r" +([A-Za-z]+)\.? *(\d\d?(?!\d))?", text[year.end() :])
    before = re.search(r"[A-Za-z]+", text[: year.start()])
    return date_of(year[0], after[1], after[2] or "") if after else date_of(year[0], before[0] if before else "")


def orcid_in(text: str) -> str:
    found = _ORCID.search(text.upper())
    return "-".join(found.groups()) if found else ""
