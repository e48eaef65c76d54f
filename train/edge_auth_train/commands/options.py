"""Options and output files that several commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth_bridge.errors import FileError


def add_protocol(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("protocol", type=Path, metavar="PROTOCOL.csv", help="role,subject,path,rate_hz,start_s,seconds")
    add_data(parser)
    parser.add_argument("--model", type=Path, metavar="BUNDLE", help="default: the shipped model")


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that paths are relative to")


def bundle(args: argparse.Namespace) -> Bundle:
    return Bundle.load(args.model) if args.model else default_bundle()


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
