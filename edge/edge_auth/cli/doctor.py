"""Show a sensor's or a file's signal, and say what is wrong with it and how to put that right.

Exit code 0 means a usable ECG, 3 an unusable one, and 2 that the sensor or file cannot be read.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path

from edge_auth.cli import options, watching
from edge_auth.doctor import diagnose
from edge_auth.errors import UnusableSignalError
from edge_auth_bridge.errors import needs_extra

EXAMPLE = """
edge-auth doctor --port /dev/ttyUSB0
edge-auth doctor --file ecg.csv --plot ecg.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument(
        "--seconds",
        type=options.positive,
        help="how long to watch (default: until the signal is good, at most 30 s; all of a file)",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="save a picture: .png, .jpg or .pdf")
    parser.add_argument("--force", action="store_true", help="replace the picture if it exists")


def run(args: argparse.Namespace) -> int:
    source = options.source(args)
    with watching.stoppable(), ExitStack() as stack:
        if args.plot:
            with needs_extra("files"):
                from edge_auth.doctor.picture import new_picture

            save_picture = stack.enter_context(new_picture(args.plot, overwrite=args.force))
        with watching.progress(source, "Listening") as watch:
            checkup = diagnose(source, seconds=args.seconds, watch=watch, store=args.store)
        if args.plot:
            save_picture(checkup)
    saved = f"Saved the picture as {args.plot}." if args.plot else None
    watching.report(args, checkup, {"plot": args.plot}, saved)
    return watching.exit_code(checkup) or (0 if checkup.usable else UnusableSignalError.exit_code)
