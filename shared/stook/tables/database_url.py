"""A database's URL, and the passwords in it."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_plus

import sqlalchemy as sa

from stook.errors import InputError
from stook.project.secrets import Secrets

_DRIVERS = {
    "postgres": "postgresql",
    "postgresql+psycopg2": "postgresql",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
MASK = "***"
_LOGIN = r"^[^/]*://[^:/]*:([^@]*)@"
_PARAMETER = r"(?i)(?:[?&;]|%3B)\s*\w*(?:password|passwd|pwd)(?:=|%3D)((?:(?!%3B)[^&;])*)"


def passwords(url: str) -> list[str]:
    return [] if "sqlite:" in url else list(filter(None, re.findall(_LOGIN, url) + re.findall(_PARAMETER, url)))


def masked(url: str) -> str:
    """With ``MASK`` for each password that is written out, even one with a stray @."""
    for pattern in (r"^[^/]*://[^:/]*:([^@]*(?:@[^/@]*)*)@", _PARAMETER) if passwords(url) else ():
        url = re.sub(pattern, _masked, url)
    return url


def _masked(found: re.Match[str]) -> str:
    if not found[1] or "${" in found[1]:
        return found[0]
    return found.string[found.start() : found.start(1)] + MASK + found.string[found.end(1) : found.end()]


def parsed(written: str, secrets: Secrets) -> sa.URL:
    """Refuses what would be misread, as the driver would then show a part of the password as a host or a name."""
    found = passwords(written)
    for password in found:
        for spelling in (password, unquote(password), unquote_plus(password)):
            secrets.hide(spelling)
    if found and (re.search(f"{_LOGIN}.*@", written) or "@" in "".join(found)):
        raise InputError("The database's URL has a stray @. In a password or a parameter, write %40 for one.")
    if found and re.search(r"(?i);\s*(password|pwd)=", written) and "odbc_connect=" not in written:
        raise InputError(
            "The database's URL gives its password after a semicolon. Write SYSTEM://USER:PASSWORD@HOST/NAME."
        )
    try:
        url = sa.make_url(written.removeprefix("jdbc:"))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("The database's URL is not valid. Write postgresql://USER:PASSWORD@HOST/NAME.") from None
    return url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))


def engine_for(url: sa.URL, folder: Path, **options: Any) -> sa.Engine:
    """A SQLite file is looked for in the folder, and never made."""
    system = url.get_backend_name().replace("mariadb", "mysql")
    if system == "sqlite":
        if not (path := folder / (url.database or "")).is_file():
            raise InputError("There is no such SQLite file.", file=str(path))
        url = url.set(database=str(path))
    patience = (
        {"connect_timeout": 30} if system in ("postgresql", "mysql") and "connect_timeout" not in url.query else {}
    )
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, connect_args=patience, **options)
    except (ImportError, sa.exc.NoSuchModuleError):
        extra = "stook[mysql]" if url.drivername.endswith("pymysql") else "SQLAlchemy's driver for it"
        raise InputError(f"There is no driver for {url.drivername}:// addresses. Install {extra}.") from None
