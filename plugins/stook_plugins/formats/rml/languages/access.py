"""What the languages share in saying how a source is reached."""

from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import quote

from stook.plugin import plain_name
from stook_plugins.formats.rml.expressions import MappingError
from stook_plugins.formats.rml.model import Kind, Source, file_source, is_json_lines
from stook_plugins.table_options import checked_encoding

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["csv", "tsv", "csvw", "excel", "xlsx", "xls", "ods", "parquet"], "table"),
    **dict.fromkeys(["jsonpath", "json", "jsonl", "ndjson"], "json"),
    **dict.fromkeys(["xpath", "xml"], "xml"),
}


def named_file(file: str, formulation: str, iterator: str) -> Source:
    source = file_source(_kind(formulation, file), file, iterator)
    return replace(source, is_lines=is_json_lines(formulation, file))


def _kind(formulation: str, file: str) -> Kind:
    """Without a reference formulation, the file's extension tells."""
    if not formulation:
        return _KINDS.get(PurePosixPath(plain_name(file)).suffix[1:].lower(), "table")
    if formulation.lower() not in _KINDS:
        raise MappingError(f"The reference formulation {formulation} is not supported; CSV, JSONPath and XPath are.")
    return _KINDS[formulation.lower()]


def encoding_named(name: str) -> str | None:
    try:
        return checked_encoding(name) if name else None
    except ValueError as error:
        raise MappingError(f"{error}.") from None


def database_url(address: str, system: str = "", user: str = "", password: str = "") -> str:
    """From a JDBC address, or a bare one and the name of the system. Empty if it is only a placeholder."""
    scheme, slashes, place = address.removeprefix("jdbc:").partition("//")
    if not slashes:
        if scheme.startswith("sqlite:"):
            return f"sqlite:///{scheme.removeprefix('sqlite:')}"
        scheme, place = "", scheme
    scheme = system if scheme in ("", "http:") else scheme.rstrip(":")
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    return f"{scheme}://{login}{place}" if scheme and place else ""


def column_name(written: str) -> str:
    """SQL's quotes around a name are not part of it."""
    for start, end in ('""', "``", "[]"):
        if len(written) > 2 and written[0] == start and written[-1] == end:
            return written[1:-1].replace(end * 2, end)
    return written
