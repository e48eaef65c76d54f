"""Give a visitor a code to type at the keypad, with no badge. It is shown only once. Without a name, list them.

It works from now to the end of today, or on the day that it starts. `edge-auth access NAME --no-code` withdraws it.
"""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = """
edge-auth visitor plumber --one-use
edge-auth visitor "Guest speaker" --starts "2030-03-01 17:00" --expires "2030-03-01 22:00"
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the visitor")
    parser.add_argument("--starts", metavar="DATE", help="the first day or moment")
    parser.add_argument("--expires", metavar="DATE", help="the last day or moment")
    parser.add_argument("--one-use", action="store_true", help="it opens one door, once")
    parser.add_argument("--door", action="append", help="only this door; repeatable")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    if args.name is None:
        people = auth.visitors()
        rows = [(each.name, each.starts or "-", each.expires or "-", each.code or "-") for each in people]
        text = output.table([("NAME", "STARTS", "EXPIRES", "CODE"), *rows]) if rows else "No visitor has a code."
        output.report(args, {"people": [vars(each) for each in people]}, text)
        return 0
    visitor = auth.add_visitor(
        args.name, starts=args.starts, expires=args.expires, one_use=args.one_use, doors=args.door
    )
    person = visitor.person
    when = f"{f'from {person.starts} ' if person.starts else ''}until {person.expires}".replace("T", " ")
    where = ", ".join(visitor.doors) or "no door yet, as no rule lets in the group visitors"
    text = f"The code of {person.name} is {visitor.code}, followed by #.\nIt is for {person.code} {when}, at: {where}."
    data = {
        "name": person.name,
        "code": visitor.code,
        "starts": person.starts,
        "expires": person.expires,
        "doors": visitor.doors,
    }
    output.report(args, data, text)
    return 0
