"""An evaluation protocol: which cuts of which recordings enrol each subject, and which are probes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import Recording
from edge_auth_train.tables import number, read_table

_PUBLIC = Path(__file__).parents[1] / "data" / "protocols"


@dataclass(frozen=True)
class Cut:
    role: str
    subject: str
    path: Path
    rate_hz: float | None
    start_s: float
    seconds: float | None  # None: to the end
    row: int = 0  # among the protocol's, from 0
    sensor: Callable[[Recording], Recording] = lambda recording: recording  # stands for a worse one

    def read(self) -> Recording:
        """Cut out before any filtering, as a probe at the door would be."""
        recording = _recording(self.path, self.rate_hz)
        return self.sensor(recording.cut(self.start_s, recording.seconds if self.seconds is None else self.seconds))


@dataclass(frozen=True)
class Protocol:
    name: str
    visits: Mapping[str, list[list[Cut]]]  # by subject, in sorted order; one folder's recordings are one visit
    probes: list[Cut]

    @property
    def subjects(self) -> list[str]:
        return list(self.visits)

    @property
    def cuts(self) -> list[Cut]:
        return [cut for own in self.visits.values() for visit in own for cut in visit] + self.probes

    @property
    def mated(self) -> NDArray[np.bool_]:
        """(probe, subject): true where the probe is the subject's own."""
        return np.asarray(np.array([probe.subject for probe in self.probes])[:, None] == np.array(self.subjects))

    def through(self, sensor: Callable[[Recording], Recording], *, probes_only: bool = False) -> "Protocol":
        """The same, with every probe and enrolment changed by `sensor`."""
        visits = {
            subject: [[replace(cut, sensor=sensor) for cut in cuts] for cuts in own]
            for subject, own in self.visits.items()
        }
        return Protocol(
            self.name, self.visits if probes_only else visits, [replace(cut, sensor=sensor) for cut in self.probes]
        )


def public_protocols() -> list[str]:
    return sorted(path.stem for path in _PUBLIC.glob("*.csv"))


def read_protocol(path: Path, data: Path) -> Protocol:
    """`path` is a file, or the bare name of one of the public protocols."""
    if not path.exists() and str(path) in public_protocols():
        path = _PUBLIC / f"{path}.csv"

    def parse(row: Mapping[str, str]) -> Cut:
        role = {"enrol": "enrol", "enroll": "enrol", "probe": "probe"}.get(row["role"].lower())
        if role is None:
            raise ValueError(f"the role is {row['role']!r}, where enrol or probe belongs")
        start_s = number(row, "start_s") or 0.0
        return Cut(role, row["subject"], data / row["path"], number(row, "rate_hz"), start_s, number(row, "seconds"))

    cuts = [replace(cut, row=row) for row, cut in enumerate(read_table(path, ("role", "subject", "path"), parse))]
    by_folder: dict[str, dict[Path, list[Cut]]] = {}
    for cut in cuts:
        if cut.role == "enrol":
            by_folder.setdefault(cut.subject, {}).setdefault(cut.path.parent, []).append(cut)
    probes = [cut for cut in cuts if cut.role == "probe"]
    if not by_folder or not probes:
        raise FileError(f"{path} needs both enrol rows and probe rows. Add them.")
    if strangers := {probe.subject for probe in probes} - set(by_folder):
        raise FileError(f"{path} has probes of {min(strangers)!r} but no enrol row for that subject. Add one.")
    return Protocol(path.stem, {subject: list(by_folder[subject].values()) for subject in sorted(by_folder)}, probes)


@lru_cache(maxsize=4)
def _recording(path: Path, rate_hz: float | None) -> Recording:
    return read_recording(path, rate_hz=rate_hz)
