"""The self-test's report, which is meant for a public bug report.

It has no member, badge, signal or heart rate. Of the door file it has numbers and switches, and none of the free text,
such as paths, which hold serial numbers and login names.
"""

import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from edge_auth.door.config.document import Document
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.hardware.port_names import is_stable, usb_device
from edge_auth.door.self_test.steps import Result
from edge_auth.errors import UsageError
from edge_auth.store.clock import is_synchronised
from edge_auth.store.private_files import file_errors, write_private
from edge_auth.text import printable

TITLE = "edge-auth door self-test"

_LIBRARIES = ("edge-auth", "pyserial", "gpiod", "paho-mqtt", "libosdp")
_MODEL_FILE = Path("/sys/firmware/devicetree/base/model")
_KEYS_WITH_FIXED_WORDS = ("kind", "sensor")
_PATH = re.compile(r"(?<![\w/])/(?!dev/gpiochip|boot/|dev/serial/by-path\b(?!/))[^\s\"]*[^\s\".,:;)]")


def require_free(path: Path) -> None:
    """Raise unless a report can be written there. An earlier one may be replaced, and nothing else."""
    with file_errors("write", path):
        if path.exists():
            with path.open("rb") as file:
                if file.read(len(TITLE)) != TITLE.encode():
                    raise UsageError(f"{path} exists, and is no report of a self-test. Give another --report FILE.")
    write_report(path, f"{TITLE}\nIt did not finish.\n")


def write_report(path: Path, text: str) -> None:
    write_private(path, text.encode())
    path.chmod(0o644)


def report(document: Document, config: DoorConfig, warnings: Sequence[str], results: Sequence[Result]) -> str:
    sections = {
        "Results": [f"{result.part}: {result.outcome}. {_public(result.detail, document)}" for result in results],
        "Warnings": [_public(warning, document) for warning in warnings] or ["None"],
        "Door file": list(_tables(document, config)),
        "Computer": list(_computer()),
    }
    blocks = ["\n  ".join([heading, *map(printable, lines)]) for heading, lines in sections.items()]
    return "\n\n".join([TITLE, *blocks]) + "\n"


def _public(message: str, document: Document) -> str:
    """The message with a placeholder for each text of the door file, and for any other path."""
    texts = {str(document.path): "<door file>"} | {
        value: f"<{name}.{key}>"
        for name, table in document.content.items()
        for key, value in table.items()
        if isinstance(value, str) and key not in (*_KEYS_WITH_FIXED_WORDS, "id", "name", "discovery_prefix")
    }
    whole_texts = "|".join(rf"(?<!\w){re.escape(text)}(?!\w)" for text in sorted(texts, key=len, reverse=True))
    return _PATH.sub("<path>", re.sub(whole_texts, lambda found: texts[found[0]], message))


def _tables(document: Document, config: DoorConfig) -> Iterator[str]:
    for name, table in document.content.items():
        shown = {
            key: "..." if isinstance(value, str) and key not in _KEYS_WITH_FIXED_WORDS else str(value).lower()
            for key, value in table.items()
        }
        if port := config.ports.get(name):
            shown["port"] = f"({_adapter(port)}, {'a stable' if is_stable(port) else 'an unstable'} name)"
        yield f"[{name}] " + ", ".join(f"{key} = {value}" for key, value in shown.items())


def _adapter(port: str) -> str:
    if folder := usb_device(port):
        return "USB " + ":".join((folder / name).read_text().strip() for name in ("idVendor", "idProduct"))
    return "not USB" if Path(port).exists() else "absent"


def _computer() -> Iterator[str]:
    with suppress(OSError):
        yield _MODEL_FILE.read_text().rstrip("\0")
    with suppress(OSError):
        yield platform.freedesktop_os_release()["PRETTY_NAME"]
    yield f"Linux {platform.release()} on {platform.machine()}, Python {platform.python_version()}"
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            yield f"{library} {version(library)}"
    yield f"The clock is {'' if is_synchronised() else 'not '}synchronised"
