"""Write the public half of a recovery key, to set up another device."""

import argparse
from pathlib import Path

from edge_auth.cli.output import report
from edge_auth.store.keypairs import KeyKind
from edge_auth_tools.keys.commands import options

EXAMPLE = "edge-auth-keys public --recovery-key recovery.key --out recovery.key.pub"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_recovery_key(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="where to write it")


def run(args: argparse.Namespace) -> int:
    key = options.recovery_key(args).public
    KeyKind.RECOVERY_PUBLIC.write(args.out, key.raw)
    data = {"fingerprint": key.fingerprint, "public_key_file": args.out}
    report(args, data, f"Wrote the public half of recovery key {key.fingerprint} to {args.out}.")
    return 0
