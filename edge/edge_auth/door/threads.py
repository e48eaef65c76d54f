"""The two kinds of thread around the state machine. Whatever can block or fail runs in one of them."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from edge_auth.door.messages import Health, Input, Part
from edge_auth_bridge.errors import EdgeAuthError

Post = Callable[[Input], None]
Job = TypeVar("Job")

POLL_S = 0.5
MAX_WAITING_JOBS = 1000


class Adapter(threading.Thread, ABC):
    """Keeps one device in use: `serve` is called again whenever it fails, so a device can be replugged at any time."""

    retry_s = 0.5

    def __init__(self, part: Part, post: Post) -> None:
        super().__init__(name=part, daemon=True)
        self.part = part
        self.post = post
        self.stopping = threading.Event()

    @abstractmethod
    def serve(self) -> None:
        """Open the device, call `connected`, and use it until `stopping` is set."""

    def connected(self) -> None:
        self.post(Health(self.part))

    def stop(self) -> None:
        self.stopping.set()

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self.serve()
            except Exception as error:  # drivers raise all sorts, and none may take the exit button down
                hint = ". Check its cable." if isinstance(error, OSError) else ""
                self.post(Health(self.part, describe(error) + hint))
                self.stopping.wait(self.retry_s)


class Worker(threading.Thread, Generic[Job]):
    """Does jobs in order. While it is stuck, further jobs are turned away, so that nobody ever waits for it."""

    def __init__(self, name: str, do: Callable[[Job], None]) -> None:
        super().__init__(name=name, daemon=True)
        self._do = do
        self._jobs: queue.SimpleQueue[tuple[Job, float] | None] = queue.SimpleQueue()
        self._offered_s = 0.0

    @property
    def lag_s(self) -> float:
        """How long ago the job in hand was offered."""
        return time.monotonic() - self._offered_s

    def offer(self, job: Job) -> bool:
        has_room = self._jobs.qsize() < MAX_WAITING_JOBS
        if has_room:
            self._jobs.put((job, time.monotonic()))
        return has_room

    def stop(self) -> None:
        self._jobs.put(None)

    def run(self) -> None:
        while waiting := self._jobs.get():
            job, self._offered_s = waiting
            self._do(job)


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, EdgeAuthError | OSError) else f"{type(error).__name__}: {error}"
