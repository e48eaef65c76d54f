"""The checks of a new visit against the templates in the store: the member's own, and everybody else's."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from shlex import quote
from typing import NamedTuple

import numpy as np

from edge_auth.capture.enrolment import typical_window
from edge_auth.errors import UnusableSignalError
from edge_auth.matching import peers
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import group_by_bundle
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import Template
from edge_auth.members.member import Member, Standing
from edge_auth.members.member_list import MemberList

_AT_ONCE = 128  # members; all at once would take 20 kB for each


class Likeness(NamedTuple):
    """How a newcomer compares with the other members, by their ids. `others` counts those who were compared."""

    others: int = 0
    passes_for: tuple[str, ...] = ()
    standing: Standing = Standing()
    shared_fault: bool = False
    hopeless: bool = False
    heights: tuple[tuple[str, float], ...] = ()  # of everybody, with their sensors


def require_same_person(members: MemberList, member: Member, beat_set: BeatSet) -> None:
    """Raises UnusableSignalError for a visit that is plainly somebody else's. Learned visits do not vouch for one."""
    templates = [each for each in map(Template.from_bytes, members.templates(member)) if not each.learned]
    site, verdicts = members.site(), []
    for model, own in group_by_bundle({member.id: templates}).items():
        bundle = members.model(model)
        if bundle.front_end == beat_set.front_end:
            margin = max(0.0, site.margin(bundle.thresholds, own[member.id]))
            distance = Matcher(bundle, list(own.values())).distances(beat_set)[0]
            verdicts.append(distance + margin <= bundle.thresholds.same_person)
    if verdicts and not any(verdicts):
        raise UnusableSignalError(
            f"This ECG does not look like {member.name}'s, so it was not added. Check who is at the sensor. If it is "
            "them, and their heart or the sensor has changed, "
            f"run `edge-auth enroll {quote(member.name)} --add --force`."
        )


def compare_with_others(members: MemberList, member_id: str, beat_set: BeatSet, own_model: str) -> Likeness:
    """One window of the visit against one template of each other member, under that member's key."""
    others = _one_template_each(members, member_id)
    site, sensor = members.site(), peers.sensor_of(beat_set)
    found = Likeness(standing=Standing(sensor=sensor), heights=_heights([*others.values(), beat_set]))
    for model, people in group_by_bundle({other: [template] for other, template in others.items()}).items():
        if not members.has_model(model) or (bundle := members.model(model)).front_end != beat_set.front_end:
            continue
        # Or the site would tighten for what each attempt is charged with already. Another model has another unit.
        margin_there = beat_set.margin if model == own_model else 0.0
        ids, templates, window = list(people), list(people.values()), typical_window(bundle, beat_set)
        batches = (templates[at : at + _AT_ONCE] for at in range(0, len(ids), _AT_ONCE))
        matchers = (Matcher(bundle, batch, use_heights=list(map(site.uses_heights, batch))) for batch in batches)
        distances = np.concatenate([matcher.distances(window) for matcher in matchers]) + margin_there
        review = peers.review(bundle.thresholds, distances, sensor, (peers.sensor_of(own[0]) for own in templates))
        compared, near, margin, _ = found.standing
        found = Likeness(
            found.others + len(ids),
            found.passes_for + tuple(ids[at] for at in review.passes_for),
            Standing(compared + review.compared, near + review.near, max(margin, review.margin), sensor),
            found.shared_fault or review.shared_fault,
            found.hopeless or review.hopeless,
            found.heights,
        )
    return found


def tighten_lookalikes(members: MemberList, likeness: Likeness) -> None:
    """A fault that lets a newcomer pass for them lets anybody, whether or not the newcomer is enrolled."""
    for member in filter(None, map(members.get, likeness.passes_for if likeness.shared_fault else ())):
        members.put(replace(member, standing=member.standing.tightened(likeness.standing.margin)))


def note_heights(members: MemberList, heights: Iterable[tuple[str, float]] | None = None) -> None:
    """Settle on which sensors beats' heights tell people apart. Without `heights`, all members' are read."""
    differ = peers.where_heights_differ(heights or _heights(_one_template_each(members).values()))
    if differ != list((site := members.site()).heights_differ):
        members.store.put_setting("site", asdict(replace(site, heights_differ=differ)))


def _one_template_each(members: MemberList, without: str | None = None) -> dict[str, Template]:
    watched = {
        member_id: next((each for each in map(Template.from_bytes, own.values()) if not each.learned), None)
        for member_id, own in members.all_templates().items()
        if member_id != without
    }
    return {member_id: template for member_id, template in watched.items() if template}


def _heights(visits: Iterable[BeatSet | Template]) -> tuple[tuple[str, float], ...]:
    return tuple((peers.sensor_of(visit), visit.height) for visit in visits)
