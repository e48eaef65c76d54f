"""The paper's training loop, with early stopping. A run resumes from its last whole epoch."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from tqdm import tqdm

from edge_auth.model.front_ends import RAW_WINDOW
from edge_auth_train.data.beats import Integers
from edge_auth_train.paper import distances
from edge_auth_train.paper.losses import Distances, batch_loss
from edge_auth_train.paper.network import build_head, build_keyed, build_trunk
from edge_auth_train.paper.recipe import PaperRecipe
from edge_auth_train.paper.triplets import Triplets, Windows, draw_triplets
from edge_auth_train.run import Trained

_INT8_INPUTS = 512


def fit(windows: Windows, folder: Path, recipe: PaperRecipe, credit: str) -> Trained:
    # The triplets depend on the seed alone, so every loss sees the same ones, as in the paper.
    rng = np.random.default_rng(recipe.seed)
    training, validation = (draw_triplets(rng, windows, n) for n in (recipe.triplets, recipe.validation_triplets))
    keras.utils.set_random_seed(recipe.seed)
    tf.config.experimental.enable_op_determinism()
    trunk = build_trunk(recipe.dropout)
    head = build_head(trunk.output.shape[1], keyed=recipe.keyed)
    network = build_keyed(trunk, head)
    optimiser = keras.optimizers.Adam(recipe.learning_rate)
    optimiser.build(network.trainable_variables)

    def loss(signals: Any, keys: Any, choice: Any, learning: bool = False) -> Any:
        anchor, positive, negative = ops.split(trunk(signals, training=learning), 3)
        k1, k2 = keys[:, 0], keys[:, 1]
        maps = ops.concatenate([anchor, positive, positive, negative, negative])
        y_anchor, *others = ops.split(head([maps, ops.concatenate([k1, k1, k2, k1, k2])]), 5)
        distance = distances.BY_NAME[recipe.distance]
        return batch_loss(recipe.loss, Distances(*(distance(y_anchor, y, ops) for y in others)), recipe.margin, choice)

    def learn(signals: Any, keys: Any, choice: Any) -> Any:
        with tf.GradientTape() as tape:
            value = loss(signals, keys, choice, learning=True)
        optimiser.apply(tape.gradient(value, network.trainable_variables))
        return value

    learn_step, validation_step = tf.function(learn), tf.function(loss)
    variables = [*network.variables, *optimiser.variables]
    losses, best = _resume(folder, variables)
    while not recipe.is_finished(losses):
        order = np.random.default_rng([recipe.seed, len(losses)]).permutation(recipe.triplets)
        shown = tqdm(_batches(order, recipe.batch), f"Epoch {len(losses) + 1}", mininterval=5, leave=False)
        learned = _mean_loss(learn_step, windows, training, shown)
        held_out = _batches(np.arange(recipe.validation_triplets), recipe.batch)
        validated = _mean_loss(validation_step, windows, validation, held_out)
        if all(validated < earlier for _, earlier in losses):
            best = network.get_weights()
        losses.append((learned, validated))
        _checkpoint(folder, variables, losses, best)

    network.set_weights(best)
    inputs = rng.choice(windows.signals, _INT8_INPUTS)
    return Trained(network, inputs, RAW_WINDOW, credit, white=False, losses=losses)


def _batches(order: Integers, size: int) -> Integers:
    """Whole batches only: the linkability terms are statistics of a batch."""
    return order[: len(order) // size * size].reshape(-1, size)


def _mean_loss(step: Callable[..., Any], windows: Windows, triplets: Triplets, batches: Iterable[Integers]) -> float:
    values = [
        step(windows.signals[triplets.windows[at].T.ravel()], triplets.keys[at].astype(np.float32), triplets.choice[at])
        for at in batches
    ]
    return float(np.mean(values))


def _checkpoint(folder: Path, variables: list[Any], losses: list[tuple[float, float]], best: list[Any]) -> None:
    np.savez(partial := folder / "epoch.partial.npz", np.array(losses), *(v.numpy() for v in variables), *best)
    partial.replace(folder / "epoch.npz")


def _resume(folder: Path, variables: list[Any]) -> tuple[list[tuple[float, float]], list[Any]]:
    """Each epoch's training and validation loss so far, and the best weights."""
    if not (folder / "epoch.npz").exists():
        return [], []
    with np.load(folder / "epoch.npz") as saved:
        losses, *arrays = saved.values()
    for variable, value in zip(variables, arrays, strict=False):
        variable.assign(value)
    return [tuple(pair) for pair in losses.tolist()], arrays[len(variables) :]
