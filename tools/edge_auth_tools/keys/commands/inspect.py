"""Check a file, and with the recovery key list the people in an export."""

import argparse
from pathlib import Path

from edge_auth.cli.output import report, table
from edge_auth.errors import UsageError
from edge_auth.rotation import envelope
from edge_auth.rotation.payload import Payload
from edge_auth_tools.keys.commands import options
from edge_auth_tools.keys.rotation import open_export

EXAMPLE = "edge-auth-keys inspect door.export --recovery-key recovery.key"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an export or an update")
    options.add_recovery_key(parser, required=False)


def run(args: argparse.Namespace) -> int:
    received = envelope.read(args.file)
    is_export = received.kind is envelope.Kind.EXPORT
    data: dict[str, object] = {"kind": "export" if is_export else "rotation", "addressee": received.addressee}
    lines = [f"An intact {'export for recovery key' if is_export else 'update for device'} {received.addressee}."]
    if args.recovery_key and is_export:
        payload = open_export(received, options.recovery_key(args))
        people = [
            {
                "name": entry.member.name,
                "visits": len(entry.member.visits),
                "models": entry.member.models,
                "must_enrol": not entry.complete,
            }
            for entry in payload.entries
        ]
        data |= {"device": payload.source.fingerprint, "revision": payload.revision, "people": people}
        data |= {"exported_at": payload.exported_at, "damaged": payload.damaged}
        lines += [f"From device {payload.source.fingerprint}, revision {payload.revision}.", _people_table(payload)]
    elif args.recovery_key:
        if received.signer != options.recovery_key(args).public.signing:
            raise UsageError(f"{args.file} was signed by another recovery key. Do not apply it.")
        lines.append("It was signed by this recovery key. Only the device can read it.")
    report(args, data, "\n".join(lines))
    return 0


def _people_table(payload: Payload) -> str:
    rows = [("NAME", "VISITS", "MODEL", "")]
    for entry in payload.entries:
        member, remark = entry.member, "" if entry.complete else "must enrol again"
        rows.append((member.name, str(len(member.visits)), ", ".join(member.models), remark))
    return table(rows + [(name, "-", "-", "damaged; must enrol again") for name in payload.damaged])
