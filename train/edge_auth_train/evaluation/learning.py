"""What templates that follow a person gain, and what they give to a thief who holds the badge.

All attempts are live, and each subject is alone in their store. Rates are in percent.
"""

from collections.abc import Sequence
from datetime import date
from functools import cache

import numpy as np

from edge_auth.capture.attempt import Attempt, Verdict
from edge_auth.errors import UnusableSignalError, UsageError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import KEY_BYTES, Template, make_template
from edge_auth.members.member import MAX_VISITS, TAUGHT_LIFE_S, VisitKind
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR
from edge_auth_train.evaluation import scoring
from edge_auth_train.evaluation.protocol import Cut, Protocol

Rates = dict[str, dict[str, float]]


class _Trials:
    """One bundle, with each probe's signal path run only once."""

    def __init__(self, bundle: Bundle, protocol: Protocol) -> None:
        self._bundle, self._rng = bundle, np.random.default_rng(1)
        self.enrolled = scoring.bind(bundle, scoring.enrol(bundle, protocol))
        self._points = cache(lambda probe: scoring.decision_points(bundle, probe.read(), live=True))

    def scores(self, people: Sequence[Sequence[Template]], probes: Sequence[Cut]) -> scoring.Scores:
        compared = scoring.compare(self._bundle, people, map(self._points, probes))
        return scoring.decide(self._bundle.thresholds, compared, np.zeros((len(probes), len(people))), DEFAULT_FMR)

    def verdict(self, templates: Sequence[Template], probe: Cut) -> Verdict:
        """The device's own, with what it would learn."""
        try:
            attempt = Attempt(Gallery({"claimed": templates}, {self._bundle.id: self._bundle}))
            return next(filter(None, map(attempt.feed, scoring.live_chunks(probe.read()))), None) or attempt.finish()
        except (UnusableSignalError, UsageError):  # no usable probe, or no enrolment
            return Verdict(False, None, 0.0)

    def bound(self, visit: BeatSet | None) -> list[Template]:
        return [make_template(self._bundle, visit, self._rng.bytes(KEY_BYTES))] if visit else []


def measure_learning(bundle: Bundle, earlier: Protocol, later: Protocol) -> Rates:
    """Enrol by `earlier` and let the device learn from its probes, then score the probes of `later`."""
    if earlier.subjects != later.subjects or len(later.subjects) < 2:
        raise UsageError("Both protocols must enrol the same two or more subjects. Choose two that do.")
    trials = _Trials(bundle, earlier)
    enrolled, owners, later_owners = trials.enrolled, earlier.mated.argmax(axis=1), later.mated.argmax(axis=1)

    # Everybody tries every badge with every probe, and no lockout stops them. A day adds one visit at most.
    learned: dict[tuple[int, int], list[Template]] = {}
    for probe, claimed in np.argwhere(trials.scores(enrolled, earlier.probes).accepted).tolist():
        pair = int(owners[probe]), claimed
        if pair not in learned and (visit := trials.verdict(enrolled[claimed], earlier.probes[probe]).visit):
            learned[pair] = trials.bound(visit)

    followed = [own + learned.get((person, person), []) for person, own in enumerate(enrolled)]
    before, after = (trials.scores(people, later.probes) for people in (enrolled, followed))
    robbed = scoring.Scores(after.distance.copy(), after.accepted.copy(), after.contact_s)
    thefts = [pair for pair in learned if pair[0] != pair[1]]
    if thefts:
        taken = trials.scores([followed[victim] + learned[thief, victim] for thief, victim in thefts], later.probes)
        for column, (thief, victim) in enumerate(thefts):
            rows = later_owners == thief
            robbed.distance[rows, victim] = taken.distance[rows, column]
            robbed.accepted[rows, victim] = taken.accepted[rows, column]

    people = len(enrolled)
    return {
        "enrolment alone": before.rates(later.mated) | {"learned": 0.0},
        "owners' visits": after.rates(later.mated) | {"learned": 100 * (len(learned) - len(thefts)) / people},
        "and each thief's": robbed.rates(later.mated) | {"learned": 100 * len(thefts) / (people * (people - 1))},
    }


