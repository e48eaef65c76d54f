"""MATLAB's .mat files, version 5 to 7.3: the signal is a vector or a matrix, and the rate a number beside it."""

import math
import warnings
from collections.abc import Iterator

import numpy as np

from edge_auth_bridge.channels.names import is_rate_name, named_ecg
from edge_auth_bridge.errors import FileError, needs_extra
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_bridge.text.numbers import without_absurd

# The library loads whole variables, so these limits are for all of them together.
_MAX_BYTES, _MAX_NUMBERS = 40_000_000, 4_000_000
_MAX_COLUMNS = 100


def read(contents: Contents, options: Options) -> Recording | None:
    start = contents.read(0, 128)
    if not (start.startswith(b"MATLAB") and start.endswith((b"IM", b"MI"))):
        return None
    with needs_extra("files"):
        import pymatreader
    from edge_auth_bridge.files.table.columns import read_columns
    from edge_auth_bridge.files.table.rows import SURVEY_ROWS, Column

    limits.check_bytes(contents.size, _MAX_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):
            numbers = sum(math.prod(shape) for _, shape, _ in pymatreader.whosmat(contents.path))
            limits.check_samples(numbers, _MAX_NUMBERS)
            arrays = dict(_arrays("", pymatreader.read_mat(contents.path)))
    except FileError:
        raise
    except Exception as error:
        # The libraries raise a dozen kinds, and may quote the file.
        raise FileError("this MATLAB file is damaged. Save it again, or as CSV with writematrix.") from error

    rates_hz = {array.item() for name, array in arrays.items() if array.size == 1 and is_rate_name(name)}
    lengths = {name: max(array.shape) for name, array in arrays.items() if max(array.shape) > _MAX_COLUMNS}
    named = named_ecg(list(lengths)) if options.channel is None else None
    length = max(lengths.values(), default=0) if named is None else list(lengths.values())[named]
    names, signals = [], []
    for name, array in arrays.items():
        if length in array.shape and array.size <= _MAX_COLUMNS * length:
            columns = list(array if array.shape[1] == length else array.T)
            # A matrix's name says nothing about which of its columns is meant.
            names += [name] if len(columns) == 1 else [""] * len(columns)
            signals += columns
    if not signals:
        raise FileError("this MATLAB file holds no vector or matrix of samples. Save the ECG as a variable of its own.")
    return read_columns(
        [Column(at, name, signals[at][:SURVEY_ROWS]) for at, name in enumerate(names)],
        lambda chosen: (
            np.column_stack([signals[column.position][at : at + SURVEY_ROWS] for column in chosen])
            for at in range(0, length, SURVEY_ROWS)
        ),
        options,
        rates_hz.pop() if len(rates_hz) == 1 else None,
    )


def _has_signal(struct: dict[str, object]) -> bool:
    return any(isinstance(field, np.ndarray) and field.size > _MAX_COLUMNS for field in struct.values())


def _arrays(name: str, value: object) -> Iterator[tuple[str, Floats]]:
    """Each real number, vector and matrix, also within structs, as a matrix."""
    if isinstance(value, dict):
        # Where each sensor has a struct, the others have rates of their own, and fields of the same names.
        structs = [key for key, inner in value.items() if isinstance(inner, dict) and _has_signal(inner)]
        ecg = named_ecg(structs)
        for key, inner in value.items():
            if ecg is None or key == structs[ecg] or key not in structs:
                yield from _arrays(key, inner)
    elif isinstance(value, np.ndarray | np.number | int | float):
        array = np.atleast_2d(value)
        if array.dtype.kind in "iuf" and array.ndim == 2 and array.size:
            yield name, without_absurd(array.astype(np.float64, copy=False))
