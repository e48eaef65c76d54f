"""Make recovery keys, and give people new keys without calling them back to the sensor.

Run this away from the door, on a computer that you trust. It uses no network.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from edge_auth.cli import parsing
from edge_auth.cli.output import count, names, report, table
from edge_auth.errors import UsageError
from edge_auth.rotation import envelope
from edge_auth.rotation.parcel import Parcel
from edge_auth.store.keypairs import KeyKind, PrivateKey, PublicKey, check_new_key_file

EXAMPLES = {
    "new": "edge-auth-keys new --out recovery.key",
    "public": "edge-auth-keys public --recovery-key recovery.key --out recovery.key.pub",
    "inspect": "edge-auth-keys inspect door.export --recovery-key recovery.key",
    "rotate": "edge-auth-keys rotate door.export --recovery-key recovery.key --out door.rotation",
}


def main(argv: Sequence[str] | None = None) -> int:
    return parsing.run_program(lambda _: build_parser(), sys.argv[1:] if argv is None else argv)


def build_parser() -> argparse.ArgumentParser:
    parser, commands = parsing.new_program("edge-auth-keys", __doc__, "\n".join(EXAMPLES.values()))

    def command(run: parsing.Run) -> argparse.ArgumentParser:
        name, summary = run.__name__, str(run.__doc__)
        added: argparse.ArgumentParser = commands.add_parser(name, help=summary)
        parsing.describe(added, summary, EXAMPLES[name], run)
        if run is not new:
            added.add_argument(
                "--recovery-key", type=Path, required=run is not inspect, metavar="FILE", help="your recovery key"
            )
        return added

    command(new).add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="its public half goes to FILE.pub"
    )
    command(public).add_argument("--out", type=Path, required=True, metavar="FILE", help="where to write it")
    command(inspect).add_argument("file", type=Path, metavar="FILE", help="an export or a rotation bundle")
    rotating = command(rotate)
    add, add_model = rotating.add_argument, rotating.add_mutually_exclusive_group().add_argument
    add("file", type=Path, metavar="FILE", help="from `edge-auth export`")
    add("--out", type=Path, metavar="FILE", help="the rotation bundle, for `edge-auth apply`")
    add("--dry-run", action="store_true", help="say what would happen, and write nothing")
    add("--only", action="append", metavar="NAME", help="rotate this person and not everyone; may be repeated")
    add_model("--model", type=Path, metavar="BUNDLE", help="move people to this model")
    add_model("--latest-model", action="store_true", help="move people to the model that this release ships")
    add("--for", type=Path, dest="device", metavar="DEVICE.pub", help="for another device than the exporting one")
    add("--new-recovery-public-key", type=Path, metavar="FILE", help="make the device trust this key from now on")
    return parser


def new(args: argparse.Namespace) -> int:
    """Make a recovery key and its public half"""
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


def public(args: argparse.Namespace) -> int:
    """Write the public half of a recovery key, to set up another device"""
    key = _recovery_key(args).public
    KeyKind.RECOVERY_PUBLIC.write(args.out, key.raw)
    data = {"fingerprint": key.fingerprint, "public_key_file": args.out}
    report(args, data, f"Wrote the public half of recovery key {key.fingerprint} to {args.out}.")
    return 0


def inspect(args: argparse.Namespace) -> int:
    """Check a file, and with the recovery key list the people in an export"""
    from edge_auth_tools.keys.rotation import open_export

    received = envelope.read(args.file)
    is_export = received.kind is envelope.Kind.EXPORT
    data: dict[str, object] = {"kind": received.kind.name.lower(), "addressee": received.addressee}
    lines = [
        f"An intact {'export for recovery key' if is_export else 'rotation bundle for device'} {received.addressee}."
    ]
    if args.recovery_key and is_export:
        parcel = open_export(received, _recovery_key(args))
        people = [
            {
                "name": entry.person.name,
                "visits": len(entry.person.visits),
                "models": entry.person.models,
                "must_enrol": not entry.complete,
            }
            for entry in parcel.entries
        ]
        data |= {"device": parcel.source.fingerprint, "revision": parcel.revision, "people": people}
        data |= {"exported_at": parcel.exported_at, "damaged": parcel.damaged}
        lines += [f"From device {parcel.source.fingerprint}, revision {parcel.revision}.", _people_table(parcel)]
    elif args.recovery_key:
        if received.signer != _recovery_key(args).public.signing:
            raise UsageError(f"{args.file} was signed by another recovery key. Do not apply it.")
        lines.append("It was signed by this recovery key. Only the device can read it.")
    report(args, data, "\n".join(lines))
    return 0


def rotate(args: argparse.Namespace) -> int:
    """Turn an export into a bundle of new keys for a device"""
    from edge_auth.model.bundle import Bundle, default_bundle
    from edge_auth_tools.keys import rotation

    if not (args.out or args.dry_run):
        raise UsageError("Give --out FILE for the rotation bundle, or --dry-run.")
    new_key = args.new_recovery_public_key
    result = rotation.rotate(
        args.file,
        _recovery_key(args),
        None if args.dry_run else args.out,
        only=args.only,
        model=Bundle.load(args.model) if args.model else default_bundle() if args.latest_model else None,
        device=args.device and PublicKey(KeyKind.DEVICE.read(args.device)),
        new_recovery_key=new_key and PublicKey(KeyKind.RECOVERY_PUBLIC.read(new_key)),
    )
    lines = [f"New keys for {count(len(result.rotated))} of device {result.source}, for device {result.device}."]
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


def _recovery_key(args: argparse.Namespace) -> PrivateKey:
    return PrivateKey(KeyKind.RECOVERY.read(args.recovery_key))


def _people_table(parcel: Parcel) -> str:
    rows = [("NAME", "VISITS", "MODEL", "")]
    for entry in parcel.entries:
        person, remark = entry.person, "" if entry.complete else "must enrol again"
        rows.append((person.name, str(len(person.visits)), ", ".join(person.models), remark))
    return table(rows + [(name, "-", "-", "damaged; must enrol again") for name in parcel.damaged])
