"""Answers gRPC's requests to annotate."""

from dataclasses import fields
from typing import Any, get_args

from stook.annotation.describing import annotate
from stook.annotation.options import AnnotateOptions, Mention, Score
from stook.errors import check_choice
from stook.ontologies.library import Shelf
from stook.proto.v1.annotator_pb2 import AnnotateRequest
from stook.runs.ontologies import LEASE_SECONDS

_OPTIONS = {field.name for field in fields(AnnotateOptions)}


def mentions(request: AnnotateRequest, shelf: Shelf) -> list[Any]:
    check_choice("score", request.score, get_args(Score))
    options = AnnotateOptions(**{field.name: value for field, value in request.ListFields() if field.name in _OPTIONS})
    found: list[Mention] = annotate([request.text], shelf.library(LEASE_SECONDS), options)[0]
    return found
