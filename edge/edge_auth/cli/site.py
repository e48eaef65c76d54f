"""Run several doors from one member list. The office owns the list; it is the first door's computer, or any other."""

import argparse
import getpass
import logging
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.cli.main import add_store
from edge_auth.cli.parsing import Parser, whole
from edge_auth.errors import UsageError
from edge_auth.results import Taken

if TYPE_CHECKING:
    from edge_auth.status import DoorStatus

EXAMPLE = """edge-auth site broker office.local --ca-file ca.pem --username office
edge-auth site add-door workshop workshop.pub --out workshop.invitation
edge-auth site join workshop.invitation
edge-auth site doors"""

_ROTATE = "To give it their templates, rotate the keys: `edge-auth export`, `edge-auth-keys rotate`, `edge-auth apply`."

Job = Callable[[EdgeAuth, argparse.Namespace], tuple[dict[str, object], str]]


def configure(parser: Parser) -> None:
    jobs = parser.add_subparsers(title="jobs", metavar="JOB", required=True)

    def job(name: str, do: Job, summary: str, *names: str) -> Callable[..., object]:
        own = jobs.add_parser(name, help=summary, description=summary)
        own.set_defaults(job=do)
        for each in names:
            own.add_argument(each.lower().removesuffix(".pub"), metavar=each)
        add_store(own, argparse.SUPPRESS)
        own.add_json(argparse.SUPPRESS)
        return own.add_argument

    job("doors", _doors, "Show each door's last contact, and whether it is up to date")
    add = job("broker", _broker, "Choose this device's MQTT broker, which invitations pass on")
    add("host", nargs="?", metavar="HOST")
    add("--none", action="store_true", help="use no broker, and carry files")
    add("--port", type=whole(1, 65_535), help="default: 8883, or 1883 without TLS")
    add("--no-tls", action="store_true", help="the account's password then travels in the clear")
    add("--ca-file", metavar="FILE", help="the certificate to trust, in place of the system's")
    add("--username", help="the account; its password is asked for")
    add = job("add-door", _add_door, "On the office: add a door, and write its invitation", "NAME", "DEVICE.pub")
    add("--out", required=True, metavar="INVITATION")
    add("--username", help="the door's own account on the broker; its password is asked for")
    job("remove-door", _remove_door, "On the office: stop trusting a door", "NAME")
    job("rename-door", _rename_door, "Give a door, or the office's own, another name", "NAME", "NEW_NAME")
    add = job("limit", _limit, "Have a door refuse everybody after too long without news", "NAME")
    add("--hours", type=float, help="without it, the limit is removed")
    add = job("join", _join, "On a door: obey the office that wrote this invitation", "INVITATION")
    add("--replace", action="store_true", help="even if that erases members, or leaves another site")
    add = job("update", _update, "On the office: write all that a door should hold, for `apply` there", "NAME")
    add("--out", required=True, metavar="FILE")
    add = job("report", _report, "On a door: write its log and condition, for `apply` on the office")
    add("--out", required=True, metavar="FILE")
    job("run", _run, "On an office without a door service: keep the link, backups and retention going")


def run(args: argparse.Namespace) -> int:
    data, text = args.job(EdgeAuth(args.store), args)
    (output.report if args.job is _doors else output.report_done)(args, data, text)
    return 0


def doors_table(doors: "Sequence[DoorStatus]") -> str:
    rows = [("DOOR", "LAST CONTACT", "UP TO DATE", "MODE", "SERVICE")]
    for door in doors:
        until = door.until_unix_s and f"until {output.moment(door.until_unix_s)}"
        mode = " ".join(filter(None, (door.mode.replace("_", " "), until or "", door.by and f"({door.by})")))
        contact = "here" if door.is_here else output.moment(door.last_contact_unix_s)
        up_to_date = "-" if door.is_here else "yes" if door.up_to_date else "no"
        rows.append((door.name, contact, up_to_date, mode, "running" if door.running else "-"))
    return output.table(rows)


def taken_in_words(taken: Taken) -> str:
    if taken.log_entries is not None:
        return f"Took the report of {taken.door}, with {taken.log_entries} new entries for the log."
    lacking = f" It cannot yet recognise the ECG of {taken.without_ecg} of them. {_ROTATE}" if taken.without_ecg else ""
    return f"This is the door {taken.door}, with {output.count(taken.people)}.{lacking}"


def _password(args: argparse.Namespace) -> str | None:
    """Never an argument, which other users and the shell's history would see."""
    if not args.username:
        return None
    try:
        return getpass.getpass("Its password: ") if sys.stdin.isatty() else sys.stdin.readline(1000).rstrip("\r\n")
    except EOFError:
        raise UsageError("No password was typed. Nothing was changed.") from None


def _doors(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    doors = auth.doors()
    return {"doors": [asdict(door) for door in doors]}, doors_table(doors)


def _broker(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    if bool(args.host) == args.none:
        raise UsageError("Give the broker's host, or --none.")
    account = {"username": args.username, "password": _password(args)}
    auth.set_broker(args.host, port=args.port, tls=not args.no_tls, ca_file=args.ca_file, **account)
    return {"broker": args.host}, f"{args.host} answers, and is now the broker." if args.host else "There is no broker."


def _add_door(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    without_ecg = auth.add_door(args.name, args.device, args.out, username=args.username, password=_password(args))
    lines = [f"Added {args.name}. Take {args.out} there, and run `edge-auth site join` with it."]
    if without_ecg:
        lines.append(f"It was not there when {output.count(without_ecg)} enrolled. {_ROTATE}")
    return {"door": args.name, "out": args.out, "without_ecg": without_ecg}, "\n".join(lines)


def _remove_door(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    auth.remove_door(args.name)
    return {
        "removed": args.name
    }, f"Removed {args.name}. Unless it is in contact, it goes on with the list that it has."


def _rename_door(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    auth.rename_door(args.name, args.new_name)
    return {"renamed": args.name, "door": args.new_name}, f"{args.name} is now {args.new_name}."


def _limit(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    auth.limit_silence(args.name, args.hours)
    words = f"refuses everybody after {args.hours:g} h" if args.hours else "goes on for ever"
    return {"door": args.name, "hours": args.hours}, f"Without news, {args.name} {words}."


def _join(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    taken = auth.join(args.invitation, replace=args.replace)
    return asdict(taken), taken_in_words(taken)


def _update(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    auth.write_update(args.name, args.out)
    return {"door": args.name, "out": args.out}, f"Take {args.out} to {args.name}, and run `edge-auth apply` with it."


def _report(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    entries = auth.write_report(args.out)
    return {
        "log_entries": entries,
        "out": args.out,
    }, f"Take {args.out} to the office, and run `edge-auth apply` with it."


def _run(auth: EdgeAuth, args: argparse.Namespace) -> tuple[dict[str, object], str]:
    auth.rules()  # to fail now, if there is no store
    logging.basicConfig(format="%(message)s")
    upkeep = auth.upkeep()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: upkeep.stop())
    upkeep.start()
    upkeep.join()
    return {"stopped": True}, "Stopped."
