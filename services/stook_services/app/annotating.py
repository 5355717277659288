"""Takes texts and options as a Python caller has them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from stook.annotation.options import AnnotateOptions, Mention
from stook.errors import UsageError, check_choice
from stook_services.app.facade.annotating import Annotating

_BATCH_CHARACTERS = 2 << 20  # well within a gateway's limit, however JSON spells them
_AS_FLAGS = {"ontology": "ontologies", "stop_word": "stop_words", "semantic_type": "semantic_types"}


def annotate(
    project: Annotating, texts: Iterable[Any], options: AnnotateOptions | None, keywords: Mapping[str, Any]
) -> list[list[Mention]]:
    chosen = _options(options or AnnotateOptions(), keywords)
    if isinstance(texts, bytes | Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise UsageError(f"Give a text, or a list or one column of texts, not {type(texts).__name__}.")
    listed = texts.to_pylist() if hasattr(texts, "to_pylist") else texts
    return [found for batch in _batches(listed) for found in project.mentions(batch, chosen)]


def _options(options: AnnotateOptions, keywords: Mapping[str, Any]) -> AnnotateOptions:
    if not isinstance(options, AnnotateOptions):
        raise UsageError("Give the options by keyword, such as ontologies='HP'.")
    if not keywords:
        return options
    values = asdict(options)
    for given, value in keywords.items():
        check_choice("option", name := _AS_FLAGS.get(given, given), values)
        values[name] = [value] if isinstance(value, str) and name != "score" else value
    try:
        return _adapter().validate_python(values)
    except ValidationError as error:
        cause = error.errors()[0]
        raise UsageError(f"The option {cause['loc'][0]!r} is not valid. {cause['msg']}.") from None


@cache
def _adapter() -> TypeAdapter[AnnotateOptions]:
    return TypeAdapter(AnnotateOptions)


def _batches(texts: Iterable[Any]) -> Iterator[list[str]]:
    """At least one, so that a wrong ontology is refused even without a text."""
    batch: list[str] = []
    size = 0
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            if text is not None and str(text) not in ("nan", "<NA>"):  # pandas's empty cells
                raise UsageError(f"Text {number} is {type(text).__name__}, not str. Decode or convert it first.")
            text = ""
        if batch and size + len(text) > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        # Half a surrogate pair cannot be encoded. One "?" in its place keeps the offsets.
        batch.append(text if text.isascii() else text.encode(errors="replace").decode())
        size += len(text) + 1
    yield batch
