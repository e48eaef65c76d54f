"""Enrol and verify simulated people over a pseudo-terminal, in a store that is thrown away afterwards."""

import argparse
import os
import signal
from dataclasses import asdict

from edge_auth.cli.output import note, report, report_done
from edge_auth.cli.parsing import whole
from edge_auth.errors import UsageError
from edge_auth.store.location import SECRET_VARIABLE
from edge_auth_bridge.errors import needs_extra

EXAMPLE = """
edge-auth demo
edge-auth demo --door
edge-auth demo --web
"""


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--door", action="store_true", help="show the door service, with a simulated reader and lock")
    what.add_argument("--web", action="store_true", help="serve the admin page of a simulated site, until stopped")
    parser.add_argument("--port", type=whole(0, 65_535), help="with --web: the page's port (default: any that is free)")


def run(args: argparse.Namespace) -> int:
    # The throw-away store must not read, or worse create, the real device's secret.
    for variable in (SECRET_VARIABLE, "CREDENTIALS_DIRECTORY"):
        os.environ.pop(variable, None)
    if args.port is not None and not args.web:
        raise UsageError("--port belongs to --web. Add that, or leave --port out.")
    if args.web:
        return _serve(args)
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


def _serve(args: argparse.Namespace) -> int:
    with needs_extra("web"):
        from edge_auth.web.demo.running import demo

    # Stopped while it starts, it still removes its folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    note("Setting up a simulated site with two doors.")
    with demo(args.port or 0) as running:
        text = f"Open this link. The simulator on the page plays a badge and a finger.\n\n    {running.link}\n"
        report_done(args, {"link": running.link}, f"{text}\nCtrl-C ends the demo, and throws everything away.")
        running.service.run()
    return 0
