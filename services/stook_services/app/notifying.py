"""Tells the project's ``notify`` address of held and failed runs and of new reviews, once each among all processes."""

from datetime import timedelta

from stook.catalog.database import now
from stook.errors import StookError, located, plural
from stook.project.project import Project
from stook.project.secrets import Secrets
from stook.runs import commit, marks, records
from stook.runs.records import Run
from stook.runs.site import Site
from stook_services.app.history import run_report

_LEASE = timedelta(seconds=45)  # after this, what a dying process was sending is sent by another


def notify(project: Project, site: Site) -> None:
    """If the address cannot be reached, the news is kept for the next call."""
    if not project.settings.notify:
        return
    with site.catalog.read() as db:
        runs = records.unreported_runs(db)
    for run in runs:
        lease = (now() + _LEASE).isoformat()
        with site.catalog.write() as db:
            if (marks.get(db, run.source, "notify") or "") > now().isoformat() or not records.get_run(
                db, run.id
            ).unreported:
                continue
            marks.put(db, run.source, "notify", lease)
            problems = [located(each.message, each.document, each.line) for each in commit.problems_of(db, run)]
        try:
            _post(project.settings.notify, run, problems, site)
            with site.catalog.write() as db:
                records.set_reported(db, run.id)
        except StookError as error:
            raise StookError(f"The 'notify' address was not told of run {run.id}: {error}") from None
        finally:
            with site.catalog.write() as db:
                marks.put(db, run.source, "notify", "")


def _post(address: str, run: Run, problems: list[str], site: Site) -> None:
    from stook.plugin.http import Client

    report, secrets = run_report(run), Secrets()
    news = {"error": run.errors, "new review": run.state.matched.new_reviews}
    found = " and ".join(plural(count, noun) for noun, count in news.items() if count)
    what = {"held": "is held", "failed": "failed"}.get(run.status, f"has {found}")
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
