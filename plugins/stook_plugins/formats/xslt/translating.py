"""Takes records through Saxon to quads. Each fails alone."""

from collections.abc import Iterator, Sequence
from itertools import islice

from stook.plugin import Context, Document, Failed, InputError, Outcome, Skip, plural
from stook_plugins.formats.xslt.modules import parsed
from stook_plugins.formats.xslt.records import for_saxon
from stook_plugins.formats.xslt.results import outcome
from stook_plugins.formats.xslt.saxon import Answer, Saxon
from stook_plugins.formats.xslt.stylesheet import Stylesheet

_MESSAGES_SHOWN = 5


def translated(documents: Sequence[Document], stylesheet: Stylesheet, ctx: Context) -> Iterator[Outcome]:
    saxon, records = Saxon(stylesheet, ctx), []
    for document in documents:
        try:
            records.append((document.key, for_saxon(document, stylesheet, ctx)))
        except InputError as error:
            yield Failed.of(document.key, error)
    messages: dict[str, str] = {}
    empty = 0
    for (key, content), answer in zip(records, saxon.translate(records), strict=True):
        said = " ".join(answer.messages.split())[:300]
        try:
            if answer.error:
                raise InputError(_cause(answer, said, content))
            result = outcome(key, answer.results, stylesheet.options, ctx.base)
        except InputError as error:
            result = Failed(key, error.message)
        if said and not answer.error:
            messages[key] = said
        empty += isinstance(result, Skip) or getattr(result, "is_empty", False)
        yield result
    for key, said in islice(messages.items(), _MESSAGES_SHOWN):
        ctx.warn(f"{key}: {said}")
    if len(messages) > _MESSAGES_SHOWN:
        ctx.warn(f"{stylesheet.name} had messages for {len(messages) - _MESSAGES_SHOWN:,} more.")
    if empty:
        ctx.warn(f"{stylesheet.name} gave no triple for {plural(empty, 'record')}.")


def _cause(answer: Answer, said: str, content: bytes) -> str:
    try:
        parsed(content)
    except InputError as error:  # Saxon explains this badly
        return error.message
    return f"{answer.error}: {said}" if said else answer.error
