"""The rate-corrected mean beat, LDA and cosine distance.

`fit` is not timed, just as the product's training is not. As a program, it scores a protocol:
PROTOCOL.csv DATA LDA.npz SCORES.csv.
"""

import csv
import sys
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from edge_auth_tools.benchmark.peers.front_end import RATE_HZ, trace_and_beats

_OFFSETS = np.arange(-56, 104)
_QRS_END = 10
_WINDOW_S = 5
_HEARTPRINT_LINES = 3747


def fit(protocol: Path, data: Path, out: Path) -> None:
    """On the protocol's own enrolments. That flatters its accuracy, which is not what is measured here."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    enrolled = _enrolled_beats(_rows(protocol), data)
    labels = [subject for subject, beats in enrolled.items() for _ in beats]
    beats = np.vstack(list(enrolled.values()))
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage="auto").fit(beats, labels)
    np.savez(out, mean=beats.mean(axis=0), matrix=lda.scalings_[:, : len(enrolled) - 1])


def score(protocol: Path, data: Path, lda_file: Path, out: Path) -> None:
    rows, lda = _rows(protocol), dict(np.load(lda_file))

    def directions(beats: Any) -> Any:
        features = (np.array(beats) - lda["mean"]) @ lda["matrix"]
        return features / np.linalg.norm(features, axis=1, keepdims=True)

    enrolled = _enrolled_beats(rows, data)
    templates = directions([np.mean(beats, axis=0) for beats in enrolled.values()])
    probes = directions([_mean_beat(*_cut(row, data)) for row in rows if row["role"] == "probe"])
    with out.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["probe", "claimed", "distance"])
        for probe, distances in enumerate((1 - probes @ templates.T).tolist()):
            writer.writerows((probe, name, f"{each:.6f}") for name, each in zip(enrolled, distances, strict=True))


def _rows(protocol: Path) -> list[dict[str, str]]:
    with protocol.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _enrolled_beats(rows: list[dict[str, str]], data: Path) -> dict[str, list[Any]]:
    enrolled: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        if row["role"] == "enrol":
            samples, rate_hz = _cut(row, data)
            windows = np.array_split(samples, max(1, round(len(samples) / rate_hz / _WINDOW_S)))
            enrolled[row["subject"]] += [_mean_beat(window, rate_hz) for window in windows]
    return enrolled


def _cut(row: dict[str, str], data: Path) -> tuple[Any, float]:
    rate_hz = float(row["rate_hz"])
    start = round(float(row["start_s"]) * rate_hz)
    return _read(data / row["path"])[start : start + round(float(row["seconds"]) * rate_hz)], rate_hz


@lru_cache(maxsize=4)
def _read(path: Path) -> Any:
    """It knows only the two formats of the public protocols."""
    if path.suffix == ".txt":
        return np.loadtxt(path, max_rows=_HEARTPRINT_LINES)
    import wfdb

    return wfdb.read_record(path.with_suffix(".hea"), layout="expanded", channels=[0]).signals.values[0]


def _mean_beat(samples: Any, rate_hz: float) -> Any:
    trace, peaks = trace_and_beats(samples, rate_hz)
    if len(peaks) < 2:
        return np.zeros(len(_OFFSETS))
    stretch = (np.median(np.diff(peaks)) / RATE_HZ / 0.8) ** 0.36
    times = _OFFSETS + np.maximum(_OFFSETS - _QRS_END, 0) * (stretch - 1)
    beat = np.interp(peaks[:, None] + times, np.arange(len(trace)), trace).mean(axis=0)
    return (beat - beat.mean()) / beat.std()


if __name__ == "__main__":
    score(*map(Path, sys.argv[1:]))
