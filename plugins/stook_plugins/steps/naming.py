"""The IRIs that a step's options name."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator

from stook.plugin import Context, SettingsError, iri_of, listed, sql

Names = Annotated[list[str], BeforeValidator(listed)]


def iris(step: str, names: Iterable[str], ctx: Context) -> list[str]:
    try:
        return [iri_of(name, ctx.prefixes) for name in names]
    except ValueError as error:
        raise SettingsError(f"In the options of {step!r}: {error}.") from None


def within(column: str, namespaces: Iterable[str]) -> str:
    """Whether a term is an IRI that begins with one of these texts."""
    tests = [f"starts_with({column}, {sql.text('<' + each)})" for each in namespaces]
    return f"({' OR '.join(tests) or 'false'})"
