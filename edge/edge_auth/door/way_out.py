"""What runs when the whole door cannot: the lock and the exit button, with no NumPy, no model and no store."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_auth.audit.entry import Event, Note
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_way_out
from edge_auth.door.config.tables import Wiring
from edge_auth.door.listener import Listener
from edge_auth.door.loop import ACTOR, DoorLoop, tell_systemd
from edge_auth.door.parts import build_parts
from edge_auth.text import printable
from edge_auth_bridge.errors import EdgeAuthError


class WayOut(DoorLoop):
    """Lets nobody in, and tells systemd, the log and `edge-auth status` of the `cause`."""

    def __init__(self, config_file: Path, store_folder: Path, cause: str) -> None:
        wiring = _usable_wiring(config_file)
        super().__init__(wiring, partial(_append_to_log, store_folder))
        extent = "Only the exit button works" if wiring.lock and wiring.exit_button else "Nothing works"
        self._problem = printable(
            f"{extent}, until you mend this and run `sudo edge-auth door --setup`: {' '.join(cause.splitlines())}"
        )
        self._faults["door"] = self._problem
        self._threads.append(Listener(store_folder, None, self._state, lambda _: self._problem.rstrip(".")))

    def run(self) -> None:
        tell_systemd(f"STATUS={self._problem}")
        self._note(Note(Event.FAULT, detail=self._problem))
        super().run()


def _usable_wiring(config_file: Path) -> Wiring:
    with suppress(EdgeAuthError):
        wiring = read_way_out(Document.salvage(config_file))
        # Without gpiod, a USB relay can still be kept off.
        for usable in (wiring, replace(wiring, exit_button=None)):
            with suppress(EdgeAuthError):
                build_parts(usable, post=lambda _message: None)
                return usable
    return Wiring()


def _append_to_log(store_folder: Path, note: Note) -> None:
    # Imported in the writer's thread, which outlives any error: the install may be what is broken.
    from edge_auth.api import EdgeAuth

    EdgeAuth(store_folder, actor=ACTOR).append_to_log(note)
