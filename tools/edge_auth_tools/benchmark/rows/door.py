"""The door service while nobody shows a badge, with its sensor, reader and relay on pseudo-terminals."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge_auth.door.hardware.virtual import VirtualPort
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from edge_auth_tools.benchmark.errors import CommandFailedError
from edge_auth_tools.benchmark.findings import Finding
from edge_auth_tools.benchmark.workbench import Workbench, signal

_SETTLING_S = 5
_WATCHED_S = 20
_STARTING = ("started", "connected: reader", "connected: lock")
_CONFIG = """
sensor = {{ port = "{sensor}" }}
reader = {{ kind = "serial", port = "{reader}" }}
lock = {{ kind = "usb-relay", port = "{relay}" }}
"""


def door(bench: Workbench) -> Iterator[Finding]:
    with SimulatedSensor(None) as sensor, _service(bench, sensor) as process:
        before = _changed_at(bench.home)
        yield Finding("door idle, CPU", _share_of_a_core(process), "%", at_most=1)
        yield Finding("door idle, files written", len(_changed_at(bench.home) - before), "", at_most=0)
        yield Finding("door idle, memory", _resident_mb(process), "MB")
    for protocol in ("lines", "bitalino"):
        with SimulatedSensor(signal(60, 1000), protocol, rate_hz=1000) as sensor, _service(bench, sensor) as process:
            yield Finding(f"door reading {protocol} at 1 kHz, CPU", _share_of_a_core(process), "%", at_most=3)


@contextmanager
def _service(bench: Workbench, sensor: SimulatedSensor) -> Iterator[int]:
    """Yields its process id once it reads the sensor."""
    with ExitStack() as stack:
        reader, relay = (stack.enter_context(VirtualPort(bench.folder / name)) for name in ("reader", "relay"))
        config = bench.folder / "door.toml"
        config.write_text(_CONFIG.format(sensor=sensor.port, reader=reader.link, relay=relay.link))
        command = [str(word) for word in bench.edge_auth("door", "--config", config)]
        service = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        )
        stack.callback(service.terminate)
        said = next((line for line in service.stderr or () if not line.startswith(_STARTING)), "")
        if not said.startswith("connected: sensor"):
            raise CommandFailedError(f"The door service did not start. {said}")
        time.sleep(_SETTLING_S)
        yield service.pid
        if service.poll() is not None:
            raise CommandFailedError("The door service ended while it was being measured.")


def _share_of_a_core(process: int) -> float:
    """In percent."""
    before_s = _cpu_s(process)
    time.sleep(_WATCHED_S)
    return 100 * (_cpu_s(process) - before_s) / _WATCHED_S


def _cpu_s(process: int) -> float:
    user_ticks, system_ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def _resident_mb(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def _changed_at(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_mtime_ns) for path in folder.rglob("*")}
