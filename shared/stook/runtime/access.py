"""The token that every caller needs, and the certificates for TLS."""

import hmac
import os
import secrets
from pathlib import Path

from stook.artifacts.disk import lock, move_durably
from stook.errors import SettingsError


def given_token() -> str | None:
    return os.environ.get("STOOK_TOKEN", "").strip() or None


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


def tls_file(variable: str) -> Path | None:
    name = os.environ.get(variable)
    if name and not Path(name).is_file():
        raise SettingsError(f"{variable} names {name}, which is no file. Give the path of one in PEM format.")
    return Path(name) if name else None


def certificate(prefix: str = "STOOK_TLS") -> tuple[Path, Path] | None:
    """A certificate and its key."""
    cert, key = tls_file(f"{prefix}_CERT"), tls_file(f"{prefix}_KEY")
    if bool(cert) != bool(key):
        raise SettingsError(f"Set both {prefix}_CERT and {prefix}_KEY, or neither.")
    return (cert, key) if cert and key else None
