"""The far ends of a reader and a relay on pseudo-terminals, for the demo and the tests."""

import os
import select
import tty
from pathlib import Path
from typing import Self

from edge_auth.door.hardware.lock import USB_OFF, USB_ON


class VirtualPort:
    """Stands behind a link, as a real device does under /dev/serial, so that it can be unplugged and come back."""

    def __init__(self, link: Path) -> None:
        self.link = link
        self._ends: tuple[int, ...] = ()
        self.plug()

    def plug(self) -> None:
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self.link.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self) -> None:
        self.link.unlink(missing_ok=True)
        ends, self._ends = self._ends, ()
        for end in ends:
            os.close(end)

    def send(self, data: bytes) -> None:
        os.write(self._ends[0], data)

    def receive(self, most_bytes: int, timeout_s: float) -> bytes:
        return os.read(self._ends[0], most_bytes) if select.select(self._ends[:1], [], [], timeout_s)[0] else b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()


class VirtualRelay(VirtualPort):
    """Hears what the service tells a USB relay."""

    def next_order(self, timeout_s: float) -> bool | None:
        """True for on, False for off, None if nothing was sent."""
        frame = self.receive(len(USB_ON), timeout_s)
        return {USB_ON: True, USB_OFF: False, b"": None}[frame]
