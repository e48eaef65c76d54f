"""Measure learned visits: learn from the probes of one protocol, then score those of a later one.

"learned" is the share of owners who gained a visit, and in the last row the share of thief and victim pairs in
which the thief did.
"""

import argparse
from pathlib import Path

from edge_auth.cli import output
from edge_auth_train.commands import options
from edge_auth_train.commands.score import rates_table
from edge_auth_train.evaluation.learning import measure_learning
from edge_auth_train.evaluation.protocol import read_protocol

EXAMPLE = "edge-auth-train visits weeks-15s.csv --later years.csv --data recordings"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_protocol(parser)
    parser.add_argument("--later", type=Path, required=True, metavar="PROTOCOL.csv", help="probes of a later visit")


def run(args: argparse.Namespace) -> int:
    earlier, later = (read_protocol(path, args.data) for path in (args.protocol, args.later))
    rates = measure_learning(options.bundle(args), earlier, later)
    output.report(args, rates, rates_table("templates", rates))
    return 0
