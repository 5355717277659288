"""The shape of ``stook.yaml``."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from stook.errors import suggest
from stook.project.into import IntoSettings
from stook.project.ontology import OntologySlot
from stook.project.prefixes import is_iri
from stook.project.rules import RuleSettings
from stook.project.shapes import Names, PluginSlot, listed, used

DEFAULT_GUARD = 0.2


def _source_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise ValueError("A name has up to 100 letters, digits, '_', '-' and '.'")
    return name


def _iri(text: str) -> str:
    if not is_iri(text):
        raise ValueError("Write an absolute IRI without spaces, such as https://example.edu/")
    return text


def _share(value: Any) -> Any:
    if value is True:
        return DEFAULT_GUARD
    if value is not False and not (isinstance(value, int | float) and 0 <= value <= 1):
        raise ValueError("Write a share from 0 to 1, such as 0.2, or false to turn the guard off")
    return value


def _cron(expression: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        CronSim(expression, datetime.now())
    except CronSimError as error:
        raise ValueError(f"{error}. Write a cron expression, such as '0 2 * * *' for 02:00 each day") from None
    return expression


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("Name a time zone such as America/Denver") from None
    return name


Iri = Annotated[str, AfterValidator(_iri)]


class SourceSettings(BaseModel):
    """A named input."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    location: PluginSlot = Field(alias="from", description="A file, folder, glob or URL; or {use: FETCHER, ...}.")
    format: PluginSlot | None = Field(None, description="NAME or {use: NAME, ...}. Default: by the extension.")
    into: IntoSettings | None = Field(None, description="SQL tables that take its files, instead of a graph.")
    graph: str | None = Field(None, description="The graph for quads that name none. Default: BASEgraph/NAME.")
    root_type: str | None = Field(None, description="Each document replaces the graph of its one node of this class.")
    guard: Annotated[bool | float, BeforeValidator(_share)] = Field(
        DEFAULT_GUARD, description="The share that may vanish without approval; false turns the guard off."
    )
    after: Names = Field([], description="Sources that run first, and must have a version.")
    steps: Annotated[list[PluginSlot], BeforeValidator(listed)] = Field(
        [], description="Steps that change the quads, in order: before matching, unless one says when: after_match."
    )
    match: Annotated[list[RuleSettings], BeforeValidator(listed)] = Field(
        [], description="Rules that link entities to known ones, in order."
    )
    ontology: OntologySlot = Field(None, description="ACRONYM or {acronym, roots}: its concepts are found in text.")
    schedule: Annotated[str, AfterValidator(_cron)] | None = Field(None, description="When a server syncs it: cron.")
    watch: bool = Field(False, description="Whether a server syncs it when its files change.")
    webhook_secret: str | None = Field(None, description="Lets a signed webhook sync it, without the token.")


class IncludeSettings(BaseModel):
    """A ClinGen base.edn, each of whose entries is a source."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    file: str = Field(description="Its path.")
    formats: dict[str, PluginSlot] = Field({}, description="The format to use for an entry's format or target.")
    skip: Names = Field([], description="The formats or targets whose entries are left out.")
    guard: Annotated[bool | float, BeforeValidator(_share)] = Field(DEFAULT_GUARD, description="For each entry.")
    schedule: Annotated[str, AfterValidator(_cron)] | None = Field(None, description="For each entry.")


def _includes(value: Any) -> Any:
    value = listed(value)
    return [{"file": each} if isinstance(each, str) else each for each in value] if isinstance(value, list) else value


def _kept(value: object) -> int | str:
    written = str(value).strip().lower()
    if written != "all" and not (written.isdecimal() and int(written)):
        raise ValueError("Write all, or a number of versions that is at least 1")
    return written if written == "all" else int(written)


class TargetSettings(BaseModel):
    """A place that versions are published to. Other keys are its plugin's options."""

    model_config = ConfigDict(extra="allow", defer_build=True, hide_input_in_errors=True)

    use: str = Field(description="The plugin: sparql, vivo or an installed one.")
    sources: Names | None = Field(None, description="Those that it takes. Default: all but those that read a server.")
    publish: Literal["auto", "automatic", "manual"] = Field("auto", description="manual waits for 'stook publish'.")
    graph: str | None = Field(None, description="The graph for all quads. Default: each quad's own.")


class Settings(BaseModel):
    """A Stook project."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    base: Iri = Field("https://example.org/", description="The IRI that graph names and relative IRIs stand after.")
    prefixes: dict[str, Iri] = Field({}, description="Prefixes for queries and reports, beside the built-in ones.")
    sources: dict[Annotated[str, AfterValidator(_source_name)], SourceSettings] = {}
    include: Annotated[list[IncludeSettings], BeforeValidator(_includes)] = Field(
        [], description="Files of document definitions: FILE, or {file, formats, skip}."
    )
    targets: dict[Annotated[str, AfterValidator(_source_name)], Annotated[TargetSettings, BeforeValidator(used)]] = {}
    store: bool = Field(True, description="Whether to keep the built-in store, which answers queries.")
    keep: Annotated[int | Literal["all"], BeforeValidator(_kept)] = Field(
        "all", description="How many versions of each source 'stook gc' keeps."
    )
    notify: str | None = Field(None, description="A URL that is told of held and failed runs, and new reviews.")
    public: list[Literal["sparql", "reconcile", "annotator"]] = Field(
        [], description="Read-only faces that need no token."
    )
    timezone: Annotated[str, AfterValidator(_zone)] = Field("UTC", description="The time zone of schedules.")


def explain(error: ValidationError, keys: Iterable[str]) -> tuple[tuple[str | int, ...], str]:
    """Where the first problem is, and what it is. An unknown key comes first: it often causes the others."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = tuple(step for step in problem["loc"] if step != "[key]")
    name = next((step for step in reversed(path) if isinstance(step, str)), "")
    if problem["type"] == "extra_forbidden":
        return path, f"Unknown key {name!r}. {suggest(name, keys)}"
    if problem["type"] == "missing":
        return path, f"The key {name!r} is missing. Add it."
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] in ("model_type", "dict_type"):
        cause = "Write keys and values here"
    elif problem["type"] == "too_short":
        cause = "Name at least one"
    elif problem["type"] == "string_type":
        cause = "Write text here, in quotes if it could be read as a number or as null"
    return path, f"{name!r} is not valid. {cause}." if name else f"{cause}."


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]
