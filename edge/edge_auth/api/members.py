"""Who is a member, and with what access."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from edge_auth.api.base import Base, whole
from edge_auth.audit.entry import Event, Note
from edge_auth.audit.erasure import RENAMED_FROM
from edge_auth.errors import (
    DamagedMemberError,
    UnknownNameError,
    UsageError,
)
from edge_auth.members import changes
from edge_auth.members.credentials import clean_group, clean_name
from edge_auth.members.settings import AccessChanges
from edge_auth.source import as_path
from edge_auth.store.location import store_exists
from edge_auth.store.private_files import file_errors
from edge_auth.text import csv_text

if TYPE_CHECKING:
    from edge_auth.members.importing import Imported
    from edge_auth.members.listing import Found, Listing, VisitListing, Visitor
    from edge_auth.members.spreadsheet import DateOrder


class Members(Base):
    def people(self) -> "list[Listing]":
        """Every member, by name. Those whose record or templates are damaged are marked."""
        from edge_auth.members.listing import list_members

        if not store_exists(self.folder):
            return []
        with self._device.members() as members:
            return list_members(members)

    def search(self, text: str = "", *, group: str | None = None, first: int = 0, count: int = 50) -> "Found":
        """One page of the members who have `text` in their name or as a badge, and are in `group`. It is quick."""
        from edge_auth.members.listing import Found, search_members

        if not store_exists(self.folder):
            return Found([], 0)
        first, count, group = whole(first, "first", 0), whole(count, "count"), group and clean_group(group)
        with self._device.members() as members:
            return search_members(members, str(text), group or None, first, count)

    def name_of(self, member_id: str) -> str:
        """The present name of the member with this id. Raises UnknownNameError."""
        with self._device.members() as members:
            with suppress(DamagedMemberError):
                if member := members.get(str(member_id)):
                    return member.name
            if name := next((name for name, known in members.ids().items() if known == member_id), None):
                return name
        raise UnknownNameError("There is no such member. They may have been deleted.")

    def member(self, member_id: str) -> "Listing":
        """The member with this id, marked if their record or a template is damaged. Raises UnknownNameError."""
        from edge_auth.members.listing import list_by_id

        name = self.name_of(member_id)
        with self._device.members() as members, members.transaction(write=False):
            return list_by_id(members, name, member_id)

    def access(self, name: str, *, new: bool = False, **settings: Unpack[AccessChanges]) -> "Listing":
        """Change any of the `AccessChanges`, all or none; None removes. Returns the member.

        With `new`, add a member who has no ECG. With no setting, this only looks.
        """
        return self.access_many([name], new=new, **settings)[0]

    def access_many(
        self, names: Iterable[str], *, new: bool = False, **settings: Unpack[AccessChanges]
    ) -> "list[Listing]":
        """As `access`, for all of these members or for none."""
        from edge_auth.members.listing import Listing, differences, list_member

        listings, notes = [], []
        with self._device.members() as members, members.transaction(write=bool(settings or new)):
            for name in dict.fromkeys(map(clean_name, [names] if isinstance(names, str) else names)):
                after = before = Listing(name) if new else list_member(members, members.named(name))
                if settings or new:
                    after = list_member(members, changes.change_access(members, name, settings, new=new))
                    what = (
                        "added" if new else "",
                        differences(before, after),
                        "pin: changed" if before.pin and settings.get("pin") else "",
                    )
                    notes.append(
                        Note(
                            Event.ACCESS_CHANGED, name, "; ".join(filter(None, what)) or "no change", member_id=after.id
                        )
                    )
                listings.append(after)
        self._device.note(*notes)
        return listings

    def add_visitor(
        self,
        name: str,
        *,
        starts: date | str | None = None,
        expires: date | str | None = None,
        one_use: bool = False,
        doors: Iterable[str] | None = None,
    ) -> "Visitor":
        """Give somebody a code to type at the keypad, with no badge. It is returned now, and cannot be had again.

        It works from `starts`, by default now, to `expires`, by default the end of that day. A code for `one_use` is
        for one door. They are in the group `visitors`. An earlier visitor of that name gets a new code and new dates.
        """
        from edge_auth.members.listing import Listing, Visitor, differences, list_member

        with self._device.members() as members, members.transaction():
            member, code = changes.invite(members, name, starts, expires, one_use is True, doors)
            listing, rules = list_member(members, member), members.rules
            admitted = tuple(door.name for door in rules.active_doors if rules.schedules_for(member.access, door.id))
        detail = f"visitor; {differences(Listing(listing.name), listing)}"
        self._device.note(Note(Event.ACCESS_CHANGED, listing.name, detail, member_id=listing.id))
        return Visitor(listing, code, admitted)

    def visitors(self) -> "list[Listing]":
        """Those who have a code, expired or not, the latest first."""
        from edge_auth.members.listing import list_member

        with self._device.members() as members, members.transaction(write=False):
            listings = [list_member(members, member) for member in members.visitors()]
        return sorted(listings, key=lambda listing: listing.expires or "", reverse=True)

    def import_members(
        self,
        file: Path | str | bytes,
        *,
        dry_run: bool = False,
        dates: "DateOrder | None" = None,
        suspend_absent: bool = False,
    ) -> "Imported":
        """Add and change members as a CSV file, or its bytes, has them. Raises SpreadsheetError with each row at fault.

        `dates` is "day-first" or "month-first", where the file does not show which. `suspend_absent` suspends the
        members whom it does not have. A `dry_run` changes nothing, and returns the same.
        """
        from edge_auth.members.importing import import_sheet
        from edge_auth.members.spreadsheet import MAX_BYTES, read_sheet

        if dates not in (None, "day-first", "month-first"):
            raise UsageError(f"dates is day-first or month-first, not {dates!r}.")
        if not isinstance(file, bytes):
            with file_errors("read", as_path(file)), as_path(file).open("rb") as opened:
                file = opened.read(MAX_BYTES + 1)
        sheet = read_sheet(file)
        with self._device.members() as members:
            done = import_sheet(members, sheet, dry_run=bool(dry_run), dates=dates, suspend_absent=bool(suspend_absent))
        if not dry_run:
            self._device.note(
                *(Note(Event.ACCESS_CHANGED, c.name, f"import; {c.what}", member_id=c.member_id) for c in done.changes)
            )
        return done

    def members_csv(self) -> str:
        """The member list for a spreadsheet, which `import_members` reads back."""
        from edge_auth.members.spreadsheet import as_rows

        text = csv_text(as_rows(self.people()))
        return text if text.isascii() else f"\ufeff{text}"  # without the byte order mark, Excel misreads accents

    def visits(self, name: str) -> "list[VisitListing]":
        """A member's visits, oldest first."""
        from edge_auth.members.listing import list_visit

        with self._device.members() as members:
            visits, now = members.named(name).visits, members.clock.now()
        return [list_visit(number, visit, now) for number, visit in enumerate(visits, 1)]

    def remove_visit(self, name: str, number: int) -> int:
        """Revoke the visit that `visits` gives this number, for good. Returns how many visits went.

        With an enrolled visit go all learned and taught ones, which it may have let in. The last enrolled one stays.
        """
        with self._device.members() as members:
            member, gone = changes.remove_visit(members, name, number)
        detail = f"visit {number}; removed in all: {', '.join(visit.kind for visit in gone)}"
        self._device.note(Note(Event.VISIT_REMOVED, member.name, detail, member_id=member.id))
        return len(gone)

    def rename(self, name: str, new_name: str) -> None:
        """Give a member another name. All else stays, and `log` finds their earlier entries under the new name."""
        with self._device.members() as members:
            member = changes.rename(members, name, new_name)
        self._device.note(Note(Event.RENAMED, member.name, f"{RENAMED_FROM}{clean_name(name)}", member_id=member.id))

    def delete(self, name: str) -> None:
        """Erase a member's templates, beat sets, badge and PIN. No update brings them back."""
        with self._device.members() as members:
            member_id = changes.delete(members, name)
        self._device.note(Note(Event.DELETED, clean_name(name), member_id=member_id))

    def forget(self, name: str) -> None:
        """Delete a person, if they are still a member, and take their name out of the log, here and at every door.

        Raises UnknownNameError if neither the list nor the log has the name.
        """
        name, log = clean_name(name), self._device.log()
        if not log.path.exists():  # its loss is recorded, and must not keep somebody from being erased
            log.append()
        named = [entry for entry in log.oldest_first() if entry.name == name]
        with self._device.members() as members, members.transaction():
            members.require_office()
            present = members.ids()
            if not (named or name in present):
                raise UnknownNameError(f"Neither the member list nor the log has {name}. See `edge-auth list`.")
            # Those who once had this name and now have another are not meant.
            ids = {entry.member_id for entry in named} - {"", *present.values()}
            if name in present:
                ids.add(changes.delete(members, name))
            elif not ids and all(entry.member_id for entry in named):
                raise UsageError(f"{name} is now {members.name_of(named[-1].member_id)}. Give that name.")
            for member_id in ids:
                members.mark_forgotten(member_id, name)
        log.forget(ids, [name])
        self._device.note(Note(Event.FORGOTTEN, detail="people: 1"))

    def disclose(self, name: str) -> dict[str, object]:
        """All that is held on a person, as values for JSON, for them to see. It works after `delete` too.

        Templates, sealed beat sets, the PIN and a code are described and not given: each would open a door.
        """
        from edge_auth.members.listing import describe_holdings

        with self._device.members() as members, members.transaction(write=False):
            member = members.find(name)
            held = describe_holdings(members, member) if member else {"member": None}
            present = members.ids().values()
        name, log = clean_name(name), self._device.log()
        # Those who once had this name and now have another are not meant.
        ids = {member.id} if member else {e.member_id for e in log.oldest_first() if e.name == name} - {"", *present}
        entries = [e for e in log.oldest_first() if e.member_id in ids or (e.name == name and not e.member_id)]
        if not (member or entries):
            raise UnknownNameError(f"No member, past or present, is now called {name}. See `edge-auth list`.")
        self._device.note(Note(Event.DISCLOSED, name, member_id=member.id if member else entries[-1].member_id))
        return {"name": name, **held, "log": [entry.as_object() for entry in entries]}

    def unblock(self, name: str | None) -> None:
        """Clear a member's ECG and PIN failures, or with None those of `identify` and of visitors' codes.

        From an office, at every door.
        """
        with self._device.members() as members:
            member_id = changes.unblock(members, name)
        self._device.note(
            Note(Event.UNBLOCKED, name and clean_name(name), "" if name else "identify", member_id=member_id)
        )
