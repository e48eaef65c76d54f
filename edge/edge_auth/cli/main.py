"""Recognise a person from a finger ECG, offline.

Exit codes: 0 accepted or done, 1 rejected, 2 wrong usage or set-up, 3 no usable ECG, 4 locked out.
"""

import argparse
import atexit
import gc
import os
from collections.abc import Sequence
from pathlib import Path

from edge_auth.cli.parsing import Program

COMMANDS = {
    "demo": "Try it with simulated people; no hardware, no set-up",
    "enroll": "Record a person's ECG and store their template",
    "verify": "Check that the person at the sensor is who they claim to be",
    "identify": "Find out who, of a small group, is at the sensor",
    "list": "Show who is enrolled",
    "visits": "Show a person's visits, or remove one",
    "import": "Add and change people from a spreadsheet",
    "rename": "Give a person another name",
    "delete": "Erase a person",
    "forget": "Erase a person, and their name in the log",
    "disclose": "Show all that is held on a person",
    "unblock": "Lift a lockout",
    "access": "Set people's badges, groups, hours, dates, suspension or PIN",
    "visitor": "Give a visitor a code for the keypad",
    "group": "Show the groups, or put people in one",
    "rule": "Show or change who may use which door, and when",
    "holiday": "Show or change the days on which weekly hours do not apply",
    "period": "Show or change the hours in which a door is open, or takes a badge alone",
    "unlock": "Release a door's lock now",
    "hold": "Hold a door open until a time",
    "lock": "End a hold or an open period",
    "lockdown": "Let nobody in, or end that",
    "status": "Show what needs attention",
    "log": "Show or export the audit log",
    "doctor": "Find what is wrong with a sensor or recording, with a live trace",
    "record": "Save a recording to a file",
    "door": "Run, check or set up the door service",
    "site": "Run several doors from one member list",
    "serve": "Serve the admin page and its HTTP API",
    "init": "Make a store and choose its recovery key",
    "model": "Show or choose the store's default model",
    "export": "Write the store's people to a file for the offline key tool",
    "backup": "Write a backup with the log, now and from now on",
    "apply": "Take in new keys from the offline key tool, or a site's file",
    "restore": "Accept a store or log that was put back from a backup",
}
EXAMPLE = """
edge-auth demo
edge-auth enroll --port /dev/ttyUSB0
edge-auth verify --port /dev/ttyUSB0
"""


def main(argv: Sequence[str] | None = None) -> int:
    """The entry point of `edge-auth`. Returns the exit code."""
    # The arrays here are tiny. NumPy's idle worker threads would only burn a tenth of a second on each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The interpreter's last search for garbage would be a tenth of a whole `verify`, and every file is closed by then.
    atexit.register(gc.freeze)
    # Imports make objects that last, and searching those every 700 would be another twentieth.
    gc.set_threshold(50_000)
    return program().main(argv)


def program() -> Program:
    return Program("edge-auth", __doc__, EXAMPLE, "edge_auth.cli", COMMANDS, [add_store])


def add_store(parser: argparse.ArgumentParser, default: object) -> None:
    where = "the store (default: EDGE_AUTH_STORE, else the door's, else your own)"
    parser.add_argument("--store", type=_folder, default=default, metavar="DIR", help=where)


def _folder(text: str) -> Path:
    # An unset shell variable must not turn the current folder into a store.
    if not text:
        raise argparse.ArgumentTypeError("the folder's name is empty")
    return Path(text)
