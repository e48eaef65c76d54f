"""The benchmark's signal in each file format and on each wire, at any length."""

import io
import json
import struct
from collections.abc import Callable, Iterable
from pathlib import Path

import edfio
import numpy as np

from edge_auth_bridge.files.formats import own
from edge_auth_bridge.protocols.base import Ints, Protocol
from edge_auth_bridge.protocols.bmd101 import BMD101
from edge_auth_bridge.recording import Recording
from edge_auth_tools.benchmark.workbench import signal


def stream(protocol: Protocol, seconds: int) -> bytes:
    samples = signal(seconds, protocol.usual_rate_hz).samples
    return protocol.encode(samples / np.abs(samples).max(), 0, protocol.usual_rate_hz)


def write(name: str, folder: Path, seconds: int, rate_hz: int = 250) -> Path:
    counts = np.rint(512 + 200 * signal(seconds, rate_hz).samples).astype(np.int64)
    path = folder / f"{name.replace(' ', '_')}_{seconds}.dat"
    path.write_bytes(FORMATS[name](counts, rate_hz))
    if name == "WFDB":
        header = f"{path.stem} 1 {rate_hz} {len(counts)}\n{path.name} 16 200/mV 16 0 0 0 0 I\n"
        path.with_suffix(".hea").write_text(header)
    return path


def write_heartprint(folder: Path) -> Path:
    path = folder / "heartprint.txt"
    np.savetxt(path, np.pad(signal(15).samples[:3747], (0, 3753)), "%.6g")
    return path


def _text(header: str, rows: Iterable[object]) -> bytes:
    return (header + "".join(f"{row}\n" for row in rows)).encode()


def _own(counts: Ints, rate_hz: int) -> bytes:
    return "".join(own.to_lines(Recording(counts.astype(np.float64), rate_hz))).encode()


def _timed(counts: Ints, rate_hz: int) -> bytes:
    return _text("time_s,ecg\n", (f"{index / rate_hz:.3f},{count}" for index, count in enumerate(counts.tolist())))


def _apple(counts: Ints, rate_hz: int) -> bytes:
    return _text(f'Device,"Watch5,1"\nSample Rate,{rate_hz} hertz\n\n', (f"{count / 0.7:.3f}" for count in counts))


def _biosppy(counts: Ints, rate_hz: int) -> bytes:
    return _text(f"# Simple Text Format\n# Sampling Rate (Hz):= {rate_hz}\n# Labels:= ECG\n", counts)


def _opensignals(counts: Ints, rate_hz: int) -> bytes:
    devices = json.dumps({"board": {"sensor": ["ECG"], "column": ["nSeq", "A2"], "sampling rate": rate_hz}})
    rows = (f"{index % 16}\t{count}" for index, count in enumerate(counts))
    return _text(f"# OpenSignals Text File Format\n# {devices}\n# EndOfHeader\n", rows)


def _monitor(counts: Ints, rate_hz: int) -> bytes:
    times = (divmod(index / rate_hz, 60) for index in range(len(counts)))
    return _text("", (f"12:{m:02.0f}:{s:06.3f} -> {count}" for (m, s), count in zip(times, counts, strict=True)))


def _edf(counts: Ints, rate_hz: int) -> bytes:
    file = io.BytesIO()
    edfio.Edf([edfio.EdfSignal(counts.astype(np.float64), rate_hz, label="ECG")]).write(file)
    return file.getvalue()


def _kardia(counts: Ints, rate_hz: int) -> bytes:
    bodies = {b"fmt ": struct.pack("<BHH", 1, rate_hz, 500), b"ecg ": counts.astype("<i2").tobytes()}
    blocks = [name + struct.pack("<I", len(body)) + body for name, body in bodies.items()]
    return b"ALIVE\0\0\0\4\0\0\0" + b"".join(block + struct.pack("<I", sum(block)) for block in blocks)


FORMATS: dict[str, Callable[[Ints, int], bytes]] = {
    "edge-auth record": _own,
    "CSV with times": _timed,
    "Apple Watch": _apple,
    "BioSPPy": _biosppy,
    "OpenSignals": _opensignals,
    "serial monitor": _monitor,
    "SparkFun log": lambda counts, _: _text("", counts),
    "WFDB": lambda counts, _: counts.astype("<i2").tobytes(),
    "EDF": _edf,
    "Kardia": _kardia,
    "raw capture": lambda counts, rate_hz: stream(BMD101, len(counts) // rate_hz),
}
