"""The fault campaign: python benchmarks/faults. docs/faults.md has the method."""

import argparse
import io
import math
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

sys.path.insert(0, str(Path(__file__).absolute().parents[1]))
sys.path.insert(0, str(Path(__file__).absolute().parents[2] / "tests"))

from faults.arena import WIRINGS, Arena
from faults.campaign import FAULTS, Campaign
from faults.places import NatsCluster, NoDiskError, forget_environment
from servers import S3, Postgres

PLAN = {
    "embedded": {"kill -9": 320, "damaged artifact": 24, "target away": 4, "broker away": 4, "full disk": 32},
    "one process": {"kill -9": 40, "damaged artifact": 4, "full disk": 8},
    "distributed": {
        "kill -9": 160,
        "gateway killed": 8,
        "damaged artifact": 8,
        **{f"{server} away": 3 for server in ("nats", "postgres", "s3", "target", "broker")},
        "full disk": 8,
    },
}


def main():
    parser = argparse.ArgumentParser(
        prog="python benchmarks/faults", description="Make faults, and check the recovery."
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the number of each fault.")
    parser.add_argument("--wiring", choices=WIRINGS, action="append", help="Only this way of running Stook.")
    parser.add_argument("--fault", choices=FAULTS, action="append", help="Only this fault.")
    options = parser.parse_args()
    forget_environment()
    began, root = time.monotonic(), Path(tempfile.mkdtemp(prefix="stook-faults-"))
    campaign = Campaign(options.seed, lambda what: print(f"{time.monotonic() - began:6.1f} s  {what}", file=sys.stderr))
    left_out = []
    for wiring in options.wiring or WIRINGS:
        wanted = {fault: math.ceil(options.scale * times) for fault, times in PLAN[wiring].items()}
        wanted = {fault: times for fault, times in wanted.items() if fault in (options.fault or FAULTS)}
        on_small_disk = {"full disk": wanted.pop("full disk")} if "full disk" in wanted else {}
        for number, faults in enumerate(filter(None, [wanted, on_small_disk])):
            try:
                run(campaign, root / f"{wiring}-{number}", wiring, faults)
            except NoDiskError as error:
                left_out.append(f"NOT TRIED: a full disk, {wiring}: {error}.")
    shutil.rmtree(root)
    kills = sum(count for (_, fault, _), count in campaign.landed.items() if fault == "kill -9")
    print(campaign.table(), "", *left_out, sep="\n")
    print(f"Seed {options.seed}: every check held after {campaign.landed.total()} faults, {kills} of them kills.")


def run(campaign, folder, wiring, faults):
    with redirect_stdout(io.StringIO()), ExitStack() as stack:  # a suite prints its logs when it ends
        kinds = {"postgres": Postgres, "s3": S3, "nats": NatsCluster} if wiring == "distributed" else {}
        servers = {name: stack.enter_context(kind()) for name, kind in kinds.items()}
        arena = stack.enter_context(Arena(folder, campaign.seed, wiring, servers, on_small_disk="full disk" in faults))
        for fault, times in faults.items():
            campaign.strike(arena, fault, times)


if __name__ == "__main__":
    main()
