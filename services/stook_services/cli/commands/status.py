import typer

from stook.errors import plural
from stook_services.cli.console import Json, opened, print_json, print_table, say


def command(ctx: typer.Context, as_json: Json = False) -> None:
    """Show the state of each source and target.

    Example: stook status --json
    """
    with opened(ctx) as project:
        report = project.status()
    if as_json:
        print_json(report)
        return
    print_table(
        ["source", "status", "version", "quads", "errors", "last changed", "last run"],
        (
            [
                each.name,
                each.status,
                each.version,
                each.quads,
                each.errors,
                each.last_changed,
                each.last_run and each.last_run.started,
            ]
            for each in report.sources
        ),
    )
    say()
    for source in report.sources:
        if source.held_run:
            say(f"{source.name}: run {source.held_run} waits for approval: {'; '.join(source.held_because)}")
        if source.status in ("failed", "skipped") and source.last_run and source.last_run.message:
            say(f"{source.name}: {source.last_run.message}")
        elif source.errors:
            say(f"{source.name}: see 'stook errors'")
        if stream := source.stream:
            at = ", ".join(f"{partition}:{offset}" for partition, offset in sorted(stream.offsets.items()))
            state = "paused" if stream.paused else f"{stream.waiting:,} waiting when last asked"
            say(f"{source.name}: goes on at {at or 'the oldest message'}; {state}")
        if source.reviews:
            say(f"{source.name}: {source.reviews:,} to review; see 'stook review'")
    for target in report.targets:
        way = f"'stook publish {target.name}'" if target.manual else "the next sync"
        lag = f"{plural(target.lag, 'commit')} behind; {way} catches it up" if target.lag else "up to date"
        facts = [lag] * bool(target.lag or not target.error) + [target.error or ""] * bool(target.error)
        say(f"{target.name}: {'. '.join(facts)}")
    for note in report.notes:
        say(note)
