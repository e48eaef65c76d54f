"""Train the first paper's five variants on Heartprint, run the second paper's experiments, and tabulate the results
beside the published ones and the shipped model.

Writes table.md, reproduction.html, and a bundle and a report for each variant. Run the same command again to resume:
only what has changed is done again. `--patience 20` is the paper's own.
"""

import argparse
from pathlib import Path

from edge_auth.cli import output
from edge_auth_bridge.errors import needs_extra
from edge_auth_train import quiet
from edge_auth_train.commands import options
from edge_auth_train.data import public
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.paper.recipe import PaperRecipe
from edge_auth_train.run import writing_in

EXAMPLE = "edge-auth-train reproduce weeks --data recordings --out papers"

PATIENCE = 6


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("protocol", type=Path, metavar="PROTOCOL.csv", help="of people who are not trained on")
    options.add_data(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    options.add_budget(parser, patience=PATIENCE)
    options.add_run(parser)


def run(args: argparse.Namespace) -> int:
    protocol, training = read_protocol(args.protocol, args.data), public.heartprint(args.data)
    quiet.start_tensorflow()
    with needs_extra("train"):
        from edge_auth_train.reproduction.experiment import reproduce

    recipe = PaperRecipe(
        epochs=args.epochs or PaperRecipe.epochs,
        patience=args.patience or PATIENCE,
        triplets=args.triplets or PaperRecipe.triplets,
    )
    with writing_in(args.out):
        tables = reproduce(training, protocol, args.out, recipe, options.trained(args))
    text = f"{output.table(tables['comparison'])}\nWrote {args.out / 'table.md'} and reproduction.html."
    output.report(args, tables, text)
    return 0
