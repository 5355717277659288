"""JSON-LD, with contexts from the project's own files, and without the standard's silent drops."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pyoxigraph as ox

from stook.plugin import BadValue, InputError, Outcome, Quads

MAX_DEPTH = 200
_MOST_LISTED = 100


def read_json_ld(key: str, content: bytes, base: str | None, contexts: Mapping[str, bytes]) -> Iterator[Outcome]:
    data = _load(content)
    if _inline(data, contexts, 0):
        content = json.dumps(data).encode()
    strict = list(ox.parse(content, ox.RdfFormat.JSON_LD, base_iri=base))
    if not strict and data and not (isinstance(data, dict) and data.get("@graph") == []):
        raise InputError("The JSON gives no triples. JSON-LD needs an @context that covers its keys.", line=1)
    yield Quads(key, strict)
    # The standard drops a statement with a malformed IRI or language tag; the lenient parser keeps it.
    lenient = list(ox.parse(content, ox.RdfFormat.JSON_LD, base_iri=base, lenient=True))
    dropped = list(_malformed(lenient)) if len(lenient) > len(strict) else []
    for value in dropped[:_MOST_LISTED]:
        at = content.find(json.dumps(value, ensure_ascii=False).encode())
        line = content.count(b"\n", 0, at) + 1 if at >= 0 else None
        yield BadValue(key, f"{value!r} is not a valid IRI or language tag, and gave no triple. Correct it.", line)
    if rest := len(dropped[_MOST_LISTED:]):
        yield BadValue(key, "More statements have an invalid IRI or language tag.", count=rest)


def _load(content: bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(
            f"This is not valid JSON: {error.msg}. Mend the file, or get it again.", line=error.lineno
        ) from None
    except RecursionError:
        raise _too_deep() from None


def _too_deep() -> InputError:
    return InputError(f"The JSON, or a chain of contexts, is nested past the limit of {MAX_DEPTH} levels.")


def _inline(value: Any, contexts: Mapping[str, bytes], depth: int) -> bool:
    """Put each remote context in its place, and say whether there was one."""
    if depth >= MAX_DEPTH:
        raise _too_deep()
    found = False
    if isinstance(value, dict) and "@context" in value:
        written = value["@context"]
        parts = written if isinstance(written, list) else [written]
        if found := any(isinstance(part, str) for part in parts):
            value["@context"] = [each for part in parts for each in _resolved(part, contexts, depth)]
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if isinstance(inner, dict | list):
            found |= _inline(inner, contexts, depth + 1)
    return found


def _resolved(context: Any, contexts: Mapping[str, bytes], depth: int) -> list[Any]:
    if not isinstance(context, str):
        return [context]
    if context not in contexts:
        raise InputError(
            f"It uses the context {context}, and Stook fetches none. Save that in the project and list it: "
            f'format: {{use: rdf, contexts: {{"{context}": FILE}}}}'
        )
    document = _load(contexts[context])
    if not isinstance(document, dict) or "@context" not in document:
        raise InputError(f"The file listed for the context {context} has no @context.")
    _inline(document, contexts, depth + 1)
    inner = document["@context"]
    return inner if isinstance(inner, list) else [inner]


def _malformed(quads: list[ox.Quad]) -> Iterator[str]:
    """A key that no context defines is left out on purpose, so it does not count."""
    for quad in quads:
        if ":" not in quad.predicate.value:
            continue
        for term in (*quad.triple, quad.graph_name):
            try:
                if isinstance(term, ox.NamedNode):
                    ox.NamedNode(text := term.value)
                elif isinstance(term, ox.Literal) and term.language:
                    ox.Literal("", language=(text := term.language))
            except ValueError:
                yield text
                break
