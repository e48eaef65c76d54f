"""Every decoder and file reader, in a running process, on a usual length of signal and on ten times that."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.protocols.base import Decoder
from edge_auth_bridge.protocols.table import PROTOCOLS
from edge_auth_tools.benchmark import specimens
from edge_auth_tools.benchmark.findings import LINEAR, Finding
from edge_auth_tools.benchmark.timing import call_times_ms
from edge_auth_tools.benchmark.workbench import Workbench, signal

_USUAL_S, _LONG_S = 30, 300
_READ_BYTES = 4096
_RATE_HZ, _PACKET = 250, 25

# What sketches print for the sample with this number and value.
_SKETCHES: dict[str, Callable[[int, int], str]] = {
    "JSON lines": lambda at, count: json.dumps({"millis": 4 * at, "ecg": count, "leads_off": False}),
    "Teleplot": lambda at, count: f">millis:{4 * at}\n>ecg:{count}",
}


def decoders(bench: Workbench) -> Iterator[Finding]:
    for name, protocol in PROTOCOLS.items():
        usual, long = (specimens.stream(protocol, seconds) for seconds in (_USUAL_S, _LONG_S))
        fitting = max(protocol.decoders, key=partial(_decode, data=usual))
        yield _growth(f"decode {name}", partial(_decode, fitting, usual), partial(_decode, fitting, long))


def readers(bench: Workbench) -> Iterator[Finding]:
    for name in specimens.FORMATS:
        sensor = "sparkfun" if name == "SparkFun log" else None
        files = (specimens.write(name, bench.folder, seconds) for seconds in (_USUAL_S, _LONG_S))
        yield _growth(f"read {name}", *(partial(read_recording, file, sensor=sensor) for file in files))
    for name in (*_SKETCHES, "packets out of order", "Withings"):
        files = (_write(name, bench.folder, seconds) for seconds in (_USUAL_S, _LONG_S))
        yield _growth(f"read {name}", *(partial(read_recording, file) for file in files))
    [fixed_ms] = call_times_ms(partial(read_recording, specimens.write_heartprint(bench.folder)), rounds=7)
    yield Finding("read Heartprint, always 15 s", fixed_ms, "ms")


def _text(name: str, seconds: int) -> str:
    counts = [round(512 + 200 * sample) for sample in signal(seconds, _RATE_HZ).samples.tolist()]
    if name in _SKETCHES:
        return "".join(f"{_SKETCHES[name](at, count)}\n" for at, count in enumerate(counts))
    cells = list(map(str, counts))
    if name == "Withings":
        return f'frequency,signal\n{_RATE_HZ},"{",".join(cells)}"\n'
    rows = [f"{4 * at},{','.join(cells[at : at + _PACKET])}\n" for at in range(0, len(cells), _PACKET)]
    rows[5::20], rows[6::20] = rows[6::20], rows[5::20]
    return "".join(["time_ms,ecg\n", *rows])


def _write(name: str, folder: Path, seconds: int) -> Path:
    path = folder / f"{name.replace(' ', '_')}_{seconds}.txt"
    path.write_text(_text(name, seconds))
    return path


def _growth(measure: str, usual: Callable[[], object], long: Callable[[], object]) -> Finding:
    usual_ms, long_ms = call_times_ms(usual, long, rounds=7)
    return Finding(f"{measure}, {_LONG_S} s", long_ms, "ms", f"{_USUAL_S} s", usual_ms, LINEAR)


def _decode(make_decoder: Callable[[], Decoder], data: bytes) -> int:
    """The number of bytes that it understood."""
    decoder = make_decoder()
    for start in range(0, len(data), _READ_BYTES):
        decoder.feed(data[start : start + _READ_BYTES])
    return decoder.good_bytes
