"""The document definitions of a ClinGen ``base.edn``, in the original dialect and in its successors'."""

import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from stook.errors import SettingsError, StookError, suggest
from stook.plugin.documents import plain_name
from stook.project.edn import LINE

_KEYS = ("name", "source", "target", "format", "reader-opts", "fetch-opts", "root-type")
_SYNTAXES = {"turtle": "turtle", "rdf-xml": "rdfxml", "json-ld": "jsonld", "n-triples": "ntriples"}
_FORMATS = {"genes": "hgnc", "hgnc-genes": "hgnc", "actionability-v1": "actionability"}
_TIMEOUTS = ("socket-timeout", "connection-timeout", "conn-timeout")
_FETCH_OPTIONS = ("accept", "headers", "query-params", *_TIMEOUTS, "as", "cookie-policy", "follow-redirects")


class Definition:
    """One entry. What is wrong with its shape is an error in the settings; what Stook cannot do fails it alone."""

    def __init__(self, written: dict[str, Any], file: str) -> None:
        self._file, self._line = file, written[LINE]
        keys = _keys(written)
        self.extras = {local(key): local(str(value)) for key, value in keys.items() if "/" in key}
        for key, value in keys.items():
            if "/" not in key and key not in _KEYS:
                raise self.invalid(f"Unknown key :{key}. {suggest(key, _KEYS)}")
            if key in _KEYS and not isinstance(value, dict if key.endswith("-opts") else str):
                raise self.invalid(f"Write :{key} as {'a map' if key.endswith('-opts') else 'a text or a keyword'}.")
        for key in ("source", "format", "target", "root-type" if "root-type" in keys else "name"):
            if not keys.get(key):
                raise self.invalid(f"The key :{key} is missing. Add it.")
        self.graph: str | None = keys.get("name")
        self.root_type: str | None = keys.get("root-type")
        self.format: str = keys["format"].removeprefix(":")
        self.target = PurePosixPath(keys["target"]).name
        self._source: str = keys["source"]
        self._reading, self._fetching = (_keys(keys.get(key, {})) for key in ("reader-opts", "fetch-opts"))

    @property
    def names(self) -> tuple[str, str]:
        """For its source: the target without its extensions, and with them."""
        short = PurePosixPath(plain_name(self.target.removesuffix(".bgz"))).stem
        first, second = (re.sub(r"[^\w.-]+", "-", each).lstrip(".-")[:100] or "_" for each in (short, self.target))
        return first, second

    def invalid(self, message: str) -> SettingsError:
        return SettingsError(message, file=self._file, line=self._line)

    def failure(self, message: str) -> StookError:
        return StookError(message, file=self._file, line=self._line)

    def usual_format(self) -> str | dict[str, Any]:
        """RDF is RDF/XML, whatever its extension, unless the entry says otherwise."""
        name = local(self.format)
        if name != "rdf" and name not in _SYNTAXES:
            return _FORMATS.get(name, name)
        syntax = local(str(self._reading.get("format", "rdf-xml"))) if name == "rdf" else name
        if syntax not in _SYNTAXES:
            raise self.failure(f"In :reader-opts, there is no format :{syntax}. {suggest(syntax, _SYNTAXES)}")
        return {"use": "rdf", "syntax": _SYNTAXES[syntax]}

    def location(self) -> str | dict[str, Any]:
        """A relative path stands after the folder of the EDN file."""
        source = self._source
        if found := re.fullmatch(r"(?is)file:(?://(?:localhost(?=/))?)?(.*)", source):
            return {"use": "files", "location": str(PurePosixPath(self._file).parent / unquote(found[1]))}
        if not re.match(r"[A-Za-z][\w+.-]*://|\$\{", source):
            return {"use": "files", "location": str(PurePosixPath(self._file).parent / source)}
        return self._download() if self._fetching and source.lower().startswith(("http", "${")) else source

    def _download(self) -> dict[str, Any]:
        """The options are those of clj-http."""
        options = self._fetching
        for key, value in options.items():
            if key not in _FETCH_OPTIONS:
                raise self.failure(f"In :fetch-opts, :{key} is not supported. {suggest(key, _FETCH_OPTIONS)}")
            kind = dict if key in ("headers", "query-params") else int if key in _TIMEOUTS else object
            if not isinstance(value, kind):
                raise self.failure(f"In :fetch-opts, write :{key} as {'a map' if kind is dict else 'milliseconds'}.")
        headers, query = (
            {key: str(value).removeprefix(":") for key, value in _keys(options.get(name, {})).items()}
            for name in ("headers", "query-params")
        )
        if accept := str(options.get("accept", "")):
            headers["Accept"] = accept.replace(":", "application/", accept.startswith(":"))
        url = self._source + ("&" if urlsplit(self._source).query else "?") * bool(query) + urlencode(query, safe="${}")
        wait = max(options.get(key, 0) for key in _TIMEOUTS)
        return {"use": "http", "url": url, "headers": headers, **({"timeout": wait / 1000} if wait else {})}


def local(keyword: str) -> str:
    """A keyword without its namespace. Other text stays as it is."""
    return keyword.removeprefix(":").rpartition("/")[2] if re.fullmatch(r":?[\w.-]+(/[\w.-]+)?", keyword) else keyword


def _keys(written: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(":"): value for key, value in written.items() if key != LINE and value is not None}
