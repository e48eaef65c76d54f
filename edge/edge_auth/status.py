"""What needs attention. The command, the admin page and Home Assistant all show these same findings."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import islice
from shlex import quote
from statistics import mean

from edge_auth import backup, lease, upkeep
from edge_auth.audit.entry import POOR_QUALITY, Entry, Event
from edge_auth.audit.tallies import Day
from edge_auth.device import Device
from edge_auth.errors import AuditError
from edge_auth.members import lockout
from edge_auth.members.member import Member
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import Door, Mode, Regime
from edge_auth.results import Reason
from edge_auth.site.reports import Condition, Contacts, condition_of
from edge_auth.store.clock import DAY_S

SILENT_S = 300.0
OLD_KEY_DAYS = 365
RECENT_ENTRIES = 2000
RECENT_DAYS = 30
LAST_ATTEMPTS = 10
FALLEN_QUALITY = 15

_KEYED_AT = re.compile(rb'"keyed_at":(\d+)')


class Level(StrEnum):
    WARNING = "warning"  # it can wait some days
    PROBLEM = "problem"  # somebody is shut out, or may get in who should not


@dataclass(frozen=True)
class Finding:
    """`code` is stable, for programs. `text` says what is the matter, and `advice` what to do about it."""

    code: str
    level: Level
    text: str
    advice: str
    door: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class DoorStatus:
    """One door. For another than this device's own, it is as last heard. None is not known.

    `mode` is a `Mode`, ordered `by` somebody or by "schedule". `running` says whether the door service answers.
    """

    name: str
    is_here: bool
    up_to_date: bool
    last_contact_unix_s: float | None
    mode: Mode
    by: str
    until_unix_s: float | None
    news_limit_s: float | None
    running: bool = False
    released: bool | None = None
    is_open: bool | None = None
    alarm: bool | None = None
    sensor_ok: bool | None = None
    faults: Sequence[str] = ()


@dataclass(frozen=True)
class Status:
    """Findings come with the problems first. `key_age_days` is that of the oldest key."""

    findings: Sequence[Finding]
    doors: Sequence[DoorStatus]
    people: int
    clock_trusted: bool
    key_age_days: int | None
    last_backup_unix_s: float | None

    @property
    def exit_code(self) -> int:
        """As monitoring plug-ins have it: 0 if all is well, 1 for warnings, 2 for a problem."""
        return max((1 + (finding.level is Level.PROBLEM) for finding in self.findings), default=0)


def door_statuses(device: Device, members: MemberList) -> list[tuple[DoorStatus, Condition]]:
    """This device's own door, and at an office all others."""
    now, state = members.clock.now(), lease.door_state(device.folder)
    with members.transaction(write=False):
        here, stamp = members.door_rules(now), members.shared.version.stamp
        others = here.rules.remote_doors if members.has_doors else ()
        condition = replace(condition_of(members), state=state)
    own = here.rules.door(here.door_id) or Door(here.door_id, "this door")
    found, contacts = [(_door_status(own, True, True, None, here.regime, condition), condition)], Contacts(device)
    for door in others:
        heard_s, condition = contacts.last(door)
        regime = here.rules.regime(door.id, now, members.clock.wall_time(now))
        if condition.locked_down_by:
            regime = Regime(Mode.LOCKDOWN, f"{condition.locked_down_by}, at the door")
        if heard_s and time.time() - heard_s > SILENT_S:
            condition = replace(condition, state=None)
        found.append((_door_status(door, False, condition.stamp == stamp, heard_s, regime, condition), condition))
    return found


