"""The options of the ``xslt`` format."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field

from stook.plugin import ProjectFile
from stook_plugins.formats.rdf import SpelledSyntax
from stook_plugins.table_options import ANY_TABLE, TableOptions, listed


def _by_table(written: object) -> object:
    tables = written if isinstance(written, dict) else {ANY_TABLE: written}
    return {table: listed(names) for table, names in tables.items()}


def _merging(written: object) -> object:
    if not (isinstance(written, str) and "(" in written):
        return _by_table(written)
    try:
        return re.compile(written)
    except re.error as error:
        raise ValueError(f"This is no regular expression ({error}). Write one such as people_id_-_(.*)") from None


def _one_group(merge: object) -> object:
    if isinstance(merge, re.Pattern) and not merge.groups:
        raise ValueError("The expression needs a group for the key, as in people_id_-_(.*)")
    return merge


def _named(written: object) -> object:
    """An element's name also names its records. A JSONPath names nothing."""
    if isinstance(written, dict) or written is None:
        return written
    return {} if written is False else {each if str(each)[:1] != "$" else ANY_TABLE: each for each in listed(written)}


def _xpath(written: str) -> str:
    from lxml import etree

    try:
        etree.XPath(written)
    except etree.XPathError:
        raise ValueError("This is not XPath 1.0. Write a test such as //Ignore = 'Y'") from None
    return written


class XsltOptions(TableOptions):
    stylesheet: ProjectFile = Field(
        validation_alias=AliasChoices("stylesheet", "mapping"), description="XSLT 1.0, 2.0 or 3.0 that writes RDF."
    )
    files: Annotated[list[str], BeforeValidator(listed)] = Field(
        [], description="The files, folders or globs that the stylesheet may read, as with document()."
    )
    parameters: dict[str, str | bool | int | float] = Field(
        {}, validation_alias=AliasChoices("parameters", "params"), description="Values for its xsl:param elements."
    )
    namespace: str | None = Field(
        None, description="What the names in a record begin with. Default: as the stylesheet declares it."
    )
    table: str | None = Field(None, description="The name of a file's rows or items. Default: the file's.")
    records: Annotated[dict[str, str] | None, BeforeValidator(_named)] = Field(
        None, description="The XML element, or the JSONPath, of each record. false keeps an XML file whole."
    )
    key: Annotated[dict[str, list[str]], BeforeValidator(_by_table)] = Field(
        {},
        validation_alias=AliasChoices("key", "keys"),
        description="What identifies a record: columns, JSON members or XPaths, for all tables or by table.",
    )
    merge: Annotated[
        dict[str, list[str]] | re.Pattern[str] | None, BeforeValidator(_merging), AfterValidator(_one_group)
    ] = Field(None, description="By table, the columns whose values bring records together; or Merge's expression.")
    syntax: SpelledSyntax | None = Field(None, description="What the stylesheet writes. Default: as its output shows.")
    skip: Annotated[str, AfterValidator(_xpath)] | None = Field(
        None, description="An XPath 1.0 test. A result that passes it is left out."
    )
    now: datetime | None = Field(None, description="What current-dateTime() gives. Default: the time of translation.")
    timeout: float = Field(20, gt=0, description="Processor seconds for one record, and as many for each of its MB.")
    trusted: bool = Field(False, description="Let the stylesheet read any file, URL and environment variable.")
