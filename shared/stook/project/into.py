"""The settings of a load into SQL tables, for ``stook load`` and for a source's ``into``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from stook.errors import SettingsError

MAP_SUFFIXES = (".nmap", ".dupmap", "kvp.map")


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
