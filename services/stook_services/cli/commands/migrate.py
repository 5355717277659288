import typer

from stook_services.cli.console import Json, print_json, say


def command(ctx: typer.Context, as_json: Json = False) -> None:
    """Upgrade a PostgreSQL catalog to this release's format. One in .stook upgrades itself.

    Example: stook migrate
    """
    from stook_services.app import Stook

    report = Stook.migrate(ctx.obj.project)
    if as_json:
        print_json(report)
    else:
        say(f"The catalog {'was already' if report.before == report.after else 'is now'} in format {report.after}.")
