"""Let nobody in until you end it. It ends every hold, and survives a restart. The exit button goes on working."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = """edge-auth lockdown
edge-auth lockdown --end"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("door", nargs="?", metavar="DOOR", help="default: every door")
    parser.add_argument("--end", action="store_true", help="end it")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    auth.end_lockdown(args.door) if args.end else auth.lockdown(args.door)
    text = (
        "The lockdown is ended."
        if args.end
        else "Lockdown is ordered. `edge-auth status` shows any door that lacks it."
    )
    output.report_done(args, {"lockdown": not args.end}, text)
    return 0
