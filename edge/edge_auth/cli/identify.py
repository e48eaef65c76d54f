"""Find out who, of a small group, is at the sensor.

The threshold tightens as the group grows, and a group too large for the false-match rate is refused. Exit codes are
those of `verify`.
"""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import options
from edge_auth.cli.decisions import show_attempt

EXAMPLE = "edge-auth identify --port /dev/ttyUSB0"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    options.add_strict(parser)


def run(args: argparse.Namespace) -> int:
    auth, source = EdgeAuth(args.store), options.source(args)
    return show_attempt(args, lambda show: auth.identify(source, strict=args.strict, on_hint=show))
