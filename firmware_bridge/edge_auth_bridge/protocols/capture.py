"""Bytes saved straight from a port."""

import numpy as np

from edge_auth_bridge.channels.choice import NO_SIGNAL, Survey
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.recording import Recording

_EXCERPT_BYTES = 4096
_PIECE_BYTES = 1 << 18
_CHANNEL_SEARCH_S = 120


def decode_capture(
    data: bytes, *, sensor: str | None = None, rate_hz: float | None = None, channel: int | str | None = None
) -> Recording | None:
    """The signal in a capture, or None if it speaks no binary protocol. Channels count from 1."""
    # Text files use this package for its timing alone, and should not pay for every decoder.
    from edge_auth_bridge.protocols.table import recognise, select

    protocols = [protocol for protocol in select(sensor) if not protocol.is_text]
    # Captures open with banners and stale bytes, so the middle is the best witness.
    excerpts = (data[start : start + _EXCERPT_BYTES] for start in (len(data) // 2, 0, len(data) * 3 // 4))
    found = next(filter(None, (recognise(excerpt, protocols) for excerpt in excerpts)), None)
    if found is None:
        return None
    protocol, make_decoder = found
    decoder = make_decoder()
    rows = np.vstack([decoder.feed(data[at : at + _PIECE_BYTES]).rows for at in range(0, len(data), _PIECE_BYTES)])

    rate_hz = rate_hz or decoder.stated_rate_hz or (protocol.usual_rate_hz if protocol.has_one_rate else None)
    if rate_hz is None:
        raise FileError(
            f"This {protocol.name} capture does not hold its sample rate. "
            f"Give it with --rate; such boards often run at {protocol.usual_rate_hz:g} Hz."
        )
    names = [""] * rows.shape[1]
    column = protocol.column_of(protocol.usual_channel if channel is None else channel, names)
    if len(names) > 1:
        start = rows[: round(_CHANNEL_SEARCH_S * rate_hz)]
        best = Survey(list(start.T), names, rate_hz, None if channel is None else column).best(column)
        if best is None:
            raise FileError(NO_SIGNAL)
        column = best
    return Recording(rows[:, column].copy(), rate_hz)
