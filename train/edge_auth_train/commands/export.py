"""Turn a finished training into a model bundle: an int8 network with calibrated thresholds.

The protocols must hold people who were not trained on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from edge_auth.cli import output
from edge_auth.matching.polar import Quantiser
from edge_auth.model.bundle import Bundle
from edge_auth_bridge.console import needs_extra
from edge_auth_train.commands import options
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.export.calibration import UNCALIBRATED, calibrate

EXAMPLE = "edge-auth-train export runs/mine --protocol weeks.csv --data recordings --out mine.bundle"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="the folder that `fit` wrote")
    parser.add_argument("--protocol", type=Path, nargs="+", action="extend", required=True, metavar="PROTOCOL.csv")
    options.add_data(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE")


def run(args: argparse.Namespace) -> int:
    protocols = [read_protocol(path, args.data) for path in args.protocol]
    with needs_extra("train"):
        from edge_auth_train.export.int8 import convert
        from edge_auth_train.run import Trained

    trained = Trained.load(args.folder)
    with options.writing(args.out) as path:
        flatbuffer, cosine = convert(trained)
        bundle = Bundle(flatbuffer, trained.front_end, Quantiser(), UNCALIBRATED, trained.credit)
        bundle = replace(bundle, thresholds=calibrate(bundle, protocols))
        size = path.write_bytes(bundle.to_bytes())
    output.report(
        args,
        {"model": bundle.id, "bytes": size, "int8_cosine": cosine},
        f"Wrote model {bundle.id} to {args.out}: {size // 1000} kB, cosine with the float network {cosine:.4f}.",
    )
    return 0
