"""The two kinds of thread around the state machine. Whatever can block or fail runs in one of them."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from edge_auth.door.messages import Health, Input, Part
from edge_auth.errors import DeviceError, describe

Post = Callable[[Input], None]
Job = TypeVar("Job")

POLL_S = 0.5
# An adapter that has not looked at its device for this long cannot tell how old the waiting input is.
STALL_S = 3.0
MAX_WAITING_JOBS = 1000


class Adapter(threading.Thread, ABC):
    """Keeps one device in use: `serve` is called again whenever it fails, so a device can be replugged at any time."""

    retry_s = 0.5
    # How long the thread may go without a `beat` before it counts as hung; None is for ever.
    patience_s: float | None = None

    def __init__(self, part: Part, post: Post) -> None:
        super().__init__(name=part, daemon=True)
        self.part = part
        self.post = post
        self.stopping = threading.Event()
        # Called before each connection. It raises while the device may not be this part's own.
        self.guard: Callable[[], None] = lambda: None
        self._beat_s = time.monotonic()

    @abstractmethod
    def serve(self) -> None:
        """Open the device, call `connected`, and use it until `stopping` is set."""

    @property
    def is_working(self) -> bool:
        """Alive, and not hung."""
        return self.is_alive() and (self.patience_s is None or time.monotonic() - self._beat_s < self.patience_s)

    def beat(self) -> float:
        """Show that the thread is turning, and return the time at which it last did."""
        earlier_s, self._beat_s = self._beat_s, time.monotonic()
        return earlier_s

    def input_time(self) -> float:
        """Call after every read, even an empty one. Returns the earliest time at which what was read can have come.

        After a stall, as when the service was stopped, this raises instead. The device is then opened afresh, which
        drops all that has queued up in the kernel.
        """
        earlier_s = self.beat()
        if (gap_s := self._beat_s - earlier_s) > STALL_S:
            raise DeviceError(f"not read for {gap_s:.0f} s, so what came meanwhile is dropped")
        return earlier_s

    def connected(self) -> None:
        self.beat()
        self.post(Health(self.part))

    def stop(self) -> None:
        self.stopping.set()

    def run(self) -> None:
        while not self.stopping.is_set():
            self.beat()
            try:
                self.guard()
                self.serve()
            except Exception as error:  # drivers raise all sorts, and none may take the exit button down
                hint = ". Check its cable." if isinstance(error, OSError) else ""
                self.post(Health(self.part, describe(error) + hint))
                self.stopping.wait(self.retry_s)


class Worker(threading.Thread, Generic[Job]):
    """Does jobs in order. While it is stuck, further jobs are turned away, so that nobody ever waits for it.

    One job may take `patience_s` before the worker counts as hung; None is for ever.
    """

    def __init__(self, name: str, do: Callable[[Job], None], patience_s: float | None = None) -> None:
        super().__init__(name=name, daemon=True)
        self._do = do
        self._patience_s = patience_s
        self._jobs: queue.SimpleQueue[tuple[Job] | None] = queue.SimpleQueue()
        self._started_s: float | None = None

    @property
    def is_working(self) -> bool:
        """Alive, and not hung."""
        started_s = self._started_s
        is_hung = started_s and self._patience_s and time.monotonic() - started_s >= self._patience_s
        return self.is_alive() and not is_hung

    def offer(self, job: Job) -> bool:
        """Returns whether the job was taken."""
        has_room = self._jobs.qsize() < MAX_WAITING_JOBS
        if has_room:
            self._jobs.put((job,))
        return has_room

    def stop(self) -> None:
        """End once the waiting jobs are done."""
        self._jobs.put(None)

    def run(self) -> None:
        while waiting := self._jobs.get():
            self._started_s = time.monotonic()
            self._do(*waiting)
            self._started_s = None
