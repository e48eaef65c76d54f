"""Backups: exports with the log in them, written to a folder on a schedule. Only the recovery key opens one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from edge_auth.audit.entry import Entry, Event, Note
from edge_auth.device import Device
from edge_auth.errors import AuditError, UsageError
from edge_auth.members.member_list import MemberList
from edge_auth.store.clock import DAY_S, Moment
from edge_auth.store.private_files import adopt, file_errors


class Plan(NamedTuple):
    """Where backups go, how often, and how many stay."""

    folder: str
    every_days: int = 1
    keep: int = 14


@dataclass(frozen=True)
class BackedUp:
    """`must_enrol` would have to enrol again after a restore."""

    file: Path
    people: int
    log_entries: int
    must_enrol: tuple[str, ...]


def plan_of(members: MemberList) -> Plan | None:
    fields = members.store.setting("backup_plan")
    return Plan(*fields) if fields else None


def last_backup(members: MemberList) -> Moment | None:
    fields = members.store.setting("backed_up")
    return Moment(*fields) if fields else None


def is_due(members: MemberList) -> bool:
    plan, last, now = plan_of(members), last_backup(members), members.clock.now()
    if not (plan and last):
        return bool(plan)
    # Not at every boot with an unsure clock, which would soon push out the older backups.
    return max(now.surely_since(last), abs(now.unix_s - last.unix_s)) >= plan.every_days * DAY_S


def make_folder_for(device: Device, folder: Path) -> None:
    """Only when it is chosen. Made at each backup, it would hide a stick that is no longer mounted."""
    if folder.is_relative_to(device.folder):
        raise UsageError(
            "Backups in the store's own folder would be lost with it. Choose another, best on other media."
        )
    with file_errors("make", folder):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, parents=True)
            with suppress(PermissionError):  # FAT has no owners
                adopt(folder, like=device.folder)


def back_up(device: Device, plan: Plan) -> BackedUp:
    """Write one, read it back, and only then remove the oldest. Those of other devices are left alone."""
    from edge_auth.rotation import envelope
    from edge_auth.rotation.exporting import export

    count, folder = 0, Path(plan.folder)

    def entries() -> Iterator[Entry]:
        nonlocal count
        with suppress(AuditError):  # the members matter more
            for entry in device.log().oldest_first():
                count += 1
                yield entry

    with device.members() as members:
        prefix = f"edge-auth-{members.store.device_key.public.fingerprint[:8]}"
        with file_errors("read", folder):
            found = (re.fullmatch(rf"{prefix}-(\d+)-[\d-]+\.backup", path.name) for path in folder.iterdir())
            # By number, since the clock may have been wrong.
            earlier = sorted((int(each[1]), folder / each[0]) for each in found if each)
        file = folder / f"{prefix}-{earlier[-1][0] + 1 if earlier else 1:04}-{datetime.now():%Y-%m-%d}.backup"
        exported = export(members, file, entries())
        envelope.read(file)
        with file_errors("clear", folder):
            for _, path in earlier[: max(0, len(earlier) + 1 - plan.keep)]:
                path.unlink()
        members.store.put_setting("backed_up", members.clock.now())
    device.note(Note(Event.BACKED_UP, detail=f"people: {exported.people}, to {file}"))
    return BackedUp(file, exported.people, count, exported.must_enrol + exported.damaged)
