"""Turn a finished training into a model bundle: an int8 network with a quantiser and calibrated thresholds.

The protocols must hold people who were not trained on.
"""

import argparse
from pathlib import Path

from edge_auth.cli import output
from edge_auth.cli.parsing import whole
from edge_auth.errors import UsageError
from edge_auth.model.polar import CODES, MOST_BITS, PAIRINGS
from edge_auth.model.thresholds import DEFAULT_FMR
from edge_auth_bridge.errors import needs_extra
from edge_auth_train import quiet
from edge_auth_train.commands import options
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.export.encoding import BITS_AFTER_PROJECTION, PROJECTIONS, Encoding

EXAMPLE = """
edge-auth-train export runs/mine --protocol weeks.csv --data recordings --out mine.bundle
edge-auth-train export runs/paper --protocol weeks.csv --data recordings --projection lda --bits 2 --out paper.bundle
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="the folder that `fit` wrote")
    parser.add_argument("--protocol", type=Path, nargs="+", action="extend", required=True, metavar="PROTOCOL.csv")
    options.add_data(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE")
    bits = parser.add_argument_group("from features to bits")
    bits.add_argument("--quantiser", choices=CODES, default=Encoding.code, help="default: %(default)s")
    bits.add_argument(
        "--bits",
        type=whole(1, MOST_BITS),
        metavar="N",
        help=f"a pair, or a feature of the fixed quantiser (default: 1, or {BITS_AFTER_PROJECTION} after a projection)",
    )
    bits.add_argument("--pairing", choices=PAIRINGS, help="default: long-long for magnitude, otherwise long-short")
    bits.add_argument(
        "--projection",
        choices=PROJECTIONS,
        help="whitens the features, from the run's training recordings (default: pca for the paper recipe, else none)",
    )
    bits.add_argument(
        "--features", type=whole(2), metavar="N", help=f"kept by --projection (default: {Encoding.features})"
    )


def run(args: argparse.Namespace) -> int:
    if args.features and args.projection not in ("pca", "lda"):
        raise UsageError("--features is the size of a projection. Add --projection pca or --projection lda.")
    encoding = Encoding(args.quantiser, args.bits, args.pairing, args.projection, args.features or Encoding.features)
    protocols = [read_protocol(path, args.data) for path in args.protocol]
    quiet.start_tensorflow()
    with needs_extra("train"):
        from edge_auth_train.export.bundling import make_bundle

    with options.writing(args.out) as path:
        bundle, cosine = make_bundle(args.folder, protocols, encoding)
        size = path.write_bytes(bundle.to_bytes())
    if bundle.thresholds.at(DEFAULT_FMR) < 0:
        output.note(
            "This model accepts nobody: too many impostors have the very same bits. Raise --bits, or train more."
        )
    output.report(
        args,
        {"model": bundle.id, "bytes": size, "int8_cosine": cosine},
        f"Wrote model {bundle.id} to {args.out}: {size // 1000} kB, cosine with the float network {cosine:.4f}.",
    )
    return 0
