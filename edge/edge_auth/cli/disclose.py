"""Print all that is held on a person as JSON, for them to see: their settings, visits and entries in the log."""

import argparse
import json

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = "edge-auth disclose alice > alice.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the person")


def run(args: argparse.Namespace) -> int:
    held = EdgeAuth(args.store).disclose(args.name)
    output.report(args, held, json.dumps(held, indent=2, ensure_ascii=False))
    return 0
