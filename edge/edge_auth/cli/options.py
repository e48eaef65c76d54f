"""Options that several commands share."""

import argparse
import math
from pathlib import Path

from edge_auth.cli.parsing import whole
from edge_auth.errors import UsageError
from edge_auth.source import Source


def positive(text: str) -> float:
    """An argparse type."""
    value = float(text)
    if not 0 < value < math.inf:
        raise ValueError(text)
    return value


def add_source(parser: argparse.ArgumentParser, *, many_files: bool = False) -> None:
    """Add the options that `source` reads."""
    group = parser.add_argument_group("source (default: the one sensor that is plugged in)")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--port", metavar="PATH", help="serial port of the sensor")
    repeat = "; repeat it for several of one visit" if many_files else ""
    where.add_argument("--file", type=Path, action="append", metavar="PATH", help=f"a recording{repeat}")
    group.add_argument("--sensor", metavar="KIND", help="the sensor's protocol, where it cannot be found out")
    group.add_argument("--baud", type=int, help="the port's speed, where it cannot be found out")
    group.add_argument("--rate", type=positive, metavar="HZ", help="samples a second, where it cannot be found out")
    group.add_argument("--channel", help="name or number of the channel that holds the ECG")
    group.add_argument("--recording", type=whole(1), metavar="N", help="which one, in a file that holds several")
    parser.set_defaults(many_files=many_files)


def source(args: argparse.Namespace) -> Source:
    """The signal that the options name."""
    files = tuple(args.file or ())
    if len(files) > 1 and not args.many_files:
        raise UsageError("This command reads one recording. Give --file once.")
    if args.recording and not files:
        raise UsageError("--recording chooses within a file. Give --file too, or leave it out.")
    return Source(args.port, files, args.sensor, args.baud, args.rate, args.channel, args.recording)


def add_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the person (default: your login name)")


def name(args: argparse.Namespace) -> str:
    """The NAME that was given, or else the login name."""
    if args.name is not None:
        return str(args.name)
    import getpass  # late, for a quicker `verify NAME`

    try:
        return getpass.getuser()
    except (KeyError, OSError) as error:
        raise UsageError("This account has no login name. Give the person's NAME.") from error


def add_strict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="aim at 0.1%% false matches instead of 1%%")
