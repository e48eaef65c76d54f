"""Turn an export into an update with new keys for a device."""

import argparse
from dataclasses import asdict
from pathlib import Path

from edge_auth.cli.output import count, names, report
from edge_auth.errors import UsageError
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth.store.keypairs import KeyKind, PublicKey
from edge_auth_tools.keys import rotation
from edge_auth_tools.keys.commands import options

EXAMPLE = "edge-auth-keys rotate door.export --recovery-key recovery.key --out door.rotation"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_recovery_key(parser)
    add, add_model = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("files", type=Path, nargs="+", metavar="FILE", help="an export or a backup; of several, the newest is taken")
    add("--out", type=Path, metavar="FILE", help="the update, for `edge-auth apply`")
    add("--dry-run", action="store_true", help="say what would happen, and write nothing")
    add("--only", action="append", metavar="NAME", help="rotate this person and not everyone; may be repeated")
    add_model("--model", type=Path, metavar="BUNDLE", help="move people to this model")
    add_model("--latest-model", action="store_true", help="move people to the model that this release ships")
    add("--for", type=Path, dest="device", metavar="DEVICE.pub", help="for another device than the exporting one")
    add("--restore", action="store_true", help="with --for: that device takes this one's place, log and doors")
    add("--new-recovery-public-key", type=Path, metavar="FILE", help="make the device trust this key from now on")


def run(args: argparse.Namespace) -> int:
    if not (args.out or args.dry_run):
        raise UsageError("Give --out FILE for the update, or --dry-run.")
    new_key, recovery_key = args.new_recovery_public_key, options.recovery_key(args)
    file = rotation.newest(args.files, recovery_key) if args.files[1:] else args.files[0]
    result = rotation.rotate(
        file,
        recovery_key,
        None if args.dry_run else args.out,
        only=args.only,
        model=Bundle.load(args.model) if args.model else default_bundle() if args.latest_model else None,
        device=args.device and PublicKey(KeyKind.DEVICE.read(args.device)),
        new_recovery_key=new_key and PublicKey(KeyKind.RECOVERY_PUBLIC.read(new_key)),
        restore=args.restore,
    )
    lines = [f"The newest is {file}."] if args.files[1:] else []
    lines.append(f"New keys for {count(len(result.rotated))} of device {result.source}, for device {result.device}.")
    if result.doors:
        lines.append(f"The office passes new keys on to: {', '.join(result.doors)}. Check that you know each of them.")
    if result.moved:
        lines.append(f"The model changes to {result.model} for {count(len(result.moved))}.")
    if result.outdated:
        lines.append(f"An earlier release's model stays for {count(len(result.outdated))}. --latest-model moves them.")
    if result.must_enrol:
        lines.append(f"Must enrol again, and keep their old keys until then: {', '.join(result.must_enrol)}.")
    if result.lost_visits:
        lines.append(f"Lose a visit that cannot be re-keyed: {names(result.lost_visits)}.")
    lines.append(
        "This was a dry run; nothing was written."
        if args.dry_run
        else f"Nothing changes until you run `edge-auth apply {args.out.name}` on the device."
    )
    report(args, asdict(result) | {"out": None if args.dry_run else args.out}, "\n".join(lines))
    return 0
