"""The methods of ``Stook`` that ``/api/v1`` offers. The routes and the remote twin are both made from this."""

import inspect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stook_services.app import Stook

PREFIX = "/api/v1"


@dataclass(frozen=True)
class Operation:
    """A parameter that the path does not name is a query parameter. ``output`` is the reply's body."""

    verb: str
    path: str
    method: str
    body: tuple[str, ...] = ()  # the parameters that the request carries as JSON: one bare, or several by name

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(getattr(Stook, self.method))
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    def call(self, stook: Stook, values: dict[str, Any]) -> Any:
        bound = self.signature.bind_partial()
        bound.arguments.update(values)
        return getattr(stook, self.method)(*bound.args, **bound.kwargs)


OPERATIONS = [
    Operation("GET", "/check", "check"),
    Operation("GET", "/prefixes", "prefixes"),
    Operation("GET", "/plugins", "plugins"),
    Operation("GET", "/schema", "schema"),
    Operation("GET", "/status", "status"),
    Operation("GET", "/log", "log"),
    Operation("GET", "/errors", "errors"),
    Operation("GET", "/export", "export"),
    Operation("GET", "/why", "why"),
    Operation("GET", "/search", "search"),
    Operation("GET", "/sources/{source}/diff", "diff"),
    Operation("GET", "/sources/{source}/patch", "patch"),
    Operation("GET", "/sources/{source}/inspect", "inspect"),
    Operation("GET", "/runs/{run}", "run"),
    Operation("GET", "/reviews", "reviews"),
    Operation("GET", "/reviews/export", "export_reviews"),
    Operation("GET", "/decisions", "decisions"),
    Operation("POST", "/decisions", "decide", body=("verdicts",)),
    Operation("GET", "/ontologies", "ontologies"),
    Operation("GET", "/ontologies/offers", "offers"),
    Operation("GET", "/ontologies/dictionary", "dictionary"),
    Operation("GET", "/concepts/roots", "roots"),
    Operation("GET", "/concepts/ancestors", "ancestors"),
    Operation("GET", "/concepts/descendants", "descendants"),
    Operation("GET", "/concepts/paths", "paths"),
    Operation("POST", "/concepts", "concepts", body=("names",)),
    Operation("POST", "/annotate", "mentions", body=("texts", "options")),
    Operation("POST", "/ontologies/index", "index"),
    Operation("POST", "/ontologies/follow", "follow"),
    Operation("POST", "/ontologies/{acronym}/reset", "reset_ontology"),
    Operation("POST", "/sync", "sync"),
    Operation("POST", "/errors/dismiss", "dismiss_errors"),
    Operation("POST", "/errors/retry", "retry_errors"),
    Operation("POST", "/sources/{source}/approve", "approve"),
    Operation("POST", "/sources/{source}/discard", "discard"),
    Operation("POST", "/targets/{target}/publish", "publish"),
    Operation("POST", "/verify", "verify"),
    Operation("GET", "/backup", "backup"),
    Operation("POST", "/gc", "gc"),
    Operation("POST", "/sources/{source}/rollback", "rollback"),
    Operation("GET", "/sources/{source}/dump", "dump"),
    Operation("POST", "/sources/{source}/replay", "replay", body=("messages",)),
    Operation("POST", "/sources/{source}/seek", "seek", body=("to",)),
]
