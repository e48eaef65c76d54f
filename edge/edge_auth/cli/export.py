"""Write the store's people to a file that only the recovery key opens.

It is the input of `edge-auth-keys rotate`, and the backup from which a new device is set up.
"""

import argparse
from dataclasses import asdict

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import count, names, report_done

EXAMPLE = "edge-auth export --out door.export"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="FILE", help="where to write the export")


def run(args: argparse.Namespace) -> int:
    exported = EdgeAuth(args.store).export(args.out)
    lines = [f"Exported {count(exported.people)} of device {exported.device} to {args.out}."]
    if exported.must_enrol:
        lines.append(f"Without a usable sealed beat set; enrol them again: {names(exported.must_enrol)}.")
    if exported.damaged:
        lines.append(f"Left out, as their records are damaged; enrol them again: {names(exported.damaged)}.")
    report_done(args, asdict(exported) | {"out": args.out}, "\n".join(lines))
    return 0
