"""Actionability messages: their shape, and files of many."""

import io
import itertools
import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from stook.plugin import Document, InputError, is_iri, plain_name

LINES = (".jsonl", ".ndjson")


def _iri(text: str) -> str:
    if not is_iri(text):
        raise ValueError("Write an absolute IRI without spaces")
    return text


def _listed(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list) else [value]


Iri = Annotated[str, AfterValidator(_iri)]
Many = BeforeValidator(_listed)


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class Condition(_Part):
    iri: str = Field(pattern=r"^http://purl\.obolibrary\.org/obo/(MONDO|OMIM)_[0-9]+$")
    gene: str = Field(pattern=r"^HGNC:[0-9]+$")


class Assertion(Condition):
    assertion: str | None = None


class Preferred(_Part):
    iri: str | None = None
    gene: str | None = None


class Affiliation(_Part):
    name: str
    id: str | None = None


class Scoring(_Part):
    """Any of the levels between a report and its totals."""

    groups: Annotated[list["Scoring"], Many] = Field([], alias="ScoringGroups")
    interventions: Annotated[list["Scoring"], Many] = Field([], alias="Interventions")
    totals: Annotated[list[str], Many] = Field([], alias="Total")


class Report(_Part):
    status: Literal["Released", "Released - Under Revision"] = Field(alias="statusFlag")
    iri: Iri
    affiliations: list[Affiliation]
    conditions: list[Condition]
    title: str | None = None
    version: str | None = Field(None, alias="curationVersion")
    score_details: str | None = Field(None, alias="scoreDetails")
    date: str | None = Field(None, alias="dateISO8601")
    early_rule_out: str | None = Field(None, alias="earlyRuleOutStatus")
    search_dates: Annotated[list[str], Many] = Field([], alias="searchDates")
    assertions: Annotated[list[Assertion], Many] = []
    preferred_conditions: Annotated[list[Preferred], Many] = []
    scores: Annotated[list[Scoring], Many] = []


class Retraction(_Part):
    status: Literal["Retracted"] = Field(alias="statusFlag")
    iri: Iri


class Draft(_Part):
    status: Literal["In Preparation"] = Field(alias="statusFlag")


_MESSAGE: TypeAdapter[Report | Retraction | Draft] = TypeAdapter(
    Annotated[Report | Retraction | Draft, Field(discriminator="status")], config=ConfigDict(defer_build=True)
)


def read(document: Document) -> Report | Retraction | Draft:
    try:
        return _MESSAGE.validate_json(document.read())
    except ValidationError as error:
        problems = "; ".join(map(_described, error.errors()[:3]))
        raise InputError(f"This is no valid actionability message: {problems}. Correct it at its source.") from None


def _described(problem: Any) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"][1:]).lstrip(".")
    match problem["type"]:
        case "union_tag_not_found":
            return "statusFlag is missing"
        case "union_tag_invalid":
            return f"statusFlag is {problem['ctx']['tag'][:80]!r}, and none of {problem['ctx']['expected_tags']}"
        case "missing":
            return f"{place} is missing"
        case "string_pattern_mismatch":
            wanted = "an id such as HGNC:17129" if place.endswith("gene") else "the OBO IRI of a MONDO or OMIM disease"
            return f"{place} is {problem['input'][:80]!r}, and not {wanted}"
    return ": ".join(filter(None, [place, problem["msg"].removeprefix("Value error, ")]))


def split(document: Document) -> Iterator[Document]:
    """JSON Lines and an array give a document for each message, whose key ends in its line or its place."""
    with document.open() as file:
        encoding = json.detect_encoding(file.read(4))
    with document.open() as file, io.TextIOWrapper(file, encoding, "surrogateescape") as text:
        lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
        try:
            start = list(itertools.islice(lines, 2))
            if not start:
                raise InputError("The file is empty, as after a failed export. For no messages at all, write [].")
            if start[0][1].lstrip().startswith("["):
                yield from _elements(document)
            elif plain_name(document.name).lower().endswith(LINES) or (len(start) == 2 and _is_json(start[0][1])):
                yield from (_piece(document, number, line.strip()) for number, line in itertools.chain(start, lines))
            else:
                whole = document.read().decode(encoding, "surrogateescape").encode(errors="surrogateescape")
                yield Document(document.key, whole, document.name, document.media_type, document.named)
        except UnicodeError as error:
            raise InputError(f"The text is damaged ({error}). Save it again, as UTF-8.") from None


def _elements(document: Document) -> Iterator[Document]:
    try:
        messages = json.loads(document.read())
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a valid JSON array: {error}. Get the file again, whole.") from None
    return (_piece(document, number, json.dumps(each)) for number, each in enumerate(messages, 1))


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _piece(document: Document, number: int, text: str) -> Document:
    return Document(f"{document.key}#{number}", text.encode(errors="surrogateescape"))
