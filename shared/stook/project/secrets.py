"""``${VARIABLES}`` are resolved where they are used. They and other credentials are hidden in all that is shown."""

import os
import re
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from stook.errors import StookError

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_CREDENTIAL = re.compile(
    r"(?i)((api|app|access|auth|secret|subscription|ws)[-_]?key|token|secret|passw(or)?d|pwd|authorization|cookie)$"
)
_PARAMETER = re.compile(r"(?i)(key|auth|sig|.*signature)$")  # these are credentials only in a request
_LOGIN = re.compile(r"://[^:/\s]*:([^/\s]+)@")
_QUERY = re.compile(r"://[^?\s]*\?(\S*)")
_SHORTEST_SECRET = 4  # putting a name back for every "1" would garble messages and hide nothing


class UnsetVariableError(StookError):
    """The settings use a variable that this process does not have."""


class Secrets:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def resolve(self, value: Any) -> Any:
        """A JSON value with the variables in its strings replaced."""
        if isinstance(value, str):
            return _VARIABLE.sub(self._value, value)
        if isinstance(value, list):
            return [self.resolve(item) for item in value]
        if isinstance(value, dict):
            return {key: self.resolve(item) for key, item in value.items()}
        return value

    def hide(self, secret: str, name: str = "***") -> None:
        """From now on, show ``name`` in its place."""
        if len(secret) >= _SHORTEST_SECRET:
            for spelling in (secret, quote(secret), quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1]):
                self._names.setdefault(spelling, name)

    def hide_credentials(self, value: Any, name: str = "", *, is_sent: bool = False) -> None:
        """Hide what a plugin's options hold under a name such as ``api_key``, or as the password of an address."""
        if isinstance(value, dict):
            for key, item in value.items():
                self.hide_credentials(item, str(key), is_sent=name in ("headers", "params"))
        elif isinstance(value, list):
            for item in value:
                self.hide_credentials(item, name, is_sent=is_sent)
        elif isinstance(value, str | int) and not isinstance(value, bool) and not _VARIABLE.fullmatch(str(value)):
            text = str(value)
            if _CREDENTIAL.search(name) or (is_sent and _PARAMETER.match(name)):
                self.hide(text)
                self.hide(re.sub(r"(?i)^(bearer|basic|token) +", "", text))
            for password in _LOGIN.findall(text):
                self.hide(password)
                self.hide(unquote(password))
            for key, item in parse_qsl("&".join(_QUERY.findall(text))):
                self.hide_credentials(item, key, is_sent=True)

    def redact(self, text: str) -> str:
        for secret in sorted(self._names, key=len, reverse=True):
            text = text.replace(secret, self._names[secret])
        return text

    def _value(self, variable: re.Match[str]) -> str:
        value = os.environ.get(variable[1])
        if value is None:
            raise UnsetVariableError(f"The settings use {variable[0]}, which is not set. Set it in the environment.")
        self.hide(value, variable[0])
        return value
