"""The public data sets in their publishers' formats, and who in them may be trained on."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import Recording
from edge_auth_train.data.manifest import LIMB_LEADS, Entry
from edge_auth_train.tables import read_table

HEARTPRINT_CREDIT = "Heartprint (Islam et al., Data 7(10):141, 2022)"
CREDIT = (
    f"{HEARTPRINT_CREDIT}; PhysioNet/CinC Challenge 2017 (Clifford et al. 2017, PhysioNet, ODC-By); "
    "PTB-XL (Wagner et al. 2020, PhysioNet, CC BY 4.0)"
)
NOISES = ("ma", "em", "bw")  # NSTDB's muscle noise, electrode motion and baseline wander

_SPLITS = Path(__file__).with_name("splits")
_NOISE_FOR_TRAINING_S = 1200


@dataclass(frozen=True)
class ClinicalRecord:
    """A row of PTB-XL's index."""

    patient: str
    day: str
    path: Path
    age: float
    female: bool
    rhythm: str  # "sinus", "atrial fibrillation", "pacemaker" or "other"
    fold: int  # the publisher's, from 1 to 10; all of a patient's records share one


def people(data_set: str, part: str) -> set[str]:
    """Those whom the split of "heartprint" or "ptb-xl" puts in the part "train" or "dev"."""
    rows = read_table(_SPLITS / f"{data_set}.csv", ("subject", "part"), dict)
    return {row["subject"] for row in rows if row["part"] == part}


def training_entries(data: Path) -> list[Entry]:
    return heartprint(data) + cinc(data) + ptb_xl(data)


def heartprint(data: Path, part: str = "train") -> list[Entry]:
    """Only people whom the split names, so that nobody else in the folder can reach the weights."""
    _require(data, "heartprint/Session-1")
    chosen = people("heartprint", part)
    # Session-3R and Session-3L are both the third visit.
    return [
        Entry(f"heartprint/{path.parent.name}", path.parts[-3].rstrip("RL"), path)
        for path in sorted(data.glob("heartprint/Session-*/*/*.txt"))
        if path.parent.name in chosen
    ]


def cinc(data: Path) -> list[Entry]:
    """The set names nobody, so each recording stands for one person. Class `~` is noise."""
    index = _require(data, "cinc2017/REFERENCE.csv")
    classes = (line.split(",") for line in index.read_text().split())
    return [
        Entry(f"cinc/{name}", "", index.parent / f"{name}.hea") for name, kind in classes if kind in ("N", "A", "O")
    ]


def ptb_xl(data: Path) -> list[Entry]:
    """Lead I of all but the dev patients. Of those who came back, each other limb lead stands for one more person."""
    held_out, by_patient = people("ptb-xl", "dev"), defaultdict(list)
    for record in clinical_records(data):
        if record.patient not in held_out:
            by_patient[record.patient].append(record)
    return [
        Entry(f"ptb-xl/{patient}", record.day, record.path, lead=lead)
        for patient, records in by_patient.items()
        for lead in (LIMB_LEADS if len({record.day for record in records}) > 1 else ["I"])
        for record in records
    ]


def clinical_records(data: Path) -> list[ClinicalRecord]:
    """All of PTB-XL, oldest first."""
    index = _require(data, "ptb-xl/ptbxl_database.csv")
    with index.open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["recording_date"])
    return [
        ClinicalRecord(
            patient=row["patient_id"].removesuffix(".0"),
            day=row["recording_date"][:10],
            path=index.parent / f"{row['filename_lr']}.hea",
            age=float(row["age"] or "nan"),
            female=row["sex"] == "1",
            rhythm=_rhythm(row["scp_codes"]),
            fold=int(row["strat_fold"]),
        )
        for row in rows
    ]


def noise(data: Path, name: str, *, training: bool = False) -> Recording:
    """One of NOISES. The gate trains on the first twenty minutes of each, and is measured on the last ten."""
    whole = read_recording(_require(data, f"nstdb/{name}.hea"))
    return whole.cut(0, _NOISE_FOR_TRAINING_S) if training else whole.cut(_NOISE_FOR_TRAINING_S, whole.seconds)


def _rhythm(statements: str) -> str:
    codes = {"pacemaker": ["PACE"], "atrial fibrillation": ["AFIB"], "sinus": ["SR", "SBRAD", "STACH", "SARRH"]}
    return next((name for name, own in codes.items() if any(f"'{code}'" in statements for code in own)), "other")


def _require(data: Path, member: str) -> Path:
    if not (data / member).exists():
        raise FileError(f"There is no {member} in {data}. Get it with `edge-auth-train fetch --data {data}`.")
    return data / member
