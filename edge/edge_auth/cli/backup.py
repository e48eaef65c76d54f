"""Write a backup now: the members, the rules, the site and the log, for the recovery key's eyes only.

Give the folder once. From then on the door service, or `edge-auth site run`, writes one there every day. To restore
one, see `edge-auth-keys rotate --restore`.
"""

import argparse
from dataclasses import asdict

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.cli.parsing import whole
from edge_auth.errors import UsageError

EXAMPLE = "edge-auth backup --to /media/stick/edge-auth"


def configure(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--to", metavar="DIR", help="the folder, best on other media")
    where.add_argument("--stop", action="store_true", help="make no more by themselves")
    parser.add_argument("--every-days", type=whole(1), metavar="N", help="with --to (default: 1)")
    parser.add_argument(
        "--keep", type=whole(1), metavar="N", help="with --to: remove all but the newest N (default: 14)"
    )


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    limits = {key: value for key in ("every_days", "keep") if (value := getattr(args, key))}
    if limits and not args.to:
        raise UsageError("--every-days and --keep belong to --to. Give the folder too.")
    if args.stop:
        auth.stop_backups()
        output.report_done(args, {"stopped": True}, "No more backups are made by themselves.")
        return 0
    done = auth.backup(args.to, **limits)
    lines = [f"Backed up {output.count(done.people)} and {done.log_entries} entries of the log to {done.file}."]
    if done.must_enrol:
        lines.append(f"After a restore, these would have to enrol again: {output.names(done.must_enrol)}.")
    output.report_done(args, asdict(done), "\n".join(lines))
    return 0
