"""Show who is enrolled. VISITS counts enrolled visits, plus those learned from strong matches or taught by a PIN."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import print_csv, report, table
from edge_auth.members.listing import Listing

EXAMPLE = "edge-auth list\nedge-auth list --csv > members.csv"
HEADINGS = ("NAME", "BADGE", "VISITS", "KEY AGE", "MODEL", "NOTES")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--csv", action="store_true", help="print CSV, which `edge-auth import` reads back")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    if args.csv:
        print_csv(args, auth.members_csv())
        return 0
    people = auth.people()
    text = table([HEADINGS, *map(_row, people)]) if people else f"Nobody is enrolled in {auth.folder}."
    report(args, {"store": auth.folder, "people": [vars(person) for person in people]}, text)
    return 0


def _row(person: Listing) -> tuple[str, ...]:
    if person.damaged:
        return (person.name, "-", "-", "-", "-", "DAMAGED: enrol again with --replace")
    notes = (
        person.suspended and "suspended",
        person.blocked and f"blocked after {person.failures} failures",
        person.pin and ("PIN blocked" if person.pin_blocked else "PIN"),
        person.code and f"code: {person.code}",
        person.starts and f"starts {person.starts}",
        person.expires and f"expires {person.expires}",
        person.schedule,
        person.groups and f"in {', '.join(person.groups)}",
        person.doors and f"only {', '.join(person.doors)}",
        person.lost_badges and f"lost {', '.join(person.lost_badges)}",
        person.tightened and "tighter threshold",
        person.visits and not person.rotatable and "no sealed beat set",
    )
    added = person.learned_visits + person.taught_visits
    return (
        person.name,
        ", ".join(person.badges) or "-",
        f"{person.visits}+{added}" if added else str(person.visits),
        "-" if person.key_age_days is None else f"{person.key_age_days} d",
        ", ".join(person.models) or "-",
        "; ".join(str(note) for note in notes if note),
    )
