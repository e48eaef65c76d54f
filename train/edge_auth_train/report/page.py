"""Writing report.html and report.json."""

import json
from dataclasses import asdict
from pathlib import Path

from edge_auth_train.commands.options import writing
from edge_auth_train.protection import distances, inversion, study
from edge_auth_train.report import charts, labels
from edge_auth_train.report.drawing import render
from edge_auth_train.report.findings import Figures, Findings
from edge_auth_train.report.verdicts import judge


def write_report(findings: Findings, folder: Path) -> Figures:
    figures: Figures = findings.figures | {"verdicts": [asdict(verdict) for verdict in judge(findings.figures)]}
    page = render(
        "report.html.jinja",
        r=figures,
        bundle=findings.study.bundle,
        charts=charts.draw(findings),
        loss_curves=figures["losses"] and charts.loss_curves({"": figures["losses"]}),
        labels=labels,
        limits=study,
        key_draws=distances.SAME_KEY_DRAWS,
        several=inversion.SEVERAL,
    )
    write_pages(folder, page, figures)
    return figures


def write_pages(folder: Path, page: str, figures: Figures) -> None:
    write_text(folder / "report.html", page)
    write_text(folder / "report.json", json.dumps(figures, indent=1, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    with writing(path) as partial:
        partial.write_text(text, encoding="utf-8")
