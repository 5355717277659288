"""The faults. Each leaves the arena about to recover, and returns whether it landed."""

import os
import re
from contextlib import suppress

from faults.inputs import SOURCES
from faults.places import damage, filled
from suites import eventually


def kill(arena, moment):
    with arena.at(moment) as process:
        if process:
            arena.kill(process)
    code, told = arena.end_sync()
    if arena.wiring == "distributed" and moment.stage not in ("store", "publish"):
        assert code == 0, f"The sync that was waiting ended with {code}:\n{told}"
    if not arena.suite:
        arena.seen.append(frozenset(arena.project.export()))
        if arena.dice.random() < 0.5:  # not always: a query mends the store before the next sync can
            assert arena.read() is not None, "The store cannot be read."
    return bool(process)


def kill_gateway(arena, moment):
    with arena.at(moment) as process:
        arena.suite.gateway.kill()
    arena.suite.gateway.start()
    arena.end_sync()
    return bool(process)


def fill_disk(arena, moment):
    spare = arena.dice.choice([0, 0, 4, 16, 64, 256, 1024]) << 10
    with arena.at(moment) as process, filled(arena.state, spare):
        arena.wire.release()
        if arena.suite:  # it waits for room, so it is given some once it has had time to try
            with suppress(AssertionError):
                eventually(arena.has_synced, 2)
        else:
            code, told = arena.end_sync()
            assert code == 0 or (code == 1 and re.search("(?i)no space|disk", told)), f"It ended with {code}:\n{told}"
        arena.read()
        decision = _decide_meanwhile(arena)
    arena.end_sync()
    _settle(arena, decision)
    return bool(process)


def damage_artifact(arena, moment):
    """The file is among the newest, which the next sync is likeliest to read. It is restored afterwards."""
    files = sorted(arena.state.glob("*/[ac]*/??/*"), key=os.path.getmtime)[-20:]
    file = files[int(arena.dice.random() * len(files))]
    content, how = file.read_bytes(), damage(file, arena.dice)
    is_copy = arena.wiring == "distributed"
    verified = arena.project("verify", code=None)
    assert is_copy or how == "removed" or file.name in verified.err, f"verify missed {file}, {how}."
    arena.inputs.change(*SOURCES)
    arena.begin_sync()
    code, told = arena.end_sync()
    assert code == 0 or (code == 1 and not is_copy and file.name in told), f"With {file} {how}: {code}\n{told}"
    arena.read()
    if not is_copy:
        file.write_bytes(content)
    return True


def outage(arena, moment, server):
    """A cluster must go on without its leader. Without another server, queries go on and readiness is withdrawn."""
    going = arena.servers[server]
    with arena.at(moment) as process:
        going.stop()
    try:
        if hasattr(going, "leader") or server in ("target", "broker"):
            code, told = arena.end_sync()
            assert code in ((0,) if server == "nats" else (0, 1)), f"It ended with {code}:\n{told}"
        else:
            eventually(lambda: arena.readiness() == 503)
        assert arena.read() is not None, "Queries were not answered."
        decision = _decide_meanwhile(arena) if server != "s3" else None
    finally:
        going.start()
    arena.end_sync()
    _settle(arena, decision)
    return bool(process)


def _decide_meanwhile(arena):
    """The decision, if it was not acknowledged."""
    decision = arena.inputs.choose_decision()
    return None if arena.inputs.decide(*decision, code=None) else decision


def _settle(arena, decision):
    """One that was not acknowledged may have been recorded all the same. The curator looks, and says it again."""
    arena.wait_until_ready()
    if decision and decision[0] == "withdraw" and decision[1:] not in arena.ledger.decisions():
        del arena.inputs.decisions[decision[1:]]
    elif decision:
        arena.inputs.decide(*decision)
