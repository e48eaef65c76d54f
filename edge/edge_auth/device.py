"""One computer's store, log and clock, as somebody with a name uses them. It holds nothing open."""

from collections.abc import Iterable
from pathlib import Path

from edge_auth.audit.entry import Event, Note
from edge_auth.audit.log import AuditLog
from edge_auth.errors import AuditError, StoreError
from edge_auth.members.member_list import MemberList
from edge_auth.store.clock import SiteClock


class Device:
    """`clock` takes the place of the clock settings of the door that last ran on the store."""

    def __init__(self, folder: Path, actor: str, clock: SiteClock | None = None) -> None:
        self.folder = folder
        self.actor = actor
        self._own_clock = clock

    @property
    def clock(self) -> SiteClock:
        return self._own_clock or SiteClock.of(self.folder)

    def members(self, *, as_found: bool = False) -> MemberList:
        """Open the member list; use it as a context manager."""
        # The log goes first, so that a store of format 2 never has names in the clear beside it.
        return MemberList.open(
            self.folder, self.clock, before_migration=lambda: self.log().migrate(), as_found=as_found
        )

    def log(self) -> AuditLog:
        return AuditLog(self.folder, self.actor)

    def erase_forgotten(self, names: Iterable[str] = ()) -> None:
        """Take out of the log those whom the store has as forgotten, if that is still to do, and these `names`."""
        with self.members() as members:
            ids = members.forgotten()
        if ids := ids - set(self.log().kept("forgotten", ())):
            self.log().forget(ids, set(names))
            self.note(Note(Event.FORGOTTEN, detail=f"people: {len(ids)}"))

    def note(self, *notes: Note) -> None:
        """Log what has happened already, and cannot be undone because the log is out of order."""
        try:
            if notes:
                self.log().append(*notes)
        except (AuditError, StoreError) as error:
            import logging  # late, for a quicker `verify`

            logging.getLogger(__name__).warning("%s", error)
