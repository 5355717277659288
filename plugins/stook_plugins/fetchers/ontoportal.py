"""A BioPortal or OntoPortal server. https://data.bioontology.org/documentation"""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import Field

from stook.plugin import (
    PREFIXES,
    Context,
    Deleted,
    Document,
    Failed,
    Fetcher,
    ForbiddenError,
    InputError,
    Listing,
    Offer,
    Options,
    is_iri,
)
from stook_plugins.formats.ontology import syntax_of
from stook_plugins.formats.ontology.portal import MAPPINGS, name_for

_LEAN = {"display_context": "false", "display_links": "false"}
_AS_UPLOADED = ("OBO", "UMLS", "SKOS")  # OWL is taken as the portal's RDF, which has its imports
_CURATED = ("REST", "CUI")  # the others only say that two labels or IRIs are alike
_PAGE = 5000


class OntoPortalOptions(Options):
    url: str = Field(pattern=r"(?i)^https?://[^/\s@?]+(/[^\s?]*)?$", description="The address of the portal's API.")
    apikey: str | None = Field(None, description="Sent in a header, to this server only.")
    ontologies: list[str] | None = Field(None, description="The acronyms to follow. Default: all.")
    mappings: bool = Field(False, description="Fetch the portal's mappings too, at every sync.")
    retries: int = Field(4, ge=0, le=10, description="Further tries after a fault that may pass.")
    timeout: float = Field(300, gt=0, description="Seconds to wait for a connection, or for the next bytes.")


class OntoPortal(Fetcher):
    """The ontologies of a BioPortal or OntoPortal server, each downloaded when it has a new submission."""

    Options = OntoPortalOptions
    options: OntoPortalOptions
    holds_ontologies = True
    format = "ontoportal"

    def offers(self, ctx: Context) -> list[Offer]:
        return [offer for offer, _ in self._submissions(ctx)]

    def fetch(self, cursor: Any, ctx: Context) -> Generator[Document | Deleted | Failed, None, Listing]:
        submissions, listing = self._submissions(ctx), Listing(complete=True)
        offered = {offer.name for offer, _ in submissions}
        if missing := [
            name for name in self.options.ontologies or () if name not in offered and ctx.choices.get(name, True)
        ]:
            ctx.warn(f"The portal has no parsed submission of {', '.join(missing)}.")
        known = {*offered, *ctx.choices, *(key.rpartition("/")[2] for key in ctx.accepted)}
        for acronym in sorted(name for name in known if not self._follows(name, ctx)):
            yield from (Deleted(self._key(kind, acronym, ctx)) for kind in ("ontologies", MAPPINGS))
        for offer, language in (each for each in submissions if each[0].is_followed):
            key, name = self._key("ontologies", offer.name, ctx), name_for(offer)
            try:
                if ctx.accepted.get(key) == name:
                    listing.kept.append(key)
                else:
                    yield self._download(offer, language, key, name, ctx)
                if self.options.mappings:
                    key = self._key(MAPPINGS, offer.name, ctx)
                    content = "".join(sorted(set(self._mappings(offer.name, ctx)))).encode()
                    yield from [Document(key, content, f"{offer.name}/{MAPPINGS}.nt")] * bool(content)
            except InputError as error:
                yield Failed.of(key, error)
                if self.options.mappings:  # they stay with the last good version
                    listing.kept.append(self._key(MAPPINGS, offer.name, ctx))
        return listing

    def _follows(self, acronym: str, ctx: Context) -> bool:
        listed = self.options.ontologies
        return ctx.choices.get(acronym, listed is None or acronym in listed)

    def _key(self, kind: str, acronym: str, ctx: Context) -> str:
        return f"{ctx.secrets.redact(self.options.url).rstrip('/')}/{kind}/{acronym}"

    def _submissions(self, ctx: Context) -> list[tuple[Offer, str]]:
        """The newest parsed one of each ontology, with its language."""
        reply = self._json("/submissions", ctx, include_status="READY", **_LEAN)
        if not isinstance(reply, list):
            raise self._strange("/submissions")
        newest = {}
        try:
            for each in sorted(reply, key=lambda each: int(each["submissionId"])):
                acronym = each["ontology"]["acronym"]
                is_followed = self._follows(acronym, ctx)
                offer = Offer(acronym, int(each["submissionId"]), str(each.get("version") or ""), is_followed)
                if re.fullmatch(r"\w[\w.-]*", acronym):
                    newest[acronym] = offer, str(each.get("hasOntologyLanguage"))
        except (LookupError, TypeError, ValueError):
            raise self._strange("/submissions") from None
        return [newest[acronym] for acronym in sorted(newest)]

    def _download(self, offer: Offer, language: str, key: str, name: str, ctx: Context) -> Document:
        """An upload may be an archive or in a syntax that only the portal reads, and its RDF may be missing."""
        path, failures = f"/ontologies/{quote(offer.name)}/submissions/{offer.number}/download", []
        remove = f"run 'stook ontology remove {offer.name}'"
        forms: list[dict[str, str]] = [{}, {"download_format": "rdf"}]
        for form in forms if language in _AS_UPLOADED else reversed(forms):
            try:
                document = Document(key, self._get(path, ctx, **form), name, named=True)
                if syntax_of(document):
                    return document
                failures.append(InputError(f"The portal has it neither as OBO nor as RDF. To do without it, {remove}."))
            except ForbiddenError:
                cause = "The portal answered 403 Forbidden, as it does for a licensed or private ontology."
                failures.append(InputError(f"{cause} Get a licence for this API key, or {remove}."))
            except InputError as error:
                failures.append(error)
        raise failures[0]

    def _mappings(self, acronym: str, ctx: Context) -> Iterator[str]:
        path, page = f"/ontologies/{quote(acronym)}/mappings", 1
        while True:
            reply = self._json(path, ctx, page=page, pagesize=_PAGE, **_LEAN)
            try:
                pairs = [
                    [side["@id"] for side in each["classes"]]
                    for each in reply["collection"]
                    if each["source"] in _CURATED
                ]
                yield from (
                    f"<{a}> <{PREFIXES['skos']}closeMatch> <{b}> .\n" for a, b in pairs if is_iri(a) and is_iri(b)
                )
                if not (reply["collection"] and reply["nextPage"] and reply["nextPage"] > page):
                    return
                page = reply["nextPage"]
            except (LookupError, TypeError, ValueError):
                raise self._strange(path) from None

    def _json(self, path: str, ctx: Context, **query: object) -> Any:
        try:
            return json.loads(self._get(path, ctx, **query).read_bytes())
        except ValueError:
            raise self._strange(path) from None

    def _get(self, path: str, ctx: Context, **query: object) -> Any:
        options = self.options
        url = options.url.rstrip("/") + path
        key = {"Authorization": f"apikey token={options.apikey}"} if options.apikey else {}
        try:
            address = f"{url}?{urlencode(query)}" if query else url
            return ctx.http.get(address, private_headers=key, retries=options.retries, timeout=options.timeout).body
        except InputError as error:
            error.file = url
            raise

    def _strange(self, path: str) -> InputError:
        problem = "The reply is not what a portal's API sends. Check that 'url' is the API's address, not the site's."
        return InputError(problem, file=self.options.url.rstrip("/") + path)
