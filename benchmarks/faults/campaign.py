"""Takes an arena through faults, and counts those that landed."""

import itertools
from collections import Counter
from functools import partial

from faults import kinds
from faults.tripwire import STAGES

FAULTS = {
    "kill -9": kinds.kill,
    "gateway killed": kinds.kill_gateway,
    "full disk": kinds.fill_disk,
    "damaged artifact": kinds.damage_artifact,
    **{f"{name} away": partial(kinds.outage, server=name) for name in ("nats", "postgres", "s3", "target", "broker")},
}


class Campaign:
    def __init__(self, seed, tell=print):
        self.seed, self._tell = seed, tell
        self.landed = Counter()  # by wiring, fault and stage
        self.stopped = Counter()  # by wiring and fault: the syncs under way that did not end with 0

    def strike(self, arena, fault, times, stages=STAGES):
        """The stages take turns, in a seeded order. A fault whose moment never came is made again."""
        order = itertools.islice(itertools.cycle(arena.dice.sample(stages, len(stages))), times)
        for step, stage in enumerate(order, 1):
            assert any(self._round(arena, fault, stage, step) for _ in range(5)), f"No {fault} lands in {stage}."
            self.landed[arena.wiring, fault, stage] += 1

    def _round(self, arena, fault, stage, step):
        moment = arena.moment(stage)
        what = f"seed {self.seed}, {arena.wiring}, {fault}, step {step}: {moment}"
        self._tell(what)
        try:
            has_landed = FAULTS[fault](arena, moment)
            self.stopped[arena.wiring, fault] += has_landed and arena.end_sync()[0] != 0
            arena.recover()
        except BaseException as error:
            error.add_note(f"FAILED at {what}. The project, its state and the logs are in {arena.folder}")
            raise
        return has_landed

    def table(self):
        rows = [["run as", "fault", *STAGES, "all", "syncs stopped"], ["---", "---", *["--:"] * (len(STAGES) + 2)]]
        for wiring, fault in dict.fromkeys(key[:2] for key in self.landed):
            counts = [self.landed[wiring, fault, stage] for stage in STAGES]
            by_stage = [""] * len(STAGES) if fault == "damaged artifact" else counts  # that comes between syncs
            rows.append([wiring, fault, *by_stage, sum(counts), self.stopped[wiring, fault]])
        return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
