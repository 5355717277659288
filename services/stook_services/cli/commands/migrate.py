import typer

from stook_services.cli.console import Json, opened, print_json, say


def command(ctx: typer.Context, as_json: Json = False) -> None:
    """Upgrade a PostgreSQL catalog to this release's format. One in .stook upgrades itself.

    Example: stook migrate
    """
    with opened(ctx) as project:
        report = project.migrate()
    if as_json:
        print_json(report)
    else:
        say(f"The catalog {'was already' if report.before == report.after else 'is now'} in format {report.after}.")
