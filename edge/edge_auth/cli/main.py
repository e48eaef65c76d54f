"""Recognise a person from a finger ECG, offline.

Exit codes: 0 accepted or done, 1 rejected, 2 wrong usage or set-up, 3 no usable ECG, 4 locked out.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from edge_auth.cli import parsing

# Each is a module here with a docstring, EXAMPLE, configure(parser) and run(args). Only the chosen one is imported.
COMMANDS = {
    "demo": "Try it with simulated people; no hardware, no set-up",
    "enroll": "Record a person's ECG and store their template",
    "verify": "Check that the person at the sensor is who they claim to be",
    "identify": "Find out who, of a small group, is at the sensor",
    "list": "Show who is enrolled",
    "delete": "Erase a person",
    "unblock": "Lift a lockout",
    "access": "Set a person's badge, schedule, expiry, suspension or PIN",
    "log": "Show or export the audit log",
    "doctor": "Find what is wrong with a sensor or recording, with a live trace",
    "record": "Save a recording to a file",
    "door": "Run, check or set up the door service",
    "init": "Make a store and choose its recovery key",
    "export": "Write the store's people to a file for the offline key tool",
    "apply": "Take in new keys from the offline key tool",
}
EXAMPLE = """
edge-auth demo
edge-auth enroll --port /dev/ttyUSB0
edge-auth verify --port /dev/ttyUSB0
"""


def main(argv: Sequence[str] | None = None) -> int:
    # The arrays here are tiny. NumPy's idle worker threads would only burn a tenth of a second on each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return parsing.run_program(build_parser, sys.argv[1:] if argv is None else argv)


def build_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser, commands = parsing.new_program("edge-auth", __doc__, EXAMPLE)
    _add_store(parser, default=None)
    chosen = next((word for before, word in zip(["", *argv], argv, strict=False) if _is_command(before, word)), None)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name == chosen:
            module = import_module(f"edge_auth.cli.{name}")
            module.configure(command)
            _add_store(command, default=argparse.SUPPRESS)
            parsing.describe(command, module.__doc__, module.EXAMPLE, module.run)
    return parser


def _is_command(before: str, word: str) -> bool:
    return word in COMMANDS and before != "--store"


def _add_store(parser: argparse.ArgumentParser, default: object) -> None:
    where = "the store (default: EDGE_AUTH_STORE, else the door's, else your own)"
    parser.add_argument("--store", type=_folder, default=default, metavar="DIR", help=where)


def _folder(text: str) -> Path:
    # An unset shell variable must not turn the current folder into a store.
    if not text:
        raise argparse.ArgumentTypeError("the folder's name is empty")
    return Path(text)
