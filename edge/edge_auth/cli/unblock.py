"""Clear the failures of a person's ECG and PIN, or those of `identify`, and lift the block."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import report_done

EXAMPLE = """
edge-auth unblock alice
edge-auth unblock --identify
"""


def configure(parser: argparse.ArgumentParser) -> None:
    whom = parser.add_mutually_exclusive_group(required=True)
    whom.add_argument("name", nargs="?", metavar="NAME", help="the person")
    whom.add_argument("--identify", action="store_true", help="the one count that `identify` has for the whole door")


def run(args: argparse.Namespace) -> int:
    EdgeAuth(args.store).unblock(args.name)
    report_done(
        args, {"unblocked": args.name, "identify": args.identify}, f"Unblocked {args.name or 'identification'}."
    )
    return 0
