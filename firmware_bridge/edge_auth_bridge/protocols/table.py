"""Every supported protocol, and which of them some bytes speak."""

from collections.abc import Callable, Iterable

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.protocols.base import Decoder, Protocol
from edge_auth_bridge.protocols.bitalino import BITALINO
from edge_auth_bridge.protocols.bmd101 import BMD101
from edge_auth_bridge.protocols.chords import CHORDS
from edge_auth_bridge.protocols.firmware import FIRMWARE
from edge_auth_bridge.protocols.lines import LINES, MILLIS, SPARKFUN
from edge_auth_bridge.protocols.olimex import OLIMEX
from edge_auth_bridge.protocols.protocentral import ADS1292R, MAX30003

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (FIRMWARE, LINES, SPARKFUN, MILLIS, BITALINO, OLIMEX, CHORDS, BMD101, MAX30003, ADS1292R)
}

_LEAST_GOOD_BYTES = 48
_LEAST_GOOD_SHARE = 0.5


def select(name: str | None) -> list[Protocol]:
    """The named protocol, or all of them."""
    if name is None:
        return list(PROTOCOLS.values())
    if name not in PROTOCOLS:
        raise SensorError(f"There is no sensor type {name!r}. Leave it out, or give one of: {', '.join(PROTOCOLS)}.")
    return [PROTOCOLS[name]]


def recognise(data: bytes, protocols: Iterable[Protocol]) -> tuple[Protocol, Callable[[], Decoder]] | None:
    """The protocol and decoder that explain most of the bytes, if any explains half of them."""
    best, most_good_bytes = None, max(_LEAST_GOOD_BYTES, _LEAST_GOOD_SHARE * len(data))
    for protocol in protocols:
        for make_decoder in protocol.decoders:
            decoder = make_decoder()
            decoder.feed(data)
            if decoder.good_bytes > most_good_bytes:
                best, most_good_bytes = (protocol, make_decoder), decoder.good_bytes
    return best
