"""Ten rotations of the `weeks` protocol's people, through the store, the export and the key tool."""

import os
import random
from dataclasses import replace

import numpy as np

from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import Template, make_template
from edge_auth.members.changes import enrol
from edge_auth.model.bundle import default_bundle
from edge_auth.model.thresholds import DEFAULT_FMR
from edge_auth.rotation.applying import apply
from edge_auth_train.evaluation import metrics, scoring
from edge_auth_train.evaluation.protocol import read_protocol
from tests.edge.rotation.support import make_rotation
from tests.edge.store.support import empty

ROTATIONS = 10


def probe_sample(recording):
    return scoring.last_beat_set(default_bundle(), recording)


def distances(templates, samples):
    """One row for each sample. A refused probe is rejected by everyone."""
    matcher = Matcher(default_bundle(), [[template] for template in templates])
    return np.array([matcher.distances(sample) if sample else np.full(len(templates), np.inf) for sample in samples])


def own_distances(templates, samples):
    return [distances([template], [sample]).item() for template, sample in zip(templates, samples, strict=True)]


def generations(folder, samples):
    """Everyone's template at enrolment and after each rotation."""
    with empty(folder) as members:
        with members.transaction():
            for name, sample in samples.items():
                enrol(members, name, default_bundle(), sample)
        for rotation in range(ROTATIONS + 1):
            if rotation:
                apply(members, make_rotation(members))
            yield [Template.from_bytes(members.templates(members.named(name))[0]) for name in samples]


def test_rotation_keeps_the_accuracy_and_revokes_all_that_came_before(shared, data, tmp_path, monkeypatch):
    protocol = read_protocol(shared / "data/protocols/weeks.csv", data)
    enrolled = {name: visits[0] for name, visits in scoring.enrol(default_bundle(), protocol).items() if visits}
    failed = [name for name in protocol.subjects if name not in enrolled]
    samples = [probe_sample(probe.read()) for probe in protocol.probes]
    mated = np.array([[probe.subject == name for name in [*enrolled, *failed]] for probe in protocol.probes])
    monkeypatch.setattr(os, "urandom", random.Random(6).randbytes)
    *earlier, latest = generations(tmp_path / "store", enrolled)

    def eer_of(templates):
        # Someone who could not enrol is rejected every time.
        scores = np.hstack([distances(templates, samples), np.full((len(samples), len(failed)), np.inf)])
        return 100 * metrics.eer(scores[mated], scores[~mated])

    # The draw of the keys alone moves the EER by tenths of a point, so compare with an enrolment under the same keys.
    fresh = [
        make_template(default_bundle(), sample, rotated.key)
        for sample, rotated in zip(enrolled.values(), latest, strict=True)
    ]
    first_eer, fresh_eer, last_eer = map(eer_of, (earlier[0], fresh, latest))
    print(f"{len(failed)} of {len(protocol.subjects)} people could not enrol")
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
