"""Says what a mapping reads, and finds it among the documents."""

import posixpath
from collections.abc import Sequence

from stook.plugin import Document, InputError, Selection, plain_name
from stook_plugins.fetchers.exports import is_export
from stook_plugins.formats.rml.model import Mapping, Source


def inputs(mapping: Mapping) -> list[str | Selection]:
    found: list[str | Selection] = []
    for source in mapping.sources:
        if source.kind != "sql":
            found.append(source.name)
        elif source.name not in (each.name for each in found if isinstance(each, Selection)):
            uses = [other for each, other in mapping.sources.items() if each.name == source.name]
            columns = tuple(dict.fromkeys(column for each in uses for column in each.references))
            table = "" if source.iterator else source.name
            found.append(Selection(source.name, table, source.iterator, columns, mapping.database))
    return found


def is_named(document: Document, source: Source) -> bool:
    """A file is found whatever its letter case, compressed or not, and as the member of an archive that is named."""
    if source.kind == "sql":
        return document.key == source.name and is_export(document)
    names = [source.name.casefold()]
    if source.name.startswith(("/", "../")):  # no folder that is fetched holds such a path
        names.append(posixpath.basename(names[0]))
    plain = plain_name(document.name).casefold()
    return any(plain == plain_name(name) or document.key.casefold().startswith(f"{name}/") for name in names)


def find(source: Source, mapping: Mapping, documents: Sequence[Document]) -> Document:
    if is_lone(source, mapping, documents):
        return documents[0]
    found = [document for document in documents if is_named(document, source)]
    found = (
        [document for document in found if document.key == source.name]
        if source.name[0] in "./" and len(found) > 1
        else found
    )
    if len(found) > 1:
        names = " and ".join(document.key for document in found)
        raise InputError(f"{names} could each be this file. Keep only one.", file=source.name)
    if not found and source.kind == "sql":
        raise InputError("The mapping reads this from a database. Give its URL as 'from'.", file=source.name)
    if not found:
        problem = "The mapping reads this file, and it is missing. Put it back, or correct the mapping."
        raise InputError(problem, file=source.name)
    return found[0]


def is_lone(source: Source, mapping: Mapping, documents: Sequence[Document]) -> bool:
    """If "from" names one file and the mapping reads one, they need not be called alike."""
    names = {each.name for each in mapping.sources}
    return source.kind != "sql" and len(names) == len(documents) == 1 and documents[0].named