def status(device: Device) -> Status:
    """Reads each member's record once, and only the newest entries of the log."""
    with device.members() as members:
        doors, now = door_statuses(device, members), members.clock.now()
        with members.transaction(write=False):
            records, ids = members.store.scan("member"), members.ids()
            plan, last_backup = backup.plan_of(members), backup.last_backup(members)
            has_broker = bool(members.membership and members.store.setting("broker"))
            has_joined, can_back_up = members.has_joined, members.recovery_key is not None
            is_office = members.has_doors
    names = {member_id: name for name, member_id in ids.items()}
    keyed_s = min((int(at) for record in records.values() for at in _KEYED_AT.findall(record)), default=None)
    key_age_days = None if keyed_s is None else max(0, int((now.unix_s - keyed_s) / DAY_S))
    findings, recent, days = [], list[Entry](), list[Day]()
    try:
        newest = islice(device.log().newest_first(), RECENT_ENTRIES)
        recent = [entry for entry in newest if now.unix_s - entry.unix_s < RECENT_DAYS * DAY_S]
        days = device.log().days(RECENT_DAYS)
    except AuditError as error:
        findings.append(Finding("log", Level.PROBLEM, "The log cannot be read.", str(error)))
    for door, condition in doors:
        tag = "" if door.is_here else door.name
        own = [entry for entry in recent if entry.door == tag]
        findings += _of_door(door, condition, own, has_broker, names)
        findings += _of_suspensions(door.name, [records[key] for key in condition.suspended if key in records])
        findings += _of_signal(door.name, own, [day for day in days if day.door == tag])
    findings += _of_members(recent, names, now.unix_s)
    for name in sorted(name for name, member_id in ids.items() if member_id not in records):
        advice = f"Enrol them again: `edge-auth enroll {quote(name)} --replace`."
        findings.append(Finding("damaged", Level.PROBLEM, f"The record of {name} is damaged.", advice, name=name))
    if not has_joined and (key_age_days or 0) > OLD_KEY_DAYS:
        findings.append(Finding("key_age", Level.WARNING, f"Some keys are {key_age_days} days old.", "Rotate them."))
    if ids and not has_joined:
        findings += _of_backups(plan, last_backup and now.unix_s - last_backup.unix_s, can_back_up)
    findings += _of_upkeep(device, has_broker and is_office, bool(plan))
    findings.sort(key=lambda finding: finding.level is not Level.PROBLEM)
    return Status(
        findings, [door for door, _ in doors], len(ids), now.trusted, key_age_days, last_backup and last_backup.unix_s
    )


def _door_status(
    door: Door, is_here: bool, up_to_date: bool, heard_s: float | None, regime: Regime, condition: Condition
) -> DoorStatus:
    state = condition.state or {}
    return DoorStatus(door.name, is_here, up_to_date, heard_s, *regime, door.news_limit_s, bool(state), **state)


def _of_door(
    door: DoorStatus, condition: Condition, recent: Sequence[Entry], has_broker: bool, names: dict[str, str]
) -> Iterator[Finding]:
    def finding(code: str, level: Level, text: str, advice: str, name: str | None = None) -> Finding:
        return Finding(code, level, f"{door.name}: {text}", advice, door.name, name)

    heard_s = door.last_contact_unix_s
    is_silent = has_broker and not door.is_here and (not heard_s or time.time() - heard_s > SILENT_S)
    if is_silent:
        since = f"since {datetime.fromtimestamp(heard_s):%Y-%m-%d %H:%M}" if heard_s else "yet"
        yield finding("door_silent", Level.PROBLEM, f"no contact {since}.", "Check its power and its network.")
    if not door.up_to_date:
        by_hand = f"Take it a file from `edge-auth site update {quote(door.name)}`, and bring back its `site report`."
        advice = "It catches up once it is in contact." if has_broker else by_hand
        yield finding("door_lags", Level.PROBLEM if is_silent else Level.WARNING, "not up to date.", advice)
    if condition.is_stale:
        advice = "Check its network, the broker and the office."
        yield finding("no_news", Level.PROBLEM, "refuses everybody, as it has been too long without news.", advice)
    if door.mode is Mode.LOCKDOWN:
        yield finding("lockdown", Level.PROBLEM, f"in lockdown, by {door.by}.", "End it when the cause is over.")
    has_run = door.is_here and any(entry.actor == "door" for entry in recent)
    if not door.running and (has_run or (has_broker and not door.is_here and not is_silent)):
        advice = "Switch it off and on, or see `journalctl -u edge-auth-door` there."
        yield finding("door_stopped", Level.PROBLEM, "the door service is not running.", advice)
    for fault in door.faults:
        yield finding("part", Level.PROBLEM, fault, "Check that part and its cable.")
    if door.alarm:
        yield finding("door_alarm", Level.PROBLEM, "held open or forced.", "Close it.")
    if not condition.clock_trusted:
        advice = "Connect it to the network, or fit a clock with a battery and set `trust_clock`."
        text = "the clock is not synchronised, so all who have hours or dates are denied."
        yield finding("clock", Level.WARNING, text, advice)
    if condition.without_ecg:
        text = f"has no ECG of {condition.without_ecg} members, who were enrolled before it joined."
        yield finding("no_templates", Level.WARNING, text, "Rotate the keys at the office, or enrol them again.")
    for key in condition.blocked:
        if name := names.get(key.partition("/")[2]):
            advice = f"If it was not a thief, run `edge-auth unblock {quote(name)}`."
            yield finding("blocked", Level.PROBLEM, f"{name} is blocked after too many failures.", advice, name)
        elif key in (lockout.IDENTIFY, lockout.CODES):
            what = "visitors' codes are" if key == lockout.CODES else "identification is"
            yield finding("blocked", Level.PROBLEM, f"{what} blocked.", "Run `edge-auth unblock --identify`.")


