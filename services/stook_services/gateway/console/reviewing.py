"""The curator's pages: pairs to decide on, and the decisions that stand."""

from typing import Annotated, Literal
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field, Json

from stook import reports
from stook.errors import UsageError
from stook_services.app import Stook
from stook_services.gateway.console.pages import PREFIX, Offset, link, page, see

PAIRS = 5
ROWS = 25
_MOST_UNDONE = 20
_NAME_COOKIE = "stook-curator"
Word = Literal["accept", "reject", "withdraw"]


class Made(BaseModel):
    """A decision of this tab's. The page carries them, so that nobody undoes another's by a key."""

    incoming: str
    existing: str
    title: str = ""
    source: str = ""
    verdict: Word
    before: Word = "withdraw"


class Choice(BaseModel):
    who: str = ""
    made: list[Json[Made]] = Field(default=[], max_length=_MOST_UNDONE)
    decision: Json[Made] | None = None  # without one, the last is undone
    place: int = Field(default=0, ge=0)


def routes(project: Stook) -> APIRouter:
    router = APIRouter(prefix=PREFIX)

    def shown(
        request: Request,
        source: str,
        links: bool,
        offset: int,
        choice: Choice,
        undone: Made | None = None,
        problem: str = "",
    ) -> Response:
        report = project.reviews(source or None, links=links, limit=PAIRS, offset=offset)
        if offset and not report.reviews:
            return shown(request, source, links, 0, choice, undone, problem)
        pairs = [(each.incoming, each.existing) for each in report.reviews]
        back = (undone.incoming, undone.existing) if undone else None
        return page(
            request,
            "review",
            report=report,
            source=source,
            links=links,
            offset=offset,
            size=PAIRS,
            choice=choice,
            undone=undone,
            focus=pairs.index(back) if back in pairs else min(choice.place, len(pairs) - 1),
            matched=_matched(project),
            problem=problem,
            prefixes=project.prefixes(),
        )

    @router.get("/review")
    def review(request: Request, source: str = "", links: bool = False, offset: Offset = 0) -> Response:
        return shown(request, source, links, offset, Choice(who=unquote(request.cookies.get(_NAME_COOKIE, ""))))

    @router.post("/review")
    def decide(
        request: Request, choice: Annotated[Choice, Form()], source: str = "", links: bool = False, offset: Offset = 0
    ) -> Response:
        undone, problem = None, ""
        try:
            if new := choice.decision:
                _record(project, new.incoming, new.existing, new.before, new.verdict, choice.who)
                choice.made = [*choice.made, new][-_MOST_UNDONE:]
                choice.place += links  # a link stays in its list until the next sync
            elif choice.made:
                last = choice.made.pop()
                _record(project, last.incoming, last.existing, last.verdict, last.before, choice.who)
                undone = last
        except UsageError as error:
            problem = str(error)
        reply = shown(request, source, links, offset, choice, undone, problem)
        reply.set_cookie(_NAME_COOKIE, quote(choice.who[:200]), 365 * 86400, path=PREFIX, httponly=True, samesite="lax")
        return reply

    @router.get("/decisions")
    def decisions(request: Request, offset: Offset = 0, undone: bool = False) -> Response:
        standing = _standing(project)
        values: dict[str, object] = {"total": len(standing), "offset": offset, "size": ROWS, "undone": undone}
        values |= {"matched": _matched(project), "prefixes": project.prefixes()}
        return page(request, "decisions", decisions=standing[offset : offset + ROWS], **values)

    @router.post("/withdraw")
    def withdraw(request: Request, made: Annotated[Made, Form()], offset: Offset = 0) -> Response:
        who = unquote(request.cookies.get(_NAME_COOKIE, ""))
        _record(project, made.incoming, made.existing, made.verdict, "withdraw", who)
        return see(link("decisions", offset=offset or None, undone=True))

    return router


def _matched(project: Stook) -> list[str]:
    return [name for name, source in project.project.settings.sources.items() if source.match]


def _standing(project: Stook) -> list[reports.DecisionReport]:
    """Newest first."""
    latest: dict[tuple[str, str], reports.DecisionReport] = {}
    for each in reversed(project.decisions().decisions):
        latest.setdefault((each.incoming, each.existing), each)
    return [each for each in latest.values() if each.verdict != "withdraw"]


def _record(project: Stook, incoming: str, existing: str, seen: Word, verdict: Word, who: str) -> None:
    """``seen`` is what the page took to stand. A page that is out of date must not overrule what it has not shown."""
    for each in _standing(project):
        is_displaced = each.verdict != seen if each.existing == existing else each.verdict == verdict == "accept"
        if each.incoming == incoming and is_displaced:
            raise UsageError(
                f"Meanwhile, {each.who} has {each.verdict}ed {incoming} as {each.existing}. Nothing was recorded. "
                "To overrule that, undo it under “Decided”."
            )
    # In angle brackets, so that a scheme is not taken for a prefix.
    pair = [name if name.startswith("_:") else f"<{name}>" for name in (incoming, existing)]
    project.decide([reports.Verdict(incoming=pair[0], existing=pair[1], verdict=verdict)], who.strip() or "console")
