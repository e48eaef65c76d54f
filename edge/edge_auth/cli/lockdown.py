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
    if not args.end:
        auth.lockdown(args.door)
        is_shut, text = True, "Lockdown is ordered. `edge-auth status` shows any door that lacks it."
    elif still := auth.end_lockdown(args.door):
        is_shut, text = True, f"Still in lockdown: {output.names(still)}. End it on the computer where it was ordered."
    else:
        is_shut, text = False, "The lockdown is ended."
    output.report_done(args, {"lockdown": is_shut}, text)
    return 0
