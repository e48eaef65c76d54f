"""Hold a door open for up to a day, or let a badge alone open it. It ends by itself, or with `edge-auth lock`."""

import argparse
from datetime import datetime, timedelta

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.cli.parsing import whole

EXAMPLE = """edge-auth hold front --until 18:00
edge-auth hold front --minutes 30 --badge-only"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("door", nargs="?", metavar="DOOR", help="needed if there are several")
    end = parser.add_mutually_exclusive_group(required=True)
    end.add_argument("--until", metavar="TIME", help='18:00, or "2030-03-01 02:00"')
    end.add_argument("--minutes", type=whole(1, 1440), metavar="N", help="for so long")
    parser.add_argument("--badge-only", action="store_true", help="stay locked, but ask for no ECG or PIN")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    until = timedelta(minutes=args.minutes) if args.minutes else args.until
    end = datetime.fromtimestamp(auth.hold_open(until, args.door, badge_only=args.badge_only)).astimezone(
        auth.clock.zone
    )
    text = f"{'A badge is enough' if args.badge_only else 'Open'} until {end:%a %H:%M}."
    output.report_done(args, {"until": end.isoformat(timespec="seconds")}, text)
    return 0
