"""Sketches with `delay(10)` sample at under 100 Hz, with no filter against aliasing."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

from edge_auth.errors import UsageError
from edge_auth.model.bundle import default_bundle
from edge_auth.signal.analysis import analyse
from edge_auth.signal.quality import Problem
from edge_auth_bridge.simulator.person import simulate
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.evaluation.robustness import Fault, measure
from edge_auth_train.faults import sensors


def test_real_people_are_told_apart_at_90_hz(data):
    protocol = read_protocol(Path("weeks-15s"), data)
    rates = measure(default_bundle(), protocol, Fault(partial(sensors.sampled, rate_hz=90)))
    assert max(rates["fmr"], rates["fmr_first_member"]) < 1
    assert rates["fnmr"] < 12


@pytest.mark.parametrize("rate_hz", [90, 97.6, 99])
@pytest.mark.parametrize("mains_hz", [50, 60])
def test_folded_hum_is_removed(rate_hz, mains_hz):
    clean = simulate(1, 10, 500)
    humming = sensors.with_hum(clean, mains_hz, 1, np.random.default_rng(0))
    expected, found = (analyse(sensors.sampled(each, rate_hz)) for each in (clean, humming))
    assert (expected.hum_hz, found.hum_hz) == (None, mains_hz)
    assert np.corrcoef(expected.mean_beat.shape, found.mean_beat.shape)[0, 1] > 0.99


def test_much_of_it_is_refused_where_a_faster_sketch_passes():
    humming = sensors.with_hum(simulate(1, 10, 500), 60, 3, np.random.default_rng(0))
    assert [analyse(sensors.sampled(humming, hz)).problem for hz in (97.6, 250)] == [Problem.FOLDED_HUM, None]


def test_a_slower_sketch_is_told_to_shorten_its_delay():
    with pytest.raises(UsageError, match=r"85 Hz is too low.*shorten the sketch's delay"):
        analyse(sensors.sampled(simulate(1, 10), 85))
