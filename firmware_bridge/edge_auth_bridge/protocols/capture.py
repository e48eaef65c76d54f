"""Bytes saved straight from a port."""

import io
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from edge_auth_bridge.channels.choice import NO_SIGNAL, Survey
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.recording import Recording

_EXCERPT_BYTES = 4096
_PIECE_BYTES = 16_384
_CHANNEL_SEARCH_ROWS = 60_000


def decode_capture(
    data: bytes | IO[bytes],
    *,
    sensor: str | None = None,
    rate_hz: float | None = None,
    channel: int | str | None = None,
) -> Recording | None:
    """The signal in a capture, or None if it speaks no binary protocol. Channels count from 1."""
    # Text files use this package for its timing alone, and should not pay for every decoder.
    from edge_auth_bridge.files.limits import collect
    from edge_auth_bridge.protocols.table import recognise, select

    protocols = [protocol for protocol in select(sensor) if not protocol.is_text]
    # Captures open with banners and stale bytes, so the middle is the best witness.
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    size = file.seek(0, io.SEEK_END)
    excerpts = (_excerpt(file, start) for start in (size // 2, 0, size * 3 // 4))
    found = next(filter(None, (recognise(excerpt, protocols) for excerpt in excerpts)), None)
    if found is None:
        return None
    protocol, make_decoder = found
    decoder = make_decoder()
    file.seek(0)
    pieces = (decoder.feed(piece).rows for piece in iter(partial(file.read, _PIECE_BYTES), b""))
    first = [next(pieces)]
    while sum(map(len, first)) < _CHANNEL_SEARCH_ROWS and (rows := next(pieces, None)) is not None:
        first.append(rows)

    rate_hz = rate_hz or decoder.stated_rate_hz or (protocol.usual_rate_hz if protocol.has_one_rate else None)
    if rate_hz is None:
        raise FileError(
            f"This {protocol.name} capture does not hold its sample rate. "
            f"Give it with --rate; such boards often run at {protocol.usual_rate_hz:g} Hz."
        )
    names = [""] * first[0].shape[1]
    column = protocol.column_of(protocol.usual_channel if channel is None else channel, names)
    if len(names) > 1:
        best = Survey(list(np.vstack(first).T), names, rate_hz, None if channel is None else column).best(column)
        if best is None:
            raise FileError(NO_SIGNAL)
        column = best
    return Recording(collect(rows[:, column] for rows in chain(first, pieces)), rate_hz)


def _excerpt(file: IO[bytes], start: int) -> bytes:
    file.seek(start)
    return file.read(_EXCERPT_BYTES)
