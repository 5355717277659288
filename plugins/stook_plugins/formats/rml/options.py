"""The options of the ``rml`` format."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from stook.plugin import ProjectFile
from stook_plugins.table_options import TableOptions, listed


class RmlOptions(TableOptions):
    mapping: Annotated[list[ProjectFile], BeforeValidator(listed)] = Field(
        min_length=1, description="The mapping's file or files: RML or R2RML in Turtle, or YARRRML."
    )
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 03/04/2020. Default: as the rest of its column shows."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="How to read 1,234. Default: as the rest of its column shows."
    )
    encode_non_ascii: bool = Field(False, description="Percent-encode non-ASCII in IRI templates, as Morph-KGC does.")
