"""Both ends of the link through the broker.

| Topic under the door's | From   | Retained | Content                                                     |
|------------------------|--------|----------|-------------------------------------------------------------|
| `head`, and the parts  | Office | Yes      | The state; a door subscribes only to the parts that it lacks |
| `report`               | Door   | No       | Its condition, the parts that it misses, new log entries    |
| `ack`                  | Office | No       | The office's stamp, and its cursor in the door's log        |
| `list`                 | Door   | No       | Its list, for an office that is behind (`succession`)       |
| `call`, `reply`        | Either | No       | An unlock, or the sensor (`calls`)                          |

Each report and ack carries a random token, and echoes the other end's last. Only one that echoes a recent, unused token
counts as contact or as news. So a broker that replays or delays cannot make a door seem alive, or up to date.
"""

import math
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from edge_auth import lease
from edge_auth.audit.log import MAX_ENTRIES
from edge_auth.device import Device
from edge_auth.errors import AuditError, SiteError
from edge_auth.members.handouts import door_key
from edge_auth.members.listing import list_members
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import Door
from edge_auth.site import messages, reports, succession
from edge_auth.site.broker import Broker, Connection, Received, topic
from edge_auth.site.calls import Switchboard
from edge_auth.site.messages import NONSENSE, Message, Peer
from edge_auth.site.reports import Condition, Contacts
from edge_auth.site.state import Arrival, Seal, Snapshot
from edge_auth.store.clock import DAY_S, Moment
from edge_auth.store.keypairs import PublicKey
from edge_auth.store.location import DATABASE_FILE, Watch

POLL_S = 0.2
REPORT_EVERY_S = 30.0
RETRY_S = 2.0
TOKEN_LIFE_S = 3 * REPORT_EVERY_S
SETTLING_S = 0.5  # for retained messages to come, after subscribing
BATCH = 200  # Mosquitto drops what exceeds 1,000 queued messages a client
LOG_BATCH = 500
CHECK_EVERY_S = 3600.0

_HINT_BYTES = 48  # before a head, in the clear: the office's fingerprint and its stamp
# A broker hangs up on whoever publishes to a malformed topic, which a stolen door could ask for.
_PART_NAME = re.compile("(list|keys|model)/[0-9a-f]{1,20}")


def run_link(device: Device, stopping: threading.Event, on_connected: Callable[[], None]) -> None:
    """Until `stopping` is set or the settings change. Raises an EdgeAuthError when the broker or the store fails."""
    with device.members() as members:
        settings = _settings(members)
    broker, is_door = settings
    if not broker or is_door is None:
        return
    store = Watch(device.folder / DATABASE_FILE)
    with Connection(Broker(**broker)) as connection:
        end = _DoorEnd(device, connection) if is_door else _OfficeEnd(device, connection)
        on_connected()
        try:
            while not stopping.is_set():
                if store.has_changed():
                    with device.members() as members:
                        if _settings(members) != settings:
                            return
                        end.on_store_changed(members)
                end.tick()
                for received in connection.receive(POLL_S):
                    with suppress(*NONSENSE):
                        end.on_message(received)
        finally:
            end.close()


def _settings(members: MemberList) -> tuple[dict[str, Any] | None, bool | None]:
    return members.store.setting("broker"), members.membership and members.has_joined


class _Tokens:
    """Ours that may still be echoed, and the other end's last."""

    def __init__(self, device: Device) -> None:
        self._clock = device.clock
        self._issued: dict[str, Moment] = {}
        self._theirs = ""

    def stamp(self) -> dict[str, str]:
        token = os.urandom(12).hex()
        self._issued = dict([*self._issued.items()][-15:]) | {token: self._clock.now()}
        return {"token": token, "echo": self._theirs}

    def check(self, message: Message) -> Moment | None:
        """A moment before which the message cannot have been made, if it is fresh. Older tokens lapse with it."""
        self._theirs, echo = str(message.fields["token"])[:64], message.fields["echo"]
        if (issued := self._issued.get(echo)) is None:
            return None
        self._issued = dict([*self._issued.items()][list(self._issued).index(echo) + 1 :])
        return issued if self._clock.now().at_most_since(issued) < TOKEN_LIFE_S else None


