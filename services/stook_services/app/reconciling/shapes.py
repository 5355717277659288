"""What clients ask and are told, and the limits on it. Keys that a request has beyond these are ignored."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, RootModel, model_validator

from stook.reports import Report

MOST_QUERIES = 100
MOST_CANDIDATES = 100
MOST_PROPERTIES = 20
MOST_VALUES = 50
MOST_TYPES = 10
MOST_IDS = 1000
LONGEST = 2000

Text = Annotated[str, Field(max_length=LONGEST)]


def _listed(given: Any) -> Any:
    return [each for each in (given if isinstance(given, list) else [given]) if each not in (None, "")]


class Value(Report):
    """An entity if it has an ``id``, and otherwise text."""

    id: Text = ""
    name: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_any(cls, given: Any) -> Any:
        if isinstance(given, bool):
            return {"name": str(given).lower()}
        if isinstance(given, str | int | float):  # a spreadsheet's 1999.0 is the graph's 1999
            return {"name": str(given).removesuffix(".0") if isinstance(given, float) else str(given)}
        if not isinstance(given, dict) or "id" not in given:
            raise ValueError("a value is a string, a number, a boolean or an object with an 'id'")
        return given


class Condition(Report):
    pid: Text
    v: Annotated[list[Value], Field(max_length=MOST_VALUES), BeforeValidator(_listed)]


class Query(Report):
    query: Text | None = None
    type: Annotated[list[Text], BeforeValidator(_listed)] = Field([], max_length=MOST_TYPES)
    type_strict: Literal["any", "should", "all"] = "any"
    limit: int = Field(10, ge=0, le=MOST_CANDIDATES)
    properties: list[Condition] = Field([], max_length=MOST_PROPERTIES)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.query is None and not self.properties:
            raise ValueError("give 'query' or 'properties'")
        return self


class Batch(RootModel[Annotated[dict[Text, Query], Field(max_length=MOST_QUERIES)]]):
    model_config = ConfigDict(defer_build=True)


class Wanted(Report):
    id: Text


class Extension(Report):
    ids: list[Text] = Field(max_length=MOST_IDS)
    properties: list[Wanted] = Field(max_length=MOST_PROPERTIES)


class Search(Report):
    """What has been typed so far, and how many suggestions have been seen."""

    prefix: Text = ""
    cursor: int = Field(0, ge=0, lt=2**31)


class ProposalRequest(Report):
    type: Text = ""
    limit: int = Field(100, ge=0, lt=2**31)


class Named(Report):
    id: str
    name: str


class Feature(Report):
    id: str
    value: float


class Candidate(Named):
    score: float
    match: bool
    type: list[Named]
    features: list[Feature]


class Candidates(Report):
    result: list[Candidate]


class Suggestion(Named):
    description: str
    notable: list[Named] | None = None


class Suggestions(Report):
    result: list[Suggestion]


class Proposal(Report):
    type: str
    limit: int
    properties: list[Named]


Cell = dict[str, str | int | float]


class Extended(Report):
    meta: list[Named]
    rows: dict[str, dict[str, list[Cell]]]
