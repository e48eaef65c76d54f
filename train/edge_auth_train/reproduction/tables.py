"""The reproduction's tables, as rows of text under a header row."""

from collections.abc import Mapping, Sequence

from edge_auth_train.report.findings import Figures
from edge_auth_train.reproduction import polar, published

Table = list[list[str]]


def comparison(reports: Mapping[str, Figures]) -> Table:
    """EER, FNMR and D_sys are of the network's outputs, as in the papers; the rest is of the bits."""
    header = ["Method", "Data", "EER", "FNMR at 0.1% FMR", "D_sys (floor)", "D_sys 2016", "EER of bits", "Linker EER"]
    rows = [header]
    for name, paper in published.SECURE_TRIPLET.items():
        d_sys = [f"{paper.d_sys:g}" if paper.d_sys else "", ""]
        fnmr = f"{paper.fnmr:g}" if paper.fnmr else ""
        rows.append([name, "published", f"{paper.eer:g}", fnmr, *(d_sys[::-1] if "2020" in name else d_sys), "", ""])
    for name, report in reports.items():
        outputs = report["outputs"]
        rows.append(
            [
                name,
                "measured",
                "{:.1f} ({:.1f} to {:.1f})".format(outputs["eer"], *outputs["eer_interval"]),
                f"{outputs['fnmr_at_fmr_0.1']:.0f}",
                f"{outputs['d_sys']:.3f} ({outputs['d_sys_shuffled']:.3f})",
                f"{outputs['d_sys_2016']:.3f}",
                f"{report['eer_by_measure']['bits']:.1f}",
                f"{report['linker_eer']:.1f}",
            ]
        )
    return rows


def information(reports: Mapping[str, Figures]) -> Table:
    rows = [["Method", "Privacy leakage rate", "Secrecy leakage (bits)", "Secret key rate (bits)"]]
    for name, report in reports.items():
        if found := report["information"]:
            keys = {"privacy_leakage_rate": 3, "secrecy_leakage_bits": 2, "secret_key_rate_bits": 0}
            rows.append([name, *(f"{found[key]:z.{digits}f}" for key, digits in keys.items())])
    return rows


def attacks(reports: Mapping[str, Figures]) -> Table:
    def inverted(report: Figures, name: str) -> str:
        outcome = report["inversion"][name]
        return f"{outcome['embedding_cosine']['mean']:z.2f}, {outcome['accepted']['mean']:.1f}%"

    header = ["Method", "Inverted, no key", "Several, no keys", "With the key", "Real beat"]
    return [[*header, "Revoked accepted", "Average beat", "Five tries"]] + [
        [
            name,
            *(inverted(report, attack) for attack in ("without_key", "several_without_keys", "with_key")),
            f"{report['inversion']['own_beat']['accepted']['mean']:.0f}%",
            f"{100 * report['revoked']['accepted'] / report['revoked']['tried']:.3g}%",
            f"{report['one_beat']['average']['mean']:.1f}%",
            f"{report['tries']['one_impostor'][-1]:.1f}%",
        ]
        for name, report in reports.items()
    ]


def quantisers(sets: Sequence[polar.FeatureSet]) -> Table:
    """Table 2 of the second paper, with the error rates beside it."""
    rows = [["Features", "Quantiser", "Inter-class", "Intra-class", "Impostors' mean", "EER"]]
    for data, scatters in published.POLAR_SCATTERS.items():
        rows += [[f"{data}, published", name, *map(str, pair), "", ""] for name, pair in scatters.items()]
    for features in sets:
        for name, quantiser in polar.QUANTISERS.items():
            inter, intra = 100 * polar.mean_scatters(
                features.distances(quantiser, polar.TABULATED_SIZE), features.study.owners
            )
            impostor = features.comparisons(quantiser, polar.TABULATED_SIZE).impostor.mean()
            eer = features.eer(quantiser, polar.TABULATED_SIZE)
            rows.append([features.name, name, f"{inter:.1f}", f"{intra:.1f}", f"{impostor:.2f}", f"{eer:.1f}"])
    return rows
