"""The library's values as the page words them. These are the templates' filters."""

import re
import time
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup, escape

from edge_auth.audit.entry import Entry, Event
from edge_auth.members.listing import Listing
from edge_auth.members.rules import Mode
from edge_auth.status import DoorStatus, Finding
from edge_auth.text import printable


class Label(NamedTuple):
    """`tone` is good, warn, bad or plain. The text always says as much as the colour."""

    text: str
    tone: str = "plain"


class Advice(NamedTuple):
    text: str
    link: str = ""
    verb: str = ""


_EVENTS: dict[str, Label] = {
    Event.ACCEPTED: Label("Accepted", "good"),
    Event.UNLOCKED: Label("Unlocked", "good"),
    Event.BADGE_PASSED: Label("Badge passed on", "good"),
    Event.REJECTED: Label("Rejected", "bad"),
    Event.REFUSED: Label("Refused", "warn"),
    Event.TRY_AGAIN: Label("Try again", "warn"),
    Event.LOCKED_OUT: Label("Locked out", "bad"),
    Event.ALARM: Label("Alarm", "bad"),
    Event.HELD_OPEN: Label("Left open", "bad"),
    Event.FORCED_OPEN: Label("Forced open", "bad"),
    Event.FAULT: Label("Fault", "bad"),
    Event.LOG_DAMAGED: Label("Log damaged", "bad"),
    Event.TRIED: Label("Trial"),
}
# The library's next steps are commands. Where the page has its own way, that takes their place.
_ON_THE_PAGE = {
    r"Use --add for another visit, or --replace to start afresh\.": "Load this page again.",
    r"Remove one with `edge-auth visits`, or start afresh with --replace\.": "Remove one, or start afresh.",
    r" `edge-auth (\w+|site doors)` (lists|shows) [\w ]+\.| See `edge-auth list`\.": "",
    r"Show it to the reader, and `edge-auth log` gives its number\.": "Or take it from the reader.",
    r"(?:[Rr]un|Check the sensor with) `edge-auth doctor`": "Run the sensor check",
    r"or use `enroll --replace`": "or start afresh",
    r"enrol them with --replace": "start their enrolment afresh",
    r" Add recordings of another day with `enroll --add`\.": "",
    r"--force enrols them anyway": "Only `edge-auth enroll --force` enrols them anyway",
    r"give it back with --add-badge": "add it on the member's page",
}


def plain(message: str) -> str:
    """A message of the library, for somebody who has no shell."""
    for command, instead in _ON_THE_PAGE.items():
        message = re.sub(command, instead, message)
    return "\n".join(map(printable, message.split("\n")))


def prose(message: str) -> Markup:
    """As `plain`, with what stands in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(plain(message)))))


def event_label(event: str) -> Label:
    return _EVENTS.get(event) or Label(event.replace("_", " ").capitalize())


def door_label(door: DoorStatus) -> Label:
    if door.mode is Mode.LOCKDOWN:
        return Label("Lockdown" if door.up_to_date else "Lockdown ordered", "bad")
    if not door.running:
        return Label("Not running" if door.is_here else "No contact", "plain")
    if door.alarm:
        return Label("Open, alarm", "bad")
    if door.mode is Mode.OPEN and door.released is not False:
        return Label("Held open", "warn")
    if door.released:
        return Label("Unlocked", "warn")
    if door.is_open:
        return Label("Open", "warn")
    if door.mode is Mode.BADGE_ONLY:
        return Label("Badge alone opens", "warn")
    return Label("Locked", "good") if door.released is False else Label("Running")


def member_labels(person: Listing) -> list[Label]:
    """What stands out about a member. It describes, and decides nothing."""
    now = datetime.now().isoformat()
    labels = {
        Label("Damaged", "bad"): person.damaged,
        Label("Suspended", "bad"): person.suspended,
        Label("Blocked", "bad"): person.blocked,
        Label("PIN blocked", "bad"): person.pin_blocked,
        Label("Expired", "warn"): person.expires and person.expires < now,
        Label("Not started", "warn"): person.starts and person.starts > now,
        Label("Code used"): person.code == "used",
        Label("Not enrolled", "warn"): not (person.damaged or person.visits or person.pin or person.code),
        Label("No badge"): not (person.damaged or person.badges or person.code),
    }
    return [label for label, applies in labels.items() if applies] or [Label("Active", "good")]


def advice(finding: Finding) -> Advice:
    member = f"/members?{urlencode({'named': finding.name})}"
    match finding.code:
        case "blocked" if finding.name:
            return Advice("If it was not a thief, unblock them.", member, "Open member")
        case "blocked":
            return Advice("If it was not a thief, unblock it.", "/visitors#unblock", "Unblock")
        case "turned_away":
            return Advice("Ask if that was them. If so, add a visit.", member, "Open member")
        case "suspended_at_door":
            return Advice(finding.advice, member, "Open member")
        case "damaged":
            return Advice("Start their enrolment afresh.", member, "Open member")
        case "alarm":
            return Advice("", f"/log?{urlencode({'name': finding.name})}", "See the log")
        case "signal_poor" | "signal_falling":
            sensor = f"/health?{urlencode({'door': finding.door})}#sensor"
            return Advice("Clean the electrodes, and check the sensor.", sensor, "Sensor check")
        case "backup" if "--to" in finding.advice:
            return Advice("Plug in a USB stick, and choose a folder on it.", "/health#backups", "Back up")
    return Advice(finding.advice)


def detail(entry: Entry) -> str:
    return plain(re.sub(r" Run `edge-auth (enroll|unblock) [^`]*`\.", "", entry.detail))


def when(unix_s: float) -> str:
    moment = datetime.fromtimestamp(unix_s)
    return f"{moment:%H:%M:%S}" if moment.date() == date.today() else dated(unix_s)


def dated(unix_s: float) -> str:
    return day(datetime.fromtimestamp(unix_s).isoformat(), with_time=True)


def until(unix_s: float) -> str:
    moment = datetime.fromtimestamp(unix_s)
    return f"until {moment:%H:%M}{'' if moment.date() == date.today() else ' tomorrow'}"


def day(iso: str, with_time: bool = False) -> str:
    """The time is left out where it is the start or the end of the day."""
    moment = datetime.fromisoformat(iso)
    clock = f", {moment:%H:%M}" if with_time or clock_time(iso) else ""
    return f"{moment.day} {moment:%b}{'' if clock and moment.year == date.today().year else f' {moment.year}'}{clock}"


def clock_time(iso: str | None) -> str:
    return "" if not iso or iso[11:] in ("00:00:00", "23:59:59") else iso[11:16]


def ago(unix_s: float) -> str:
    seconds = time.time() - unix_s
    for unit, length_s in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * length_s:
            return f"{counted(round(seconds / length_s), unit)} ago"
    return "just now"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def initials(name: str) -> str:
    return "".join(word[0] for word in name.split()[:2]).upper()


_ALL: tuple[Callable[..., Any], ...] = (
    *(prose, event_label, door_label, member_labels, advice, detail),
    *(when, dated, until, day, clock_time, ago, counted, initials, printable),
)
FILTERS = {function.__name__: function for function in _ALL}
