"""Make a recovery key and its public half."""

import argparse
from pathlib import Path

from edge_auth.cli.output import report
from edge_auth.store.keypairs import KeyKind, PrivateKey, check_new_key_file

EXAMPLE = "edge-auth-keys new --out recovery.key"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="its public half goes to FILE.pub")


def run(args: argparse.Namespace) -> int:
    key, public_file = PrivateKey.generate(), Path(f"{args.out}.pub")
    check_new_key_file(public_file)
    KeyKind.RECOVERY.write(args.out, key.seed)
    KeyKind.RECOVERY_PUBLIC.write(public_file, key.public.raw)
    report(
        args,
        {"fingerprint": key.public.fingerprint, "recovery_key_file": args.out, "public_key_file": public_file},
        f"Wrote recovery key {key.public.fingerprint} to {args.out}. Keep it safe, and never on the door's computer.\n"
        f"Take {public_file} to the device, for `edge-auth init --recovery-public-key`.",
    )
    return 0
