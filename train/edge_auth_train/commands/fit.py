"""Train the keyed CNN with the secure triplet loss. Run the same command again to resume."""

import argparse
import hashlib
from dataclasses import asdict
from pathlib import Path

from edge_auth.cli import output
from edge_auth.errors import UsageError
from edge_auth_bridge.console import needs_extra
from edge_auth_train.data import manifest
from edge_auth_train.keyed_cnn.recipe import Recipe

EXAMPLE = """
edge-auth-train fit --data recordings --out runs/public
edge-auth-train fit --data recordings --manifest mine.csv --out runs/mine
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds the unpacked heartprint and cinc2017")
    parser.add_argument("--manifest", type=Path, metavar="CSV", help="your own recordings: subject,path,visit,rate_hz")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="a folder for the training's state")
    parser.add_argument("--seed", type=int, default=Recipe.seed)
    parser.add_argument("--steps", type=int, default=Recipe.steps, help="default: %(default)s")


def run(args: argparse.Namespace) -> int:
    if not args.data and not args.manifest:
        raise UsageError("There is nothing to train on. Give --data, --manifest or both.")
    if args.steps < 1 or args.seed < 0:
        raise UsageError("--steps must be 1 or more, and --seed 0 or more.")
    entries, credits = [], []
    if args.data:
        entries += manifest.heartprint(args.data) + manifest.cinc(args.data)
        credits.append(manifest.PUBLIC_CREDIT)
    if args.manifest:
        entries += manifest.read_manifest(args.manifest)
        credits.append("the trainer's own recordings")
    with needs_extra("train"):
        from edge_auth_train.keyed_cnn.fit import fit
        from edge_auth_train.run import claim_folder

    recipe = Recipe(seed=args.seed, steps=args.steps)
    listing = repr([(entry.subject, entry.visit, entry.path.name, entry.rate_hz) for entry in entries])
    claim_folder(args.out, asdict(recipe) | {"recordings": hashlib.sha256(listing.encode()).hexdigest()})
    fit(entries, args.out, recipe, "; ".join(credits)).save(args.out)
    output.report(args, {"run": args.out}, f"Trained. Next: edge-auth-train export {args.out}")
    return 0
