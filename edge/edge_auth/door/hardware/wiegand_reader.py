"""A Wiegand reader, with or without a keypad. Its 50 microsecond pulses are caught and timed by the kernel."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from edge_auth.door import wiegand
from edge_auth.door.config.tables import WiegandInput
from edge_auth.door.hardware import gpio
from edge_auth.door.hardware.entries import EntryCollector, Reader
from edge_auth.door.messages import BadgeShown, Part, Unreadable
from edge_auth.door.threads import POLL_S, Post

if TYPE_CHECKING:
    from gpiod import EdgeEvent

FRAME_GAP_S = 0.025  # bits follow each other after about 2 ms


class WiegandReader(Reader):
    """Tells a card's frame from a key's by its length."""

    def __init__(self, part: Part, table: WiegandInput, post: Post) -> None:
        super().__init__(part, post)
        self._table = table

    def serve(self) -> None:
        keys = EntryCollector(Part.KEYPAD)
        with gpio.request_pulses(self._table.chip, [self._table.d0_line, self._table.d1_line]) as request:
            self.connected()
            while not self.stopping.is_set():
                pulses = gpio.edges(request, POLL_S)
                while 0 < len(pulses) < gpio.BUFFERED_EDGES and (more := gpio.edges(request, FRAME_GAP_S)):
                    pulses += more
                at_s = self.input_time()
                for frame in self._frames(pulses):
                    if badge := wiegand.decode_card(frame):
                        self.post_entries([BadgeShown(badge)], at_s)
                    elif key := wiegand.decode_key(frame):
                        self.post_entries(keys.feed(key, at_s), at_s)
                    elif frame:
                        self.post_entries([Unreadable(self.part, wiegand.why_unreadable(frame))], at_s)

    def _frames(self, pulses: "list[EdgeEvent]") -> Iterator[str]:
        """Split by the kernel's times, which hold however late this thread was woken."""
        frame, previous_ns = "", 0
        for pulse in sorted(pulses, key=lambda pulse: pulse.timestamp_ns):
            if frame and pulse.timestamp_ns - previous_ns > FRAME_GAP_S * 1e9:
                yield frame
                frame = ""
            frame += "1" if pulse.line_offset == self._table.d1_line else "0"
            previous_ns = pulse.timestamp_ns
        yield frame
