"""``/annotator``, with the scores and the negation of AnnotatorPlus."""

from typing import Any, get_args

from stook.annotation.options import AnnotateOptions, Mention, Related, Score, capitals
from stook.errors import UnknownError, UsageError, check_choice
from stook.ontologies import semantic_types
from stook_services.app import Stook
from stook_services.gateway.ncbo.calls import Call
from stook_services.gateway.ncbo.replies import Classes

_DEFAULT_LEVELS = 3
_RECOGNIZERS = ("mgrep", "stook")


def recognizers(project: Stook, call: Call) -> object:
    return list(_RECOGNIZERS)


def annotate(project: Stook, call: Call) -> object:
    text = call.text("text")
    if text is None:
        raise UsageError("Give the text to annotate as the parameter 'text'.")
    classes, items = Classes(project, call), {}
    [mentions] = project.annotate([text], _options(call))

    def related(each: Mention | Related, *keys: str) -> dict[str, Any]:
        given: Any = each
        return {"annotatedClass": classes.of(each["ontology"], each["iri"])} | {
            key: given[key] for key in (*keys, "score") if key in given
        }

    for mention in mentions:
        key = mention["ontology"], mention["iri"]
        if key not in items:
            mapped = {(each["ontology"], each["iri"]): each for each in mention.get("mappings", ())}
            items[key] = related(mention) | {
                "hierarchy": [related(each, "distance") for each in mention.get("ancestors", ())],
                "annotations": [],
                "mappings": list(map(related, mapped.values())),
            }
        match = {
            "from": mention["start"] + 1,
            "to": mention["end"],
            "matchType": "PREF" if mention["preferred"] else "SYN",
            "text": capitals(mention["text"]),
        }
        if "negated" in mention:
            match["negationContext"] = "NEGATED" if mention["negated"] else "AFFIRMED"
        items[key]["annotations"].append(match)
    classes.fill()
    return _best(list(items.values()), call) if call.text("score") else list(items.values())


def _options(call: Call) -> AnnotateOptions:
    score: Any = call.text("score") or None
    recognizer, stop_words = (call.text("recognizer") or "mgrep").lower(), call.text("stop_words")
    check_choice("score", score, get_args(Score))
    check_choice("recognizer", recognizer, _RECOGNIZERS)
    expands = call.flag("expand_class_hierarchy", "expand_hierarchy")
    return AnnotateOptions(
        ontologies=[each.rstrip("/").rpartition("/")[2] for each in call.items("ontologies")],
        exact=recognizer == "mgrep",
        nested=not call.flag("longest_only"),
        inside_words=not call.flag("whole_word_only", default=True),
        labels_only=call.flag("exclude_synonyms") or not call.flag("include_synonyms", "with_synonyms", default=True),
        exclude_numbers=call.flag("exclude_numbers"),
        min_length=int(call.number("minimum_match_length")),
        stop_words=call.items("stop_words") if stop_words else None,
        semantic_types=_semantic_types(call),
        negation=call.flag("negation"),
        ancestors=int(call.number("class_hierarchy_max_level", "max_level")) or _DEFAULT_LEVELS * expands,
        mappings=call.flag("expand_mappings", "mappings"),
        mappings_within=True,
        score=score,
        details=True,
    )


def _semantic_types(call: Call) -> list[str]:
    try:
        types = semantic_types.chosen(call.items("semantic_types") + call.items("semantic_groups"))
    except UsageError as error:
        raise UnknownError(error.message) from None
    if call.flag("expand_semantic_types_hierarchy", "use_semantic_types_hierarchy"):
        types = semantic_types.with_children(types)
    return list(map(semantic_types.code_of, types))


def _best(items: list[dict[str, Any]], call: Call) -> list[dict[str, Any]]:
    """Highest first. The confidence is a percentage of the way from the lowest score to the highest."""
    items = sorted(
        (each for each in items if each["score"] >= call.number("score_threshold")), key=lambda each: -each["score"]
    )
    if not items:
        return []
    highest, lowest = items[0]["score"], items[-1]["score"]
    least = min(highest, lowest + (highest - lowest) * call.number("confidence_threshold") / 100)
    return [each for each in items if each["score"] >= least]
