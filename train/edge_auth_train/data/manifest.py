"""The recordings to train on: the public sets, and a user's own."""

from dataclasses import dataclass
from pathlib import Path

from edge_auth_bridge.errors import FileError
from edge_auth_train.tables import number, read_table

PUBLIC_CREDIT = (
    "Heartprint (Islam et al., Data 7(10):141, 2022); "
    "PhysioNet/CinC Challenge 2017 (Clifford et al. 2017, PhysioNet, ODC-By)"
)
# Named one by one, so that nobody else in the folder can reach the weights: the others are for evaluation.
HEARTPRINT_TRAINING_PEOPLE = """
001 003 004 007 008 009 010 011 014 016 018 021 022 025 026 030 031 032 034 049 050 051 052 056 059
062 063 065 069 072 074 075 077 081 083 084 085 086 091 099 101 113 114 116 117 120 123 124 125 126
127 128 130 131 132 134 135 137 138 141 143 144 147 148 151 155 158 160 161 163 164 166 167 168 171
175 177 182 183 186 187 193 194 196 200 201 206 209 210
"""


@dataclass(frozen=True)
class Entry:
    subject: str
    visit: str
    path: Path
    rate_hz: float | None = None


def read_manifest(path: Path) -> list[Entry]:
    """Columns `subject` and `path`, and optionally `visit` and `rate_hz`. Paths are relative to the manifest."""
    return read_table(
        path,
        ("subject", "path"),
        lambda row: Entry(row["subject"], row.get("visit", ""), path.parent / row["path"], number(row, "rate_hz")),
    )


def heartprint(data: Path) -> list[Entry]:
    paths = sorted(data.glob("heartprint/Session-*/*/*.txt"))
    if not paths:
        raise FileError(f"There is no Heartprint in {data}. Unpack it there, so that heartprint/Session-1 exists.")
    # Session-3R and Session-3L are both the third visit.
    return [
        Entry(f"heartprint/{path.parent.name}", path.parts[-3].rstrip("RL"), path)
        for path in paths
        if path.parent.name in HEARTPRINT_TRAINING_PEOPLE.split()
    ]


def cinc(data: Path) -> list[Entry]:
    """The set names nobody, so each recording stands for one person. Class `~` is noise."""
    folder = data / "cinc2017"
    if not (folder / "REFERENCE.csv").exists():
        raise FileError(f"There is no CinC 2017 in {data}. Unpack it there, so that cinc2017/REFERENCE.csv exists.")
    classes = (line.split(",") for line in (folder / "REFERENCE.csv").read_text().split())
    return [Entry(f"cinc/{name}", "", folder / f"{name}.hea") for name, kind in classes if kind in ("N", "A", "O")]
