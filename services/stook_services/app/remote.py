"""The remote twin of ``Stook``: the same methods, done by a running suite. Those on the caller's files run here."""

import os
import ssl
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, wraps
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from stook import errors, reports
from stook.errors import SettingsError, StookError, UnavailableError, UsageError
from stook.project.shapes import listed
from stook.runtime import access
from stook_services.app import Content, Destination, Stook, Watcher, frames
from stook_services.app.delivery import delivering, format_by_name
from stook_services.app.facade.opened import each_of
from stook_services.app.operations import OPERATIONS, PREFIX, Operation

if TYPE_CHECKING:
    from stook.runs.marks import Move
    from stook_services.loader.store.sparql import Written

_IN_THE_FOLDER = (
    "Unset STOOK_URL, and run this in the project's folder with the suite's STOOK_DATABASE_URL and STOOK_ARTIFACTS_URL."
)
NOT_REMOTE = {
    "consume": "The services follow every stream by themselves.",
    "mend": f"A backup is not sent to the suite. {_IN_THE_FOLDER} The suite may go on running.",
    "migrate": _IN_THE_FOLDER,
    "project": "Its settings stay with the suite: see status() and prefixes().",
    "reconciler": "Use the Reconciliation API at /reconcile.",
    "restore": "Call stook.Stook.restore(backup, folder) where the project's folder is to be.",
    "warm": "The gateway prepares its indexes by itself.",
}


