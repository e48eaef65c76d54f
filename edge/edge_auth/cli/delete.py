"""Erase a person's templates, sealed beat sets, badge and PIN. No update brings them back."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import report_done

EXAMPLE = "edge-auth delete alice"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the person")


def run(args: argparse.Namespace) -> int:
    EdgeAuth(args.store).delete(args.name)
    report_done(args, {"deleted": args.name}, f"Deleted {args.name}.")
    return 0
