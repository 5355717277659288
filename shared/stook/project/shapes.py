"""Ways of writing a value that several settings share."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def listed(value: Any) -> Any:
    """One item may be written without brackets."""
    return [value] if isinstance(value, str | dict) else value


def used(value: Any) -> Any:
    """A plugin without options may be written as its name."""
    return {"use": value} if isinstance(value, str) else value


def _slot(value: Any) -> Any:
    if not (isinstance(value, str) or (isinstance(value, dict) and isinstance(value.get("use"), str))):
        raise ValueError("Write a name, or {use: NAME, ...options}")
    return value


Names = Annotated[list[str], BeforeValidator(listed)]
PluginSlot = Annotated[str | dict[str, Any], BeforeValidator(_slot)]
