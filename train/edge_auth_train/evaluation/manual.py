"""The tables of docs/accuracy.md and of the model card, measured anew. Brackets hold 90% intervals."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edge_auth.matching.template import KEY_BYTES, embed, expand_keys
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR, Thresholds
from edge_auth_train.data import public
from edge_auth_train.evaluation import checks, learning, metrics, robustness, scoring
from edge_auth_train.evaluation.protocol import Protocol, read_protocol
from edge_auth_train.export.calibration import with_distances
from edge_auth_train.protection.rates import Comparisons, eer_interval, share_interval

Table = list[list[str]]

_PROTOCOLS = ("same-day", "weeks", "weeks-15s", "years", "years-two-visits", "clinic", "other-device")
_FOLDS = 5


class Manual:
    def __init__(self, bundle: Bundle, data: Path) -> None:
        self._bundle, self._data = bundle, data
        self._fold_thresholds: dict[int, Thresholds] = {}
        self._protocol: Callable[[str], Protocol] = cache(lambda name: read_protocol(Path(name), data))
        self._live: Callable[[str, bool], scoring.Replay] = cache(
            lambda name, alone: scoring.replay(bundle, self._protocol(name), live=True, alone=alone)
        )

    def attempts(self) -> Table:
        rows = [
            [
                "Protocol",
                "FNMR",
                "FMR",
                "Contact",
                "Cross-validated FNMR; FMR",
                "First member's FNMR; FMR",
                "Strict FNMR; FMR",
            ]
        ]
        thresholds = self._bundle.thresholds
        for name in _PROTOCOLS:
            site = self._live(name, False)
            scores, mated = site.scores(thresholds), site.mated
            others = (
                self._cross_validated(name),
                self._live(name, True).scores(thresholds).accepted,
                site.scores(thresholds, STRICT_FMR).accepted,
            )
            contact = f"{np.median(scores.contact_s[scores.accepted & mated]):.1f} s"
            pairs = (f"{100 - 100 * each[mated].mean():.1f}; {100 * each[~mated].mean():.2f}" for each in others)
            rows.append([f"`{name}`", *_errors(scores.accepted, mated), contact, *pairs])
        return rows

    def sensors(self) -> Table:
        """One site for the people of three protocols. An impostor comes to the sensor of their victim."""
        protocols = [self._protocol(name) for name in ("clinic", "other-device", "weeks-15s")]
        visits = {f"{each.name} {subject}": own for each in protocols for subject, own in each.visits.items()}
        probes = [replace(cut, subject=f"{each.name} {cut.subject}") for each in protocols for cut in each.probes]
        site = Protocol("site", visits, probes)
        accepted, rows = scoring.score(self._bundle, site, live=True).accepted, [["Members from", "FNMR", "FMR"]]
        for protocol in protocols:
            members = np.char.startswith(site.subjects, f"{protocol.name} ")
            theirs = site.mated[:, members].any(axis=1)
            rows.append([f"`{protocol.name}`", *_errors(accepted[theirs][:, members], protocol.mated)])
        return rows

    def distances(self) -> Table:
        rows = [["Protocol", "EER", "FNMR at 1% FMR", "FNMR at 0.1% FMR", "Refused"]]
        for name in _PROTOCOLS:
            protocol = self._protocol(name)
            found = Comparisons.of_matrix(scoring.score(self._bundle, protocol).distance, protocol.mated.argmax(axis=1))
            fnmrs = (_fnmr_at(found, fmr) for fmr in (DEFAULT_FMR, STRICT_FMR))
            refused = f"{100 * np.isinf(found.genuine).mean():.1f}"
            rows.append([f"`{name}`", _with_interval(found.eer, eer_interval(found)), *fnmrs, refused])
        return rows

    def bits(self) -> Table:
        """Without normalisation, so that only the bits differ. Their figure is the mean over five draws of the keys."""
        rows = [["Protocol", "FNMR at 0.1% FMR, cosine of the features", "Hamming distance of the bits"]]
        bundle = replace(self._bundle, normalisation=None)
        key = expand_keys(bundle, [bytes(KEY_BYTES)])
        for name in ("weeks", "weeks-15s", "clinic"):
            protocol = self._protocol(name)
            enrolled = scoring.enrol(bundle, protocol)
            points = [scoring.decision_points(bundle, probe.read())[-1:] for probe in protocol.probes]
            sides = (
                [own[0] if own else None for own in enrolled.values()],
                [own[0].beat_set(bundle.front_end) if own else None for own in points],
            )
            missing = np.full(bundle.network.feature_count, np.nan)
            members, probes = (
                np.array([embed(bundle, each, key)[0][0] if each else missing for each in side]) for side in sides
            )
            cosines = probes @ members.T / np.outer(np.linalg.norm(probes, axis=1), np.linalg.norm(members, axis=1))
            draws = [
                scoring.replay_points(bundle, enrolled, points, protocol.mated, alone=True, seed=seed)
                .scores(bundle.thresholds)
                .distance
                for seed in range(5)
            ]
            exact, *rounded = (
                100 * metrics.fnmr_at(each[protocol.mated], each[~protocol.mated], STRICT_FMR)
                for each in (np.nan_to_num(1 - cosines, nan=np.inf), *draws)
            )
            rows.append(
                [f"`{name}`", f"{exact:.1f}", f"{np.mean(rounded):.1f} ({min(rounded):.1f} to {max(rounded):.1f})"]
            )
        return rows

    def groups(self) -> Table:
        """A group's FMR is of impostors from the same group, who are the hardest."""
        protocol, records = (
            self._protocol("clinic"),
            {record.path: record for record in public.clinical_records(self._data)},
        )
        accepted = self._live("clinic", False).scores(self._bundle.thresholds).accepted
        groups: dict[str, Callable[[public.ClinicalRecord], bool]] = {
            "Women": lambda record: record.female,
            "Men": lambda record: not record.female,
            "Under 60": lambda record: record.age < 60,
            "60 to 74": lambda record: 60 <= record.age < 75,
            "75 and over": lambda record: record.age >= 75,
            "Sinus rhythm": lambda record: record.rhythm == "sinus",
            "Atrial fibrillation": lambda record: record.rhythm == "atrial fibrillation",
            "Paced, or another rhythm": lambda record: record.rhythm in ("pacemaker", "other"),
        }
        rows = [["Group", "Probes", "FNMR", "FMR within the group"]]
        for name, belongs in groups.items():
            probes = np.array([belongs(records[probe.path]) for probe in protocol.probes])
            members = protocol.mated[probes].any(axis=0)
            rows.append(
                [name, str(probes.sum()), *_errors(accepted[probes][:, members], protocol.mated[probes][:, members])]
            )
        return rows

    def learning(self) -> Table:
        rates = learning.measure_learning(self._bundle, self._protocol("weeks-15s"), self._protocol("years"))
        return _of_rates("Templates", rates, {"learned": "Gained a visit", "fnmr": "FNMR", "fmr": "FMR"})

    def pin(self) -> Table:
        found = learning.measure_pin(self._bundle, self._protocol("years"))
        titles = {
            "kept": "Kept",
            "pass_before": "Pass before",
            "pass_after": "Pass after",
            "fmr_before": "FMR before",
            "fmr_after": "FMR after",
        }
        cells = (_share(found["owner"], np.array(found[name]) / 100) for name in titles)
        return [["Rejections", *titles.values()], [str(len(found["owner"])), *cells]]

    def days(self) -> Table:
        protocol, days = (
            self._protocol("clinic"),
            {record.path: record.day for record in public.clinical_records(self._data)},
        )
        rates = learning.measure_days(
            self._bundle, protocol, [date.fromisoformat(days[probe.path]) for probe in protocol.probes]
        )
        return _of_rates("Templates", rates, {"people": "People", "attempts": "Attempts", "fnmr": "FNMR", "fmr": "FMR"})

    def faults(self) -> Table:
        protocol, faults = self._protocol("weeks-15s"), robustness.faults(public.noise(self._data, "ma"))
        rates = {name: robustness.measure(self._bundle, protocol, fault) for name, fault in faults.items()}
        titles = {
            "enrolled": "Enrolled",
            "refused": "Refused",
            "fnmr": "FNMR",
            "fmr": "FMR",
            "fmr_first_member": "First member's FMR",
        }
        return _of_rates("Sensor", rates, titles)

    def gate(self) -> Table:
        return _of_cases(["Signal", "Cases", "Refused"], dict(checks.gate_refusals(self._data)))

    def guards(self) -> Table:
        bundle, weeks = self._bundle, self._protocol("weeks-15s")
        cases = {
            "An enrolment that is half one person and half another is refused": checks.two_people_refusals(
                bundle, weeks
            )
        }
        for name in ("weeks-15s", "years"):
            owners, strangers = checks.added_visit_refusals(bundle, self._protocol(name))
            cases |= {
                f"`--add` refuses the owner, `{name}`": owners,
                f"`--add` refuses a stranger, `{name}`": strangers,
            }
        spliced, plain = checks.splice_acceptances(bundle, weeks)
        cases["A stranger gets in after the owner touched before the badge"] = spliced
        cases["The same stranger gets in with nobody touching before"] = plain
        return _of_cases(["Check", "Cases", "Share"], cases)

    def _cross_validated(self, name: str) -> scoring.Mask:
        """Each claim is decided by a threshold that was set without the claimed person, in any protocol."""
        folds = {
            each: np.array([zlib.crc32(who.encode()) % _FOLDS for who in self._protocol(each).subjects])
            for each in _PROTOCOLS
        }
        site = self._live(name, False)
        accepted = np.zeros(site.mated.shape, bool)
        for fold in range(_FOLDS):
            if fold not in self._fold_thresholds:
                replays = [self._live(each, True) for each in _PROTOCOLS]
                self._fold_thresholds[fold] = with_distances(
                    self._bundle.thresholds, replays, [own != fold for own in folds.values()]
                )
            accepted[:, folds[name] == fold] = site.scores(self._fold_thresholds[fold]).accepted[:, folds[name] == fold]
        return accepted


