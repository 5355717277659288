"""Scores a rule's entities: all of them, or a few against the index and the model that an earlier run left."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from stook.artifacts.store import Artifacts, key_of
from stook.plugin.base import Scorer
from stook.proto.v1 import runs_pb2 as pb
from stook.tables.engine import Engine
from stook_services.matcher import ledger, linking, sides
from stook_services.matcher.duplicates import duplicates
from stook_services.matcher.linking import Excluded, Field, Known, Matches, Model, Side

_FEW = 1000
_OUTGROWN = 4
_DRIFT = 0.05


@dataclass
class Entities:
    """A relation of entities, and one of their values."""

    entities: str
    values: str


class Scoring:
    """Each method brings ``state`` up to date, and gives a query for rows of the ledger of links."""

    def __init__(
        self,
        rule: pb.Rule,
        scorers: Mapping[str, Scorer],
        state: pb.RuleState,
        rejected: str,
        engine: Engine,
        artifacts: Artifacts,
    ) -> None:
        self._rule = rule
        self._state = state
        self._rejected = rejected
        self._engine = engine
        self._artifacts = artifacts
        self._fields = [Field(each.name, scorer=scorers.get(each.name), weight=each.weight) for each in rule.fields]
        self._matched_by: Model | linking.Rule | None = None  # so that a model is learned once for all rounds
        self.scored = 0

    def kept(self) -> Model | linking.Rule | None:
        """A model is kept until the data has outgrown it. One that saw few links is mostly guesses: it goes sooner."""
        state = self._state
        if self._rule.HasField("threshold"):
            return linking.Rule(self._fields, self._rule.threshold)
        if not state.model:
            return None
        model = Model.model_validate_json(self._artifacts.path(state.model).read_bytes())
        size = state.entities + state.known.rows
        lasts = model.worth_keeping or (state.entities >= _FEW and state.drift <= _DRIFT * state.entities)
        return model if lasts and size <= _OUTGROWN * state.learned_from else None

    def all(self, incoming: Entities, known: Entities) -> str:
        records, ours = self._side(known)
        self._keep_records(records)
        numbered, theirs = self._side(incoming)
        self._state.empty_known_fields[:] = sides.empty_fields(ours)
        self._state.empty_fields[:] = sides.empty_fields(theirs) if theirs.count else []
        index, matches = self._matched(ours, theirs, self._numbers(self._rejected, numbered, records))
        index.save(file := self._engine.new_file().with_suffix(".arrow"))
        self._state.index = self._artifacts.put(file)
        self.scored = theirs.count
        return sides.links_of(sides.pairs_of(matches, index.kinds), index.kinds, numbered, records, self._engine)

    def some(self, incoming: Entities, by: Model | linking.Rule) -> str:
        state = self._state
        records, index = ledger.known_of(state, self._artifacts), Known.open(self._artifacts.path(state.index))
        numbered, theirs = self._side(incoming)
        state.empty_fields[:] = [name for name in sides.empty_fields(theirs) if name in state.empty_fields]
        matches = linking.match(
            by, index, theirs, self._fields, exclude=self._numbers(self._rejected, numbered, records)
        )
        self.scored = theirs.count
        return sides.links_of(sides.pairs_of(matches, index.kinds), index.kinds, numbered, records, self._engine)

    def within(self, entities: Entities, accepted: str, eligible: str) -> str:
        """Each duplicate is linked to the first of its group, with the evidence that brought it into the group.

        An entity can be accepted as any of the ``eligible`` ones.
        """
        engine = self._engine
        self._keep_records(sides.numbered(eligible, engine)[0])
        records, side = self._side(entities)
        self._state.empty_fields[:] = sides.empty_fields(side) if side.count else []
        self.scored = side.count
        together, apart = (self._numbers(each, records, records) for each in (accepted, self._rejected))
        pairs, heads = duplicates(side, together, apart, lambda merged, excluded: self._matched(merged, None, excluded))
        assert self._matched_by is not None
        kinds = self._matched_by.kinds
        leaders = engine.from_arrow(pa.table({"id": range(side.count), "head": heads}, pa.schema(_HEADS)))
        led = f"(SELECT l.id, entity FROM {leaders} AS l JOIN {records} AS r ON r.id = head)"
        found, _ = engine.table(sides.links_of(pairs, kinds, records, led, engine))
        decided = f"""SELECT r.entity, led.entity AS known, true AS sure FROM {records} AS r
            JOIN {led} AS led USING (id)
            WHERE r.entity <> led.entity AND r.entity NOT IN (SELECT entity FROM {found})"""
        sizes = f"SELECT entity, sum(strlen(term)) AS size FROM {entities.values} GROUP BY entity"
        fullest = f"""SELECT entity FROM {records} JOIN {leaders} USING (id) JOIN ({sizes}) USING (entity)
            QUALIFY row_number() OVER (PARTITION BY head ORDER BY size DESC, id <> head, id) = 1"""
        return f"""SELECT *, sure AND entity IN ({fullest}) AS is_fullest
            FROM (SELECT * EXCLUDE identifiers FROM {found} UNION ALL BY NAME {decided})"""

    def _matched(self, ours: Side, theirs: Side | None, excluded: Excluded) -> tuple[Known, Matches]:
        state, by = self._state, self._matched_by or self.kept()
        index = linking.prepare(ours, by or self._fields, theirs)
        if by:
            matches = linking.match(by, index, theirs, self._fields, exclude=excluded)
        else:
            by, matches = linking.link(index, theirs, self._fields, exclude=excluded)
            (file := self._engine.new_file().with_suffix(".json")).write_text(by.model_dump_json())
            state.model, state.drift = self._artifacts.put(file), 0
            state.learned_from = state.entities + state.known.rows
        self._matched_by = by
        return index, matches

    def _side(self, given: Entities) -> tuple[str, Side]:
        records, count = sides.numbered(given.entities, self._engine)
        return records, sides.side_of(records, count, given.values, [each.name for each in self._fields], self._engine)

    def _keep_records(self, records: str) -> None:
        path, count = self._engine.write_parquet(f"FROM {records} ORDER BY id")
        self._state.known.CopyFrom(pb.LayerFile(artifact=self._artifacts.put(path), rows=count))

    def _numbers(self, pairs: str, incoming: str, known: str) -> Excluded:
        found = self._engine.arrow(
            f"""SELECT i.id AS incoming, k.id AS known FROM {pairs} AS pairs
            JOIN {incoming} AS i USING (entity) JOIN {known} AS k ON k.entity = pairs.known"""
        )
        return found["incoming"].to_numpy(), found["known"].to_numpy()


def model_key(rule: pb.Rule, scorers: Mapping[str, Scorer]) -> str:
    """What a link does has no bearing on the model."""
    compared = pb.Rule(types=rule.types, against_types=rule.against_types, against=rule.against, fields=rule.fields)
    versions = [each.version for each in scorers.values()]
    return key_of(compared.SerializeToString(deterministic=True), rule.threshold, versions, linking.FORMAT)


_HEADS = {"id": pa.int64(), "head": pa.int64()}