def measure_pin(bundle: Bundle, protocol: Protocol) -> dict[str, list[float]]:
    """Each owner's rejection is followed by the right PIN, and then by each probe of their other recordings.

    For each rejection that has such probes: whether it was kept, and the shares of those probes, and of everybody
    else's, that pass before and after.
    """
    trials, owners = _Trials(bundle, protocol), protocol.mated.argmax(axis=1)
    before = trials.scores(trials.enrolled, protocol.probes).accepted
    paths = np.array([str(probe.path) for probe in protocol.probes])
    rejections = [
        (at, others)
        for at, owner in enumerate(owners)
        if not before[at, owner] and (others := (owners == owner) & (paths != paths[at])).any()
    ]
    taught = [
        trials.bound(trials.verdict(trials.enrolled[owners[at]], protocol.probes[at]).near_miss) for at, _ in rejections
    ]
    people = [trials.enrolled[owners[at]] + own for (at, _), own in zip(rejections, taught, strict=True)]
    after = trials.scores(people, protocol.probes).accepted
    found: dict[str, list[float]] = {}
    for column, (at, others) in enumerate(rejections):
        strangers = owners != owners[at]
        shares = {
            "owner": owners[at],
            "kept": 100 * bool(taught[column]),
            "pass_before": 100 * before[others, owners[at]].mean(),
            "pass_after": 100 * after[others, column].mean(),
            "fmr_before": 100 * before[strangers, owners[at]].mean(),
            "fmr_after": 100 * after[strangers, column].mean(),
        }
        for name, share in shares.items():
            found.setdefault(name, []).append(float(share))
    return found


def measure_days(bundle: Bundle, protocol: Protocol, days: Sequence[date]) -> Rates:
    """Use over many days, by those with two probes or more. `days` has the date of each probe.

    Owners come on each of their days, and are judged from the second on. Everybody else's last probe then meets the
    templates as they stand. A thief shows the badge on their own first day, types the PIN, and returns without it.
    """
    trials, owners = _Trials(bundle, protocol), protocol.mated.argmax(axis=1)
    by_person = {
        person: sorted(theirs.tolist(), key=days.__getitem__)
        for person in range(len(trials.enrolled))
        if len(theirs := np.flatnonzero(owners == person)) > 1
    }
    rates = {}
    for name, learns, teaches in (("enrolment alone", 0, 0), ("strong matches", 1, 0), ("and the PIN", 1, 1)):
        rejected, people = [], []
        for person, own in by_person.items():
            learned, taught = list[Template](), list[tuple[date, Template]]()
            for at in own:
                taught = [
                    (day, template) for day, template in taught if (days[at] - day).total_seconds() < TAUGHT_LIFE_S
                ]
                verdict = trials.verdict(
                    trials.enrolled[person] + learned + [each for _, each in taught], protocol.probes[at]
                )
                rejected += [not verdict.accepted] * (at != own[0])
                learned = (learned + trials.bound(verdict.visit) * learns)[-MAX_VISITS[VisitKind.LEARNED] :]
                taught = (taught + [(days[at], each) for each in trials.bound(verdict.near_miss) * teaches])[
                    -MAX_VISITS[VisitKind.TAUGHT] :
                ]
            people.append(trials.enrolled[person] + learned + [each for _, each in taught])
        strangers = owners[:, None] != np.array(list(by_person))
        fmr = trials.scores(people, protocol.probes).accepted[strangers].mean()
        rates[name] = {
            "people": len(people),
            "attempts": len(rejected),
            "fnmr": 100 * float(np.mean(rejected)),
            "fmr": 100 * float(fmr),
        }

    passed, persons = [], list(by_person)
    for index, (first, second, *_) in enumerate(by_person.values()):
        for victim in (persons[index - back] for back in range(1, min(len(persons), 9))):
            verdict = trials.verdict(trials.enrolled[victim], protocol.probes[first])
            templates = trials.enrolled[victim] + trials.bound(verdict.near_miss)
            passed.append(trials.scores([templates], [protocol.probes[second]]).accepted.item())
    return rates | {
        "a thief who knew the PIN": {
            "people": len(persons),
            "attempts": len(passed),
            "fmr": 100 * float(np.mean(passed)),
        }
    }
