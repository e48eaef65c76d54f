"""Run the door service until it is stopped: a badge names a person, the ECG confirms, and the lock is released."""

import argparse
import logging
import re
import signal
import sys
from importlib import import_module
from pathlib import Path

from edge_auth.cli import output
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config, read_lock
from edge_auth.door.hardware.lock import relock
from edge_auth.door.hardware.port_names import is_stable, sharing, stable_name
from edge_auth.door.install import setup
from edge_auth.door.install.check import check
from edge_auth.door.install.system_files import CONFIG_FILE, UNIT_NAME
from edge_auth.door.loop import DoorLoop, is_under_systemd
from edge_auth.errors import ServiceError, UsageError, describe
from edge_auth.store.location import store_folder
from edge_auth_bridge.errors import needs_extra

EXAMPLE = """edge-auth door --config door.toml --check
sudo edge-auth door --config door.toml --self-test
sudo edge-auth door --config door.toml --setup --web
edge-auth door --config door.toml"""

LOOPBACK = "127.0.0.1"
REPORT_FILE = Path("self-test.txt")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, default=CONFIG_FILE, metavar="FILE", help="the door file (default: %(default)s)"
    )
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--check", action="store_true", help="only check the file; no port or line is taken")
    job.add_argument("--self-test", action="store_true", help="try each part in turn; asks before it moves the lock")
    job.add_argument("--setup", action="store_true", help="install and start the door as a systemd service")
    job.add_argument("--relock", action="store_true", help="only switch the relay off, as systemd does after any stop")
    parser.add_argument("--report", type=Path, metavar="FILE", help=f"of --self-test (default: {REPORT_FILE})")
    options = parser.add_argument_group("with --setup")
    options.add_argument(
        "--web",
        action=argparse.BooleanOptionalAction,
        help="also run the admin page, or no longer (default: as before)",
    )
    options.add_argument(
        "--web-host", type=_host, metavar="ADDRESS", help=f"where the page listens (default: as before, or {LOOPBACK})"
    )
    options.add_argument("--root", type=Path, metavar="DIR", help="write below DIR, and start nothing")


def run(args: argparse.Namespace) -> int:
    if not args.setup and (args.root or args.web_host or args.web is not None):
        raise UsageError("--root, --web and --web-host belong to --setup. Add that, or leave them out.")
    if args.web_host and args.web is False:
        raise UsageError("--no-web removes the admin page, so it takes no --web-host. Leave one of them out.")
    if args.report and not args.self_test:
        raise UsageError("--report belongs to --self-test. Add that, or leave --report out.")
    if args.self_test:
        from edge_auth.cli import door_self_test

        return door_self_test.run(args, Document.read(args.config), args.report or REPORT_FILE)
    job = _check if args.check else _set_up if args.setup else _relock if args.relock else _serve
    job(args)
    return 0


def _host(text: str) -> str:
    # It goes into the unit, where other signs mean something.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*|[0-9A-Fa-f.]*(:[0-9A-Fa-f.]*){2,}", text):
        raise argparse.ArgumentTypeError("give an IP address or a name with no port, or 0.0.0.0 for every network")
    return text


def _check(args: argparse.Namespace) -> None:
    document = Document.read(args.config)
    warnings = check(document, read_config(document))
    verdict = f"{document.path} is valid{', with the warnings above' if warnings else ''}."
    output.report(args, {"valid": True, "warnings": warnings}, "\n".join([*warnings, verdict]))


def _relock(args: argparse.Namespace) -> None:
    document = Document.salvage(args.config)
    if lock := read_lock(document):
        relock(lock)
    elif "osdp" not in document.content:
        read_config(Document.read(args.config))  # raises: the table is missing or lost, and nothing was locked
    output.report(args, {"locked": bool(lock)}, "Locked." if lock else "This door has no lock of its own.")


def _serve(args: argparse.Namespace) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge_auth").setLevel(logging.INFO)
    service = _service(args.config, store_folder(args.store))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda *_: service.stop())
    # Ctrl-Z would freeze a release.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    service.run()
    output.report(args, {"stopped": True}, "The door service has stopped.")


def _service(config_file: Path, store: Path) -> DoorLoop:
    try:
        config = read_config(Document.read(config_file))
        # Imported late, so that --relock and the way out work without NumPy and the model.
        from edge_auth.door.service import DoorService

        return DoorService(config, store)
    except Exception as error:
        # At a terminal somebody reads the error. systemd would start us again and again, with the exit button dead.
        if not is_under_systemd() or isinstance(error, ServiceError):
            raise
        from edge_auth.door.way_out import WayOut

        return WayOut(config_file, store, describe(error))


def _set_up(args: argparse.Namespace) -> None:
    document, root = Document.read(args.config), args.root or Path("/")
    if sys.stdin.isatty() and not args.json:
        document = _offer_stable_names(document)
    config = read_config(document)
    warnings = check(document, config)
    web_host, web_commands = _web_page(args, setup.installed_web_host(root))
    if not args.root:
        setup.require_installable()
    earlier_store = None if args.root else setup.owners_store(store_folder(args.store))
    files = setup.write_files(document, config, root, web_host)
    lines = [*warnings, *(f"Wrote {file}" for file in files)]
    commands = [*setup.door_commands(config), *web_commands]
    if earlier_store is None:
        lines += ["Nothing was started. On the door's computer, set-up goes on with:", *commands]
    else:
        if setup.copy_store(earlier_store):
            lines.append(f"Copied the people of {earlier_store}. The door does not use that store; you can delete it.")
        setup.activate(commands)
        lines.append(f"The door is running; `journalctl -fu {UNIT_NAME}` follows it.")
        lines.append("Add a person with: sudo edge-auth enroll NAME --badge NUMBER")
        if web_host:
            lines += ["", setup.web_greeting()]
    data = {"files": files, "warnings": warnings, "started": not args.root, "web_host": web_host}
    output.report(args, data, "\n".join(lines))


def _web_page(args: argparse.Namespace, installed_host: str | None) -> tuple[str | None, tuple[str, ...]]:
    """Where the admin page is to listen, if anywhere, and the commands that see to it."""
    if args.web is False or not (args.web or args.web_host or installed_host):
        return None, setup.NO_WEB_COMMANDS if installed_host else ()
    with needs_extra("web"):
        import_module("fastapi")
        import_module("uvicorn")
    return args.web_host or installed_host or LOOPBACK, setup.WEB_COMMANDS


def _offer_stable_names(document: Document) -> Document:
    ports = read_config(document).ports
    for name, port in ports.items():
        # A name that has already passed to another part's device must not be fixed to that device.
        if not is_stable(port) and not sharing(name, ports) and (stable := stable_name(port)):
            output.note(f"{port} can be another device after a replug. Install it as {stable}? [Y/n]")
            if not sys.stdin.readline().strip().lower().startswith("n"):
                document = document.with_text_value(port, stable)
    return document
