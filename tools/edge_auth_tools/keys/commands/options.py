"""The option that most of the commands share."""

import argparse
from pathlib import Path

from edge_auth.store.keypairs import KeyKind, PrivateKey


def add_recovery_key(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("--recovery-key", type=Path, required=required, metavar="FILE", help="your recovery key")


def recovery_key(args: argparse.Namespace) -> PrivateKey:
    return PrivateKey(KeyKind.RECOVERY.read(args.recovery_key))
