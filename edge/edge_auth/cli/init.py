"""Make a store and choose its recovery key. The first `enroll` does this too, with a new key that it shows once.

The recovery key lets you give people new keys, or set up another device, without calling them back to the sensor.
Safest is to make it elsewhere with `edge-auth-keys new`, and to bring only its public half here.
"""

import argparse
from dataclasses import asdict

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import report_done, report_recovery_key
from edge_auth.results import Initialised

EXAMPLE = "edge-auth init --recovery-public-key recovery.key.pub"


def configure(parser: argparse.ArgumentParser) -> None:
    add_choice = parser.add_mutually_exclusive_group().add_argument
    add_choice("--recovery-key-out", metavar="FILE", help="write the new recovery key here instead of showing it")
    add_choice("--recovery-public-key", metavar="FILE", help="use the recovery key that this is the public half of")
    add_choice("--no-recovery", action="store_true", help="keep nothing sealed; new keys then need a new enrolment")
    parser.add_argument(
        "--reset-recovery",
        action="store_true",
        help="for an existing store whose recovery key is lost: keep the people, but erase their sealed beat sets",
    )


def run(args: argparse.Namespace) -> int:
    made = EdgeAuth(args.store).init(
        recovery_key_out=args.recovery_key_out,
        recovery_public_key=args.recovery_public_key,
        no_recovery=args.no_recovery,
        reset_recovery=args.reset_recovery,
        on_recovery_key=lambda made: report_recovery_key(args, asdict(made), _in_words(made, args)),
    )
    if not made.recovery_key:
        report_done(args, asdict(made), _in_words(made, args))
    return 0


def _in_words(made: Initialised, args: argparse.Namespace) -> str:
    lines = [
        "Erased the sealed beat sets. People still get in; enrol them with --replace before the next rotation."
        if args.reset_recovery
        else f"Made the store {made.store}.",
        f"Device secret: {made.secret_file}",
        f"Device {made.device}, with its public key in {made.device_key_file}",
        f"Recovery key: {made.recovery_fingerprint or 'none, so new keys need a new enrolment'}",
    ]
    if args.recovery_key_out:
        lines.append(f"Move {args.recovery_key_out} off this device now: with it, an export reveals everyone's ECG.")
    return "\n".join(lines)
