from dataclasses import replace

import numpy as np
import pytest

from edge_auth.capture.enrolment import beat_set_of
from edge_auth.errors import BundleError, UsageError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import Template, make_template
from edge_auth.model.bundle import default_bundle
from edge_auth_bridge.simulator.person import simulate

BUNDLE = default_bundle()
SAMPLE = beat_set_of(BUNDLE, [simulate(1, 15)])
PROBE = beat_set_of(BUNDLE, [simulate(1, 10, visit=1)])


def test_each_template_has_a_fresh_key_and_unrelated_bits():
    first, second = make_template(BUNDLE, SAMPLE), make_template(BUNDLE, SAMPLE)
    assert first.key != second.key
    assert 0.35 < (first.bits ^ second.bits).count() / len(first.bits) < 0.65


def test_samples_and_templates_survive_storage():
    stored = BeatSet.from_bytes(replace(SAMPLE, learned=True).to_bytes())
    np.testing.assert_allclose(stored.rows, SAMPLE.rows, atol=1e-3)
    template = make_template(BUNDLE, stored)
    again = Template.from_bytes(template.to_bytes())
    assert (again.key, again.bits, again.bundle_id, again.learned) == (template.key, template.bits, BUNDLE.id, True)
    np.testing.assert_array_equal(again.pairs, template.pairs)


def test_crowding_and_height_survive_storage_and_do_not_show_in_it():
    first, second = (make_template(BUNDLE, BeatSet.from_bytes(SAMPLE.to_bytes())) for _ in range(2))
    again = Template.from_bytes(first.to_bytes())
    assert (again.crowding, again.height) == pytest.approx((second.crowding, SAMPLE.height), abs=1e-6)
    assert first.to_bytes()[-8:-4] != second.to_bytes()[-8:-4]
    assert first.to_bytes()[-4:] != second.to_bytes()[-4:]


def test_a_height_counts_only_where_it_is_trusted_and_in_the_same_unit():
    def distance(gap, use_heights=True):
        return Matcher(BUNDLE, people, use_heights=use_heights).distances(replace(PROBE, height=SAMPLE.height + gap))[0]

    people = [[make_template(BUNDLE, SAMPLE)]]
    assert distance(0) < distance(0, False) < distance(0.7) == distance(-1.2)
    assert distance(0, False) == distance(0.7, False) == distance(np.log(1000)) == distance(np.nan)


def test_secrets_stay_out_of_logs():
    template = make_template(BUNDLE, SAMPLE)
    assert repr(template.key) not in repr(template)
    assert "array" not in repr(template) + repr(SAMPLE)


@pytest.mark.parametrize("count", [2, 5, 17, 130])
def test_keys_in_a_batch_give_what_they_give_alone(count):
    people = [[make_template(BUNDLE, SAMPLE)] for _ in range(count)]
    alone = [Matcher(BUNDLE, [person]).distances(PROBE)[0] for person in people]
    np.testing.assert_array_equal(Matcher(BUNDLE, people).distances(PROBE), alone)


def test_a_learned_template_can_only_help():
    stranger = replace(beat_set_of(BUNDLE, [simulate(2, 10)]), learned=True)
    own, poor, good = (make_template(BUNDLE, sample) for sample in (SAMPLE, stranger, replace(PROBE, learned=True)))
    alone, with_poor, only_poor, rescued = Matcher(BUNDLE, [[own], [own, poor], [poor], [poor, good]]).distances(PROBE)
    assert with_poor == alone
    assert rescued < BUNDLE.thresholds.at(0.01) < only_poor


def test_a_sample_of_another_front_end_is_refused():
    with pytest.raises(BundleError, match="Enrol them again"):
        make_template(BUNDLE, replace(SAMPLE, front_end="raw-window"))


def gallery(size, **options):
    return Gallery({str(n): [make_template(BUNDLE, SAMPLE)] for n in range(size)}, {BUNDLE.id: BUNDLE}, **options)


def test_the_threshold_tightens_with_the_group_and_when_strict():
    one, five, strict = (g.groups[0].threshold for g in (gallery(1), gallery(5), gallery(1, strict=True)))
    assert strict < five < one


@pytest.mark.parametrize(("size", "strict"), [(20, False), (2, True)])
def test_a_group_too_large_for_the_rate_is_refused(size, strict):
    gallery(size, strict=strict)
    with pytest.raises(UsageError, match=f"the limit is {size}"):
        gallery(size + 1, strict=strict)
