"""A badge reader or keypad that is a Linux input device, such as a USB keyboard.

The kernel's events are read directly, because the evdev package has no wheels and would need a compiler on the Pi.
"""

import fcntl
import select
import struct
from pathlib import Path

from edge_auth.door.config.tables import KeyboardInput
from edge_auth.door.hardware.entries import EntryCollector, Reader
from edge_auth.door.messages import Part
from edge_auth.door.threads import POLL_S, Post
from edge_auth.errors import DeviceError

# From linux/input.h and linux/input-event-codes.h.
INPUT_EVENT = struct.Struct("llHHi")
EVIOCGRAB = 0x40044590
EV_KEY = 1
RELEASED, PRESSED = 0, 1
SHIFT_KEYS = (42, 54)
_RUNS_OF_KEYS = {
    1: "*1234567890-",  # escape clears, like a keypad's star
    14: "*",  # backspace
    16: "QWERTYUIOP",
    28: "\n",
    30: "ASDFGHJKL",
    44: "ZXCVBNM",
    55: "*",
    71: "789-456+1230",
    96: "\n",
    0x200: "0123456789*#",  # telephone-style keypads
}
CHARACTERS = {code: character for first, run in _RUNS_OF_KEYS.items() for code, character in enumerate(run, first)}
# For keypads only: a reader that is made for a French layout holds Shift for every digit.
SHIFTED = {4: "#", 9: "*"}


class KeyboardReader(Reader):
    """Grabs the device, and takes key presses as on a US layout."""

    def __init__(self, part: Part, table: KeyboardInput, post: Post) -> None:
        super().__init__(part, post)
        self._path = Path(table.port)
        self._shifts_held: set[int] = set()

    def serve(self) -> None:
        try:
            self._read_keys()
        except OSError as error:
            raise DeviceError(
                f"Cannot use {self._path}: {error.strerror}. "
                "It must be plugged in and end in event-kbd, and this user needs the group input."
            ) from error

    def _read_keys(self) -> None:
        collector = EntryCollector(self.part)
        self._shifts_held.clear()
        with self._path.open("rb", buffering=0) as device:
            # Otherwise a keypad outside the door also types on this computer's console.
            fcntl.ioctl(device, EVIOCGRAB, 1)
            self.connected()
            while not self.stopping.is_set():
                is_ready = select.select([device], [], [], POLL_S)[0]
                text, at_s = self._typed(device.read(64 * INPUT_EVENT.size)) if is_ready else "", self.input_time()
                self.post_entries(collector.feed(text, at_s), at_s)

    def _typed(self, events: bytes) -> str:
        if not events:
            raise DeviceError("The device was unplugged.")
        text = ""
        for _, _, kind, code, value in INPUT_EVENT.iter_unpack(events):
            if kind == EV_KEY and code in SHIFT_KEYS:
                self._shifts_held.discard(code) if value == RELEASED else self._shifts_held.add(code)
            elif kind == EV_KEY and value == PRESSED:
                is_shifted = self._shifts_held and self.part is Part.KEYPAD and code in SHIFTED
                text += SHIFTED[code] if is_shifted else CHARACTERS.get(code, "")
        return text
