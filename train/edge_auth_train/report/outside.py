"""A report on somebody else's method, from its scores or its embeddings. It needs no recordings and no model."""

from collections.abc import Mapping
from math import inf, isnan
from pathlib import Path
from unicodedata import normalize

import numpy as np

from edge_auth.model.polar import Quantiser
from edge_auth.text import not_a_formula
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.recording import Floats
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.protection.rates import Comparisons
from edge_auth_train.protection.stored import hamming, store, unit
from edge_auth_train.report import charts
from edge_auth_train.report.drawing import image, render
from edge_auth_train.report.findings import FORMAT, Figures, error_rates
from edge_auth_train.report.page import write_pages
from edge_auth_train.tables import read_table

_KEYED_FEATURES = 2048


def read_scores(path: Path, protocol: Protocol) -> dict[str, Floats]:
    """`probe,claimed,distance`, as `score` writes them: one row for every pair, with nothing for a refused probe."""
    columns = {
        normalize("NFC", spelling): at
        for at, name in enumerate(protocol.subjects)
        for spelling in (not_a_formula(name), name)
    }
    distances = np.full(protocol.mated.shape, np.nan)

    def parse(row: Mapping[str, str]) -> None:
        if "distance" not in row:
            raise ValueError("the header has no column distance")
        probe, claimed = row["probe"].removesuffix(".0"), normalize("NFC", row["claimed"])
        if not (probe.isdecimal() and int(probe) < len(distances)):
            raise ValueError(f"probe is {row['probe']!r}, where a number from 0 to {len(distances) - 1} belongs")
        if claimed not in columns:
            raise ValueError(f"{protocol.name} has no subject {row['claimed']!r}")
        if not isnan(distances[pair := (int(probe), columns[claimed])]):
            raise ValueError("this pair has a distance already")
        distance = _number(row["distance"] or "inf")
        distances[pair] = inf if isnan(distance) else distance

    read_table(path, ("probe", "claimed"), parse)
    if len(missing := np.argwhere(np.isnan(distances))):
        probe, claimed = missing[0]
        raise FileError(
            f"{path} lacks {len(missing)} pairs, such as probe {probe} with {protocol.subjects[claimed]!r}. "
            "Give every pair, with an empty distance where a probe was refused."
        )
    return {"Scores": distances}


def read_embeddings(path: Path, protocol: Protocol) -> dict[str, Floats]:
    """A `.npy` matrix with a row for each of the protocol's rows, in order; NaN for a refused one.

    Gives the cosine distances, and those after a keyed projection and this product's polar bits.
    """
    try:
        rows = np.load(path, mmap_mode="r").astype(np.float64)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, EOFError, AttributeError, TypeError) as error:
        raise FileError(f"{path} is not one NumPy array of numbers. Write it with numpy.save.") from error
    if rows.ndim != 2 or len(rows) != len(protocol.cuts) or rows.shape[1] < 2:
        raise FileError(
            f"{path} has the shape {rows.shape}, and {protocol.name} has {len(protocol.cuts)} rows. "
            "Give one embedding for each, in their order."
        )
    usable = np.isfinite(rows).all(axis=1) & rows.any(axis=1)
    rows = unit(np.where(usable[:, None], rows, 0))
    probes, rng, quantiser = [cut.row for cut in protocol.probes], np.random.default_rng(0), Quantiser()
    cosine, bits = np.full((2, *protocol.mated.shape), np.inf)
    for subject, visits in enumerate(protocol.visits.values()):
        if usable[own := [cut.row for visit in visits for cut in visit]].any():
            enrolled, key = unit(rows[own].sum(axis=0)), rng.standard_normal((rows.shape[1], _KEYED_FEATURES))
            cosine[:, subject] = 1 - rows[probes] @ enrolled
            bits[:, subject] = hamming(quantiser, store(quantiser, enrolled @ key), rows[probes] @ key)
    cosine[~usable[probes]] = bits[~usable[probes]] = np.inf
    return {"Cosine": cosine, "Keyed polar bits": bits}


def write_outside_report(distances: Mapping[str, Floats], source: Path, protocol: Protocol, folder: Path) -> Figures:
    found = {name: Comparisons.of_matrix(each, protocol.mated.argmax(axis=1)) for name, each in distances.items()}
    first = next(iter(found.values()))
    if not (np.isfinite(first.genuine).any() and np.isfinite(first.impostor).any()):
        raise FileError(f"{source} needs distances of both owners and impostors. Use two subjects or more.")
    measures = {name: error_rates(each) for name, each in found.items()}
    figures: Figures = {
        "format": FORMAT,
        "source": source.name,
        "protocol": protocol.name,
        "subjects": len(protocol.subjects),
        "probes": len(protocol.probes),
        **error_rates(first),
        "refused": 100 * float(np.isinf(first.genuine).mean()),
        "measures": measures,
    }
    write_pages(folder, render("outside.html.jinja", r=figures, det=image(charts.det_and_roc(found))), figures)
    return figures


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f"the distance is {text!r}, where a number belongs") from None