class RemoteStook(Stook):
    def __init__(self, url: str, *, token: str | None = None, watcher: Watcher = lambda *_: None) -> None:
        self._named_by = "STOOK_URL" if url == os.environ.get("STOOK_URL") else "the URL"
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https"):
            raise SettingsError(f"Set {self._named_by} to the gateway's address, such as http://127.0.0.1:8000")
        # The link that "stook serve" prints carries the token.
        self._token = access.given_token(token) or address.params.get("apikey")
        self._token_name = "STOOK_TOKEN" if self._named_by == "STOOK_URL" and not token else "token= or STOOK_TOKEN"
        self._address = address.copy_with(query=None)
        self._watcher = watcher

    def close(self) -> None:
        if client := self.__dict__.pop("_client", None):
            client.close()

    def __repr__(self) -> str:
        return f"stook.open({str(self._address.copy_with(userinfo=b''))!r})"

    def trigger(self, source: str, *, stepwise: bool = False, once: "Move | None" = None) -> reports.TriggerReport:
        with self._reply("POST", f"{PREFIX}/sources/{_segment('source', source)}/sync") as reply:
            return reports.TriggerReport.model_validate_json(reply.read())

    def adopt(
        self, source: str, file: str | os.PathLike[str], *, graph: str, targets: Sequence[str] = ()
    ) -> reports.SyncReport:
        if not Path(file).is_file():
            raise UsageError("There is no such file.", file=str(file))
        values = {"name": Path(file).name, "graph": graph, "targets": listed(targets)}
        path = f"{PREFIX}/sources/{_segment('source', source)}/adopt"
        with Path(file).open("rb") as content, self._reply("POST", path, params=values, content=content) as reply:
            return reports.SyncReport.model_validate_json(reply.read())

    def backup(self, output: Destination) -> int:
        from stook_services.app.safety.backup import opened

        self._watcher("backup: waiting for the suite", 0, None)
        with opened(output) as file, self._reply("GET", f"{PREFIX}/backup") as reply:
            file.writelines(reply.iter_bytes())
            return int(reply.headers["Stook-Count"])

    def answer(
        self,
        sparql: str,
        output: IO[bytes],
        formats: Sequence[str] = (),
        default_graphs: Sequence[str] = (),
        named_graphs: Sequence[str] = (),
        most: int = 0,
    ) -> "Written":
        from stook_services.loader.store.sparql import Written

        values = {"format": formats, "default-graph-uri": default_graphs, "named-graph-uri": named_graphs}
        headers = {"Content-Type": "application/sparql-query"}
        with self._reply("POST", "/sparql", params=values, headers=headers, content=sparql.encode()) as reply:
            output.writelines(reply.iter_bytes())
            return Written(reply.headers["Stook-Format"], reply.headers["Content-Type"])

    def documents(self, source: str, version: int | None = None, *, run: int | None = None) -> Iterator[Content]:
        values = {name: value for name, value in {"version": version, "run": run}.items() if value is not None}

        def received() -> Iterator[Content | None]:
            with self._reply("GET", f"{PREFIX}/sources/{_segment('source', source)}/documents", params=values) as reply:
                yield None
                yield from frames.read(reply.iter_bytes())

        next(contents := received())  # a wrong name is refused now, as it is in a folder
        return cast(Iterator[Content], contents)

    @cached_property
    def _client(self) -> httpx.Client:
        authority = access.authority()
        return httpx.Client(
            base_url=self._address,
            headers={"Authorization": f"Bearer {self._token}"} if self._token else {},
            timeout=httpx.Timeout(None, connect=10),
            # Loading the authorities takes as long as a small request, and plain HTTP needs none.
            verify=ssl.create_default_context(cafile=authority) if authority else self._address.scheme == "https",
        )

    def _call(self, operation: Operation, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        try:
            given = operation.signature.bind(*positional, **named).arguments
        except TypeError as error:
            raise TypeError(f"{operation.method}(): {error}") from None
        for name, each in operation.signature.parameters.items():
            if name in given and each.kind == each.VAR_POSITIONAL:
                given[name] = each_of(given[name])
            elif name in given and each.annotation == list[str]:
                given[name] = listed(given[name])
        output = given.pop("output", None)
        if operation.method in ("export", "inspect"):
            given["format"] = given.get("format") or format_by_name(output)
        given |= {name: 0 for name in ("limit", "runs") if given.get(name, 0) is None}  # "all" in a URL
        in_path = {name: _segment(name, given.pop(name)) for name in list(given) if f"{{{name}}}" in operation.path}
        self._watcher(f"{operation.method}: waiting for the suite", 0, None)
        carried = {name: to_jsonable_python(given.pop(name, None)) for name in operation.body}
        body = carried if len(carried) > 1 else next(iter(carried.values()), None)
        values = {name: value for name, value in given.items() if value is not None}
        with self._reply(operation.verb, PREFIX + operation.path.format(**in_path), params=values, json=body) as reply:
            if "output" not in operation.signature.parameters:
                return TypeAdapter(operation.signature.return_annotation).validate_json(reply.read())
            _deliver(reply, output)
            return int(reply.headers.get("Stook-Count", 0)) if operation.signature.return_annotation else None

    @contextmanager
    def _reply(self, verb: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(verb, path, **options) as reply:
                if not reply.is_success:
                    reply.read()
                    raise self._error_of(reply)
                yield reply
        except httpx.HTTPError as error:
            advice = "Set STOOK_TLS_CA" if "CERTIFICATE" in str(error) else f"Check {self._named_by}, and that it is up"
            raise UnavailableError(f"The suite gave no answer ({error}). {advice}.") from None

    def _error_of(self, reply: httpx.Response) -> StookError:
        status = reply.status_code
        if status == 401:
            state = "refused" if self._token else "not set"
            return StookError(
                f"The suite wants its token, and {self._token_name} is {state} (401). Set it to the suite's."
            )
        try:
            report = reports.FailureReport.model_validate_json(reply.content)
        except ValueError:
            kind = UnavailableError if status in (502, 503, 504) else StookError  # a proxy's, while the suite is away
            return kind(f"The suite answered {status} {reply.reason_phrase}. Check {self._named_by}.")
        usual = UnavailableError if status == 503 else UsageError if report.exit_code == 2 else StookError
        return _ERRORS.get(report.kind or "", usual)(report.error)


def _segment(what: str, value: object) -> str:
    """These would lead to another route."""
    if not (text := str(value)).strip(".") or "/" in text:
        raise UsageError(f"There is no {what} {value!r}.")
    return quote(text, safe="")


def _deliver(reply: httpx.Response, output: Destination) -> None:
    with tempfile.TemporaryDirectory() as scratch, delivering(output, Path(scratch)) as path, path.open("wb") as file:
        file.writelines(reply.iter_bytes())


def _refusal(name: str, advice: str) -> Any:
    def refuse(*_: object, **__: object) -> None:
        raise UsageError(f"{name!r} does not work through a gateway. {advice}")

    return refuse if callable(getattr(Stook, name)) else property(refuse)


def _twin(operation: Operation) -> Callable[..., Any]:
    @wraps(getattr(Stook, operation.method))
    def call(self: RemoteStook, *positional: Any, **named: Any) -> Any:
        return self._call(operation, positional, named)

    return call


_ERRORS = {name: each for name, each in vars(errors).items() if isinstance(each, type) and issubclass(each, StookError)}
for _operation in OPERATIONS:
    if _operation.method not in vars(RemoteStook):
        setattr(RemoteStook, _operation.method, _twin(_operation))
for _name, _advice in NOT_REMOTE.items():
    setattr(RemoteStook, _name, _refusal(_name, _advice))
