import json
import logging
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stook.errors import UsageError, check_choice
from stook_services.cli.console import Json, print_json, print_table, say, tell

if TYPE_CHECKING:
    from stook.reports import PluginReport

_NEW = "new fetcher|format|step|scorer|target NAME"


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="KIND | NAME | new KIND NAME", help="Default: list all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the installed plugins, show the options of one, or write a package for a new one. Needs no project.

    A new one is a fetcher, a format, a step, a scorer or a target.

    Example: stook plugins new format glossary
    """
    from stook_services.app import Stook

    match words or []:
        case ["new", kind, name]:
            files = Stook.new_plugin(kind, name)
            for line in [json.dumps({"files": list(map(str, files))})] if as_json else map(str, files):
                say(line)
            tell(f"Next, in Stook's environment: cd {files[0].parent} && pytest && pip install .")
        case [] | [_] if words != ["new"]:
            _show("".join(words or ()), as_json)
        case _:
            raise UsageError(f"Write 'stook plugins {_NEW}', or 'stook plugins NAME' for the options of one.")


def _show(chosen: str, as_json: bool) -> None:
    from stook_services.app import Stook

    report = Stook.plugins()
    for package, cause in report.broken.items():
        tell(f"The plugin package {package} does not load: {cause}", logging.WARNING)
    kinds = dict.fromkeys(each.kind for each in report.plugins)
    check_choice("plugin or kind", chosen, [*kinds, *(each.name for each in report.plugins)])
    report.plugins = [each for each in report.plugins if chosen in ("", each.kind, each.name)]
    if as_json:
        print_json(report)
    elif chosen and chosen not in kinds:
        for each in report.plugins:
            _describe(each)
    else:
        print_table(
            ["kind", "name", "package", "options", "summary"],
            (
                [each.kind, each.name, each.package, ", ".join(each.options), each.error or each.summary]
                for each in report.plugins
            ),
        )


def _describe(plugin: "PluginReport") -> None:
    version = f", version {plugin.version}" if plugin.version else ""
    say(f"{plugin.kind} {plugin.name} of {plugin.package}{version}: {plugin.error or plugin.summary}")
    schema = plugin.options_schema
    rows = [
        [name, _type(each, schema), _default(each, name in schema.get("required", ())), each.get("description")]
        for name, each in schema.get("properties", {}).items()
    ]
    if rows:
        print_table(["option", "type", "default", "meaning"], rows)


def _default(option: dict[str, Any], is_required: bool) -> str:
    return "(required)" if is_required else "" if option.get("default") is None else json.dumps(option["default"])


def _type(option: dict[str, Any], schema: dict[str, Any]) -> str:
    if "$ref" in option:
        option = schema["$defs"][option["$ref"].rpartition("/")[2]]
    if "anyOf" in option:
        return "|".join(dict.fromkeys(_type(each, schema) for each in option["anyOf"] if each.get("type") != "null"))
    return "|".join(map(str, option.get("enum", [option.get("type", "any")])))
