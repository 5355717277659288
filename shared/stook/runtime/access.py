"""The token that every caller needs, and the certificates for TLS."""

import hmac
import os
import secrets
import ssl
from pathlib import Path

from stook.artifacts.disk import lock, move_durably
from stook.errors import SettingsError


def given_token(token: str | None = None) -> str | None:
    """This one, or else that of the environment."""
    what, token = "The token" if token else "STOOK_TOKEN", (token or os.environ.get("STOOK_TOKEN", "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise SettingsError(f"{what} travels in a header, so it may hold only printable ASCII.")
    return token or None


def own_token(state: Path) -> str:
    """``STOOK_TOKEN``, or one that is made at first start and is readable by its owner alone."""
    if token := given_token():
        return token
    file = state / "token"
    with lock(state):
        if not file.exists():
            draft = file.with_suffix(".new")
            draft.touch(0o600)
            draft.write_text(secrets.token_urlsafe(32))
            move_durably(draft, file)
    return file.read_text().strip()


def is_token(offered: str | None, token: str) -> bool:
    return bool(offered) and hmac.compare_digest((offered or "").encode(errors="replace"), token.encode())


def bearer(header: str) -> str | None:
    scheme, _, value = header.partition(" ")
    return value.strip() if scheme.lower() == "bearer" else None


def named_file(variable: str) -> Path | None:
    name = os.environ.get(variable)
    if name and not Path(name).is_file():
        raise SettingsError(f"{variable} names {name}, which is no file. Correct the path.")
    return Path(name) if name else None


def certificate(prefix: str = "STOOK_TLS") -> tuple[Path, Path] | None:
    """A certificate and its key."""
    cert, key = named_file(f"{prefix}_CERT"), named_file(f"{prefix}_KEY")
    if bool(cert) != bool(key):
        raise SettingsError(f"Set both {prefix}_CERT and {prefix}_KEY, or neither.")
    if not (cert and key):
        return None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise SettingsError(
            f"{prefix}_CERT and {prefix}_KEY must be a certificate and its unlocked key, in PEM."
        ) from None
    return cert, key


def authority(variable: str = "STOOK_TLS_CA") -> Path | None:
    file = named_file(variable)
    try:
        if file:
            ssl.create_default_context(cafile=file)
    except ssl.SSLError:
        raise SettingsError(f"{variable} must name a file of certificates in PEM.") from None
    return file