def _of_suspensions(door: str, records: Sequence[bytes]) -> Iterator[Finding]:
    for member in map(Member.from_bytes, records):
        if not member.access.suspended:
            text = f"{door}: {member.name} was suspended at that door, and still comes in at the others."
            advice = "Suspend them here too, or resume them at that door."
            yield Finding("suspended_at_door", Level.WARNING, text, advice, door, member.name)


def _of_signal(door: str, recent: Sequence[Entry], days: Sequence[Day]) -> Iterator[Finding]:
    """One person with cold hands is no fault of the sensor, so poor attempts count only if no good one came since."""
    qualities = [entry.quality for entry in recent if entry.quality is not None][:LAST_ATTEMPTS]
    poor = [quality < POOR_QUALITY for quality in qualities]
    advice = "Clean the electrodes, and run the sensor check (`edge-auth doctor`)."
    if poor[:3] == [True] * 3 or (poor[:1] == [True] and sum(poor) >= LAST_ATTEMPTS / 2):
        text = f"{door}: the signal was poor in {sum(poor)} of the last {len(poor)} attempts, which turns owners away."
        yield Finding("signal_poor", Level.PROBLEM, text, advice, door)
        return
    daily = [day.quality for day in days if day.quality is not None]
    if len(daily) >= 6 and (before := mean(daily[:-3])) - (lately := mean(daily[-3:])) >= FALLEN_QUALITY:
        text = f"{door}: signal quality has fallen from {before:.0f} to {lately:.0f}."
        yield Finding("signal_falling", Level.WARNING, text, advice, door)


def _of_members(recent: Sequence[Entry], names: dict[str, str], now_unix_s: float) -> Iterator[Finding]:
    matched: dict[str, list[bool]] = {}
    enrolled_since, alarmed = set(), set()
    for entry in recent:
        if (name := names.get(entry.member_id)) is None:
            continue
        is_poor = entry.quality is not None and entry.quality < POOR_QUALITY
        if entry.event in (Event.ENROLLED, Event.VISIT_ADDED):
            enrolled_since.add(name)
        elif entry.event == Event.ALARM and entry.reason_code != Reason.LOCKED_OUT:
            if now_unix_s - entry.unix_s < DAY_S and name not in alarmed:
                alarmed.add(name)
                text = f"{datetime.fromtimestamp(entry.unix_s):%H:%M}, {name}: {entry.detail}."
                yield Finding("alarm", Level.WARNING, text, "See the log.", entry.door or None, name)
        elif entry.reason_code in (Reason.MATCH, Reason.NO_MATCH) and name not in enrolled_since and not is_poor:
            matched.setdefault(name, []).append(entry.reason_code == Reason.MATCH)
    for name, results in sorted(matched.items()):
        if (misses := results[:LAST_ATTEMPTS].count(False)) >= 3 and misses >= 0.4 * len(results[:LAST_ATTEMPTS]):
            text = f"{name} was turned away in {misses} of the last {len(results[:LAST_ATTEMPTS])} attempts."
            advice = f"Ask if that was them. If so, add a visit: `edge-auth enroll {quote(name)} --add`."
            yield Finding("turned_away", Level.WARNING, text, advice, name=name)


def _of_backups(plan: backup.Plan | None, age_s: float | None, can_back_up: bool) -> Iterator[Finding]:
    if not can_back_up:
        text = "There is no recovery key, so nothing can be backed up."
        yield Finding("backup", Level.WARNING, text, "See `edge-auth init --reset-recovery`.")
    elif age_s is None or age_s > ((plan.every_days if plan else 30) + 1) * DAY_S:
        text = "There is no backup yet." if age_s is None else f"The last backup is {age_s / DAY_S:.0f} days old."
        advice = f"Check {plan.folder}." if plan else "Plug in a USB stick, and run `edge-auth backup --to FOLDER`."
        yield Finding("backup", Level.WARNING, text, advice)


def _of_upkeep(device: Device, is_needed_for_link: bool, is_needed_for_backups: bool) -> Iterator[Finding]:
    if upkeep.is_running(device.folder):
        with suppress(AuditError):
            for job, words in upkeep.JOBS.items():
                if problem := device.log().kept(f"problem {job}"):
                    yield Finding(job, Level.PROBLEM, f"There is trouble with {words}.", problem)
    elif is_needed_for_link or is_needed_for_backups:
        what = "Changes do not reach the doors" if is_needed_for_link else "No backups are made"
        advice = "Start the door service, or on a computer without a door `edge-auth site run`."
        yield Finding(
            "upkeep", Level.PROBLEM if is_needed_for_link else Level.WARNING, f"{what}, as no service runs.", advice
        )
