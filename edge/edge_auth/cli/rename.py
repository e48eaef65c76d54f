"""Give a person another name. All else stays, and the log finds their earlier entries under the new one."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = """
edge-auth rename alice "Alice Ng"
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the person")
    parser.add_argument("new_name", metavar="NEW_NAME")


def run(args: argparse.Namespace) -> int:
    EdgeAuth(args.store).rename(args.name, args.new_name)
    output.report_done(args, {"renamed": args.name, "name": args.new_name}, f"{args.name} is now {args.new_name}.")
    return 0
