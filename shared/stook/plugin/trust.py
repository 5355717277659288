"""The certificate authorities that the HTTP client trusts."""

import os
import ssl
from functools import cache

import httpx


def authorities() -> ssl.SSLContext:
    """Loading the usual ones takes longer than a small fetch. A user's own are read each time: they may be renewed."""
    is_own = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    return httpx.create_ssl_context() if is_own else _usual()


@cache
def _usual() -> ssl.SSLContext:
    return httpx.create_ssl_context(trust_env=False)
