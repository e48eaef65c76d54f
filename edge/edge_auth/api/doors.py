"""The doors of a site: adding them, seeing how they are, and ordering them open or shut."""

import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_auth.api.base import Base, optional_path, whole
from edge_auth.api.rules import one_door
from edge_auth.audit.entry import Event, Note
from edge_auth.errors import SiteError, UsageError
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import OFFICE, Door, DoorRules, Mode, Order
from edge_auth.members.schedule import DAY_MINUTES, next_moment
from edge_auth.results import Taken
from edge_auth.source import as_path
from edge_auth.store.clock import DAY_S
from edge_auth.store.private_files import file_errors

if TYPE_CHECKING:
    from edge_auth.status import DoorStatus, Status
    from edge_auth.upkeep import Upkeep

MAX_ORDER_S = DAY_S
MAX_CA_BYTES = 2**16


class Doors(Base):
    # How they are

    def status(self) -> "Status":
        """What needs attention, at this door or from an office at all."""
        from edge_auth.status import status

        return status(self._device)

    def doors(self) -> "list[DoorStatus]":
        """This device's own door first. It is the quick part of `status`."""
        from edge_auth.status import door_statuses

        with self._device.members() as members:
            return [door for door, _ in door_statuses(self._device, members)]

    def door_rules(self) -> DoorRules:
        """The rules and the mode at this device's own door, as they are now."""
        with self._device.members() as members:
            return members.door_rules(members.clock.now())

    def upkeep(self) -> "Upkeep":
        """A thread, not yet started, for the site's link, backups and the log's retention. The door service has one."""
        from edge_auth.upkeep import Upkeep

        return Upkeep(self._device)

    # Orders. Without `door`, those that open need a site of one door, and those that shut apply to all.

    def unlock(self, door: str | None = None) -> None:
        """Release the lock for its `unlock_s`, now or not at all. Raises an EdgeAuthError unless the door did."""
        from edge_auth import lease

        with self._device.members() as members, ExitStack() as stack:
            rules, now = members.rules, members.clock.now()
            door_id = members.door_id if members.has_joined and door is None else one_door(rules, door)
            name, is_here = rules.door_name(door_id), door_id == members.door_id
            regime = members.door_rules(now).regime if is_here else rules.regime(door_id, now, None)
            if regime.mode is Mode.LOCKDOWN:
                raise UsageError(f"{name} is in lockdown, by {regime.by}. End that first.")
            self._device.log().append(Note(Event.ORDERED, detail=f"{name}: unlock"))
            at_s = time.monotonic()
            line: lease.Line | None = None
            if is_here:
                line = stack.enter_context(lease.door_service(self.folder, lease.UNLOCK_TIMEOUT_S))
            elif remote := rules.door(door_id):
                from edge_auth.site.calls import call

                line = stack.enter_context(call(members, remote, lease.UNLOCK_TIMEOUT_S))
            if not line:
                raise SiteError(lease.NO_SERVICE)
            lease.ask(line, do="unlock", by=self.actor, at_s=at_s)

    def hold_open(
        self, until: datetime | timedelta | str, door: str | None = None, *, badge_only: bool = False
    ) -> float:
        """Keep a door unlocked, or let a badge alone open it, for up to a day. Returns the Unix time of the end.

        `until` is a local time, such as "18:00", or a length of time.
        """
        mode = Mode.BADGE_ONLY if badge_only else Mode.OPEN
        with self._device.members() as members, members.transaction():
            members.require_office()
            rules, now, zone = members.rules, members.clock.now(), members.clock.zone
            door_id = one_door(rules, door)
            if not now.trusted and not (door_id == OFFICE and isinstance(until, timedelta)):
                raise UsageError("The clock is not synchronised, so the end would not be sure. Put that right first.")
            if isinstance(until, timedelta):
                seconds = until.total_seconds()
            else:
                wall_time = datetime.fromtimestamp(now.unix_s, zone).replace(tzinfo=None)
                seconds = next_moment(until, wall_time).replace(tzinfo=zone).timestamp() - now.unix_s
            if not 0 < seconds <= MAX_ORDER_S:
                raise UsageError("The end must lie within the next 24 hours. For regular hours, add a period.")
            if (regime := rules.regime(door_id, now, None)).mode is Mode.LOCKDOWN:
                raise UsageError(f"{rules.door_name(door_id)} is in lockdown, by {regime.by}. End that first.")
            end = datetime.fromtimestamp(now.unix_s + seconds, zone)
            # Nothing opens unless the log has it.
            detail = f"{rules.door_name(door_id)}: {mode.replace('_', ' ')} until {end:%Y-%m-%d %H:%M}"
            self._device.log().append(Note(Event.ORDERED, detail=detail))
            others = (order for order in rules.orders if not (order.door == door_id and order.is_hold))
            members.rules = replace(rules, orders=(*others, Order(door_id, mode, self.actor, now, seconds)))
        return now.unix_s + seconds

    def lock(self, door: str | None = None) -> None:
        """End a hold, and an open or badge-only period that is under way. Members come in as usual."""
        with self._device.members() as members, members.transaction():
            members.require_office("To shut this door from here, use `edge-auth lockdown`.")
            rules, now = members.rules, members.clock.now()
            ids = [rules.door_named(door).id] if door is not None else [each.id for each in rules.active_doors]
            orders = [order for order in rules.orders if order.mode == Mode.LOCKDOWN or order.door not in ids]
            start = datetime.fromtimestamp(now.unix_s, members.clock.zone).replace(tzinfo=None)
            for door_id in ids:
                over = (m for m in range(DAY_MINUTES) if not rules.periods_at(door_id, start + timedelta(minutes=m)))
                if minutes := next(over, DAY_MINUTES):
                    orders.append(Order(door_id, Mode.NORMAL, self.actor, now, minutes * 60))
            members.rules = replace(rules, orders=tuple(orders))
        self._device.note(Note(Event.ORDERED, detail=f"{door or 'every door'}: lock"))
        # Another door goes by its own clock, and cannot tell from ours how long the order lasts.
        if not now.trusted and (left := {each.door for each in rules.periods} & set(ids) - {OFFICE}):
            raise UsageError(
                "Holds are ended. But the clock here is not synchronised, so a period may go on at "
                f"{', '.join(sorted(map(rules.door_name, left)))}. Order a lockdown, or remove the period."
            )

    def lockdown(self, door: str | None = None) -> None:
        """Let nobody in until `end_lockdown`. The exit button works. At a door of a site, it shuts only that door."""
        with self._device.members() as members, members.transaction():
            door_id, words = self._doors_meant(members, door)
            if members.has_joined:
                members.store.put_setting("lockdown_by", self.actor)
            else:
                members.rules = members.rules.locked_down(door_id, self.actor, members.clock.now())
        self._device.note(Note(Event.ORDERED, detail=f"{words}: lockdown"))

    def end_lockdown(self, door: str | None = None) -> list[str]:
        """A door of a site ends only its own, and an office only those that it ordered.

        Returns the doors that were meant and stay in lockdown, as it was ordered at the other end.
        """
        with self._device.members() as members, members.transaction():
            (door_id, words), rules = self._doors_meant(members, door), members.rules
            if members.has_joined:
                if not members.store.setting("lockdown_by"):
                    members.require_office("There is no lockdown of this door's own to end.")
                members.store.put_setting("lockdown_by", None)
                members.store.put_setting("ended_holds", [order.since for order in rules.orders if order.is_hold])
            else:
                orders = []
                for order in rules.orders:
                    if order.mode != Mode.LOCKDOWN or (door_id and order.door not in (None, door_id)):
                        orders.append(order)
                    elif door_id and order.door is None:
                        orders += [order._replace(door=each.id) for each in rules.doors if each.id != door_id]
                members.rules = replace(rules, orders=tuple(orders))
            self._device.log().append(Note(Event.ORDERED, detail=f"{words}: end of lockdown"))
        shut = (each.name for each in self.doors() if each.mode is Mode.LOCKDOWN)
        return [name for name in shut if not door_id or name == words]

    # The site

    def add_door(
        self,
        name: str,
        device_key: Path | str,
        out: Path | str,
        *,
        username: str | None = None,
        password: str | None = None,
    ) -> int:
        """Add the door with this `device.pub`, and write its invitation. It gets the office's broker account, or this.

        Returns how many members it cannot recognise until the keys are rotated.
        """
        from edge_auth.site.membership import add_door, write_state
        from edge_auth.store.keypairs import KeyKind, PublicKey

        key = PublicKey(KeyKind.DEVICE.read(as_path(device_key)))
        with self._device.members() as members, members.transaction():
            door, broker = add_door(members, name, key), members.store.setting("broker")
            if username and not broker:
                raise UsageError("There is no broker to have that account on. Run `edge-auth site broker` first.")
            without_ecg = write_state(
                members,
                door,
                as_path(out),
                broker | {"username": username, "password": password} if username else broker,
            )
        self._site_changed(f"door added: {door.name}, device {key.fingerprint}")
        return without_ecg

    def remove_door(self, name: str) -> None:
        """It gets no more news, and is not listened to. If it is in contact, it erases its members and locks down."""
        with self._device.members() as members, members.transaction():
            door = self._change_door(members, name, removed=True)
        self._site_changed(f"door removed: {door.name}")

    def rename_door(self, name: str, new_name: str) -> None:
        from edge_auth.site.membership import free_door_name

        with self._device.members() as members, members.transaction():
            door = members.rules.door_named(name)
            renamed = self._change_door(members, name, name=free_door_name(members, new_name, door))
        self._site_changed(f"door renamed: {door.name} to {renamed.name}")

    def limit_silence(self, name: str, hours: float | None) -> None:
        """Have a door refuse everybody after so long without news from the office. None lets it go on for ever."""
        if hours is not None and not (type(hours) in (int, float) and 0.1 <= hours <= 24 * 365):
            raise UsageError(f"The limit is a number of hours from 0.1 to 8760, not {hours!r}.")
        with self._device.members() as members, members.transaction():
            door = self._change_door(members, name, news_limit_s=hours and hours * 3600)
        self._site_changed(
            f"{door.name} refuses after {hours:g} h without news" if hours else f"{door.name} needs no news"
        )

    def set_broker(
        self,
        host: str | None,
        *,
        port: int | None = None,
        tls: bool = True,
        ca_file: Path | str | None = None,
        username: str | None = None,
        password: str | None = None,
    ) -> None:
        """Choose this device's MQTT broker, after connecting to it once. Invitations pass it on. None has none."""
        from edge_auth.site.broker import Broker, Connection

        broker, ca = None, None
        if path := optional_path(ca_file):
            with file_errors("read", path), path.open("rb") as file:
                ca = file.read(MAX_CA_BYTES).decode("ascii", "ignore")
        if host is not None:
            number = whole(port, "port", highest=65_535) if port is not None else 8883 if tls else 1883
            broker = Broker(str(host), number, bool(tls), ca, username, password)
        with self._device.members() as members:
            if broker:
                with Connection(broker):
                    pass
            members.store.put_setting("broker", broker and broker._asdict())
        self._site_changed(f"broker: {broker!r}" if broker else "no broker")

    def join(self, invitation: Path | str, *, replace: bool = False) -> Taken:
        """On a door: obey the office that wrote this. With `replace`, even if that erases members or leaves a site."""
        from edge_auth.site.membership import join

        return join(self._device, as_path(invitation), replace_members=replace is True)

    def write_update(self, door: str, out: Path | str) -> None:
        """On the office: all that a door should hold, as a file for `apply` there."""
        from edge_auth.site.membership import write_state

        with self._device.members() as members:
            write_state(members, self._remote_door(members, door), as_path(out), members.store.setting("broker"))

    def write_report(self, out: Path | str) -> int:
        """On a door: its log and how it is, as a file for `apply` on the office. Returns the number of entries."""
        from edge_auth.site.membership import write_report

        return write_report(self._device, as_path(out))

    def _doors_meant(self, members: MemberList, name: str | None) -> tuple[str | None, str]:
        if name is None:
            return None, "this door" if members.has_joined else "every door"
        door = members.rules.door_named(name)
        if door.id != members.door_id:
            members.require_office()
        return door.id, door.name

    def _remote_door(self, members: MemberList, name: str) -> Door:
        members.require_office()
        if (door := members.rules.door_named(name)).id == OFFICE:
            raise UsageError(f"{door.name} is the office itself. Name one of the other doors.")
        return door

    def _change_door(self, members: MemberList, named: str, /, **fields: Any) -> Door:
        members.require_office()
        rules = members.rules
        door = rules.door_named(named) if "name" in fields else self._remote_door(members, named)
        changed = door._replace(**fields)
        members.rules = replace(rules, doors=tuple(changed if each == door else each for each in rules.doors))
        return changed

    def _site_changed(self, detail: str) -> None:
        self._device.note(Note(Event.SITE_CHANGED, detail=detail))