TABLES = ("attempts", "sensors", "distances", "bits", "groups", "learning", "pin", "days", "faults", "gate", "guards")


def _errors(accepted: scoring.Mask, mated: scoring.Mask) -> list[str]:
    owners = np.broadcast_to(mated.argmax(axis=1)[:, None], mated.shape)
    return [_share(owners[mated], ~accepted[mated]), _share(owners[~mated], accepted[~mated], digits=2)]


def _fnmr_at(found: Comparisons, fmr: float) -> str:
    limit = np.sort(found.impostor)[int(fmr * len(found.impostor))]
    return _share(found.people[found.mated], found.genuine >= limit)


def _share(people: Any, values: Any, digits: int = 1) -> str:
    return _with_interval(100 * float(np.mean(values)), share_interval(np.asarray(people), np.asarray(values)), digits)


def _with_interval(value: float, interval: Sequence[float], digits: int = 1) -> str:
    return f"{value:.{digits}f} ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})"


def _of_cases(header: list[str], cases: dict[str, checks.Cases]) -> Table:
    return [
        header,
        *(
            [name, f"{len(own):,}", _share([who for who, _ in own], [yes for _, yes in own])]
            for name, own in cases.items()
        ),
    ]


def _of_rates(first: str, rates: learning.Rates, titles: dict[str, str]) -> Table:
    def cell(column: str, value: float | None) -> str:
        digits = 2 if column.startswith("fmr") else 0 if isinstance(value, int) else 1
        return "" if value is None else f"{value:.{digits}f}"

    body = (
        [name[0].upper() + name[1:], *(cell(column, own.get(column)) for column in titles)]
        for name, own in rates.items()
    )
    return [[first, *titles.values()], *body]
