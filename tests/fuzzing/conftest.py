import socket

import pytest


@pytest.fixture
def offline(monkeypatch):
    """A spoiled file may come to name a host."""

    def refuse(*_, **__):
        pytest.fail("It tried to reach a server.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
