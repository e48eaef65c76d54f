"""Save a sensor's signal, or convert a recording, to a file that --file and edge-auth-train read with no options.

The file is health data in the clear, and only you can read it. Ctrl-C or an unplug keeps the signal so far.
"""

import argparse
from pathlib import Path

from edge_auth.cli import options, watching
from edge_auth.doctor import record

EXAMPLE = """
edge-auth record --port /dev/ttyUSB0 --seconds 60 --out visit.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="where to save the recording")
    parser.add_argument("--seconds", type=options.positive, help="how long to record (default: 30; all of a file)")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def run(args: argparse.Namespace) -> int:
    source = options.source(args)
    with watching.stoppable(), watching.progress(source, "Recording") as watch:
        checkup = record(source, args.out, seconds=args.seconds, overwrite=args.force, watch=watch, store=args.store)
    watching.report(args, checkup, {"out": args.out}, f"Saved {checkup.recording.seconds:.1f} s as {args.out}.")
    return watching.exit_code(checkup)
