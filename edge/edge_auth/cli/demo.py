"""Enrol and verify simulated people over a pseudo-terminal, in a store that is thrown away afterwards."""

import argparse
import os
from dataclasses import asdict

from edge_auth.cli.output import note, report
from edge_auth.store.location import SECRET_VARIABLE

EXAMPLE = """
edge-auth demo
edge-auth demo --door
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--door", action="store_true", help="show the door service, with a simulated reader and lock")


def run(args: argparse.Namespace) -> int:
    # The throw-away store must not read, or worse create, the real device's secret.
    os.environ.pop(SECRET_VARIABLE, None)
    if args.door:
        from edge_auth.door.demo import run_demo

        return run_demo(args.json)

    from edge_auth.demo import demonstrate

    steps = demonstrate(note if args.json else lambda line: print(line, flush=True))
    as_expected = all(step.result == step.expected for step in steps)
    report(
        args,
        {"as_expected": as_expected, "steps": [asdict(step) for step in steps]},
        "\nSimulated people show the plumbing, not the accuracy. With a sensor, go on with `edge-auth enroll`."
        if as_expected
        else "\nA step did not go as it should, so this installation is faulty. Install edge-auth again.",
    )
    return 0 if as_expected else 1
