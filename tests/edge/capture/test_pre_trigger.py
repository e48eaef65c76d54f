from edge_auth.capture.pre_trigger import CONFIRM_S, LOOK_BACK_S, is_one_touch
from edge_auth_train.evaluation.protocol import read_protocol

BADGE_AT_S = 5


def test_real_touches_are_mostly_kept_and_splices_of_two_people_rarely(shared, data):
    probes = read_protocol(shared / "data/protocols/weeks-15s.csv", data).probes
    signals = [probe.read() for probe in probes]

    def passes(before, after):
        earlier = signals[before].cut(BADGE_AT_S - LOOK_BACK_S, LOOK_BACK_S)
        return is_one_touch(earlier, signals[after].cut(BADGE_AT_S, CONFIRM_S))

    touches = [passes(at, at) for at in range(len(probes))]
    pairs = [(at, at - back) for at in range(len(probes)) for back in (10, 20, 30)]
    assert all(probes[before].subject != probes[after].subject for before, after in pairs)
    splices = [passes(*pair) for pair in pairs]
    print(f"{sum(touches)} of {len(touches)} touches and {sum(splices)} of {len(splices)} splices pass")
    assert sum(touches) > 0.5 * len(touches)
    assert sum(splices) < 0.05 * len(splices)
