"""Train the quality gate's network on real hearts and on faults made from them, and write it as int8 TFLite.

The device reads it from signal/gate.tflite in its package. Run the same command again to resume.
"""

import argparse
from pathlib import Path

from edge_auth.cli import output
from edge_auth.cli.parsing import whole
from edge_auth_train import quiet
from edge_auth_train.commands import options
from edge_auth_train.run import writing_in

EXAMPLE = "edge-auth-train gate --data recordings --out runs/gate"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_data(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="a folder for examples and gate.tflite")
    parser.add_argument("--examples", type=whole(1), default=600_000, metavar="N", help="default: %(default)s")
    parser.add_argument("--epochs", type=whole(1), default=24, metavar="N", help="default: %(default)s")
    options.add_seed(parser, "the examples and weights")


def run(args: argparse.Namespace) -> int:
    quiet.start_tensorflow()
    from edge_auth_train.gate.fit import fit_gate

    with writing_in(args.out), options.writing(gate := args.out / "gate.tflite") as path:
        size = path.write_bytes(fit_gate(args.data, args.out, args.examples, args.epochs, args.seed))
    output.report(args, {"gate": gate, "bytes": size}, f"Wrote {gate}: {size // 1000} kB.")
    return 0
