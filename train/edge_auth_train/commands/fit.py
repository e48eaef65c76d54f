"""Train a keyed network with the secure triplet loss. Run the same command again to resume.

The default recipe is the shipped model's. `--recipe paper` is the network and recipe of Pinto et al. 2020, which
trains on Heartprint alone, since it needs 35 s of each person.
"""

import argparse
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from edge_auth.cli import output
from edge_auth.cli.parsing import whole
from edge_auth.errors import UsageError
from edge_auth_train import quiet
from edge_auth_train.commands import options
from edge_auth_train.data import manifest, public
from edge_auth_train.keyed_cnn.recipe import FINE_TUNING, Recipe
from edge_auth_train.paper.recipe import DISTANCES, LOSSES, PaperRecipe
from edge_auth_train.paper.training import train_paper
from edge_auth_train.run import claimed

EXAMPLE = """
edge-auth-train fit --data recordings --out runs/public
edge-auth-train fit --data recordings --manifest mine.csv --out runs/mine
edge-auth-train fit --fine-tune --manifest mine.csv --out runs/tuned
edge-auth-train fit --data recordings --recipe paper --loss secure-kl --out runs/paper
"""

RECIPES: dict[str, Any] = {"keyed-cnn": Recipe, "paper": PaperRecipe}
_SETTINGS = ("seed", "steps", "fine_tune", "loss", "distance", "epochs", "patience", "triplets")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds heartprint, cinc2017 and ptb-xl")
    parser.add_argument("--manifest", type=Path, metavar="CSV", help="your own recordings: subject,path,visit,rate_hz")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="a folder for the training's state")
    parser.add_argument("--recipe", choices=RECIPES, default="keyed-cnn", help="default: %(default)s")
    options.add_seed(parser, "the weights and batches")
    own = parser.add_argument_group("keyed-cnn recipe")
    own.add_argument(
        "--steps", type=whole(1), metavar="N", help=f"default: {Recipe.steps}, or {FINE_TUNING.steps} to fine-tune"
    )
    own.add_argument("--fine-tune", action="store_true", default=None, help="start from the shipped weights")
    paper = parser.add_argument_group("paper recipe")
    paper.add_argument(
        "--loss",
        choices=LOSSES,
        metavar="LOSS",
        help="triplet (Eq. 1, no key), secure (Eq. 3, the default), secure-random (Eq. 4), or Eq. 3 with a linkability "
        "term: secure-statistics, secure-kl",
    )
    paper.add_argument("--distance", choices=DISTANCES, help=f"in the loss (default: {PaperRecipe.distance})")
    options.add_budget(paper, patience=PaperRecipe.patience)


def run(args: argparse.Namespace) -> int:
    if not args.data and not args.manifest:
        raise UsageError("There is nothing to train on. Give --data, --manifest or both.")
    recipe = _recipe(args)
    paper = isinstance(recipe, PaperRecipe)
    entries, credits = [], []
    if args.data:
        entries += public.heartprint(args.data) if paper else public.training_entries(args.data)
        credits.append(public.HEARTPRINT_CREDIT if paper else public.CREDIT)
    if args.fine_tune and not args.data:
        credits.append(public.CREDIT)
    if args.manifest:
        entries += manifest.read_manifest(args.manifest)
        credits.append("the trainer's own recordings")

    train = train_paper if paper else _train_keyed_cnn
    train(entries, args.out, recipe, "; ".join(credits))
    output.report(args, {"run": args.out}, f"Trained. Next: edge-auth-train export {args.out}")
    return 0


def _recipe(args: argparse.Namespace) -> Any:
    given = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    if foreign := sorted(set(given) - {field.name for field in fields(RECIPES[args.recipe])}):
        option = foreign[0].replace("_", "-")
        raise UsageError(f"--{option} is not a setting of the {args.recipe} recipe. Drop it, or change --recipe.")
    return replace(FINE_TUNING if args.fine_tune else RECIPES[args.recipe](), **given)


def _train_keyed_cnn(entries: list[manifest.Entry], folder: Path, recipe: Recipe, credit: str) -> None:
    quiet.start_tensorflow()
    from edge_auth_train.keyed_cnn.fit import fit

    with claimed(folder, asdict(recipe), entries):
        fit(entries, folder, recipe, credit).save(folder)
