"""Training, exporting and reporting on each variant. What is already in the folder and still valid is kept."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from edge_auth.cli import output
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth_train.commands.options import writing
from edge_auth_train.data.manifest import Entry
from edge_auth_train.data.public import HEARTPRINT_CREDIT
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.export.bundling import make_bundle
from edge_auth_train.export.encoding import Encoding
from edge_auth_train.paper.recipe import PaperRecipe
from edge_auth_train.paper.training import train_paper
from edge_auth_train.protection.study import prepare
from edge_auth_train.report import charts
from edge_auth_train.report.drawing import render
from edge_auth_train.report.findings import Figures, examine
from edge_auth_train.report.page import write_report, write_text
from edge_auth_train.reproduction import polar, polar_charts, tables
from edge_auth_train.reproduction.published import VARIANTS
from edge_auth_train.run import Trained
from edge_auth_train.tables import markdown

SHIPPED = "Shipped model"


def reproduce(
    training: Sequence[Entry], protocol: Protocol, folder: Path, recipe: PaperRecipe, shipped_run: Trained | None
) -> dict[str, tables.Table]:
    shipped = default_bundle()
    # First what is quick, since a fault in the protocol shows here.
    study = prepare(shipped, protocol)
    sets = [polar.lda_features(study, training), polar.network_features(study)]
    output.note(SHIPPED)
    own = _report(folder / "shipped", protocol, (shipped.id, bool(shipped_run)), lambda: shipped, shipped_run)
    variants = {
        name: _variant(training, protocol, folder, replace(recipe, loss=loss)) for loss, name in VARIANTS.items()
    }
    reports = variants | {SHIPPED: own}

    found = {
        "comparison": tables.comparison(reports),
        "attacks": tables.attacks(reports),
        "information": tables.information(reports),
        "quantisers": tables.quantisers(sets),
    }
    losses = {name: report["losses"] for name, report in variants.items()}
    page = render(
        "reproduction.html.jinja",
        tables=found,
        charts=polar_charts.draw(sets) | {"losses": charts.loss_curves(losses)},
        folders=VARIANTS | {"shipped": SHIPPED},
        epochs=[len(each) for each in losses.values()],
        recipe=recipe,
        shipped=own,
    )
    write_text(folder / "reproduction.html", page)
    write_text(folder / "table.md", "\n\n".join(map(markdown, found.values())) + "\n")
    return found


def _variant(training: Sequence[Entry], protocol: Protocol, folder: Path, recipe: PaperRecipe) -> Figures:
    output.note(VARIANTS[recipe.loss])
    run = folder / "runs" / recipe.loss
    train_paper(training, run, recipe, HEARTPRINT_CREDIT)
    trained = Trained.load(run)

    def export() -> Bundle:
        bundle, _ = make_bundle(run, [protocol], Encoding())
        with writing(folder / recipe.loss / "model.bundle") as path:
            path.write_bytes(bundle.to_bytes())
        return bundle

    return _report(folder / recipe.loss, protocol, trained.losses, export, trained)


def _report(
    folder: Path, protocol: Protocol, model: object, bundle: Callable[[], Bundle], trained: Trained | None
) -> Figures:
    """`model` is anything that changes when the model does."""
    cuts = [(cut.role, cut.subject, cut.path, cut.rate_hz, cut.start_s, cut.seconds) for cut in protocol.cuts]
    record, source = folder / "source.sha256", hashlib.sha256(repr((cuts, model)).encode()).hexdigest()
    if record.exists() and record.read_text() == source and (folder / "report.json").exists():
        return dict(json.loads((folder / "report.json").read_text()))
    record.unlink(missing_ok=True)
    figures = write_report(examine(bundle(), protocol, trained), folder)
    write_text(record, source)
    return figures
