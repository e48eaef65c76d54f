"""Run the door service until it is stopped: a badge names a person, the ECG confirms, and the lock is released."""

import argparse
import logging
import signal
import sys
from pathlib import Path

from edge_auth.cli import output
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config, read_lock
from edge_auth.door.hardware.lock import relock
from edge_auth.door.install import setup
from edge_auth.door.install.check import check, is_unstable, stable_name
from edge_auth.door.install.system_files import CONFIG_FILE, UNIT_NAME
from edge_auth.errors import UsageError
from edge_auth.store.location import store_folder

EXAMPLE = """edge-auth door --config door.toml --check
edge-auth door --config door.toml
sudo edge-auth door --config door.toml --setup"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, default=CONFIG_FILE, metavar="FILE", help="the door file (default: %(default)s)"
    )
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--check", action="store_true", help="only check the file; no device is opened")
    job.add_argument("--setup", action="store_true", help="install and start the door as a systemd service")
    job.add_argument("--relock", action="store_true", help="only switch the relay off, as systemd does after any stop")
    parser.add_argument("--root", type=Path, metavar="DIR", help="with --setup: write below DIR, and start nothing")


def run(args: argparse.Namespace) -> int:
    if args.root and not args.setup:
        raise UsageError("--root belongs to --setup. Add that, or leave --root out.")
    job = _check if args.check else _set_up if args.setup else _relock if args.relock else _serve
    job(args, Document.read(args.config))
    return 0


def _check(args: argparse.Namespace, document: Document) -> None:
    warnings = check(document, read_config(document))
    verdict = f"{document.path} is valid{', with the warnings above' if warnings else ''}."
    output.report(args, {"valid": True, "warnings": warnings}, "\n".join([*warnings, verdict]))


def _relock(args: argparse.Namespace, document: Document) -> None:
    if lock := read_lock(document):
        relock(lock)
    output.report(args, {"locked": bool(lock)}, "Locked." if lock else "This door has no lock of its own.")


def _serve(args: argparse.Namespace, document: Document) -> None:
    config = read_config(document)
    # Imported late, so that --relock works without NumPy and the model.
    from edge_auth.door.service import DoorService

    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge_auth").setLevel(logging.INFO)
    service = DoorService(config, store_folder(args.store))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda *_: service.stop())
    # Ctrl-Z would freeze a release.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    service.run()
    output.report(args, {"stopped": True}, "The door service has stopped.")


def _set_up(args: argparse.Namespace, document: Document) -> None:
    if sys.stdin.isatty() and not args.json:
        document = _offer_stable_names(document)
    config = read_config(document)
    warnings = check(document, config)
    if not args.root:
        setup.require_installable()
    earlier_store = None if args.root else setup.owners_store(store_folder(args.store))
    files = setup.write_files(document.text, config, args.root or Path("/"))
    lines = [*warnings, *(f"Wrote {file}" for file in files)]
    if earlier_store is None:
        lines += ["Nothing was started. On the door's computer, set-up goes on with:", *setup.COMMANDS]
    else:
        if setup.copy_store(earlier_store):
            lines.append(f"Copied the people of {earlier_store}. The door does not use that store; you can delete it.")
        setup.activate()
        lines.append(f"The door is running; `journalctl -fu {UNIT_NAME}` follows it.")
        lines.append("Add a person with: sudo edge-auth enroll NAME --badge NUMBER")
    output.report(args, {"files": files, "warnings": warnings, "started": not args.root}, "\n".join(lines))


def _offer_stable_names(document: Document) -> Document:
    for port in filter(is_unstable, read_config(document).ports.values()):
        if stable := stable_name(port):
            output.note(f"{port} can be another device after a replug. Install it as {stable}? [Y/n]")
            if not sys.stdin.readline().strip().lower().startswith("n"):
                document = document.with_text_value(port, stable)
    return document
