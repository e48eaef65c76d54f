"""A badge reader or keypad that sends lines of text over a serial port."""

from edge_auth.door.config.tables import SerialInput
from edge_auth.door.hardware.entries import EntryCollector, Reader
from edge_auth.door.hardware.serial_port import open_port
from edge_auth.door.messages import Part
from edge_auth.door.threads import POLL_S, Post


class SerialReader(Reader):
    """Takes one entry from each line."""

    def __init__(self, part: Part, table: SerialInput, post: Post) -> None:
        super().__init__(part, post)
        self._table = table

    def serve(self) -> None:
        collector = EntryCollector(self.part, rdm6300=self._table.rdm6300)
        with open_port(self._table.port, self._table.baud, POLL_S) as port:
            self.connected()
            while not self.stopping.is_set():
                text = port.read(port.in_waiting or 1).decode("ascii", errors="replace")
                at_s = self.input_time()
                self.post_entries(collector.feed(text, at_s), at_s)
