"""Show the groups or the members of one, or put people in it. A group exists while a member or a rule has it."""

import argparse
import sys

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.errors import UsageError
from edge_auth.members.credentials import clean_group

EXAMPLE = """edge-auth group
edge-auth group inducted --add alice bob"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("group", nargs="?", metavar="GROUP")
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--add", nargs="+", metavar="NAME", help="put these people in it")
    change.add_argument("--remove", nargs="+", metavar="NAME", help="take them out")


def require_group(auth: EdgeAuth, group: str) -> None:
    """A misspelt group would seem to be taken from somebody who keeps it."""
    if clean_group(group) not in auth.groups():
        raise UsageError(f"There is no group {group}, so nothing was changed. `edge-auth group` lists them.")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    if args.group is None:
        if args.add or args.remove:
            raise UsageError("Name the group first, as in `edge-auth group inducted --add alice`.")
        groups = auth.groups()
        rows = [("GROUP", "MEMBERS"), *((group, str(size)) for group, size in groups.items())]
        output.report(args, {"groups": groups}, output.table(rows) if groups else "There are no groups.")
        return 0
    if args.add:
        auth.access_many(args.add, add_group=args.group)
    elif args.remove:
        require_group(auth, args.group)
        auth.access_many(args.remove, remove_group=args.group)
    names = [person.name for person in auth.search(group=args.group, count=sys.maxsize).people]
    report = output.report_done if args.add or args.remove else output.report
    report(args, {"group": args.group, "people": names}, f"In {args.group}: {output.names(names) or 'nobody'}.")
    return 0
