"""The requests of OAI-PMH 2.0. https://www.openarchives.org/OAI/openarchivesprotocol.html#FlowControl"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from stook import plugin
from stook.plugin import Context, Deleted, Document, InputError
from stook_plugins.formats.works.oai_replies import ANY, Reply

if TYPE_CHECKING:
    from stook_plugins.fetchers.oai import OaiOptions

_RESTARTS = 3
_MOST_REPEATS = 3
_MOST_EMPTY_PAGES = 200  # a server that filters each page after cutting it sends some
_PROTOCOL = {"verb", "metadataPrefix", "set", "from", "until", "resumptionToken", "identifier"}
_ADVICE = {"cannotDisseminateFormat": "Check 'metadata_prefix'.", "noSetHierarchy": "Remove 'set'."}


class RefusedError(InputError):
    """The server answered with an error of the protocol."""


class Repository:
    def __init__(self, options: "OaiOptions", ctx: Context) -> None:
        self._options = options
        self._ctx = ctx
        self._url, _, query = options.url.partition("?")
        self._query = dict(parse_qsl(query))
        if pasted := sorted(self._query.keys() & (_PROTOCOL - {"verb"})):
            raise InputError(f"'url' has {pasted[0]}=... in it. Give the base address, and the rest as options.")
        self.began: str | None = None  # by the server's clock
        self.doubt = ""  # why a list that ended may not be complete

    def remembers_deletions(self) -> bool:
        try:
            return self.ask("Identify", {}).text("Identify", "deletedRecord") == "persistent"
        except InputError:
            return False

    def identifiers(self, scope: Mapping[str, str]) -> set[str]:
        """Of the records that are there."""
        is_there = {item.key: isinstance(item, Document) for item in self.items("ListIdentifiers", scope)}
        return {key for key, there in is_there.items() if there}

    def record(self, key: str) -> list[Document | Deleted]:
        reply = self.ask("GetRecord", {"identifier": key, "metadataPrefix": self._options.metadata_prefix})
        if reply.errors.keys() - {"idDoesNotExist"}:
            raise RefusedError(self._explained(reply))
        return [Deleted(key)] if reply.errors else list(reply.items())

    def items(self, verb: str, scope: Mapping[str, str]) -> Iterator[Document | Deleted]:
        """Raises unless the list is followed to its end. One whose token expires begins again."""
        for _ in range(1 + _RESTARTS):
            query, seen, repeats, empties, expected = scope, set[str](), 0, 0, 0
            while "badResumptionToken" not in (reply := self.ask(verb, query)).errors:
                if reply.errors.keys() - {"noRecordsMatch"}:
                    raise RefusedError(self._explained(reply))
                items, token = list(reply.items()), reply.root.find(f"{ANY}{verb}/{ANY}resumptionToken")
                is_news = any(item.key not in seen for item in items)
                repeats, empties = (0, 0) if is_news else (repeats + bool(items), empties + (not items))
                seen.update(item.key for item in items)
                yield from items
                if token is not None and (size := token.get("completeListSize", "")).isdecimal():
                    expected = int(size)
                self._ctx.progress(len(seen), expected or None)
                following = "" if token is None else (token.text or "").strip()
                if not following:
                    if reply.errors and seen and len(seen) != expected:
                        raise InputError(f"The list breaks off after {len(seen):,} records, with noRecordsMatch.")
                    if len(seen) < expected:
                        self.doubt = f"The server announced {expected:,} records, but listed {len(seen):,}."
                    elif query is not scope and not (is_news or expected):
                        self.doubt = "The server promised more records, but its last page has no new one."
                    return
                if repeats == _MOST_REPEATS or empties == _MOST_EMPTY_PAGES:
                    raise InputError("The server repeats its pages, and the list never ends. Tell its operator.")
                query = {"resumptionToken": following}
        raise InputError(f"The server's resumption token expired in each of {1 + _RESTARTS} tries. Sync again later.")

    def ask(self, verb: str, query: Mapping[str, str]) -> Reply:
        options, replies = self._options, []

        def check(answer: plugin.http.Reply) -> None:
            try:
                reply = Reply(answer.body.read_bytes())
            except InputError:
                reply = None
            answer.body.unlink()
            if reply and (reply.errors or (answer.status < 300 and reply.root.find(ANY + verb) is not None)):
                replies.append(reply)
            elif answer.status >= 300:
                raise RefusedError(f"The server answered {answer.status}. Check the URL and any credentials.")
            else:
                raise plugin.http.PassingError("The reply is cut off, or is not OAI-PMH. Check 'url'.")

        self._ctx.http.request(
            "GET",
            self._url,
            params={**self._query, "verb": verb, **query},
            private_headers=options.headers,
            handle={400, 404, 422},  # with which some servers send the protocol's errors
            interval=1 / options.rate if options.rate else 0,
            check=check,
            retries=options.retries,
            timeout=options.timeout,
        )
        self.began = self.began or _moment(replies[0].text("responseDate"))
        return replies[0]

    def _explained(self, reply: Reply) -> str:
        code, words = next(iter(reply.errors.items()))
        words = self._ctx.secrets.redact(words)[:300].rstrip(".")
        return f"The server answered {code} ({words}). {_ADVICE.get(code, 'Check the options.')}"


def _moment(written: str) -> str | None:
    try:
        return datetime.fromisoformat(written).isoformat()
    except ValueError:
        return None
