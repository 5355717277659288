"""Layers seen as one set of triples, and what has changed in it."""

from collections.abc import Iterable
from functools import cached_property

from stook.artifacts.store import Artifacts
from stook.proto.v1.runs_pb2 import Layer
from stook.quads import layer
from stook.quads.terms import COLUMNS
from stook.quads.terms import among as among
from stook.tables.engine import Engine

TRIPLE = "subject, predicate, object"


class Triples:
    def __init__(
        self, layers: Iterable[Layer], engine: Engine, artifacts: Artifacts, old: Iterable[Layer] = ()
    ) -> None:
        self.engine = engine
        self._artifacts = artifacts
        self.files, self._old_files = ([file for each in side for file in each.files] for side in (layers, old))

    @cached_property
    def rows(self) -> str:
        """With their documents, graphs and signed counts."""
        return layer.rows_of(self.files, self._artifacts)

    def where(self, condition: str) -> str:
        """The triples that meet a condition, each once."""
        return layer.summed(f"(FROM {self.rows} WHERE {condition})", TRIPLE)

    @property
    def is_same(self) -> bool:
        return self.files == self._old_files

    @property
    def is_new(self) -> bool:
        return not self._old_files

    @cached_property
    def unsummed_change(self) -> str:
        """Rows that add up to the difference from the old layers."""
        gone, come = (
            layer.rows_of(each, self._artifacts) for each in layer.layer_files(self._old_files, self.files)[:2]
        )
        return f"(SELECT {COLUMNS}, n FROM {come} UNION ALL SELECT {COLUMNS}, -n FROM {gone})"

    @cached_property
    def change(self) -> str:
        """A table of the difference from the old layers."""
        return self.engine.table(f"FROM {layer.summed(self.unsummed_change)}")[0]
