"""Tells the project's ``notify`` address of held and failed runs, once each however many processes look."""

from stook.errors import StookError, located, plural
from stook.project.project import Project
from stook.project.secrets import Secrets
from stook.runs import commit, records
from stook.runs.records import Run
from stook.runs.site import Site
from stook_services.app.history import run_report


def notify(project: Project, site: Site) -> None:
    """If the address cannot be reached, the news is kept for the next call."""
    if not project.settings.notify:
        return
    with site.catalog.read() as db:
        runs = records.unreported_runs(db)
    for run in runs:
        with site.catalog.write() as db:
            if not records.set_reported(db, run.id, True):
                continue
            problems = [located(each.message, each.document, each.line) for each in commit.problems_of(db, run)]
        try:
            _post(project.settings.notify, run, problems, site)
        except StookError as error:
            with site.catalog.write() as db:
                records.set_reported(db, run.id, False)
            raise StookError(f"The 'notify' address was not told of run {run.id}: {error}") from None


def _post(address: str, run: Run, problems: list[str], site: Site) -> None:
    from stook.plugin.http import Client

    report, secrets = run_report(run), Secrets()
    what = {"held": "is held", "failed": "failed"}.get(run.status, f"has {plural(run.errors, 'error')}")
    text = f"Stook: run {run.id} of {run.source} {what}. {report.message or ''.join(problems[:1])}"
    # Chat services read <...> as links and mentions, and this text quotes the data.
    for mark, escape in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("@", "@\u200b")):
        text = text.replace(mark, escape)
    client = Client(site.state, lambda *_: None)
    try:
        client.post(secrets.resolve(address), {"text": text[:2000], "run": report.model_dump(mode="json")})
    except StookError as error:
        raise StookError(secrets.redact(str(error))) from None
    finally:
        client.close()
