import logging
from typing import Annotated

import typer

from stook_services.cli import running_for_long
from stook_services.cli.console import say


def command(
    ctx: typer.Context,
    services: Annotated[
        list[str] | None,
        typer.Argument(metavar="SERVICE", help="fetcher, transformer, matcher, loader, annotator or gateway."),
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="The gateway's HTTP port.")] = 8000,
    grpc_port: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 50051; in a process with the gateway, none.")
    ] = None,
) -> None:
    """Run services until stopped. With no name: all in one process. With a name: that one, on NATS.

    Example: stook serve --port 8080
    """
    from stook.runtime.access import given_token
    from stook.runtime.telemetry import JsonLines
    from stook_services.app.served.suite import Suite

    logger = logging.getLogger("stook")
    logger.setLevel(logger.level if ctx.obj.is_level_chosen else logging.INFO)
    logger.handlers[0].setFormatter(JsonLines("+".join(services or ["all"])))
    for library in ("uvicorn", "opentelemetry", "grpc"):
        logging.getLogger(library).handlers = logger.handlers

    suite, face = Suite(ctx.obj.project, services or ()), None
    if "gateway" in suite.names:
        from stook_services.gateway.server import HttpServer

        face = HttpServer(suite, host, port)
        say(f"Stook is at {face.url}{'' if given_token() else f'?apikey={suite.token}'}")
        print(end="", flush=True)
    with running_for_long():
        suite.run(host, grpc_port, face)
