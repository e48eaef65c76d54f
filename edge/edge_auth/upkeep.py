"""What goes on without anybody asking: the site's link, backups, and the log's retention period.

The door service runs it beside the door, and `edge-auth site run` on an office that has no door. It reaches the door
only through the store and the service's socket, so nothing here can hold up the lock.
"""

import fcntl
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from edge_auth import backup
from edge_auth.audit.entry import Event, Note
from edge_auth.device import Device
from edge_auth.errors import describe
from edge_auth.store.clock import DAY_S
from edge_auth.store.location import DATABASE_FILE, Watch, store_exists
from edge_auth.store.private_files import opened_folder
from edge_auth.text import printable
from edge_auth_bridge.errors import EdgeAuthError

RETRY_S = 1.0
FIRST_CHORES_S = 60.0  # time for the clock to be set, and for the door to start
CHORES_EVERY_S = 3600.0
JOBS = {"link": "the site's link", "backup": "backup", "log": "the log's upkeep"}

_logger = logging.getLogger(__name__)


class Upkeep(threading.Thread):
    """Of several on one store, one works and the others wait."""

    is_working = True  # for the door's watchdog, which must not end a working door over a broker or a backup

    def __init__(self, device: Device) -> None:
        super().__init__(name="upkeep", daemon=True)
        self._device = device
        self._stopping = threading.Event()
        self._problems: dict[str, str | None] = {}

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            with _locked(self._device.folder, fcntl.LOCK_EX) as is_ours:
                if is_ours:
                    threading.Thread(target=self._do_chores, name="chores", daemon=True).start()
                    self._keep_linked()
            self._stopping.wait(RETRY_S)

    def do_chores(self) -> None:
        """Whichever are due."""
        self._try("log", lambda: tidy_log(self._device))
        self._try("backup", self._back_up)

    def _do_chores(self) -> None:
        wait_s = FIRST_CHORES_S
        while not self._stopping.wait(wait_s):
            self.do_chores()
            wait_s = CHORES_EVERY_S

    def _back_up(self) -> None:
        with self._device.members() as members:
            plan = backup.plan_of(members) if backup.is_due(members) and not members.has_joined else None
        if plan:
            backup.back_up(self._device, plan)

    def _keep_linked(self) -> None:
        store = Watch(self._device.folder / DATABASE_FILE)
        while not self._stopping.is_set():
            if store.has_changed() or self._problems.get("link"):
                self._try("link", self._link)
            self._stopping.wait(RETRY_S)

    def _link(self) -> None:
        with self._device.members() as members:
            is_wanted = members.membership and members.store.setting("broker")
        if is_wanted:
            from edge_auth.site.link import run_link

            run_link(self._device, self._stopping, lambda: self._tell("link", None))

    def _try(self, job: str, do: Callable[[], None]) -> None:
        try:
            do()
        except Exception as error:  # whatever it is, it is tried again
            self._tell(job, describe(error))
        else:
            self._tell(job, None)

    def _tell(self, job: str, problem: str | None) -> None:
        """The log gets the start and the end of a trouble, and `status` its latest cause."""
        earlier = self._problems.get(job)
        if job in self._problems and problem == earlier:
            return
        self._problems[job] = problem
        if problem:
            _logger.warning("%s", printable(f"{JOBS[job]}: {problem}"))
        with suppress(EdgeAuthError):
            log = self._device.log()
            if log.kept(f"problem {job}") != problem:
                log.keep({f"problem {job}": problem})
            if bool(problem) != bool(earlier):
                log.append(
                    Note(
                        Event.FAULT if problem else Event.CONNECTED,
                        detail=": ".join(filter(None, (JOBS[job], problem))),
                    )
                )


def tidy_log(device: Device) -> None:
    """Keep to the retention period, and finish any erasure that a power cut interrupted."""
    with device.members() as members:
        days, now = members.rules.log_days, members.clock.now()
    device.erase_forgotten()
    # A clock that is far ahead would empty the log.
    device.log().expire(now.unix_s - days * DAY_S if days and now.trusted else None)


def is_running(store_folder: Path) -> bool:
    with _locked(store_folder, fcntl.LOCK_SH) as is_free:
        return not is_free


@contextmanager
def _locked(store_folder: Path, kind: int) -> Iterator[bool]:
    """Yields whether the lock was had. It is on the store's folder, so it needs no file of its own."""
    with ExitStack() as stack:
        is_ours = False
        with suppress(OSError, EdgeAuthError):
            # The making of a store takes this lock too.
            if store_exists(store_folder):
                fcntl.flock(stack.enter_context(opened_folder(store_folder)), kind | fcntl.LOCK_NB)
                is_ours = True
        yield is_ours
