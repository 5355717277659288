"""The settings of a load into SQL tables, for ``stook load`` and for a source's ``into``."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from stook.errors import SettingsError, StookError
from stook.plugin.base import Format
from stook.plugin.context import Context
from stook.plugin.documents import Document
from stook.project.secrets import Secrets
from stook.proto.v1.runs_pb2 import Recipe

if TYPE_CHECKING:
    from stook.project.settings import SourceSettings
    from stook.project.yaml import Parsed

MAP_SUFFIXES = (".nmap", ".dupmap", "kvp.map")
_FOR_GRAPHS = ("format", "graph", "guard", "steps", "match", "ontology", "root_type")


def _columns(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


class IntoSettings(BaseModel):
    """SQL tables as a destination."""

    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)

    database: str = Field(min_length=1, description="The database's URL, such as ${BREEDING_DB}.")
    maps: str | None = Field(None, description="The folder of .nmap, .dupmap and kvp.map files.")
    key: Annotated[list[str], BeforeValidator(_columns)] = Field([], description="The columns that identify a row.")
    on_conflict: Literal["refuse", "keep", "update"] = Field(
        "refuse", description="What to do with a row that has a known key and other values."
    )
    skip_rejects: bool = Field(False, description="Whether to load the other rows of a file that has rejects.")
    bulk: bool = Field(False, description="Whether to lock the tables, and check foreign keys in one pass.")


def read_maps(folder: Path) -> dict[str, bytes]:
    """The mapping files in a folder, by name."""
    try:
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.name.endswith(MAP_SUFFIXES)}
    except OSError as error:
        raise SettingsError(f"The folder of maps cannot be read ({error.strerror}).", file=str(folder)) from None


class TableFiles(Format):
    """Stands in for the format of a source whose files are loaded as they are."""

    def wants(self, document: Document, ctx: Context) -> bool:
        return not document.name.endswith(MAP_SUFFIXES)

    @staticmethod
    def destination(url: str) -> dict[str, str]:
        """Only another database makes a loaded file due again. After a new password, map or option, loading an old
        file would bring back rows that were deleted or corrected since.
        """
        return {"database": re.sub(r"(?i)(?<=//)[^/]*@|[?&]\w*(password|passwd|pwd)=[^&]*", "", url)}


def add_to_recipe(recipe: Recipe, name: str, source: "SourceSettings", folder: Path, file: "Parsed") -> None:
    """The maps travel with the recipe, as the loader does not see the project's folder. A password does not."""
    from stook.tables.database_url import masked

    assert source.into
    for key in _FOR_GRAPHS:
        if key in source.model_fields_set:
            raise file.error(("sources", name, key), f"A source with 'into' fills tables, not a graph. Remove {key!r}.")
    recipe.format.use = "tables"
    options = source.into.model_dump(exclude={"maps"}) | {"database": masked(source.into.database)}
    recipe.into.options = json.dumps(options, sort_keys=True)
    recipe.into.folder = str(folder)
    if source.into.maps:
        try:
            recipe.files.update(read_maps(folder / Secrets().resolve(source.into.maps)))
        except SettingsError as error:  # it fails this source alone, as a missing mapping does
            raise StookError(f"{error.message} Paths are relative to stook.yaml.", file=source.into.maps) from None
