"""A list of recordings to train on, and the CSV file that holds one."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import Recording
from edge_auth_train.tables import number, read_table

# As weights of leads I and II.
LIMB_LEADS = {"I": (1, 0), "II": (0, 1), "-aVR": (0.5, 0.5), "aVL": (1, -0.5)}


@dataclass(frozen=True)
class Entry:
    subject: str
    visit: str
    path: Path
    rate_hz: float | None = None
    lead: str = ""  # of a clinical record, taken with gel electrodes; a recording from the fingers has none

    def read(self) -> Recording:
        if not self.lead:
            return read_recording(self.path, rate_hz=self.rate_hz)
        weights = {name: weight for name, weight in zip(("I", "II"), LIMB_LEADS[self.lead], strict=True) if weight}
        leads = [read_recording(self.path, rate_hz=self.rate_hz, channel=name) for name in weights]
        samples = sum(weight * lead.samples for weight, lead in zip(weights.values(), leads, strict=True))
        return Recording(samples, leads[0].rate_hz)  # type: ignore[arg-type]


def read_manifest(path: Path) -> list[Entry]:
    """Columns `subject` and `path`, and optionally `visit`, `rate_hz` and `lead`. Paths are relative to the file."""

    def parse(row: Mapping[str, str]) -> Entry:
        if (lead := row.get("lead", "")) and lead not in LIMB_LEADS:
            raise ValueError(f"the lead is {lead!r}, where one of {', '.join(LIMB_LEADS)} or nothing belongs")
        return Entry(row["subject"], row.get("visit", ""), path.parent / row["path"], number(row, "rate_hz"), lead)

    return read_table(path, ("subject", "path"), parse)


def write_manifest(path: Path, entries: Sequence[Entry]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ((entry.subject, entry.visit, entry.path.resolve(), entry.rate_hz, entry.lead) for entry in entries)
        csv.writer(file).writerows([("subject", "visit", "path", "rate_hz", "lead"), *rows])
