import logging

from stook_services.cli.console import Json, print_json, print_table, tell


def command(as_json: Json = False) -> None:
    """List the installed plugins. Needs no project.

    Example: stook plugins --json
    """
    from stook_services.app import Stook

    report = Stook.plugins()
    if as_json:
        print_json(report)
    else:
        print_table(
            ["kind", "name", "package", "options", "summary"],
            (
                [each.kind, each.name, each.package, ", ".join(each.options), each.error or each.summary]
                for each in report.plugins
            ),
        )
    for package, cause in report.broken.items():
        tell(f"The plugin package {package} does not load: {cause}", logging.WARNING)
