"""Serves the gateway."""

import socket

import uvicorn

from stook.errors import StookError
from stook.runtime import access
from stook_services.app.served.suite import DRAIN_SECONDS, Suite
from stook_services.gateway.application import application


class HttpServer:
    def __init__(self, suite: Suite, host: str, port: int) -> None:
        assert suite.stook and suite.readier
        app = application(suite.stook, suite.token, suite.is_ready, suite.readier.note_visit)
        cert, key = access.certificate() or (None, None)
        # No access log: an address may carry the token.
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            ssl_certfile=cert,
            ssl_keyfile=key,
            timeout_graceful_shutdown=DRAIN_SECONDS - 5,
            h11_max_incomplete_event_size=1 << 18,
        )
        self._server = uvicorn.Server(config)
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            raise StookError(f"HTTP cannot listen on {host}:{port} ({error}). Choose another --port.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http{'s' * bool(cert)}://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}/"

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
