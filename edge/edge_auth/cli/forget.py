"""Erase a person for good, and take their name out of the log, here and at every door.

It works after `delete` too. Backups and exports that were made before still have them.
"""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = "edge-auth forget alice"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the person")


def run(args: argparse.Namespace) -> int:
    EdgeAuth(args.store).forget(args.name)
    output.report_done(args, {"forgotten": args.name}, f"Forgot {args.name}.")
    return 0
