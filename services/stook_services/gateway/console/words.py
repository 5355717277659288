"""The templates' filters: times, amounts and terms as a person would say them."""

import re
from datetime import UTC, datetime

from stook.errors import plural
from stook.project.prefixes import bare

__all__ = ["ago", "bare", "brief", "clipped", "duration", "entity", "is_web", "moment", "number", "remark"]

LONGEST = 4000
_UNITS = [("day", 86400), ("hour", 3600), ("minute", 60)]
# An IRI that holds a script or a document names nothing.
_ENTITY = re.compile(r"(?!(javascript|vbscript|data|blob):)[a-z][a-z0-9+.-]*:", re.IGNORECASE)


def number(count: int) -> str:
    return f"{count:,}"


def brief(power_of_ten: int) -> str:
    thousands = (len(str(power_of_ten)) - 1) // 3
    return f"{power_of_ten // 1000**thousands}{' kMG'[thousands]}".strip()


def moment(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    if seconds > 30 * 86400:
        return f"{time.astimezone():%Y-%m-%d}"
    for unit, length in _UNITS:
        if (count := int(seconds // length)) > 0:
            return f"{plural(count, unit)} ago"
    return "just now"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def clipped(text: str, longest: int = LONGEST) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def entity(term: str) -> str | None:
    """The name by which a term or an IRI has a page, if it may have one. Brackets tell a scheme from a prefix."""
    if is_web(name := bare(term)) or name.startswith("_:"):
        return name
    return f"<{name}>" if _ENTITY.match(name) else None


def is_web(iri: str) -> bool:
    return iri.lower().startswith(("http://", "https://"))


def remark(term: str) -> str:
    """A literal's language, or the local name of its datatype."""
    suffix = term.rpartition('"')[2] if term.startswith('"') else ""
    return re.split("[#/]", suffix[3:-1])[-1] if suffix.startswith("^^") else suffix