class _OfficeEnd:
    def __init__(self, device: Device, connection: Connection) -> None:
        self._device, self._connection, self._contacts = device, connection, Contacts(device)
        with device.members() as members:
            self._key = members.store.device_key
            _list_again(members)
            self._snapshot = Snapshot(members)
        self._doors: dict[str, Door] = {}
        self._tokens: dict[str, _Tokens] = {}
        # Doors for which the broker may lack something: when to act, and the stamp of the head that it has.
        self._unsure: dict[str, tuple[float, int | None]] = {}
        self._resent_s: dict[str, float] = {}
        self._received: Counter[str] = Counter()
        self._saved_s = self._counted_s = time.monotonic()
        self._meet_doors()

    def close(self) -> None:
        with suppress(AuditError):
            self._contacts.save()

    def on_store_changed(self, members: MemberList) -> None:
        earlier = self._snapshot
        if members.shared.version == earlier.version and members.membership == earlier.membership:
            return
        self._snapshot = snapshot = Snapshot(members)
        self._meet_doors()
        changed = [key for key, record in snapshot.records.items() if earlier.records.get(key) != record]
        # To the unsure doors too, or whoever can publish a head could hold a revocation back.
        self._publish(members, snapshot.names(changed, snapshot.models - earlier.models), list(self._doors.values()))

    def tick(self) -> None:
        now_s = time.monotonic()
        by_stamp: dict[int | None, list[Door]] = {}
        for fingerprint, (due_s, stamp) in list(self._unsure.items()):
            if now_s >= due_s:
                del self._unsure[fingerprint]
                self._resent_s[fingerprint] = now_s
                by_stamp.setdefault(stamp, []).append(self._doors[fingerprint])
        for stamp, doors in by_stamp.items():
            snapshot = self._snapshot
            since = stamp if stamp in snapshot.version.stamps else None
            keys = [key for key, record in snapshot.records.items() if since is None or record.stamp > since]
            with self._device.members() as members:
                self._publish(members, snapshot.names(keys, snapshot.models if since is None else ()), doors)
            for door in doors:
                if not door.removed:
                    self._ack(door, again=True)
        if now_s - self._saved_s > 2 * REPORT_EVERY_S:
            self._saved_s = now_s
            self.close()
        if now_s - self._counted_s > DAY_S:
            self._counted_s = now_s
            self._received.clear()

    def on_message(self, received: Received) -> None:
        door = self._doors[received.door]
        if received.leaf == "head":
            # Retained from before, or somebody else's doing. It is only a hint: the door says what it still misses.
            mine, _, stamp = received.payload[:_HINT_BYTES].strip().partition(b" ")
            due_s = max(time.monotonic(), self._resent_s.get(received.door, -math.inf) + REPORT_EVERY_S)
            is_mine = mine == self._key.public.fingerprint.encode() and stamp.isdigit()
            self._unsure[received.door] = (due_s, int(stamp) if is_mine else None)
        elif not door.removed:
            message = self._peer(door).unwrap(received.payload, received.leaf)
            self._on_report(door, message) if message.type == "report" else self._on_list(message)

    def _meet_doors(self) -> None:
        doors = {door_key(door).fingerprint: door for door in self._snapshot.rules.doors if door.key}
        for fingerprint, door in doors.items():
            if fingerprint not in self._doors or self._doors[fingerprint].removed > door.removed:
                self._connection.subscribe(topic(door_key(door), leaf) for leaf in ("head", "report", "list"))
                self._tokens[fingerprint] = _Tokens(self._device)
                self._unsure[fingerprint] = (time.monotonic() + SETTLING_S, None)
        self._doors = doors
        self._unsure = {fingerprint: each for fingerprint, each in self._unsure.items() if fingerprint in doors}

    def _publish(self, members: MemberList, names: Iterable[str], doors: list[Door]) -> None:
        """The head comes last, so that one which the broker has stands for all its parts."""
        snapshot, peers = self._snapshot, {door: self._peer(door) for door in doors}
        for name in names:
            for door, content in list(snapshot.part(members, name, (door for door in doors if not door.removed))):
                payload = peers[door].wrap("part", {"name": name}, [content]) if content else b""
                self._connection.publish(topic(peers[door].other, name), payload, retain=True)
        hint = f"{self._key.public.fingerprint} {snapshot.version.stamp}".encode().ljust(_HINT_BYTES)
        for door, peer in peers.items():
            self._connection.publish(
                topic(peer.other, "head"), hint + peer.wrap("head", snapshot.head(door)), retain=True
            )
            if door.removed and not self._device.log().kept(cleared := f"cleared {peer.other.fingerprint}"):
                for name in snapshot.names(snapshot.records, snapshot.models):
                    self._connection.publish(topic(peer.other, name), b"", retain=True)
                self._device.log().keep({cleared: True})

    def _on_report(self, door: Door, report: Message) -> None:
        fingerprint, fields = door_key(door).fingerprint, report.fields
        if not self._tokens[fingerprint].check(report):
            return self._ack(door, again=True)
        condition, cursor = Condition.received(fields["condition"]), self._contacts.cursor(door)
        # A stolen door must not push the other doors' entries out of the log.
        is_next = fields["after"] == cursor and self._received[fingerprint] < 2 * MAX_ENTRIES
        with suppress(AuditError):  # the list must go on travelling, and the door keeps its entries
            entries = fields["entries"][:LOG_BATCH] if is_next else []
            self._received[fingerprint] += self._contacts.receive(door, condition, entries)
        is_known = self._snapshot.version.includes(condition.stamp)
        if is_known and fields["waited"] and fingerprint not in self._unsure:
            with self._device.members() as members:
                self._publish(members, filter(_PART_NAME.fullmatch, fields["misses"][:BATCH]), [door])
        return self._ack(door, wants_list=not is_known)

    def _on_list(self, message: Message) -> None:
        with self._device.members() as members:
            notes = succession.catch_up(members, Seal(*message.fields["seal"]), message.parts)
        self._device.note(*notes)
        with suppress(AuditError):
            self._device.erase_forgotten()

    def _ack(self, door: Door, *, again: bool = False, wants_list: bool = False) -> None:
        peer = self._peer(door)
        fields = {"stamp": self._snapshot.version.stamp, "cursor": self._contacts.cursor(door)}
        fields |= self._tokens[peer.other.fingerprint].stamp() | {"again": again, "wants_list": wants_list}
        self._connection.publish(topic(peer.other, "ack"), peer.wrap("ack", fields))

    def _peer(self, door: Door) -> Peer:
        return Peer(self._key, door_key(door))


