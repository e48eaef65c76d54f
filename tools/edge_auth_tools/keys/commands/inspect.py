"""Check a file, and with the recovery key list the people in an export."""

import argparse
from pathlib import Path

from edge_auth.cli.output import report, table
from edge_auth.errors import UsageError
from edge_auth.rotation import envelope
from edge_auth.rotation.parcel import Parcel
from edge_auth_tools.keys.commands import options
from edge_auth_tools.keys.rotation import open_export

EXAMPLE = "edge-auth-keys inspect door.export --recovery-key recovery.key"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an export or a rotation bundle")
    options.add_recovery_key(parser, required=False)


def run(args: argparse.Namespace) -> int:
    received = envelope.read(args.file)
    is_export = received.kind is envelope.Kind.EXPORT
    data: dict[str, object] = {"kind": received.kind.name.lower(), "addressee": received.addressee}
    lines = [
        f"An intact {'export for recovery key' if is_export else 'rotation bundle for device'} {received.addressee}."
    ]
    if args.recovery_key and is_export:
        parcel = open_export(received, options.recovery_key(args))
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
        if received.signer != options.recovery_key(args).public.signing:
            raise UsageError(f"{args.file} was signed by another recovery key. Do not apply it.")
        lines.append("It was signed by this recovery key. Only the device can read it.")
    report(args, data, "\n".join(lines))
    return 0


def _people_table(parcel: Parcel) -> str:
    rows = [("NAME", "VISITS", "MODEL", "")]
    for entry in parcel.entries:
        person, remark = entry.person, "" if entry.complete else "must enrol again"
        rows.append((person.name, str(len(person.visits)), ", ".join(person.models), remark))
    return table(rows + [(name, "-", "-", "damaged; must enrol again") for name in parcel.damaged])
