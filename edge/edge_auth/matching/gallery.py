"""The people that an attempt may be accepted as, with the threshold for a group of that size."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edge_auth.errors import UsageError
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.peers import SiteCalibration
from edge_auth.matching.template import Template
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR
from edge_auth_bridge.recording import Floats

_STRONG = 5  # a strong match is one that impostors reach this many times less often than an acceptance


class Group(NamedTuple):
    """Those who have templates of one bundle."""

    names: Sequence[str]
    matcher: Matcher
    margins: Floats  # how much closer each one's match has to be, for their sensor's sake and their own
    threshold: float
    strong: float  # a match this close to an enrolled template is worth learning from
    near: float  # a rejection this close is worth learning from, if a PIN vouches for it


class Gallery:
    """`site`, and the `margins` of those people who have one, come from `matching.peers`."""

    def __init__(
        self,
        people: Mapping[str, Sequence[Template]],
        bundles: Mapping[str, Bundle],
        *,
        strict: bool = False,
        site: SiteCalibration | None = None,
        margins: Mapping[str, float] | None = None,
    ) -> None:
        self.people = people
        by_bundle = group_by_bundle(people)
        if not by_bundle:
            raise UsageError("Nobody is enrolled with an ECG. Run `edge-auth enroll` first.")

        # Each comparison is another chance for an impostor, so they share the false-match rate.
        fmr = STRICT_FMR if strict else DEFAULT_FMR
        comparisons = sum(len(members) for members in by_bundle.values())
        most = min(round(fmr / bundles[bundle_id].thresholds.fmrs[0]) for bundle_id in by_bundle)
        if comparisons > most and len(people) > 1:
            raise UsageError(
                f"{len(people)} people are too many to tell apart by ECG alone at a false-match rate of {fmr:.1%}; "
                f"the limit is {most}. Name the person, with `edge-auth verify NAME` or a badge."
            )
        # Fewer points than a bundle was calibrated for only lower its false-match rate.
        self.decision_points_s = min((bundles[bundle_id].decision_points_s for bundle_id in by_bundle), key=len)
        self.groups, site = [], site or SiteCalibration()
        for bundle_id, members in by_bundle.items():
            bundle = bundles[bundle_id]
            own, templates = np.array([(margins or {}).get(name, 0.0) for name in members]), list(members.values())
            matcher = Matcher(bundle, templates, use_heights=list(map(site.uses_heights, templates)))
            limits = bundle.thresholds.at(fmr / comparisons), bundle.thresholds.at(fmr / _STRONG)
            total = own * bundle.thresholds.at(DEFAULT_FMR)
            total += [site.margin(bundle.thresholds, each, fmr / comparisons) for each in templates]
            self.groups.append(Group(list(members), matcher, total, *limits, bundle.thresholds.near_miss))


def group_by_bundle(people: Mapping[str, Sequence[Template]]) -> dict[str, dict[str, list[Template]]]:
    """The templates by bundle id, and then by person."""
    by_bundle: dict[str, dict[str, list[Template]]] = {}
    for name, templates in people.items():
        for template in templates:
            by_bundle.setdefault(template.bundle_id, {}).setdefault(name, []).append(template)
    return by_bundle