def _list_again(members: MemberList) -> None:
    """Mend a shared list that has lost a record, or its member would lose access at every other door."""
    with members.transaction(write=False):
        is_whole = {*members.ids().values(), "rules"} <= set(members.store.intact_keys("listed"))
    if not is_whole:
        members.share_all()


class _DoorEnd:
    def __init__(self, device: Device, connection: Connection) -> None:
        self._device, self._connection, self._tokens = device, connection, _Tokens(device)
        self._log = Watch(device.log().path)
        with device.members() as members:
            self._key = members.store.device_key
            self._without_ecg = reports.count_without_ecg(members)
            self.on_store_changed(members)
        self._head: Message | None = None
        self._arrival: Arrival | None = None
        self._parts: dict[str, bytes] = {}
        self._subscribed: set[str] = set()
        self._cursor: reports.Cursor | None = None
        self._knows_cursor = False
        self._office_stamp: int | None = None
        self._told: Condition | None = None
        self._due_s = self._reported_s = self._looked_s = self._checked_s = -math.inf
        self._progress_s = time.monotonic()
        self._switchboard = Switchboard(device, self._reply)
        connection.subscribe(self._topic(leaf) for leaf in ("head", "ack", "call"))

    def close(self) -> None:
        self._switchboard.close()

    def on_store_changed(self, members: MemberList) -> None:
        membership = members.membership
        assert membership and membership.office
        self._office = Peer(self._key, PublicKey(bytes.fromhex(membership.office)))
        self._condition = reports.condition_of(members, self._without_ecg)

    def tick(self) -> None:
        now_s = time.monotonic()
        if self._head and not self._arrival and now_s - self._checked_s > CHECK_EVERY_S:
            self._checked_s = now_s
            with self._device.members() as members:
                if _is_damaged(members):
                    self._begin(members, self._head, in_full=True)
        if self._arrival:
            self._fetch(self._arrival)
        condition = self._told and replace(self._condition, state=self._told.state)
        if now_s - self._looked_s >= 1:
            self._looked_s = now_s
            trusted, state = self._device.clock.now().trusted, lease.door_state(self._device.folder)
            self._condition = condition = replace(self._condition, state=state, clock_trusted=trusted)
        is_stuck = self._is_behind and now_s - max(self._progress_s, self._reported_s) > RETRY_S
        if self._log.has_changed() or condition != self._told or is_stuck:
            self._due_s = -math.inf
        if now_s >= max(self._due_s, self._reported_s + POLL_S / 2):
            self._report(condition or self._condition)

    def on_message(self, received: Received) -> None:
        if received.leaf == "head":
            head = messages.unwrap(received.payload[_HINT_BYTES:], self._key)
            if head.type == "head":
                with self._device.members() as members:
                    self._begin(members, head)
        elif received.leaf == "ack":
            self._on_ack(self._office.unwrap(received.payload, "ack"))
        elif received.leaf == "call":
            self._switchboard.take(self._office.unwrap(received.payload, "call").fields)
        elif self._arrival and received.leaf in self._arrival.wanted:
            part = self._office.unwrap(received.payload, "part")
            self._arrival.offer(part.fields["name"], *part.parts)
            if received.leaf not in self._arrival.wanted:
                self._progress_s = time.monotonic()

    @property
    def _is_behind(self) -> bool:
        return bool(self._arrival) or self._office_stamp not in (None, self._condition.stamp)

    def _begin(self, members: MemberList, head: Message, *, in_full: bool = False) -> None:
        # An old head that is played again must not displace a newer one whose parts are on their way.
        coming = self._head if self._arrival and self._head and head.signer == self._head.signer else head
        if Seal(*head.fields["seal"]).version.stamp < Seal(*coming.fields["seal"]).version.stamp:
            return
        office = self._office
        try:
            arrival = Arrival(members, head, self._parts, in_full=in_full)
        except SiteError:
            return  # the report tells the office which list this door holds
        finally:
            self.on_store_changed(members)
            if self._office != office:
                self._arrival, self._due_s = None, -math.inf
                self._parts.clear()
        self._head, self._arrival, self._progress_s = head, arrival if arrival.is_news else None, time.monotonic()
        # Subscribing again brings a part that has changed once more.
        self._connection.unsubscribe(map(self._topic, self._subscribed))
        self._subscribed = set()

    def _fetch(self, arrival: Arrival) -> None:
        if not arrival.wanted:
            with self._device.members() as members:
                arrival.plan(members)
                if not arrival.wanted:
                    self._take(members, arrival)
        done = self._subscribed - arrival.wanted
        self._connection.unsubscribe(map(self._topic, done))
        self._subscribed -= done
        if len(self._subscribed) <= BATCH // 2:
            more = list(arrival.wanted - self._subscribed)[: BATCH - len(self._subscribed)]
            self._connection.subscribe(map(self._topic, more))
            self._subscribed.update(more)

    def _take(self, members: MemberList, arrival: Arrival) -> None:
        self._arrival = None
        forgotten = arrival.take(members)
        self._parts.clear()
        if arrival.lacks_templates or self._without_ecg:
            self._without_ecg = reports.count_without_ecg(members)
        self.on_store_changed(members)
        with suppress(AuditError):  # the upkeep tries again
            self._device.erase_forgotten(forgotten)

    def _report(self, condition: Condition) -> None:
        now_s = time.monotonic()
        entries = reports.entries_after(self._device.log(), self._cursor, LOG_BATCH) if self._knows_cursor else []
        waited = self._is_behind and now_s - self._progress_s > RETRY_S
        fields = self._tokens.stamp() | {
            "condition": vars(condition),
            "after": self._cursor,
            "entries": [vars(entry) for entry in entries],
            "waited": waited,
            "misses": sorted(self._subscribed) if waited else [],
        }
        self._connection.publish(self._topic("report"), self._office.wrap("report", fields))
        self._told, self._reported_s, self._due_s = condition, now_s, now_s + REPORT_EVERY_S

    def _on_ack(self, ack: Message) -> None:
        issued, fields = self._tokens.check(ack), ack.fields
        if issued:
            if not self._knows_cursor or fields["cursor"] != self._cursor:
                self._due_s = -math.inf  # there may be more
            self._cursor, self._knows_cursor, self._office_stamp = fields["cursor"], True, fields["stamp"]
            with self._device.members() as members:
                if fields["stamp"] == self._condition.stamp:
                    _note_news(members, issued)
                if fields["wants_list"]:
                    seal, buckets = succession.own_list(members)
                    self._connection.publish(self._topic("list"), self._office.wrap("list", {"seal": seal}, buckets))
        if fields["again"]:
            self._due_s = -math.inf

    def _reply(self, fields: dict[str, Any]) -> None:
        self._connection.publish(self._topic("reply"), self._office.wrap("reply", fields))

    def _topic(self, leaf: str) -> str:
        return topic(self._key.public, leaf)


def _note_news(members: MemberList, moment: Moment) -> None:
    """Only where it matters, and not at every report, to spare the card."""
    door, earlier = members.rules.door(members.door_id), members.store.setting("news")
    if door and door.news_limit_s and (not earlier or moment.at_most_since(Moment(*earlier)) > door.news_limit_s / 10):
        members.store.put_setting("news", moment)


def _is_damaged(members: MemberList) -> bool:
    with members.transaction(write=False):
        seal, buckets = succession.own_list(members)
        return not (seal and seal.covers(buckets)) or any(member.damaged for member in list_members(members))
