"""A request's parameters, wherever it carries them, read as NCBO reads them."""

import json
import math
from email import message_from_bytes, policy
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request

from stook.errors import UsageError


class Call:
    """Unknown names are ignored. Each reader takes a name and its older aliases."""

    def __init__(self, request: Request, body: bytes) -> None:
        self.request = request
        self.base = str(request.base_url).rstrip("/")
        given = _form(request.scope["query_string"]) | _body(request.headers.get("Content-Type", ""), body)
        self._given = given | request.path_params

    def text(self, *names: str) -> str | None:
        return next((self._given[name] for name in names if name in self._given), None)

    def flag(self, *names: str, default: bool = False) -> bool:
        """Only the lower-case words count: Python's ``True`` leaves the default in force."""
        return {"true": True, "false": False}.get(self.text(*names) or "", default)

    def items(self, *names: str) -> list[str]:
        return [item.strip() for item in (self.text(*names) or "").split(",") if item.strip()]

    def number(self, *names: str) -> float:
        try:
            value = float(self.text(*names) or 0)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UsageError(f"The parameter {names[0]!r} must be a number.")
        return min(max(value, 0), 1 << 30)


def key_in(request: Request, body: bytes) -> str | None:
    """Scripts send their key as one more field of the form."""
    try:
        return Call(request, body).text("apikey")
    except UsageError:
        return None


def _form(encoded: bytes) -> dict[str, str]:
    """A percent sign that begins no escape is itself."""
    return dict(parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True))


def _body(content_type: str, body: bytes) -> dict[str, str]:
    kind = content_type.partition(";")[0].strip().lower()
    if kind == "multipart/form-data":
        message: Any = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
        return {
            part.get_param("name", header="Content-Disposition"): (part.get_payload(decode=True) or b"").decode(
                errors="replace"
            )
            for part in message.iter_parts()
        }
    if kind != "application/json" or not body:
        return _form(body)
    try:
        return {name: _as_text(value) for name, value in json.loads(body).items() if value is not None}
    except (ValueError, AttributeError, RecursionError):
        raise UsageError('The body is not a JSON object, such as {"text": "..."}.') from None


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_text, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)
