"""Re-binding people under new keys. Beat sets are in the clear only in memory, one at a time."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cryptography.exceptions import InvalidTag

from edge_auth.capture.enrolment import typical_window
from edge_auth.errors import RotationError, UsageError
from edge_auth.matching import peers
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import Template, make_template
from edge_auth.members.credentials import clean_name
from edge_auth.members.handouts import make_handouts
from edge_auth.members.member import EARLIER_SHIPPED_MODELS, Standing, Visit, VisitData, VisitKind
from edge_auth.members.rules import Door, Rules
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth.rotation import envelope, estate
from edge_auth.rotation.payload import Entry, Payload
from edge_auth.store.keypairs import PrivateKey, PublicKey

_MOST_COMPARED = 60  # enough to know a sensor by, and it keeps a large site's rotation linear


@dataclass(frozen=True)
class Rotated:
    """`must_enrol` keep their old keys until they enrol again; `lost_visits` lose some visits but not all.

    `moved` get the model `model`, in place of another. `outdated` keep one that an earlier release shipped. `doors`
    are the other doors of the site, whose templates the update takes to the office.
    """

    source: str
    device: str
    rotated: tuple[str, ...]
    must_enrol: tuple[str, ...]
    lost_visits: tuple[str, ...]
    model: str | None
    moved: tuple[str, ...]
    outdated: tuple[str, ...]
    doors: tuple[str, ...]


def open_export(received: envelope.Envelope, recovery_key: PrivateKey) -> Payload:
    """The content of an export, after checking that the device which it names has signed it."""
    payload = Payload.unseal(received, recovery_key)
    if payload.source.signing != received.signer:
        raise RotationError(f"{received.path} was not signed by the device that it names. Export again.")
    return payload


def newest(exports: Sequence[Path], recovery_key: PrivateKey) -> Path:
    """By the device's revision, since neither its clock nor a file's name can be relied on."""
    sources, revisions = set(), {}
    for path in exports:
        payload = open_export(envelope.read(path, envelope.Kind.EXPORT), recovery_key)
        sources.add(payload.source.fingerprint)
        revisions[path] = payload.revision
    if len(sources) > 1:
        raise UsageError(f"These files are from several devices: {', '.join(sorted(sources))}. Give those of one.")
    return max(exports, key=revisions.__getitem__)


def rotate(
    export: Path,
    recovery_key: PrivateKey,
    out: Path | None,
    *,
    only: Collection[str] | None = None,
    model: Bundle | None = None,
    device: PublicKey | None = None,
    new_recovery_key: PublicKey | None = None,
    restore: bool = False,
) -> Rotated:
    """Turn an export into an update for `device`, by default the exporting one. Without `out` this is a dry run.

    `only` names the members to rotate, `model` moves them to another bundle, and `new_recovery_key` is for the device
    to trust from then on. With `restore`, the device takes the place of the exporting one, as the office of its doors.
    """
    if only is not None and new_recovery_key:
        raise UsageError("A new recovery key must cover everyone. Leave out --only.")
    if restore and (only is not None or new_recovery_key or not device):
        raise UsageError("--restore needs --for and the new device.pub, and no --only or new recovery key.")
    exported = open_export(envelope.read(export, envelope.Kind.EXPORT), recovery_key)
    payload = exported if only is None else _choose(exported, {clean_name(name) for name in only})
    device = device or payload.source
    if out:
        envelope.check_replaceable(out, envelope.Kind.UPDATE, recovery_key, device)
    # The shipped model stands in for a copy of it that was damaged on the device.
    known = [model] if model else [default_bundle(), *map(Bundle.from_bytes, payload.models.values())]
    models = {bundle.id: bundle for bundle in known}
    is_for_office = restore or device == payload.source
    doors = Rules.from_bytes(payload.rules.encode()).remote_doors if payload.rules and is_for_office else ()
    binder = _Binder(recovery_key, models, model, new_recovery_key, doors)
    entries = [binder.rebind(entry) for entry in payload.entries]
    if out:
        used = {visit.model for entry in entries for visit in entry.member.visits if visit.id in entry.data}
        bundles = {model_id: models[model_id].to_bytes() for model_id in used}
        update = replace(
            payload,
            entries=entries,
            models=bundles,
            new_recovery_key=new_recovery_key,
            endorsement=estate.endorse(recovery_key, new_recovery_key) if new_recovery_key else None,
            estate=estate.bequeath(payload.estate or {}, recovery_key, device) if restore else None,
        )
        envelope.write(out, envelope.Kind.UPDATE, update.packed(), recovery_key, device)
    done = [entry for entry in entries if entry.complete]
    return Rotated(
        source=payload.source.fingerprint,
        device=device.fingerprint,
        rotated=tuple(entry.member.name for entry in done),
        must_enrol=tuple(sorted([*(entry.member.name for entry in entries if not entry.complete), *payload.damaged])),
        lost_visits=tuple(entry.member.name for entry in done if len(entry.data) < len(entry.member.visits)),
        model=model.id if model else None,
        moved=tuple(
            before.member.name
            for before, after in zip(payload.entries, entries, strict=True)
            if model and after.complete and any(visit.model != model.id for visit in before.member.visits)
        ),
        outdated=tuple(entry.member.name for entry in done if entry.member.model in EARLIER_SHIPPED_MODELS),
        doors=tuple(door.name for door in doors),
    )


def _choose(payload: Payload, names: set[str]) -> Payload:
    entries = [entry for entry in payload.entries if entry.member.name in names]
    damaged = [name for name in payload.damaged if name in names]
    if unknown := names - {entry.member.name for entry in entries} - set(damaged):
        raise UsageError(f"Not in the export: {', '.join(sorted(unknown))}. `edge-auth-keys inspect` lists who is.")
    return replace(payload, entries=entries, damaged=damaged, everyone=False)


@dataclass(frozen=True)
class _Binder:
    recovery_key: PrivateKey
    models: Mapping[str, Bundle]
    new_model: Bundle | None
    new_recovery_key: PublicKey | None
    doors: Sequence[Door]
    _moved: dict[str, list[Template]] = field(default_factory=dict)

    def rebind(self, entry: Entry) -> Entry:
        member, visits, data = entry.member, [], {}
        for visit in member.visits:
            if rebound := self._rebind_visit(entry, visit):
                rekeyed, data[visit.id], beat_set = rebound
                if (visit,) == member.enrolled[:1] and rekeyed.model != visit.model:
                    standing = self._standing(Template.from_bytes(data[visit.id].template), beat_set)
                    member = replace(member, standing=standing.tightened(member.standing.margin))
                visit = rekeyed
            visits.append(visit)
        return Entry(replace(member, visits=tuple(visits)), data)

    def _standing(self, template: Template, beat_set: BeatSet) -> Standing:
        """As an enrolment finds it, so that the site's threshold suits the new model from the first day."""
        bundle, earlier = self.models[template.bundle_id], self._moved.setdefault(template.bundle_id, [])
        others = [[each] for each in earlier[-_MOST_COMPARED:]]
        earlier.append(template)
        if not others:
            return Standing()
        sensor, distances = (
            peers.sensor_of(template),
            Matcher(bundle, others).distances(typical_window(bundle, beat_set)),
        )
        review = peers.review(bundle.thresholds, distances, sensor, (peers.sensor_of(each) for (each,) in others))
        return Standing(review.compared, review.near, review.margin, sensor)

    def _rebind_visit(self, entry: Entry, visit: Visit) -> tuple[Visit, VisitData, BeatSet] | None:
        if visit.id not in entry.data:
            return None
        try:
            clear = self.recovery_key.unseal(entry.data[visit.id].sealed_beats, visit.seal_context(entry.member.id))
        except InvalidTag:
            return None
        beat_set = BeatSet.from_bytes(clear)
        # Somebody who has begun to move to a model by themselves arrives there with all their visits.
        member = entry.member
        is_leaving = member.visits_of(VisitKind.MOVED) or visit.model in EARLIER_SHIPPED_MODELS
        own = [self.models.get(model or "") for model in (member.model if is_leaving else None, visit.model)]
        choices = [self.new_model] if self.new_model else own
        if not (bundle := next((each for each in choices if each and each.front_end == beat_set.front_end), None)):
            return None
        rekeyed = replace(visit, model=bundle.id, keyed_at=round(time.time()), sealed_name=None)
        if visit.kind is VisitKind.MOVED:  # the enrolment that it stood in for is back
            rekeyed = replace(rekeyed, kind=VisitKind.LEARNED)
        beat_set = replace(beat_set, learned=rekeyed.kind is not VisitKind.ENROLLED)
        # Sealed afresh, so that two doors hold no bytes in common and a device holds none from before.
        sealed = (self.new_recovery_key or self.recovery_key.public).seal(clear, rekeyed.seal_context(entry.member.id))
        doors = self.doors if rekeyed.kind is VisitKind.ENROLLED else ()
        handouts = make_handouts(bundle, beat_set, member.id, visit.id, doors)
        return rekeyed, VisitData(make_template(bundle, beat_set).to_bytes(), sealed, handouts), beat_set
