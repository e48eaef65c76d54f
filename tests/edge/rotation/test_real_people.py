"""Ten rotations of the `weeks` protocol's people, through the store, the export and the key tool."""

import csv
import os
import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edge_auth.capture.enrolment import sample_recordings
from edge_auth.capture.looks import Looks
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import Template, make_template
from edge_auth.matching.thresholds import DEFAULT_FMR
from edge_auth.model.bundle import default_bundle
from edge_auth.rotation.applying import apply
from edge_auth.store.store import Store
from edge_auth_bridge.files import read_recording
from tests.edge.rotation.support import make_rotation
from tests.edge.store.support import RECOVERY

ROTATIONS = 10


def read_protocol(path, data):
    """Each role's recordings by subject."""
    roles = {"enrol": defaultdict(list), "probe": defaultdict(list)}
    with path.open() as file:
        for row in csv.DictReader(file):
            recording = read_recording(data / row["path"]).cut(float(row["start_s"]), float(row["seconds"]))
            roles[row["role"]][row["subject"]].append(recording)
    return roles["enrol"], roles["probe"]


def probe_sample(recording):
    looks = Looks()
    seen = [*looks.feed(recording), *looks.finish()]
    return seen[-1].sample(default_bundle().front_end) if seen else None


def distances(templates, samples):
    """One row for each sample. A refused probe is rejected by everyone."""
    matcher = Matcher(default_bundle(), [[template] for template in templates])
    return np.array([matcher.distances(sample) if sample else np.full(len(templates), np.inf) for sample in samples])


def own_distances(templates, samples):
    return [distances([template], [sample]).item() for template, sample in zip(templates, samples, strict=True)]


def eer_percent(genuine, impostor):
    thresholds = np.unique(impostor[np.isfinite(impostor)])
    fnmr = 1 - np.searchsorted(np.sort(genuine), thresholds, "right") / len(genuine)
    fmr = np.searchsorted(np.sort(impostor), thresholds, "right") / len(impostor)
    return 100 * np.interp(0, fmr - fnmr, fnmr)


def generations(folder, samples):
    """Everyone's template at enrolment and after each rotation."""
    with Store.create(folder, RECOVERY.public) as store:
        with store.transaction():
            for name, sample in samples.items():
                store.enrol(name, default_bundle(), sample)
        for rotation in range(ROTATIONS + 1):
            if rotation:
                apply(store, make_rotation(store))
            yield [Template.from_bytes(store.templates(store.person(name))[0]) for name in samples]


def test_rotation_keeps_the_accuracy_and_revokes_all_that_came_before(shared, data, tmp_path, monkeypatch):
    enrolments, probes = read_protocol(shared / "data/protocols/weeks.csv", data)
    enrolled = {}
    for name, recordings in enrolments.items():
        with suppress(UnusableSignalError):
            enrolled[name] = sample_recordings(default_bundle(), recordings)
    failed = sorted(enrolments.keys() - enrolled.keys())
    samples = [probe_sample(recording) for recordings in probes.values() for recording in recordings]
    mated = np.array([[owner == name for name in [*enrolled, *failed]] for owner in probes for _ in probes[owner]])
    monkeypatch.setattr(os, "urandom", random.Random(6).randbytes)
    *earlier, latest = generations(tmp_path / "store", enrolled)

    def eer_of(templates):
        # Someone who could not enrol is rejected every time.
        scores = np.hstack([distances(templates, samples), np.full((len(samples), len(failed)), np.inf)])
        return eer_percent(scores[mated], scores[~mated])

    # The draw of the keys alone moves the EER by tenths of a point, so compare with an enrolment under the same keys.
    fresh = [
        make_template(default_bundle(), sample, rotated.key)
        for sample, rotated in zip(enrolled.values(), latest, strict=True)
    ]
    first_eer, fresh_eer, last_eer = map(eer_of, (earlier[0], fresh, latest))
    print(f"{len(failed)} of {len(enrolments)} people could not enrol")
    print(f"EER: {first_eer:.2f}% at first, {last_eer:.2f}% at last, {fresh_eer:.2f}% if enrolled under the last keys")
    assert abs(last_eer - fresh_eer) <= 0.5

    # The best case for a stale key or template: the owner's own enrolment signal as the probe.
    stale = []
    for generation in earlier:
        old_keys = [replace(now, key=old.key) for now, old in zip(latest, generation, strict=True)]
        old_bits = [replace(old, key=now.key) for now, old in zip(latest, generation, strict=True)]
        stale += [own_distances(mixed, enrolled.values()) for mixed in (old_keys, old_bits)]
    threshold = default_bundle().thresholds.at(DEFAULT_FMR)
    print(f"nearest of {np.size(stale)} stale keys and templates: {np.min(stale):.3f}; threshold {threshold:.3f}")
    assert np.min(stale) > threshold
    assert max(own_distances(latest, enrolled.values())) < threshold
