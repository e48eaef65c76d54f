"""PhysioNet's WFDB records: a text header, and signal files beside it."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_auth_bridge.errors import FileError, needs_extra
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Recording

_SIGNAL_SUFFIXES = (".dat", ".mat")
_MAX_HEADER_BYTES = 1_000_000
# The library decodes all signals of a frame, to 8 bytes each.
_PIECE_SAMPLES = 100_000
_RECORD_LINE = re.compile(
    r"\S+?(?P<segments>/\d+)? (?P<signals>\d+)(?: (?P<rate>[\d.]\S*)(?: (?P<frames>\d+)\b)?)?(?: .*)?"
)


def read(contents: Contents, options: Options) -> Recording | None:
    # A signal file is bare numbers with nothing to tell it by, so a header is found by its name.
    path = contents.path.absolute()
    if path.suffix.lower() in _SIGNAL_SUFFIXES:
        path = next(filter(Path.is_file, map(path.with_suffix, (".hea", ".HEA"))), path)
    if path.suffix.lower() != ".hea":
        return None
    limits.check_bytes(path.stat().st_size, _MAX_HEADER_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"), _tidied(path) as tidy:
            return _read_record(tidy, options)
    except FileNotFoundError as error:
        raise FileError("a signal file that its header names is missing. Copy the whole record.") from error
    except (ValueError, LookupError, TypeError, ArithmeticError, RuntimeError, AttributeError) as error:
        # The library's own message may quote the header, whose comments describe the patient.
        raise FileError("this WFDB record is damaged or cut short. Copy its header and signal file again.") from error


@contextmanager
def _tidied(path: Path) -> Iterator[Path]:
    """A header that the library takes, beside links to the signal files. It is stricter than PhysioNet's own data.

    The record's name, the date and the comments say nothing about the samples, and a length of 0 means unspecified.
    """
    from tempfile import TemporaryDirectory

    text = path.read_text(encoding="utf-8-sig", errors="replace")
    first, *lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()[:1] not in ("", "#")]
    if not (record := _RECORD_LINE.fullmatch(first)):
        raise ValueError
    if record["segments"]:
        yield path
        return
    with TemporaryDirectory() as folder:
        links: dict[str, str] = {}
        for at, line in enumerate(lines := lines[: int(record["signals"])]):
            name, rest = line.split(" ", 1)
            if name not in links:
                signal_file = _find(path, name)
                limits.check_bytes(signal_file.stat().st_size)
                links[name] = f"signal{len(links)}.dat"
                Path(folder, links[name]).symlink_to(signal_file)
            lines[at] = f"{links[name]} {rest}"
        first = f"record {record['signals']} {record['rate'] or ''} {int(record['frames'] or 0) or ''}".strip()
        Path(folder, "record.hea").write_text("\n".join([first, *lines, ""]), encoding="ascii", errors="ignore")
        yield Path(folder, "record.hea")


def _find(header: Path, name: str) -> Path:
    """A file beside the header. Records that come from Windows, or were renamed, differ from what the header says."""
    named = header.parent / Path(name.replace("\\", "/")).name
    spellings = (named, named.with_name(named.name.lower()), named.with_name(named.name.upper()))
    return next(filter(Path.is_file, (*spellings, header.with_suffix(named.suffix or ".dat"))), named)


def _read_record(path: Path, options: Options) -> Recording:
    with needs_extra("files"):
        import wfdb

    header: Any = wfdb.read_header(path)
    if isinstance(header, wfdb.MultiSegmentHeader):
        frame = wfdb.read_record(path, layout="expanded", stop=1)
        signals, sizes = frame.metadata.signals, frame.signals.samples_per_frame
    else:
        signals, sizes = header.signals, [signal.samples_per_frame or 1 for signal in header.signals]
    index = choose_channel([signal.name or "" for signal in signals], options.channel, first_number=0, default=0)
    rate_hz = options.settle_rate(float(header.fs * sizes[index]))

    def read_frames(start: int, stop: int) -> Any:
        return wfdb.read_record(path, layout="expanded", channels=[index], start=start, stop=stop).signals.values[0]

    def is_past_end(frame: int) -> bool:
        try:
            return not len(read_frames(frame, frame + 1))
        except ValueError:
            return True

    # The library tells an unstated length only by reading all of it, or by refusing to read past it.
    frames = header.n_frames or bisect_left(range(limits.MAX_SAMPLES + 1), True, key=is_past_end)
    limits.check_samples(frames * sizes[index])
    if not frames:
        raise ValueError
    step = max(1, _PIECE_SAMPLES // sum(sizes))
    return Recording(limits.collect(read_frames(at, min(at + step, frames)) for at in range(0, frames, step)), rate_hz)
