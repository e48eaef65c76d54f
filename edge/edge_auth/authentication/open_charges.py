"""Failures that were charged and are not yet settled, so that a power cut or a kill leaves none out of the log.

They are written in the transaction that writes the counter. A later claim, whoever's it is, logs those that no running
claim can still settle.
"""

import json
from datetime import datetime

from edge_auth.audit.entry import Event, Note
from edge_auth.authentication.machine import CLAIM_S
from edge_auth.members.member_list import MemberList
from edge_auth.results import Reason
from edge_auth.store.clock import Moment

# A member's id, which is empty for an identification, and when they were charged.
Charge = tuple[str, Moment]

_SETTING = ("setting", "open_charges")
_PADDED_BYTES = 512  # as for counters: a nearly full disk must not take a success where it would refuse a charge


def replace_charge(members: MemberList, old: Charge | None, new: Charge | None) -> None:
    """Record that a claim's charge was opened or settled."""
    charges = _read(members)
    if old in charges:
        charges.remove(old)
    _write(members, [*charges, *filter(None, [new])])


def take_abandoned(members: MemberList, now: Moment) -> list[Note]:
    """Remove the charges of claims that must have ended, and return the rejections that those never logged."""
    running, notes = [], []
    for member_id, at in _read(members):
        if at.boot_id == now.boot_id and now.at_most_since(at) <= CLAIM_S:
            running.append((member_id, at))
            continue
        name = next((name for name, its_id in members.ids().items() if its_id == member_id), None)
        detail = f"ECG; an attempt at {datetime.fromtimestamp(at.unix_s):%Y-%m-%d %H:%M:%S} was cut short"
        notes.append(Note(Event.REJECTED, name, detail, Reason.NO_MATCH, member_id if name else ""))
    if notes:
        _write(members, running)
    return notes


def _read(members: MemberList) -> list[Charge]:
    return [(member_id, Moment(*at)) for member_id, at in json.loads(members.store.intact(*_SETTING) or "[]")]


def _write(members: MemberList, charges: list[Charge]) -> None:
    members.store.put(*_SETTING, json.dumps(charges).encode().ljust(_PADDED_BYTES))
