"""gRPC for every service: health, reflection, the token, TLS, tracing, and errors as statuses."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from opentelemetry.trace import SpanKind

from stook.errors import StookError, UnavailableError, UsageError
from stook.runtime import access, telemetry

logger = logging.getLogger("stook.rpc")
LIVE = "live"  # a health check that is true whatever the dependencies do
_THREADS = 160
_STATUSES: dict[type[StookError], grpc.StatusCode] = {
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    UsageError: grpc.StatusCode.INVALID_ARGUMENT,
    StookError: grpc.StatusCode.FAILED_PRECONDITION,
}


class Server:
    def __init__(self, host: str, port: int, token: str) -> None:
        # Without the first option, a second process could share the port unnoticed. Without the second,
        # a client would never look the name up again, and so never find new replicas.
        pool, options = (
            ThreadPoolExecutor(_THREADS),
            [
                ("grpc.so_reuseport", 0),
                ("grpc.max_receive_message_length", 64 << 20),
                ("grpc.max_connection_age_ms", 60_000),
                ("grpc.http2.min_ping_interval_without_data_ms", 5000),
            ],
        )
        self._server = grpc.server(pool, interceptors=[_Guard(token)], options=options)
        self._health = health.HealthServicer()
        self._names: list[str] = []
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        try:
            if pair := access.certificate():
                credentials = grpc.ssl_server_credentials([(pair[1].read_bytes(), pair[0].read_bytes())])
                self.port = self._server.add_secure_port(address, credentials)
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise StookError(f"gRPC cannot listen on {address}. Choose another --grpc-port.") from None

    def add(self, name: str, register: Callable[[Any, grpc.Server], None], servicer: object) -> None:
        register(servicer, self._server)
        self._names.append(f"stook.proto.v1.{name}")

    def start(self) -> None:
        reflection.enable_server_reflection([*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        self.set_ready(False)
        self._health.set(LIVE, health_pb2.HealthCheckResponse.SERVING)
        self._server.start()

    def set_ready(self, ready: bool) -> None:
        states = health_pb2.HealthCheckResponse
        for name in ("", *self._names):
            self._health.set(name, states.SERVING if ready else states.NOT_SERVING)

    def stop(self, grace: float) -> None:
        self._server.stop(grace).wait()


class _Guard(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._token = token

    def intercept_service(self, continuation: Any, handler_call_details: grpc.HandlerCallDetails) -> Any:
        offered = dict(handler_call_details.invocation_metadata or ()).get("authorization", "")
        is_health = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if is_health or access.is_token(access.bearer(str(offered)), self._token):
            return continuation(handler_call_details)

        def refuse(_: object, context: grpc.ServicerContext) -> Any:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "Send the token as 'authorization: Bearer TOKEN'.")

        return grpc.stream_stream_rpc_method_handler(refuse)


@contextmanager
def answering(name: str, context: grpc.ServicerContext) -> Iterator[None]:
    """The body of an RPC."""
    parent = str(dict(context.invocation_metadata()).get("traceparent", ""))
    try:
        with telemetry.span(name, parent, SpanKind.SERVER):
            yield
    except StookError as error:
        context.abort(next(code for kind, code in _STATUSES.items() if isinstance(error, kind)), str(error)[:2000])
    except Exception:
        logger.exception("%s failed.", name)
        context.abort(grpc.StatusCode.INTERNAL, f"{name} failed. The service's log has the cause.")


class Client:
    """Spreads calls over every address that a name has."""

    def __init__(self, service: str, address: str, token: str) -> None:
        self._service = service
        self._token = token
        options = [
            ("grpc.lb_policy_name", "round_robin"),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.dns_min_time_between_resolutions_ms", 1000),
            ("grpc.enable_http_proxy", 0),
            ("grpc.keepalive_time_ms", 10_000),  # or a frozen replica would keep its calls for ever
            ("grpc.http2.max_pings_without_data", 0),
        ]
        authority = access.authority()
        if authority or access.certificate():
            credentials = grpc.ssl_channel_credentials(authority.read_bytes() if authority else None)
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)

    @contextmanager
    def calling(self) -> Iterator[tuple[tuple[str, str], ...]]:
        """Yields a call's metadata, and turns its status back into an error."""
        try:
            yield ("authorization", f"Bearer {self._token}"), ("traceparent", telemetry.traceparent())
        except grpc.RpcError as error:
            kind = next((kind for kind, code in _STATUSES.items() if code == error.code()), UnavailableError)
            if kind is not UnavailableError:
                raise kind(error.details() or "") from None
            advice = f"Check that it is up, STOOK_{self._service.upper()}_ADDRESS, and that it has the same token."
            raise kind(f"The {self._service} gave no answer ({error.details()}). {advice}") from None
