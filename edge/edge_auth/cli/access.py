"""Show or change how and when a person may come in. A running door applies a change at once. Times are those of the
door's time zone."""

import argparse
import getpass
import sys
from datetime import datetime
from typing import Any, cast

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.errors import UsageError
from edge_auth.members.changes import AccessChanges
from edge_auth.members.listing import Listing, access_in_words

EXAMPLE = """edge-auth access alice --schedule "mon-fri 08:00-18:00" --expires 2030-03-31
edge-auth access alice --suspend
edge-auth access bob --new --badge 4712 --pin"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--new", action="store_true", help="add a person who has no ECG, for badge and PIN")

    def pair(key: str, flag: str, undo_flag: str, undo_help: str, undone: object = None, **setting: Any) -> None:
        group = parser.add_mutually_exclusive_group()
        group.add_argument(flag, dest=key, default=argparse.SUPPRESS, **setting)
        group.add_argument(
            undo_flag, dest=key, default=argparse.SUPPRESS, action="store_const", const=undone, help=undo_help
        )

    pair("badge", "--badge", "--no-badge", "withdraw the badge", metavar="ID", help="give a badge, or another one")
    pair("schedule", "--schedule", "--no-schedule", "allow any time", metavar="HOURS", help="allow these hours only")
    pair("expires", "--expires", "--no-expiry", "never expire", metavar="DATE", help="the last day or moment allowed")
    pair("suspended", "--suspend", "--resume", "end a suspension", False, action="store_true", help="refuse for now")
    pair(
        "pin", "--pin", "--no-pin", "withdraw the PIN", action="store_true", help="ask for a PIN to use with the badge"
    )


def run(args: argparse.Namespace) -> int:
    auth, settings = EdgeAuth(args.store), AccessChanges.__annotations__
    changes = cast(AccessChanges, {key: value for key, value in vars(args).items() if key in settings})
    if changes.get("pin"):
        changes["pin"] = _ask_for_pin()
    person = auth.access(args.name, new=args.new, **changes)
    report = output.report_done if changes or args.new else output.report
    data = {key: getattr(person, key) for key in ("name", *settings)}
    report(args, data, output.table([("name", person.name), *access_in_words(person).items()]))
    _point_out_dead_ends(person, auth.clock.wall_time(auth.clock.now()) or datetime.now())
    return 0


def _ask_for_pin() -> str:
    """Never an argument, which other users and the shell's history would see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline(100).strip()
    try:
        pin, again = getpass.getpass("New PIN: "), getpass.getpass("Once more: ")
    except EOFError:
        raise UsageError("No PIN was typed. Nothing was changed.") from None
    if pin != again:
        raise UsageError("The two PINs differ. Nothing was changed; try again.")
    return pin


def _point_out_dead_ends(person: Listing, now: datetime) -> None:
    if person.pin and not person.badge:
        output.note("A PIN works only after a badge. Give one with --badge.")
    if not (person.visits or person.pin):
        output.note("With neither an ECG nor a PIN, this person cannot come in. Use `edge-auth enroll` or --pin.")
    if person.expires and datetime.fromisoformat(person.expires) < now:
        output.note("That expiry lies in the past.")
