"""Threads that read the store for the door: its mode, and what needs attention. Neither can hold the door up."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from edge_auth.api import EdgeAuth
from edge_auth.door.messages import ModeIs
from edge_auth.door.threads import Post
from edge_auth.errors import NoStoreError
from edge_auth.members.rules import Mode
from edge_auth.status import Status
from edge_auth.store.location import DATABASE_FILE, Watch

POLL_S = 0.25
RENEW_S = 1.0
IDLE_S = 10.0  # a period that begins is seen within this
STATUS_SOONEST_S, STATUS_LATEST_S = 2.0, 60.0


class _Watcher(threading.Thread):
    is_working = True  # a hold ends by itself when its watcher hangs, and a restart would cost the exit button

    def __init__(self, name: str, auth: EdgeAuth) -> None:
        super().__init__(name=name, daemon=True)
        self._auth = auth
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()


class ModeWatcher(_Watcher):
    """Posts the door's mode when the store changes, and every second while it is open."""

    def __init__(self, auth: EdgeAuth, post: Post) -> None:
        super().__init__("mode", auth)
        self._post = post

    def run(self) -> None:
        store, due_s = Watch(self._auth.folder / DATABASE_FILE), 0.0
        while not self._stopping.is_set():
            if store.has_changed() or time.monotonic() >= due_s:
                self._post(now := self._read(time.monotonic()))
                due_s = time.monotonic() + (IDLE_S if now.mode in (Mode.NORMAL, Mode.LOCKDOWN) else RENEW_S)
            self._stopping.wait(POLL_S)

    def _read(self, at_s: float) -> ModeIs:
        try:
            regime = self._auth.door_rules().regime
        except NoStoreError:
            return ModeIs(Mode.NORMAL)
        except Exception:  # each claim logs what is wrong with the store
            return ModeIs(None)
        return ModeIs(regime.mode, regime.by, at_s=at_s)


class StatusWatcher(_Watcher):
    """Tells `edge-auth status` soon after each entry in the log, and once a minute."""

    def __init__(self, auth: EdgeAuth, tell: Callable[[Status], None]) -> None:
        super().__init__("status", auth)
        self._tell = tell

    def run(self) -> None:
        log, due_s = Watch(self._auth.folder / "audit.db"), 0.0
        while not self._stopping.wait(STATUS_SOONEST_S):
            if log.has_changed() or time.monotonic() >= due_s:
                due_s = time.monotonic() + STATUS_LATEST_S
                with suppress(Exception):  # as above
                    self._tell(self._auth.status())
