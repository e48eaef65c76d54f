"""The people that an attempt may be accepted as, with the threshold for a group of that size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edge_auth.errors import UsageError
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import Template
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR

_STRONG = 5  # a strong match is one that impostors reach this many times less often than an acceptance


@dataclass(frozen=True, eq=False)
class Group:
    """Those who have templates of one bundle."""

    names: Sequence[str]
    matcher: Matcher
    threshold: float
    strong: float  # a match this close to a supervised template is worth learning from


class Gallery:
    def __init__(
        self, people: Mapping[str, Sequence[Template]], bundles: Mapping[str, Bundle], *, strict: bool = False
    ) -> None:
        self.people = people
        by_bundle: dict[str, dict[str, list[Template]]] = {}
        for name, templates in people.items():
            for template in templates:
                by_bundle.setdefault(template.bundle_id, {}).setdefault(name, []).append(template)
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
        self.groups = [
            Group(
                list(members),
                Matcher(bundles[bundle_id], list(members.values())),
                bundles[bundle_id].thresholds.at(fmr / comparisons),
                bundles[bundle_id].thresholds.at(fmr / _STRONG),
            )
            for bundle_id, members in by_bundle.items()
        ]
