"""From recordings to a finished run folder. Importing this needs no extra."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from edge_auth_train import quiet
from edge_auth_train.data.manifest import Entry
from edge_auth_train.paper.recipe import PaperRecipe
from edge_auth_train.run import Trained, claimed


def train_paper(entries: Sequence[Entry], folder: Path, recipe: PaperRecipe, credit: str) -> None:
    quiet.start_tensorflow()
    from edge_auth_train.paper.fit import fit
    from edge_auth_train.paper.triplets import collect_windows

    # A run may be resumed with more epochs, or more patience.
    settings = {name: value for name, value in asdict(recipe).items() if name not in ("epochs", "patience")}
    with claimed(folder, settings, entries):
        if not (Trained.is_in(folder) and recipe.is_finished(Trained.load(folder).losses)):
            fit(collect_windows(entries), folder, recipe, credit).save(folder)
