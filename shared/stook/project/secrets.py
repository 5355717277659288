"""``${VARIABLES}``: resolved where they are used, and put back before anything is shown or stored."""

import os
import re
from typing import Any
from urllib.parse import quote, quote_plus

from stook.errors import StookError

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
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
