"""Record a person's ECG and store their template.

Sit down, rest your arms, and keep a finger of each hand on the electrodes for about 30 seconds. Files need 10 seconds
of clean signal in all. A second visit on another day (--add) makes recognition more reliable.
"""

import argparse
from dataclasses import asdict
from functools import partial
from shlex import quote

from edge_auth.api import EdgeAuth
from edge_auth.capture.enrolment import Progress
from edge_auth.cli import options
from edge_auth.cli.output import StatusLine, note, report_done, report_recovery_key
from edge_auth.enrolling import Enrolled
from edge_auth.errors import UsageError
from edge_auth.source import Source

EXAMPLE = """
edge-auth enroll --port /dev/ttyUSB0
edge-auth enroll alice --badge 4711
edge-auth enroll alice --add --file monday-1.csv --file monday-2.csv
"""
BAR_WIDTH = 10
# In a pipe, a line of progress for each step of this many seconds.
STEP_S = 10


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_name(parser)
    options.add_source(parser, many_files=True)
    parser.add_argument("--door", help="on an office: at this door's sensor")
    parser.add_argument("--consent", action="store_true", help="record that the person has agreed to it")
    parser.add_argument("--badge", metavar="ID", help="the number that the door's reader sends for their badge")
    modes = parser.add_mutually_exclusive_group()
    add_mode = partial(modes.add_argument, dest="mode", action="store_const", default="new")
    add_mode("--add", const="add", help="record another visit of someone who is enrolled")
    add_mode("--replace", const="replace", help="start afresh; badge, PIN and rules stay")
    parser.add_argument("--model", metavar="BUNDLE", help="a model bundle other than the store's default")
    parser.add_argument(
        "--force", action="store_true", help="enrol an ECG that is unlike this person's, or too like other members'"
    )


def run(args: argparse.Namespace) -> int:
    auth, source = EdgeAuth(args.store), options.source(args)
    if args.door and source != Source():
        raise UsageError("--door takes that door's sensor as it is set up. Leave out the other options of a source.")
    with StatusLine() as status:

        def show_key(enrolled: Enrolled) -> None:
            status.erase()
            report_recovery_key(args, asdict(enrolled), _in_words(enrolled, args.mode))

        enrolled = auth.enroll(
            options.name(args),
            auth.sensor(args.door) if args.door else source,
            badge=args.badge,
            mode=args.mode,
            model=args.model,
            force=args.force,
            consent=args.consent,
            on_progress=partial(_show, status),
            on_recovery_key=show_key,
        )
    if not enrolled.recovery_key:
        report_done(args, asdict(enrolled), _in_words(enrolled, args.mode))
    for warning in enrolled.warnings:
        note(warning)
    if enrolled.was_damaged:
        note(
            "The damaged record may have held a suspension, an expiry or a schedule, so they are suspended. Set their "
            f"badge, PIN and rules again, then run `edge-auth access {quote(enrolled.name)} --resume`."
        )
    elif enrolled.suspended:
        note(f"They are still suspended. `edge-auth access {quote(enrolled.name)} --resume` ends that.")
    return 0


def _in_words(enrolled: Enrolled, mode: str) -> str:
    if mode == "add":
        return f"Added visit {enrolled.visits} of {enrolled.name}."
    return f"Enrolled {enrolled.name}{f' with badge {enrolled.badge}' if enrolled.badge else ''}."


def _show(status: StatusLine, progress: Progress) -> None:
    clean_s = int(min(progress.clean_s, progress.target_s))
    bar = "#" * int(BAR_WIDTH * clean_s / progress.target_s)
    advice = progress.hint or "Hold still."
    status.show(
        f"[{bar:<{BAR_WIDTH}}] {clean_s:2}/{progress.target_s:.0f} s  {advice}",
        gist=f"{clean_s // STEP_S * STEP_S} of {progress.target_s:.0f} s. {advice}",
    )
