"""The errors that users see. Each says what failed, where, and what to do."""

from collections.abc import Collection, Iterable


class StookError(Exception):
    """Something failed or was rejected."""

    exit_code = 1

    def __init__(self, message: str, *, file: str = "", line: int | None = None) -> None:
        super().__init__(message)
        self.message = str(message)  # a plugin may hand over the exception that it caught
        self.file = str(file)
        self.line = line

    def __str__(self) -> str:
        return located(self.message, self.file, self.line)


class UsageError(StookError):
    """The call is wrong."""

    exit_code = 2


class UnknownError(UsageError):
    """There is no such ontology or concept."""


class SettingsError(UsageError):
    """The project's settings, a mapping or the environment are wrong."""


class InputError(StookError):
    """A document cannot be fetched or read."""


class ForbiddenError(InputError):
    """A server answered 403."""


class RefusedError(StookError):
    """A target did not take a batch, and may take a part of it."""

    is_certain = False  # nothing was applied, and the same batch would be refused again


class UnavailableError(StookError):
    """Something that Stook stands on does not answer. Another try may do better."""


class SyncError(StookError):
    """A source, a document or a target failed in a sync. All else was committed."""


class HeldError(StookError):
    """A run waits for approval."""

    exit_code = 3


class DamageError(StookError):
    """An artifact is missing, or does not have its hash."""

    def __init__(self, finding: str) -> None:
        super().__init__(f"{finding} Check STOOK_ARTIFACTS_URL, or run 'stook verify', which says how to mend it.")
        self.finding = finding


class PluginError(StookError):
    """A plugin does not load, or breaks its contract."""


def located(message: str, file: str, line: int | None) -> str:
    """Put the place before a message: ``people.csv, line 7: ...``."""
    place = ", ".join(filter(None, [file, f"line {line}" if line else ""]))
    return f"{place}: {message}" if place else message


def suggest(word: str, valid: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest valid one, and the choice."""
    from difflib import get_close_matches

    names = {name.casefold(): name for name in valid}
    if not names:
        return "There are none."
    shown = list(names.values())
    choice = f"Choose from: {', '.join(shown[:25])}{', ...' if len(shown) > 25 else '.'}"
    nearest = get_close_matches(str(word).casefold(), names, n=1)
    return f"Did you mean {names[nearest[0]]!r}? {choice}" if nearest else choice


def check_choice(what: str, given: str | None, valid: Collection[str]) -> None:
    """Refuse a name that is given and unknown."""
    if given and given not in valid:
        raise UsageError(f"There is no {what} {given!r}. {suggest(given, valid)}")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
