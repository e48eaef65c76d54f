"""The kernel's side of gpiod, in terms of voltages. Settings and events are gpiod's own classes."""

import threading
import time
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace


class FakeChip:
    """The lines of a Pi 4's header. Its files lie below `root`."""

    def __init__(self, root):
        self.root = root
        self.install({0: "pinctrl-bcm2711"})
        self.paths = []  # of the chips whose lines were asked for
        self.levels = defaultdict(lambda: True)  # inputs are pulled up
        self.driven = defaultdict(list)  # every level that an output has had
        self.requests = {}

    def install(self, labels, model="Raspberry Pi 4 Model B"):
        files = {f"dev/gpiochip{number}": label for number, label in labels.items()}
        for path in self.root.glob("dev/gpiochip*"):
            path.unlink()
        for name, text in (files | {"sys/firmware/devicetree/base/model": f"{model}\0"}).items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def open(self, path):
        info = SimpleNamespace(label=Path(path).read_text())
        return nullcontext(SimpleNamespace(get_info=lambda: info))

    def request_lines(self, path, config, consumer=None, event_buffer_size=None):
        self.paths.append(path)
        [(lines, settings)] = config.items()
        if any(line in self.requests for line in lines):
            raise OSError(16, "Device or resource busy")
        return FakeRequest(self, lines, settings)

    def set(self, line, is_high, at_ns=None):
        self.levels[line] = is_high
        if request := self.requests.get(line):
            request.report_edge(line, time.monotonic_ns() if at_ns is None else at_ns)

    def press(self, line):
        self.set(line, False)
        self.set(line, True)

    def send_wiegand(self, frames, d0_line, d1_line):
        """All at once, as they would lie in the kernel's buffer for a thread that was held up."""
        at_ns = time.monotonic_ns()
        with self.requests[d0_line].changed:
            for frame in frames:
                for bit in frame:
                    at_ns += 2_000_000
                    for is_high, after_ns in ((False, 0), (True, 50_000)):
                        self.set(d1_line if bit == "1" else d0_line, is_high, at_ns + after_ns)
                at_ns += 200_000_000


class FakeRequest:
    def __init__(self, chip, lines, settings):
        self._chip, self._lines, self._settings = chip, lines, settings
        self._events = []
        self.changed = threading.Condition()
        for line in lines:
            chip.requests[line] = self
            if settings.direction.name == "OUTPUT":
                self.set_value(line, settings.output_value)

    def set_value(self, line, value):
        self._chip.levels[line] = (value.name == "ACTIVE") != self._settings.active_low
        self._chip.driven[line].append(self._chip.levels[line])

    def get_value(self, line):
        from gpiod.line import Value

        return Value.ACTIVE if self._chip.levels[line] != self._settings.active_low else Value.INACTIVE

    def report_edge(self, line, at_ns):
        from gpiod import EdgeEvent

        edge = "RISING" if self.get_value(line).name == "ACTIVE" else "FALLING"
        if self._settings.edge_detection.name in (edge, "BOTH"):
            with self.changed:
                self._events.append(EdgeEvent(EdgeEvent.Type[f"{edge}_EDGE"].value, at_ns, line, 0, 0))
                self.changed.notify()

    def wait_edge_events(self, timeout):
        with self.changed:
            return bool(self.changed.wait_for(lambda: self._events, timeout))

    def read_edge_events(self):
        with self.changed:
            events, self._events = self._events[:64], self._events[64:]
        return events

    def release(self):
        for line in self._lines:
            del self._chip.requests[line]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()
