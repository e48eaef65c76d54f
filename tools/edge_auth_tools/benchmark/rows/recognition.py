"""From a signal to a decision: in a new process, in a running one, and against many people."""

import sys
import time
from collections.abc import Iterator

from edge_auth.capture.attempt import Attempt
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import expand_keys, make_template
from edge_auth.model.bundle import default_bundle
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth_bridge.errors import needs_extra
from edge_auth_tools.benchmark import specimens
from edge_auth_tools.benchmark.findings import Finding
from edge_auth_tools.benchmark.timing import call_times_ms, command_costs
from edge_auth_tools.benchmark.workbench import ENROLMENT_S, NAME, Workbench, signal

_PROBE_S = 5
_PEOPLE = 1000


def cold(bench: Workbench) -> Iterator[Finding]:
    with needs_extra("benchmark"):
        from edge_auth_tools.benchmark.peers import keras_network

    model, probe = bench.folder / "peer.keras", specimens.write_heartprint(bench.folder)
    keras_network.build().save(model)
    peer, text, wfdb, floor = command_costs(
        [sys.executable, "-m", keras_network.__name__, model, probe],
        bench.edge_auth("verify", NAME, "--file", probe),
        bench.edge_auth("verify", NAME, "--file", specimens.write("WFDB", bench.folder, 15)),
        [sys.executable, "-c", "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; import numpy"],
        rounds=8,
    )
    for measure, cost in (("cold verify", text), ("cold verify of WFDB", wfdb)):
        yield Finding(f"{measure}, wall time", cost.wall_s, "s", "Keras", peer.wall_s, at_most=1 / 20)
        yield Finding(f"{measure}, CPU time", cost.cpu_s, "s", "Keras", peer.cpu_s, at_most=1 / 20)
        yield Finding(f"{measure}, peak memory", cost.peak_mb, "MB", "Keras", peer.peak_mb, at_most=1 / 10)
    yield Finding("cold verify, CPU time", text.cpu_s, "s", "Python and NumPy alone", floor.cpu_s)


def warm(bench: Workbench) -> Iterator[Finding]:
    with needs_extra("benchmark"):
        from edge_auth_tools.benchmark.peers import front_end, keras_network

    bundle, probe = default_bundle(), signal(_PROBE_S)
    gallery = Gallery({NAME: [make_template(bundle, _enrolment())]}, {bundle.id: bundle})
    network = keras_network.compiled(keras_network.build())
    trace, _ = front_end.trace_and_beats(probe.samples, probe.rate_hz)

    def decide() -> object:
        attempt = Attempt(gallery)
        return attempt.feed(probe) or attempt.finish()

    ours_ms, beats_ms, keras_ms = call_times_ms(
        decide,
        lambda: front_end.trace_and_beats(probe.samples, probe.rate_hz),
        lambda: keras_network.distance(network, trace),
        rounds=200,
        batch=5,
        clock=time.perf_counter,  # CPU time would charge TensorFlow for threads that only wait
    )
    peer = f"scipy and SleepECG {beats_ms:.2f}, Keras {keras_ms:.2f}"
    yield Finding("5 s of samples to a decision, warm", ours_ms, "ms", peer, beats_ms + keras_ms, at_most=1 / 2)


def identify(bench: Workbench) -> Iterator[Finding]:
    """The peer is the shipped int8 network alone, and is spared the bits and distances. Both have their keys ready."""
    bundle, sample = default_bundle(), _enrolment()
    templates = [make_template(bundle, sample) for _ in range(_PEOPLE)]
    matcher = Matcher(bundle, [[template] for template in templates])
    probe = BeatSet(sample.front_end, sample.rows[:1], height=sample.height)
    beat = FRONT_ENDS[bundle.front_end].network_input(probe.rows[0])
    keys = [expand_keys(bundle, [template.key]) for template in templates]
    ours_ms, peer_ms = call_times_ms(
        lambda: matcher.distances(probe), lambda: [bundle.network.features(beat, key) for key in keys], rounds=40
    )
    yield Finding(f"identify scoring, {_PEOPLE:,} people", ours_ms, "ms", "a network call each", peer_ms, at_most=1 / 5)


def _enrolment() -> BeatSet:
    return beat_set_of(default_bundle(), [signal(ENROLMENT_S)])
