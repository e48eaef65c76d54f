"""End a hold, and an open or badge-only period that is under way. Members come in as usual."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = "edge-auth lock front"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("door", nargs="?", metavar="DOOR", help="default: every door")


def run(args: argparse.Namespace) -> int:
    EdgeAuth(args.store).lock(args.door)
    output.report_done(args, {"locked": True}, "Back to normal.")
    return 0
