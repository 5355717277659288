"""The remote twin of ``Stook``: the same methods, done by a running suite."""

import os
import ssl
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from stook import reports
from stook.errors import SettingsError, StookError, UnavailableError, UsageError
from stook.runtime import access
from stook_services.app import Destination, Watcher
from stook_services.app.delivery import delivering, format_by_name, rows_of
from stook_services.app.operations import OPERATIONS, PREFIX, Operation


class RemoteStook:
    def __init__(self, url: str, *, token: str | None = None, watcher: Watcher = lambda *_: None) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https"):
            raise SettingsError("STOOK_URL must be the gateway's address, such as http://127.0.0.1:8000")
        # The link that "stook serve" prints carries the token.
        token, authority = token or access.given_token() or address.params.get("apikey"), access.authority()
        self._watcher = watcher
        self._client = httpx.Client(
            base_url=address.copy_with(query=None),
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(None, connect=10),
            # Loading the authorities takes as long as a small request, and plain HTTP needs none.
            verify=ssl.create_default_context(cafile=authority) if authority else address.scheme == "https",
        )

    def __enter__(self) -> "RemoteStook":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        for operation in OPERATIONS:
            if operation.method == name:
                return lambda *positional, **named: self._call(operation, positional, named)
        raise AttributeError(name)

    def trigger(self, source: str) -> reports.TriggerReport:
        with self._reply("POST", f"{PREFIX}/sources/{quote(source, safe='')}/sync") as reply:
            return reports.TriggerReport.model_validate_json(reply.read())

    def adopt(
        self, source: str, file: str | os.PathLike[str], *, graph: str, targets: Sequence[str] = ()
    ) -> reports.SyncReport:
        values = {"name": Path(file).name, "graph": graph, "targets": list(targets)}
        path = f"{PREFIX}/sources/{quote(source, safe='')}/adopt"
        with Path(file).open("rb") as content, self._reply("POST", path, params=values, content=content) as reply:
            return reports.SyncReport.model_validate_json(reply.read())

    def backup(self, output: Destination) -> int:
        from stook_services.app.safety.backup import opened

        self._watcher("backup: waiting for the suite", 0, None)
        with opened(output) as file, self._reply("GET", f"{PREFIX}/backup") as reply:
            file.writelines(reply.iter_bytes())
            return int(reply.headers["Stook-Count"])

    def mend(self, backup: str | os.PathLike[str], *targets: str, repair: bool = False) -> reports.VerifyReport:
        raise UsageError(
            "A backup is not sent to the suite. Unset STOOK_URL, and run this in the project's folder with the "
            "suite's STOOK_DATABASE_URL and STOOK_ARTIFACTS_URL. The suite may go on running."
        )

    def query(self, sparql: str, output: IO[bytes], format: str | None = None) -> str:
        headers = {"Content-Type": "application/sparql-query"}
        options = {"params": {"format": format} if format else {}, "headers": headers, "content": sparql.encode()}
        with self._reply("POST", "/sparql", **options) as reply:
            output.writelines(reply.iter_bytes())
            return str(reply.headers["Stook-Format"])

    def select(self, sparql: str) -> list[dict[str, str]]:
        return rows_of(self.query, sparql)

    def _call(self, operation: Operation, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        given = operation.signature.bind(*positional, **named).arguments
        output = given.pop("output", None)
        if operation.method in ("export", "inspect"):
            given["format"] = given.get("format") or format_by_name(output)
        given |= {name: 0 for name in ("limit", "runs") if given.get(name, 0) is None}  # "all" in a URL
        in_path = {
            name: quote(str(given.pop(name)), safe="") for name in list(given) if f"{{{name}}}" in operation.path
        }
        self._watcher(f"{operation.method}: waiting for the suite", 0, None)
        carried = {name: to_jsonable_python(given.pop(name, None)) for name in operation.body}
        body = carried if len(carried) > 1 else next(iter(carried.values()), None)
        values = {name: value for name, value in given.items() if value is not None}
        with self._reply(operation.verb, PREFIX + operation.path.format(**in_path), params=values, json=body) as reply:
            if output is None:
                return TypeAdapter(operation.signature.return_annotation).validate_json(reply.read())
            with (
                tempfile.TemporaryDirectory() as scratch,
                delivering(output, Path(scratch)) as path,
                path.open("wb") as file,
            ):
                file.writelines(reply.iter_bytes())
            return int(reply.headers.get("Stook-Count", 0))

    @contextmanager
    def _reply(self, verb: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(verb, path, **options) as reply:
                if not reply.is_success:
                    reply.read()
                    raise _error_of(reply)
                yield reply
        except httpx.HTTPError as error:
            advice = "Set STOOK_TLS_CA" if "CERTIFICATE" in str(error) else "Check STOOK_URL, and that it is up"
            raise UnavailableError(f"The suite gave no answer ({error}). {advice}.") from None


def _error_of(reply: httpx.Response) -> StookError:
    if reply.status_code == 401:
        state = "refused" if os.environ.get("STOOK_TOKEN") else "not set"
        return StookError(f"The suite wants its token, and STOOK_TOKEN is {state} (401). Set it to the suite's.")
    try:
        report = reports.FailureReport.model_validate_json(reply.content)
    except ValueError:
        return StookError(f"The suite answered {reply.status_code} {reply.reason_phrase}. Check STOOK_URL.")
    return {400: UsageError if report.exit_code == 2 else StookError, 503: UnavailableError}.get(
        reply.status_code, StookError
    )(report.error)
