"""Check that the person at the sensor is who they claim to be.

Exit codes: 0 accepted, 1 rejected, 2 wrong usage or set-up, 3 no usable ECG (try again), 4 locked out.
"""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import options
from edge_auth.cli.decisions import show_attempt

EXAMPLE = """
edge-auth verify --port /dev/ttyUSB0
edge-auth verify alice --file today.csv --strict --json
"""


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_name(parser)
    options.add_source(parser)
    options.add_strict(parser)
    parser.add_argument(
        "--no-learn", dest="learn", action="store_false", help="do not add a visit after a strong match"
    )


def run(args: argparse.Namespace) -> int:
    auth, name, source = EdgeAuth(args.store), options.name(args), options.source(args)
    return show_attempt(
        args, lambda show: auth.verify(name, source, strict=args.strict, learn=args.learn, on_hint=show)
    )
