"""What templates that follow a person gain, and what they give to a thief who holds the badge."""

import numpy as np

from edge_auth.capture.attempt import Attempt
from edge_auth.errors import UsageError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import Template, make_template
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR
from edge_auth_bridge.recording import Recording
from edge_auth_train.evaluation import scoring
from edge_auth_train.evaluation.protocol import Protocol


def measure_learning(bundle: Bundle, earlier: Protocol, later: Protocol) -> dict[str, dict[str, float]]:
    """Enrol by `earlier` and let the device learn from its probes, then score the probes of `later`. In percent."""
    if earlier.subjects != later.subjects or len(later.subjects) < 2:
        raise UsageError("Both protocols must enrol the same two or more subjects. Choose two that do.")
    enrolled = scoring.bind(bundle, scoring.enrol(bundle, earlier))
    looks = [scoring.looks_at(probe.read(), live=True) for probe in later.probes]
    later_owners = later.mated.argmax(axis=1)

    def later_scores(people: list[list[Template]]) -> scoring.Scores:
        return scoring.decide(bundle.thresholds, scoring.compare(bundle, people, looks), len(people), DEFAULT_FMR)

    # Everybody tries every badge with every probe, and no lockout stops them. A day adds one visit at most.
    learned: dict[tuple[int, int], Template] = {}
    owners, rng = earlier.mated.argmax(axis=1), np.random.default_rng(0)
    for probe, claimed in np.argwhere(scoring.score(bundle, earlier, live=True).accepted).tolist():
        pair = int(owners[probe]), claimed
        if pair not in learned and (visit := _visit(bundle, enrolled[claimed], earlier.probes[probe].read())):
            learned[pair] = make_template(bundle, visit, rng.bytes(len(enrolled[claimed][0].key)))

    before = later_scores(enrolled)
    followed = [own + ([learned[i, i]] if (i, i) in learned else []) for i, own in enumerate(enrolled)]
    after = later_scores(followed)
    robbed = scoring.Scores(after.distance.copy(), after.accepted.copy(), after.contact_s)
    thefts = [pair for pair in learned if pair[0] != pair[1]]
    if thefts:
        taken = later_scores([followed[victim] + [learned[thief, victim]] for thief, victim in thefts])
        for column, (thief, victim) in enumerate(thefts):
            rows = later_owners == thief
            robbed.distance[rows, victim], robbed.accepted[rows, victim] = (
                taken.distance[rows, column],
                taken.accepted[rows, column],
            )

    people = len(enrolled)
    return {
        "enrolment alone": before.rates(later.mated) | {"learned": 0.0},
        "owners' visits": after.rates(later.mated) | {"learned": 100 * (len(learned) - len(thefts)) / people},
        "and each thief's": robbed.rates(later.mated) | {"learned": 100 * len(thefts) / (people * (people - 1))},
    }


def _visit(bundle: Bundle, templates: list[Template], probe: Recording) -> BeatSet | None:
    attempt = Attempt(Gallery({"claimed": templates}, {bundle.id: bundle}))
    verdicts = (attempt.feed(chunk) for chunk in scoring.live_chunks(probe))
    return (next(filter(None, verdicts), None) or attempt.finish()).visit
