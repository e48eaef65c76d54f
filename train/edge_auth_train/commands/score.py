"""Compare every probe of a protocol with every subject, under that subject's key, as the device would.

Writes probe,claimed,distance,accepted. An empty distance is a refused probe or a failed enrolment.
"""

import argparse
from pathlib import Path

import numpy as np

from edge_auth.cli import output
from edge_auth.cli.options import add_strict
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR
from edge_auth_train.commands import options
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.evaluation.scoring import score, write_scores

EXAMPLE = "edge-auth-train score weeks.csv --data recordings --out scores.csv"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_protocol(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="SCORES.csv")
    parser.add_argument("--live", action="store_true", help="feed each probe as a sensor would, deciding early")
    parser.add_argument("--alone", action="store_true", help="as if each subject were the only member of a store")
    parser.add_argument("--seed", type=int, default=0, help="of the subjects' keys (default: 0)")
    add_strict(parser)


def run(args: argparse.Namespace) -> int:
    protocol = read_protocol(args.protocol, args.data)
    fmr = STRICT_FMR if args.strict else DEFAULT_FMR
    with options.writing(args.out) as path, path.open("w", encoding="utf-8", newline="") as file:
        scores = score(options.bundle(args), protocol, live=args.live, alone=args.alone, fmr=fmr, seed=abs(args.seed))
        write_scores(file, protocol, scores)

    mated = protocol.mated
    figures = scores.rates(mated)
    text = ", ".join(f"{name if name == 'refused' else name.upper()} {value:.2f}%" for name, value in figures.items())
    if args.live and (welcomed := mated & scores.accepted).any():
        figures["median_contact_s"] = float(np.median(scores.contact_s[welcomed]))
        text += f", median contact {figures['median_contact_s']:.1f} s"
    output.report(args, figures, f"Wrote {args.out}: {text}.")
    return 0


def rates_table(title: str, rates: dict[str, dict[str, float]]) -> str:
    header = [title, *(f"{name} %" for name in next(iter(rates.values())))]
    return output.table([header, *([name, *(f"{rate:.2f}" for rate in own.values())] for name, own in rates.items())])
