"""PhysioNet's WFDB records: a text header, and signal files beside it."""

from pathlib import Path
from typing import Any

from edge_auth_bridge.errors import FileError, needs_library
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Recording

_SIGNAL_SUFFIXES = (".dat", ".mat")


def read(contents: Contents, options: Options) -> Recording | None:
    # A signal file is bare numbers with nothing to tell it by, and the library finds a header by its name.
    path = contents.path.absolute()
    header_path = path.with_suffix(".hea")
    if path.suffix == ".HEA":
        raise FileError("a WFDB header's name must end in .hea, in small letters. Rename it.")
    if path != header_path and not (path.suffix.lower() in _SIGNAL_SUFFIXES and header_path.is_file()):
        return None
    try:
        return _read_record(header_path, options)
    except FileNotFoundError as error:
        raise FileError("a signal file that its header names is missing. Copy the whole record.") from error
    except (ValueError, LookupError, TypeError, ArithmeticError, NotImplementedError) as error:
        # The library's own message may quote the header, whose comments describe the patient.
        raise FileError("this WFDB record is damaged or cut short. Copy its header and signal file again.") from error


def _read_record(header_path: Path, options: Options) -> Recording:
    with needs_library("wfdb"):
        import wfdb

    header: Any = wfdb.read_header(header_path)
    limits.check_samples(header.n_frames or 0)
    if isinstance(header, wfdb.MultiSegmentHeader):
        signals = wfdb.read_record(header_path, layout="expanded", stop=1).metadata.signals
    else:
        signals = header.signals
        for name in {signal.file_name for signal in signals}:
            limits.check_bytes((header_path.parent / name).stat().st_size)
    index = choose_channel([signal.name or "" for signal in signals], options.channel, first_number=0, default=0)
    channel = wfdb.read_record(header_path, layout="expanded", channels=[index]).signals
    return Recording(channel.values[0], options.settle_rate(float(header.fs * channel.samples_per_frame[0])))
