"""The exit button and the door contact."""

from edge_auth.door.config.tables import ContactTable, ExitButtonTable
from edge_auth.door.hardware import gpio
from edge_auth.door.messages import DoorMoved, ExitPressed, Part
from edge_auth.door.threads import POLL_S, Adapter, Post


class ExitButton(Adapter):
    """Only the moment of pressing counts, so a jammed or miswired button cannot hold the door open."""

    def __init__(self, table: ExitButtonTable, post: Post) -> None:
        super().__init__(Part.EXIT_BUTTON, post)
        self._table = table

    def serve(self) -> None:
        with gpio.request_switch(self._table.chip, self._table.line, active_low=self._table.active_low) as request:
            self.connected()
            while not self.stopping.is_set():
                edges, at_s = gpio.edges(request, POLL_S), self.input_time()
                if any(edge.event_type is edge.Type.RISING_EDGE for edge in edges):
                    self.post(ExitPressed(at_s=at_s))


class DoorContact(Adapter):
    """Reports whether the door is open, at the start and at each change."""

    def __init__(self, table: ContactTable, post: Post) -> None:
        super().__init__(Part.CONTACT, post)
        self._table = table

    def serve(self) -> None:
        with gpio.request_switch(self._table.chip, self._table.line, active_low=self._table.active_low) as request:
            is_open = gpio.is_active(request, self._table.line)  # first, so that all that follows counts as a move
            self.connected()
            self.post(DoorMoved(is_open))
            while not self.stopping.is_set():
                for edge in gpio.edges(request, POLL_S):
                    self.post(DoorMoved(edge.event_type is edge.Type.RISING_EDGE))
