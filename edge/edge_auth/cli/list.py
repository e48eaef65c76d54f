"""Show who is enrolled. VISITS counts enrolled visits, plus those learned from strong matches or taught by a PIN."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import report, table
from edge_auth.members.listing import Listing

EXAMPLE = "edge-auth list"
HEADINGS = ("NAME", "BADGE", "VISITS", "KEY AGE", "MODEL", "NOTES")


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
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
        person.expires and f"expires {person.expires}",
        person.schedule,
        person.tightened and "tighter threshold",
        person.visits and not person.rotatable and "no sealed beat set",
    )
    added = person.learned_visits + person.taught_visits
    return (
        person.name,
        person.badge or "-",
        f"{person.visits}+{added}" if added else str(person.visits),
        "-" if person.key_age_days is None else f"{person.key_age_days} d",
        ", ".join(person.models) or "-",
        "; ".join(str(note) for note in notes if note),
    )
