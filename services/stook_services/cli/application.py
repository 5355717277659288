"""Puts the commands together, with the options that work everywhere, and turns errors into exit codes."""

import logging
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import stook
from stook.errors import StookError
from stook_services.cli.console import Session, tell

COMMANDS = [
    "init", "check", "sync", "status", "log", "errors", "diff", "approve", "discard", "rollback",
    "publish", "adopt", "verify", "query", "export", "inspect", "why", "search", "review", "annotate",
    "ontology", "map", "link", "load", "stream", "serve",
    "backup", "restore", "gc", "plugins", "migrate",
]  # fmt: skip
_GLOBAL_VALUES = ("-p", "--project", "--log-level", "--log-file")


class Level(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"stook {stook.__version__}")
        raise typer.Exit


def _options(
    ctx: typer.Context,
    project: Annotated[Path, typer.Option("-p", "--project", metavar="DIR", help="The project's folder.")] = Path(),
    log_level: Annotated[
        Level | None,
        typer.Option(case_sensitive=False, help="How much to log. Default: warning; info in a file."),
    ] = None,
    log_file: Annotated[Path | None, typer.Option(help="Add the log to this file.")] = None,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep a knowledge graph in step with changing sources.

    Exit codes: 0 done; 1 something failed; 2 wrong call or settings; 3 a run is held for approval.

    Example: stook init campus && stook -p campus sync
    """
    ctx.obj = Session(project, bool(log_level or debug))
    handler = logging.FileHandler(log_file, encoding="utf-8") if log_file else logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    if not log_file:  # what a command tells the user is on standard error already
        handler.addFilter(lambda record: record.name != "stook.told")
    # Only Stook's own loggers: the HTTP library's would write out URLs, secrets and all.
    logger = logging.getLogger("stook")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel((log_level or ("debug" if debug else "info" if log_file else "warning")).upper())


def application(names: list[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for name in names:
        module = import_module(f"stook_services.cli.commands.{name}")
        app.command(name)(module.command)
    return app


def run(arguments: list[str]) -> int:
    common, rest = _split(arguments)
    logging.getLogger("stook").handlers = [logging.NullHandler()]
    try:
        application(rest[:1] if rest and rest[0] in COMMANDS else COMMANDS)(common + rest, prog_name="stook")
    except SystemExit as end:
        return int(end.code or 0)
    except Exception as error:
        if "--debug" in common:
            raise
        if isinstance(error.__cause__, KeyboardInterrupt):
            return 130
        if isinstance(error, StookError):
            tell(f"Error: {error}", logging.ERROR)
            return error.exit_code
        if isinstance(error, OSError):
            tell(f"Error: {error}", logging.ERROR)
        else:
            tell(f"Error: {type(error).__name__}: {error}\nRun again with --debug for details.", logging.ERROR)
        return 1
    return 0


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The options that work everywhere, wherever they stand, and the rest."""
    common: list[str] = []
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word in _GLOBAL_VALUES:
            value = next(words, None)
            if value is None:
                return [word], []
            common += [word, value]
        elif word == "--debug" or word.partition("=")[0] in _GLOBAL_VALUES[1:]:
            common.append(word)
        else:
            rest.append(word)
    return common, rest
