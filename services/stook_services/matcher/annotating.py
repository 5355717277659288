"""Lets a step find concepts, with the indexes that its run pinned, and remembers which it asked for."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stook.artifacts.store import Artifacts
from stook.proto.v1 import runs_pb2 as pb

if TYPE_CHECKING:
    import pyarrow as pa

    from stook.ontologies.library import Library

ALL = "*"


class Annotating:
    def __init__(self, old: pb.Pinned, new: pb.Pinned, artifacts: Artifacts) -> None:
        self._new = new
        self._artifacts = artifacts
        before, after = (
            {each.acronym: (each.concepts, each.dictionary) for each in pins.indexes} for pins in (old, new)
        )
        self._changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        self.asked: set[str] = set()

    def has_changed(self, asked: Iterable[str]) -> bool:
        return bool(self._changed) and not self._changed.union([ALL]).isdisjoint(asked)

    def __call__(self, texts: Any, **options: Any) -> "pa.Table":
        import numpy as np
        import pyarrow as pa

        from stook.annotation.finder import find_mentions
        from stook.annotation.options import AnnotateOptions

        chosen = AnnotateOptions(**options)
        self.asked.update(chosen.ontologies or [ALL])
        indexes = self._library.choose(chosen.ontologies)
        found = find_mentions(texts, indexes, chosen)
        rows = np.cumsum([0, *(len(index.iris) for index in indexes)])[found.ontology] + found.concept
        iris = pa.chunked_array([index.iris for index in indexes]).take(rows)
        places = {"text": found.text, "start": found.start, "end": found.end}
        return pa.table({**places, "iri": iris, "negated": found.negated.astype(bool)})

    @cached_property
    def _library(self) -> "Library":
        from stook.ontologies.index import Index
        from stook.ontologies.library import Library

        return Library({each.acronym: Index(each, self._artifacts) for each in self._new.indexes}, [])
