"""Release a door's lock for its usual few seconds: now, or not at all. It is logged with your name."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = "edge-auth unlock front"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("door", nargs="?", metavar="DOOR", help="needed if there are several")


def run(args: argparse.Namespace) -> int:
    EdgeAuth(args.store).unlock(args.door)
    output.report_done(args, {"unlocked": True}, "Unlocked.")
    return 0
