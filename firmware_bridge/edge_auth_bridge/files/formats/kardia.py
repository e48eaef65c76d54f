"""AliveCor Kardia's ATC files: blocks of id, length, data and a byte sum."""

import struct

import numpy as np

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Recording

_SIGNATURE = b"ALIVE\0\0\0"
_FIRST_BLOCK = len(_SIGNATURE) + 4
_MAX_BLOCKS = 100
# The device records for five minutes at most, which takes 1 MB.
_MAX_BYTES = 10_000_000
_BLOCK_HEAD = struct.Struct("<4sI")
_CHECKSUM = struct.Struct("<I")
_FORMAT = struct.Struct("<BHH")
_INT16_SAMPLES = 1
_LEADS = {b"ecg ": "I", b"ecg2": "II", b"ecg3": "III", b"ecg4": "aVR", b"ecg5": "aVL", b"ecg6": "aVF"}
_DAMAGED = "this Kardia file is damaged or cut short. Export it again."


def read(contents: Contents, options: Options) -> Recording | None:
    if contents.read(0, len(_SIGNATURE)) != _SIGNATURE:
        return None
    limits.check_bytes(contents.size, _MAX_BYTES)
    try:
        blocks = _blocks(contents.read(0, contents.size))
        sample_format, rate_hz, nanovolts_per_count = _FORMAT.unpack_from(blocks.get(b"fmt ", b""))
    except struct.error as error:
        raise FileError(_DAMAGED) from error
    if sample_format != _INT16_SAMPLES:
        raise FileError(f"Kardia's sample format {sample_format} is not known. Export it as EDF or CSV.")
    leads = [block_id for block_id in _LEADS if block_id in blocks]
    lead = blocks[leads[choose_channel([_LEADS[block_id] for block_id in leads], options.channel)]]
    counts = np.frombuffer(lead, "<i2", len(lead) // 2)
    return Recording(counts * np.float64(nanovolts_per_count / 1e6), options.settle_rate(float(rate_hz)))


def _blocks(data: bytes) -> dict[bytes, bytes]:
    blocks = {}
    start = _FIRST_BLOCK
    for _ in range(_MAX_BLOCKS):
        if start == len(data):
            break
        block_id, length = _BLOCK_HEAD.unpack_from(data, start)
        end = start + _BLOCK_HEAD.size + length
        (checksum,) = _CHECKSUM.unpack_from(data, end)
        if int(np.frombuffer(data[start:end], np.uint8).sum(dtype=np.uint32)) != checksum:
            raise FileError(_DAMAGED)
        blocks[block_id] = data[start + _BLOCK_HEAD.size : end]
        start = end + _CHECKSUM.size
    return blocks
