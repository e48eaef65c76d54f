"""Making the member list what a spreadsheet says: all rows or none."""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

from edge_auth.errors import DamagedMemberError, SpreadsheetError, UsageError
from edge_auth.members import changes
from edge_auth.members.credentials import as_seen, clean_name, normalise_badge
from edge_auth.members.listing import Listing, differences, list_member
from edge_auth.members.member import Member
from edge_auth.members.member_list import MemberList
from edge_auth.members.settings import AccessChanges, changed
from edge_auth.members.spreadsheet import REMOVED_BY, DateOrder, Row, Sheet, date_order, settings_of
from edge_auth.store.store import Store

_ERRORS_SHOWN = 20


class Change(NamedTuple):
    """`row` is None for somebody who is suspended because the file does not have them."""

    row: int | None
    name: str
    is_new: bool
    what: str
    member_id: str


@dataclass(frozen=True)
class Imported:
    """What an import did, or in a dry run would do. `absent` are the members whom the file does not have."""

    changes: tuple[Change, ...]
    unchanged: int
    absent: tuple[str, ...]
    ignored_columns: tuple[str, ...]
    notes: tuple[str, ...]
    dry_run: bool


class _Draft(Store):
    """What an import reads of a store, copied into memory, so that a dry run keeps no lock from the door."""

    generation = 0

    def __init__(self, store: Store) -> None:
        with store.transaction(write=False):
            self._records = {kind: store.scan(kind) for kind in ("member", "name", "badge", "counter", "setting")}

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        return nullcontext()

    def get(self, kind: str, key: str) -> bytes | None:
        return self._records.get(kind, {}).get(key)

    def put(self, kind: str, key: str, data: bytes) -> None:
        self._records.setdefault(kind, {})[key] = data

    def erase(self, kind: str, key: str) -> None:
        self._records.get(kind, {}).pop(key, None)

    def scan(self, kind: str) -> dict[str, bytes]:
        return dict(self._records.get(kind, {}))


def import_sheet(
    members: MemberList, sheet: Sheet, *, dry_run: bool, dates: DateOrder | None, suspend_absent: bool
) -> Imported:
    """A dry run makes the very same changes in a copy. Raises SpreadsheetError with every row at fault."""
    if dry_run:
        members = MemberList(_Draft(members.store), members.clock)
    with members.transaction():
        members.require_office()
        return _Import(members, sheet, dates or date_order(sheet.rows)).run(dry_run, suspend_absent)


class _Import:
    def __init__(self, members: MemberList, sheet: Sheet, order: DateOrder | None) -> None:
        self._members, self._sheet, self._order = members, sheet, order
        self._ids = members.ids()
        self._by_look = {as_seen(name).casefold(): name for name in self._ids}
        self._errors: dict[int, str] = {}
        self._notes: list[str] = []
        self._rows: dict[str, int] = {}  # of each member id and each name, to find those given twice

    def run(self, dry_run: bool, suspend_absent: bool) -> Imported:
        members, read = self._members, []
        for row in self._sheet.rows:
            try:
                settings, member = settings_of(row, self._order), self._find(row)
                read.append((row, settings, member, list_member(members, member) if member else None))
            except (UsageError, DamagedMemberError) as error:
                self._errors[row.number] = str(error)
        # Badges that change hands are given up first, so that two people can swap.
        for _, settings, member, _ in read:
            with suppress(UsageError):
                if member and "badges" in settings:
                    wanted = set(map(normalise_badge, settings["badges"] or ()))
                    if (kept := tuple(filter(wanted.__contains__, member.access.badges))) != member.access.badges:
                        members.put(replace(member, access=replace(member.access, badges=kept)))
        made = []
        for row, settings, member, before in read:
            try:
                made.append(self._write(row, settings, member, before))
            except UsageError as error:
                self._errors[row.number] = str(error)
        if self._errors:
            raise SpreadsheetError(_in_words(self._errors), dict(sorted(self._errors.items())))
        absent = sorted(name for name, member_id in self._ids.items() if member_id not in self._rows)
        if suspend_absent and not read:
            raise SpreadsheetError(
                "The file has no members, so everybody would be suspended. Check that it is the list."
            )
        done = [change for change in made if change.what] + (self._suspend(absent) if suspend_absent else [])
        unchanged = sum(not change.what for change in made)
        return Imported(
            tuple(done), unchanged, tuple(absent), tuple(self._sheet.ignored_columns), tuple(self._notes), dry_run
        )

    def _find(self, row: Row) -> Member | None:
        if not row.name:
            raise UsageError("It has no name. Give one, or remove the row.")
        name, given_id = clean_name(row.name), row.cells.get("id", "")
        # Any other id is a membership system's own.
        member = self._members.get(given_id.removeprefix("id-")) if given_id.startswith("id-") else None
        if given_id.startswith("id-") and not member and name not in self._ids:
            raise UsageError(f"{name} is no longer a member. Remove the row, or empty its id to add them anew.")
        look = as_seen(name).casefold()
        if not member and name not in self._ids and look in self._by_look:
            # Taken for a newcomer, they would keep the access that the row is meant to end.
            raise UsageError(f"{name} is not spelled like the member {self._by_look[look]}. Correct one of them.")
        member = member or self._members.find(name)
        for key in (f"name {name if member else look}", *([member.id] if member else ())):
            if self._rows.setdefault(key, row.number) != row.number:
                raise UsageError(
                    f"{name} is in row {self._rows[key]} too. Give each person one row and their own name."
                )
        return member

    def _write(self, row: Row, settings: dict[str, Any], member: Member | None, before: Listing | None) -> Change:
        members, name = self._members, clean_name(row.name)
        if member and member.name != name:
            changes.rename(members, member.name, name)
        written = members.named(name) if member else changes.newcomer(members, name)
        # A list can report a badge lost, but never found: it may be older than the loss.
        lost = [
            badge
            for badge in map(normalise_badge, settings.pop("lost_badges", None) or ())
            if badge not in written.access.lost_badges
        ]
        after = changed(members, written, cast(AccessChanges, settings))
        for badge in lost:
            after = changed(members, after, {"add_badge": badge, "lost_badge": badge})
        if not member or after.access != written.access:
            members.put(after)
        listing = list_member(members, after)
        for column, (word, *_) in REMOVED_BY.items():
            if row.cells.get(column) == "" and column != "lost_badges" and getattr(listing, column):
                self._notes.append(
                    f"Row {row.number}: `{column}` is empty, so {name} keeps theirs. Write {word} to remove it."
                )
        if before and before.suspended and not listing.suspended:
            # The sheet may be older than the suspension.
            self._notes.insert(0, f"Row {row.number} ends the suspension of {name}. Empty that cell to keep it.")
        what = differences(before or Listing(name), listing)
        return Change(
            row.number, name, not member, what if member else "; ".join(filter(None, ("added", what))), after.id
        )

    def _suspend(self, names: list[str]) -> list[Change]:
        done = []
        for name in names:
            with suppress(DamagedMemberError):  # who has no access anyway
                if not (member := self._members.named(name)).access.suspended:
                    changes.change_access(self._members, name, {"suspended": True})
                    done.append(Change(None, name, False, "suspended: yes", member.id))
        return done


def _in_words(errors: dict[int, str]) -> str:
    lines = [f"Row {number}: {errors[number]}" for number in sorted(errors)[:_ERRORS_SHOWN]]
    more = [f"And {len(errors) - _ERRORS_SHOWN} more rows."] if len(errors) > _ERRORS_SHOWN else []
    return "\n".join([*lines, *more, "Nothing was changed."])
