"""The shape of a source's ``ontology`` setting."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from stook.project.shapes import Names


def _acronym(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,63}", text):
        raise ValueError("An acronym has up to 64 letters, digits, '_', '-' and '.', and begins with a letter")
    return text


class OntologySettings(BaseModel):
    """An ontology whose concepts are found in text."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    acronym: Annotated[str, AfterValidator(_acronym)] = Field(description="Its name, such as HP.")
    roots: Names = Field([], description="Only what lies below these concepts is annotated.")
    language: str = Field("en", pattern="^[a-z]{2,3}$", description="The language of the terms to use.")


def _spelled_out(value: Any) -> Any:
    return {"acronym": value} if isinstance(value, str) else value


OntologySlot = Annotated[
    OntologySettings | None, BeforeValidator(_spelled_out, json_schema_input_type=str | OntologySettings | None)
]
