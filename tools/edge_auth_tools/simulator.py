"""Serve a recording or a simulated person on a pseudo-terminal, whose path is printed first."""

import argparse
import json
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_auth.cli.parsing import Parser, whole
from edge_auth.text import printable
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.protocols.table import PROTOCOLS
from edge_auth_bridge.recording import FASTEST_RATE_HZ, Recording
from edge_auth_bridge.simulator.person import simulate
from edge_auth_bridge.simulator.terminal import SimulatedSensor

_PERSON_S = 300
_PERSON_RATE_HZ = 1000
_YEAR_S = 365 * 86_400

EXAMPLE = """
edge-auth-sim --person 1 --link /tmp/ecg &
edge-auth enroll --port /tmp/ecg

edge-auth-sim --file recording.txt --rate 250 --sensor sparkfun
"""


def main(argv: Sequence[str] | None = None) -> int:
    return _parser().main(argv)


def _parser() -> Parser:
    parser = Parser(prog="edge-auth-sim")
    parser.describe(__doc__, EXAMPLE)
    parser.add_version(_show_version)
    parser.set_defaults(run=_serve)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--file", type=Path, help="a recording in any format that edge-auth reads")
    source.add_argument("--person", type=whole(0), default=0, metavar="N", help="a simulated person (default: 0)")
    parser.add_argument("--visit", type=whole(0), default=0, metavar="N", help="the same person on another day")
    parser.add_argument("--rate", type=_rate, metavar="HZ", help="the file's sample rate, if it holds none")
    parser.add_argument("--channel", help="the file's channel")
    parser.add_argument("--recording", type=whole(1), metavar="N", help="which one, in a file that holds several")
    parser.add_argument(
        "--sensor",
        "--protocol",
        choices=list(PROTOCOLS),
        default="edge-auth",
        metavar="NAME",
        help="the board to imitate: %(choices)s (default: %(default)s)",
    )
    parser.add_argument(
        "--sensor-rate",
        type=_rate,
        metavar="HZ",
        help="the board's sample rate (default: its usual one; sparkfun and bitalino set their own)",
    )
    parser.add_argument("--link", type=Path, metavar="PATH", help="also offer the port under this name")
    parser.add_argument("--once", action="store_true", help="lift the fingers at the end instead of starting again")
    parser.add_argument("--seconds", type=whole(0), metavar="S", help="unplug after this time (default: until Ctrl-C)")
    parser.add_json()
    return parser


def _show_version(args: argparse.Namespace) -> int:
    from importlib.metadata import version

    release = version("edge-auth")
    print(json.dumps({"version": release}) if args.json else f"edge-auth-sim {release}")
    return 0


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 1 <= float(text) <= FASTEST_RATE_HZ:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a rate from 1 to {FASTEST_RATE_HZ} Hz")


def _serve(args: argparse.Namespace) -> int:
    recording = _recording(args)
    # `kill` is the usual end of a simulator in the background, and must remove the link too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        SimulatedSensor(recording, args.sensor, rate_hz=args.sensor_rate, loop=not args.once) as sensor,
        _linked(args.link, sensor.port) as port,
    ):
        facts = {"port": port, "sensor": args.sensor, "rate_hz": sensor.rate_hz}
        print(json.dumps(facts) if args.json else printable(port), flush=True)
        if sys.stderr.isatty():
            print(f"Serving as {args.sensor} at {sensor.rate_hz:g} Hz. Ctrl-C unplugs it.", file=sys.stderr)
        time.sleep(min(_YEAR_S if args.seconds is None else args.seconds, _YEAR_S))
    return 0


def _recording(args: argparse.Namespace) -> Recording:
    if args.file is None:
        return simulate(args.person, _PERSON_S, _PERSON_RATE_HZ, args.visit)
    from edge_auth_bridge.files import read_recording

    return read_recording(args.file, rate_hz=args.rate, channel=args.channel, recording=args.recording)


@contextmanager
def _linked(link: Path | None, port: str) -> Iterator[str]:
    if link is None:
        yield port
        return
    try:
        # A simulator that was killed outright leaves a link to a terminal that is gone, or that is ours now.
        if (
            link.is_symlink()
            and link.readlink().parent == Path(port).parent
            and (not link.exists() or link.samefile(port))
        ):
            link.unlink()
        link.symlink_to(port)
    except OSError as error:
        raise FileError(f"Cannot make the link {link}: {error.strerror}. Choose another name for --link.") from error
    try:
        yield str(link)
    finally:
        link.unlink(missing_ok=True)
