"""Brings one target up to date. The move is recorded first, and counts only once the target has confirmed it."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event

from stook.errors import StookError, UnavailableError, plural
from stook.proto.v1.loader_pb2 import PublishResponse
from stook.proto.v1.runs_pb2 import Layer
from stook.proto.v1.targets_pb2 import Intent, Refusal, TargetPlan, TargetState
from stook.quads import layer
from stook.quads.terms import QUAD, has_blank_node
from stook.runs.positions import Position, withdrawn
from stook.runs.site import Progress, Site
from stook.tables.engine import Engine
from stook.targets.plans import opened
from stook_services.loader.targets.batches import Batches
from stook_services.loader.targets.change import change_to, in_adopted_spellings
from stook_services.loader.targets.sending import Sender

logger = logging.getLogger("stook.publish")
UNVERIFIED = "The project was restored from a backup, so nothing is sent until 'stook verify' has checked the target."
_SAVE_SECONDS = 0.5  # what was sent since the last save is sent again after a crash


class Publisher:
    def __init__(self, site: Site, progress: Progress = lambda *_: None, stopping: Event | None = None) -> None:
        self._site = site
        self._progress = progress
        self._stopping = stopping or Event()

    @contextmanager
    def holding(self, plan: TargetPlan, *, wait: bool = True) -> Iterator[Position | None]:
        """The right to write to the target's address, with its position; None if that was not waited for."""
        with self._site.catalog.turn(wait=wait, at=f"target-{plan.address}") as held, self._site.catalog.keeping():
            with self._site.catalog.read() as db:
                position = Position(db, plan) if held else None
            yield position

    def publish(self, plan: TargetPlan, *, wait: bool = True) -> PublishResponse:
        """What goes wrong with the target is in the response."""
        result = PublishResponse()
        with self.holding(plan, wait=wait) as position, self._site.engine() as engine:
            if position is None:
                return result
            try:
                self._catch_up(position, engine, result)
                result.error = refusals_of(position.state.refused)
            except UnavailableError:
                raise
            except StookError as error:
                result.error = str(error)
            position.state.error = result.error
            self.save(position)
        if result.added or result.removed:
            logger.info("%s: %d added, %d removed", plan.name, result.added, result.removed)
        return result

    def save(self, position: Position) -> None:
        if not position.is_saved:
            with self._site.catalog.write() as db:
                position.save(db)

    def _catch_up(self, position: Position, engine: Engine, result: PublishResponse) -> None:
        state = position.state
        if state.unverified and not position.is_current:
            raise StookError(UNVERIFIED)
        with opened(position.plan, self._site.plugins, engine) as (target, ctx):
            sender = Sender(target, ctx)
            try:
                is_last = position.is_current
                while not is_last:
                    if not state.HasField("intent"):
                        state.intent.CopyFrom(Intent(shares=position.wanted, sequence=position.head))
                    is_last = sorted(state.intent.shares, key=lambda each: each.source) == position.wanted
                    is_last &= not state.intent.refused  # what an earlier try set aside needs a move of its own
                    with engine.scope():
                        change = change_to(state.intent.shares, position, self._site, engine)
                        spelled = in_adopted_spellings(change, position, self._site, engine)
                        self._send(position, spelled, Batches(spelled, target, engine), sender)
                        self._arrive(state, change, engine)
                    self.save(position)
            finally:
                result.added, result.removed = sender.added, sender.removed
                result.notes.extend(ctx.notes)

    def _send(self, position: Position, change: str, batches: Batches, sender: Sender) -> None:
        intent = position.state.intent
        if intent.fingerprint != batches.fingerprint:
            intent.fingerprint, intent.done = batches.fingerprint, 0
            intent.ClearField("refused")
        self.save(position)
        saved = time.monotonic()
        for batch in batches.after(intent.done, intent.sequence):
            for count, refusal in sender.send(batch, change):
                intent.done += count
                intent.refused.extend([refusal] if refusal else [])
            self._progress(intent.done, batches.total)
            if self._stopping.is_set() or time.monotonic() - saved > _SAVE_SECONDS:
                self.save(position)
                saved = time.monotonic()
            if self._stopping.is_set():
                raise UnavailableError("The loader is stopping. The publish goes on when it is back.")

    def _arrive(self, state: TargetState, change: str, engine: Engine) -> None:
        intent, artifacts = state.intent, self._site.artifacts
        removed = f"SELECT '' AS document, {QUAD}, 1::BIGINT AS n FROM {change} WHERE n < 0 AND NOT {has_blank_node()}"
        files = [*withdrawn(state), *layer.write(removed, engine, artifacts)]
        arrived = TargetState(
            address=state.address,
            held=sorted(intent.shares, key=lambda each: each.source),
            refused=intent.refused,
            confirmed=state.confirmed if intent.refused else intent.shares,
            sequence=state.sequence if intent.refused else intent.sequence,
            former=state.former,
            seen=state.seen,
            withdrawn={each.artifact: each.rows for each in layer.compact(Layer(files=files), engine, artifacts).files},
        )
        state.CopyFrom(arrived)


def refusals_of(refused: Sequence[Refusal]) -> str:
    if not refused:
        return ""
    first = refused[0]
    return (
        f"It refused {plural(len(refused), 'statement')}, such as {' '.join(first.terms[1:])[:300]}. "
        f"{first.cause} Mend the value or the server; each publish tries again. "
        "If it is gone from both, 'stook verify --repair' settles it."
    )
