"""A visit's templates for the other doors. Each has a fresh key and is sealed to its door, so not even the office,
which keeps them until the doors have them, can link one to another."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import TYPE_CHECKING

from edge_auth.members.rules import Door
from edge_auth.store.keypairs import PrivateKey, PublicKey
from edge_auth.store.packing import pack, unpack

if TYPE_CHECKING:
    from edge_auth.matching.beat_set import BeatSet
    from edge_auth.model.bundle import Bundle


def door_key(door: Door) -> PublicKey:
    return PublicKey(bytes.fromhex(door.key))


def make_handouts(bundle: "Bundle", beat_set: "BeatSet", member_id: str, visit_id: str, doors: Iterable[Door]) -> bytes:
    """Empty without doors."""
    from edge_auth.matching.template import make_template

    return seal_handouts(lambda: make_template(bundle, beat_set).to_bytes(), member_id, visit_id, doors)


def seal_handouts(template: Callable[[], bytes], member_id: str, visit_id: str, doors: Iterable[Door]) -> bytes:
    """`template` is called once for each door."""
    sealed = (
        (key.fingerprint.encode(), key.seal(template(), _to(member_id, visit_id))) for key in map(door_key, doors)
    )
    return pack(chain.from_iterable(sealed))


def split_handouts(handouts: bytes) -> dict[str, bytes]:
    """Each sealed template, by its door's fingerprint."""
    parts = unpack(handouts)
    return {fingerprint.decode(): next(parts) for fingerprint in parts}


def open_handout(sealed: bytes, member_id: str, visit_id: str, key: PrivateKey) -> bytes:
    return key.unseal(sealed, _to(member_id, visit_id))


def _to(member_id: str, visit_id: str) -> bytes:
    return f"edge-auth 2 handout {visit_id} {member_id}".encode()
