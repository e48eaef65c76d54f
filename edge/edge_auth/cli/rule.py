"""Show or change who may use which door, and when.

A door that no rule covers admits every member. Once a rule does, it admits only those whom a rule lets in. A door's own
rules take the place of those for every door. A member's own dates and hours apply on top.
"""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.errors import UsageError

EXAMPLE = """
edge-auth rule add --door workshop --group inducted
edge-auth rule add --group students --schedule "mon-fri 08:00-18:00"
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("add", "remove"), help="without one, show them")
    parser.add_argument("--door", help="default: every door that has no rule of its own")
    parser.add_argument("--group", help="default: everybody")
    parser.add_argument("--schedule", metavar="HOURS", help="default: always")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    if args.action:
        edit = auth.add_rule if args.action == "add" else auth.remove_rule
        found = edit(door=args.door, group=args.group, schedule=args.schedule)
    elif args.door or args.group or args.schedule:
        raise UsageError("Say what to do with that rule: `edge-auth rule add` or `edge-auth rule remove`.")
    else:
        found = auth.rules()
    lines = list(map(str, found.rules))
    if found.open_to_all:
        lines.append(f"Without a rule, and so for every member: {', '.join(found.open_to_all)}.")
    data = {"rules": [rule._asdict() for rule in found.rules], "open_to_all": found.open_to_all}
    (output.report_done if args.action else output.report)(args, data, "\n".join(lines))
    return 0
