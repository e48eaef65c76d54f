"""Show or change how and when people may come in. A running door applies a change at once. Times are those of the
door's time zone."""

import argparse
import getpass
import sys
from datetime import datetime
from functools import partial
from typing import Any, cast

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.cli.group import require_group
from edge_auth.errors import UsageError
from edge_auth.members.listing import Listing, access_in_words
from edge_auth.members.rules import OFFICE
from edge_auth.members.settings import AccessChanges

EXAMPLE = """edge-auth access alice --schedule "mon-fri 08:00-18:00" --expires 2030-03-31
edge-auth access alice --suspend
edge-auth access alice --lost-badge 4711 --add-badge 4713
edge-auth access --in-group students --expires 2030-07-31
edge-auth access bob --new --badge 4712 --pin"""
JSON_FIELDS = (
    "name",
    "badge",
    "schedule",
    "expires",
    "suspended",
    "pin",
    "badges",
    "lost_badges",
    "starts",
    "groups",
    "doors",
    "code",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="one person or several; all are changed, or none")
    parser.add_argument("--in-group", metavar="GROUP", help="everybody in this group")
    parser.add_argument("--new", action="store_true", help="add a person who has no ECG, for badge and PIN")

    def pair(key: str, flag: str, undo_flag: str, undo_help: str, undone: object = None, **setting: Any) -> None:
        group = parser.add_mutually_exclusive_group()
        group.add_argument(flag, dest=key, default=argparse.SUPPRESS, **setting)
        group.add_argument(
            undo_flag, dest=key, default=argparse.SUPPRESS, action="store_const", const=undone, help=undo_help
        )

    pair("badge", "--badge", "--no-badge", "withdraw all badges", metavar="ID", help="give a badge in place of all")
    add = partial(parser.add_argument, default=argparse.SUPPRESS)
    add("--add-badge", metavar="ID", help="give a further badge, or give back one that was found")
    add("--remove-badge", metavar="ID", help="withdraw one badge")
    add("--lost-badge", metavar="ID", help="withdraw it, and raise an alarm if it is shown")
    add("--add-group", metavar="GROUP", help="put them in a group")
    add("--remove-group", metavar="GROUP", help="take them out of one")
    add("--no-code", dest="code", action="store_const", const=None, help="withdraw a visitor's code")
    pair(
        "doors",
        "--door",
        "--all-doors",
        "every door that the rules allow",
        action="append",
        metavar="DOOR",
        help="only this door; repeatable",
    )
    pair("starts", "--starts", "--no-start", "valid at once", metavar="DATE", help="the first day or moment allowed")
    pair("schedule", "--schedule", "--no-schedule", "allow any time", metavar="HOURS", help="allow these hours only")
    pair("expires", "--expires", "--no-expiry", "never expire", metavar="DATE", help="the last day or moment allowed")
    pair("suspended", "--suspend", "--resume", "end a suspension", False, action="store_true", help="refuse for now")
    pair(
        "pin", "--pin", "--no-pin", "withdraw the PIN", action="store_true", help="ask for a PIN to use with the badge"
    )


def run(args: argparse.Namespace) -> int:
    auth, settings = EdgeAuth(args.store), AccessChanges.__annotations__
    changes = cast(AccessChanges, {key: value for key, value in vars(args).items() if key in settings})
    if bool(args.names) == bool(args.in_group):
        raise UsageError("Give one or more names, or --in-group.")
    names = args.names or [person.name for person in auth.search(group=args.in_group, count=sys.maxsize).people]
    if not names:
        raise UsageError(f"Nobody is in the group {args.in_group}. `edge-auth group` lists them.")
    if "remove_group" in changes:
        require_group(auth, args.remove_group)
    if changes.get("pin"):
        if len(names) > 1:
            raise UsageError("A PIN is one person's. Give it to each in turn.")
        changes["pin"] = _ask_for_pin()
    people = auth.access_many(names, new=args.new, **changes)
    if changes.get("suspended") and auth.door_rules().door_id != OFFICE:
        output.note("That holds at this door only. To shut them out of every door, suspend them on the office.")
    report = output.report_done if changes or args.new else output.report
    data = [{key: getattr(person, key) for key in JSON_FIELDS} for person in people]
    if len(args.names) == 1:
        report(args, data[0], output.table([("name", people[0].name), *access_in_words(people[0]).items()]))
        _point_out_dead_ends(people[0], auth.clock.wall_time(auth.clock.now()) or datetime.now())
    else:
        headings = ["NAME", *map(str.upper, access_in_words(people[0]))]
        rows = ([person.name, *access_in_words(person).values()] for person in people)
        report(args, {"people": data}, output.table([headings, *rows]))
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
    if not (person.visits or person.pin or person.code):
        output.note("With neither an ECG nor a PIN, this person cannot come in. Use `edge-auth enroll` or --pin.")
    if person.expires and datetime.fromisoformat(person.expires) < now:
        output.note("That expiry lies in the past.")
