"""European Data Format: EDF, EDF+ and the 24-bit BDF."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Floats, Recording

if TYPE_CHECKING:
    from edfio import Bdf, Edf

_SAMPLE_BYTES = {b"0       ": 2, b"\xffBIOSEMI": 3}
# Of the file's own header, and again of each signal's. Of the latter, so many come before the samples per record.
_HEADER_BYTES, _BEFORE_COUNTS = 256, 216
_PIECE_BYTES = 250_000
# The standard recommends 61,440.
_MAX_RECORD_BYTES = 4_000_000


def read(contents: Contents, options: Options) -> Recording | None:
    start = contents.read(0, _HEADER_BYTES)
    # A table of padded columns can start like EDF, but has a line end before long.
    if start[:8] not in _SAMPLE_BYTES or b"\n" in start:
        return None
    try:
        # The library warns of a recording that was cut short, and reads the whole records of it.
        with warnings.catch_warnings(action="ignore"):
            first, _ = next(_pieces(contents))
            index = choose_channel(first.labels, options.channel)
            rate_hz = options.settle_rate(first.signals[index].sampling_frequency)
            return Recording(limits.collect(_samples(contents, index)), rate_hz)
    except (ValueError, LookupError, ArithmeticError, UnboundLocalError, StopIteration) as error:
        # The library's own message may quote the header, which names the patient.
        raise FileError("this EDF file is damaged. Export it again.") from error


def _samples(contents: Contents, index: int) -> Iterator[Floats]:
    for edf, repeated in _pieces(contents):
        if not edf.is_continuous:
            raise FileError("this EDF+ recording has pauses. Export one continuous stretch of it.")
        signal = edf.signals[index]
        yield signal.data[repeated * signal.samples_per_data_record :]


def _pieces(contents: Contents) -> Iterator[tuple["Edf | Bdf", int]]:
    """The header with a few records at a time, and how many of them the piece before had too, to show a pause."""
    import edfio

    signals = int(contents.read(_HEADER_BYTES - 4, 4))
    header = contents.read(0, _HEADER_BYTES * (1 + max(0, signals)))
    counts = header[_HEADER_BYTES + _BEFORE_COUNTS * signals :]
    sample_bytes = _SAMPLE_BYTES[header[:8]]
    record_bytes = sample_bytes * sum(abs(int(counts[8 * at : 8 * at + 8])) for at in range(signals))
    if record_bytes > min(_MAX_RECORD_BYTES, contents.size) == _MAX_RECORD_BYTES:
        raise FileError("its EDF data records are over 4 MB each. Export it with records of about a second.")
    step = max(1, _PIECE_BYTES // record_bytes) * record_bytes
    read_file = edfio.read_edf if sample_bytes == 2 else edfio.read_bdf
    for at in range(len(header), contents.size - record_bytes + 1, step):
        before = record_bytes if at > len(header) else 0
        yield read_file(header + contents.read(at - before, before + step), header_encoding="latin-1"), bool(before)
