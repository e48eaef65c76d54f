"""Options and output files that several commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_auth.cli.parsing import whole
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth_bridge.errors import FileError
from edge_auth_train.paper.recipe import PaperRecipe
from edge_auth_train.run import Trained


def add_protocol(parser: argparse.ArgumentParser, *, needs_data: bool = True) -> None:
    parser.add_argument(
        "protocol",
        type=Path,
        metavar="PROTOCOL.csv",
        help="role,subject,path,rate_hz,start_s,seconds; or a public one by name, such as weeks",
    )
    add_data(parser, required=needs_data)
    add_model(parser)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="BUNDLE", help="default: the shipped model")


def add_data(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "--data", type=Path, required=required, metavar="DIR", help="the folder that paths are relative to"
    )


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--run",
        type=Path,
        dest="run_folder",
        metavar="RUN",
        help="the training that the model was exported from, to compare with its float network",
    )


def add_seed(parser: argparse.ArgumentParser, of: str) -> None:
    parser.add_argument("--seed", type=whole(0, 2**32 - 1), default=0, metavar="N", help=f"of {of} (default: 0)")


def add_budget(parser: Any, *, patience: int) -> None:
    """How long the paper's recipe trains. An option that is not given is None."""
    parser.add_argument(
        "--epochs", type=whole(1), metavar="N", help=f"at most; raise it to go on (default: {PaperRecipe.epochs})"
    )
    parser.add_argument("--patience", type=whole(1), metavar="N", help=f"epochs without gain (default: {patience})")
    parser.add_argument(
        "--triplets",
        type=whole(PaperRecipe.batch, 10_000_000),
        metavar="N",
        help=f"in an epoch; a ninth as many validate (default: {PaperRecipe.triplets})",
    )


def bundle(args: argparse.Namespace) -> Bundle:
    return Bundle.load(args.model) if args.model else default_bundle()


def trained(args: argparse.Namespace) -> Trained | None:
    return Trained.load(args.run_folder) if args.run_folder else None


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A path to write instead, which takes the place of `path` only when it is whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error
