"""Measure a model's accuracy on a protocol, attack templates made from it, and write report.html and report.json.

It needs only the protocol's recordings, of at least four people who were not trained on. No store is opened.
"""

import argparse
from pathlib import Path

from edge_auth.cli import output
from edge_auth_bridge.errors import needs_extra
from edge_auth_train.commands import options
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.run import writing_in

EXAMPLE = """
edge-auth-train report weeks.csv --data recordings --out report
edge-auth-train report weeks.csv --data recordings --model mine.bundle --run runs/mine --out report
"""


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_protocol(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    options.add_run(parser)
    options.add_seed(parser, "the keys and the attackers")


def run(args: argparse.Namespace) -> int:
    protocol, bundle = read_protocol(args.protocol, args.data), options.bundle(args)
    with needs_extra("train"):
        from edge_auth_train.report.findings import examine
        from edge_auth_train.report.page import write_report

    with writing_in(args.out):
        figures = write_report(examine(bundle, protocol, options.trained(args), args.seed), args.out)
    rows = [(verdict["claim"], verdict["measured"], verdict["result"]) for verdict in figures["verdicts"]]
    text = f"Wrote {args.out / 'report.html'} and report.json. EER {figures['eer']:.2f}%.\n{output.table(rows)}"
    output.report(args, figures, text)
    return 0
