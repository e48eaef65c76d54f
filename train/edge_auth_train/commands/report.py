"""Measure a model's accuracy on a protocol, attack templates made from it, and write report.html and report.json.

It needs only the protocol's recordings, of at least four people who were not trained on. No store is opened.
With --scores or --embeddings it measures the accuracy of another method instead, and needs no recordings.
"""

import argparse
from pathlib import Path

from edge_auth.cli import output
from edge_auth.errors import UsageError
from edge_auth_bridge.errors import needs_extra
from edge_auth_train.commands import options
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.run import writing_in

EXAMPLE = """
edge-auth-train report weeks --data recordings --out report
edge-auth-train report weeks --data recordings --model mine.bundle --run runs/mine --out report
edge-auth-train report weeks --embeddings mine.npy --out report
"""


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_protocol(parser, needs_data=False)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    options.add_run(parser)
    options.add_seed(parser, "the keys and the attackers")
    outside = parser.add_mutually_exclusive_group()
    outside.add_argument("--scores", type=Path, metavar="CSV", help="probe,claimed,distance for every pair")
    outside.add_argument("--embeddings", type=Path, metavar="NPY", help="a matrix with a row for each protocol row")


def run(args: argparse.Namespace) -> int:
    if args.scores or args.embeddings:
        return _report_outside(args)
    if not args.data:
        raise UsageError("A model is measured on recordings. Give their folder with --data, or give --scores.")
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


def _report_outside(args: argparse.Namespace) -> int:
    if args.model or args.run_folder:
        raise UsageError("--scores and --embeddings take the place of a model. Drop --model and --run.")
    protocol, source = read_protocol(args.protocol, Path()), args.scores or args.embeddings
    with needs_extra("train"):
        from edge_auth_train.report import outside

    distances = (outside.read_scores if args.scores else outside.read_embeddings)(source, protocol)
    with writing_in(args.out):
        figures = outside.write_outside_report(distances, source, protocol, args.out)
    output.report(args, figures, f"Wrote {args.out / 'report.html'} and report.json. EER {figures['eer']:.2f}%.")
    return 0
