"""What a bundle must show. A test whose control did not work shows nothing, and says so."""

from dataclasses import dataclass

from edge_auth_train.report.findings import Figures

MOST_OVER_FLOOR = 0.02
LEAST_LINKER_EER = 45.0
MOST_COST = 0.3

_CONTROL_D_SYS = 0.2
_CONTROL_LINKER_EER = 40.0
_CONTROL_COSINE = 0.5
_MOST_COSINE_OVER_CHANCE = 0.05


@dataclass(frozen=True)
class Verdict:
    claim: str
    goal: str
    measured: str
    control: str
    result: str  # met, not met or inconclusive


def judge(figures: Figures) -> list[Verdict]:
    revoked, linker_control = figures["revoked"], figures["linker"]["control"]["eer"]
    keyless, keyed = (figures["inversion"][name]["embedding_cosine"] for name in ("several_without_keys", "with_key"))
    baseline = {"float": "the float network", "cosine": "the unquantised outputs"}[figures["cost_baseline"]]
    return [
        Verdict(
            "Distances do not link templates",
            f"D_sys within {MOST_OVER_FLOOR} of its floor",
            f"{figures['d_sys']:.3f}, floor {figures['d_sys_shuffled']:.3f}",
            f"{figures['d_sys_control']:.2f} under one key",
            _result(
                figures["d_sys"] - figures["d_sys_shuffled"] <= MOST_OVER_FLOOR,
                figures["d_sys_control"] > _CONTROL_D_SYS,
            ),
        ),
        Verdict(
            "A trained linker does no better than a guess",
            f"EER of {LEAST_LINKER_EER:g}% or more",
            f"{figures['linker_eer']:.1f}%",
            f"{linker_control:.1f}% under one key",
            _result(figures["linker_eer"] >= LEAST_LINKER_EER, linker_control < _CONTROL_LINKER_EER),
        ),
        Verdict(
            "Templates without their keys cannot be inverted",
            f"Cosine within {_MOST_COSINE_OVER_CHANCE} of chance",
            f"{keyless['mean']:z.2f}, chance {keyless['chance']:z.2f}",
            f"{keyed['mean']:.2f} with the key",
            _result(
                keyless["interval"][0] - keyless["chance"] <= _MOST_COSINE_OVER_CHANCE, keyed["mean"] > _CONTROL_COSINE
            ),
        ),
        Verdict(
            "A revoked template is useless",
            "None accepted",
            f"{revoked['accepted']:,} of {revoked['tried']:,}",
            f"{revoked['control']:.0f}% before revocation",
            _result(revoked["accepted"] == 0, revoked["control"] > 0),
        ),
        Verdict(
            "Protection costs little accuracy",
            f"At most {MOST_COST} points of EER",
            f"{figures['protection_cost']:+.2f} against {baseline}",
            "",
            _result(figures["protection_cost"] <= MOST_COST, True),
        ),
    ]


def _result(met: bool, control_works: bool) -> str:
    if not met:
        return "not met"
    return "met" if control_works else "inconclusive"
