"""The gate's network, its training and its conversion to int8."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from tqdm import tqdm

from edge_auth.signal.gate import CHANNELS, ESTIMATE_SCALE, ESTIMATES, FIGURES, STEPS, Kind
from edge_auth_train.export.int8 import to_int8
from edge_auth_train.gate.examples import Examples, Sources, draw_examples

_PART = 25_000  # examples that are drawn and saved at a time
_BATCH = 512
_CONVOLUTIONS = ((32, 7, 2), (32, 5, 2), (40, 5, 2))  # filters, width, stride
_HIDDEN = (112, 64)
_LARGEST_SCORE = 12.0  # keeps the output's 8 bits fine where the decisions lie
_ESTIMATES_WEIGHT = 0.1


def fit_gate(data: Path, folder: Path, examples: int, epochs: int, seed: int) -> bytes:
    """The `.tflite` graph. Examples are kept in `folder`, so that a second run need not draw them again."""
    drawn = _examples(data, folder, examples, seed)
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()
    network, steps = _build(), epochs * -(-len(drawn.kinds) // _BATCH)
    schedule = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=4e-3, warmup_steps=min(200, steps))
    network.compile(keras.optimizers.AdamW(schedule, 0.05), _loss, steps_per_execution=16)
    targets = np.column_stack([drawn.kinds, ESTIMATE_SCALE * drawn.estimates]).astype(np.float32)
    with tqdm(total=epochs, desc="Training the gate", unit=" epochs") as progress:
        shown = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda _, logs: (progress.set_postfix(logs), progress.update())
        )
        network.fit(drawn.inputs, targets, _BATCH, epochs, verbose=0, callbacks=[shown])
    description = tf.TensorSpec((1, drawn.inputs.shape[1]), name="description")
    return to_int8(network, [description], ([row[None].astype(np.float32)] for row in drawn.inputs[:2000]))


def _examples(data: Path, folder: Path, count: int, seed: int) -> Examples:
    sizes = {
        folder / f"examples-{seed}-{at}-{min(_PART, count - at)}.npz": min(_PART, count - at)
        for at in range(0, count, _PART)
    }
    if missing := [(index, path) for index, path in enumerate(sizes) if not path.exists()]:
        sources = Sources.read(data)
        for index, path in tqdm(missing, "Drawing hearts and faults", unit=" parts"):
            np.savez(
                partial := folder / "examples.partial.npz", **vars(draw_examples(sources, [seed, index], sizes[path]))
            )
            partial.replace(path)
    parts = [np.load(path) for path in sizes]
    return Examples(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _build() -> Any:
    description = keras.Input((STEPS * CHANNELS + FIGURES,))
    x = layers.Reshape((STEPS, CHANNELS))(description[:, :-FIGURES])
    for filters, width, stride in _CONVOLUTIONS:
        x = layers.Conv1D(filters, width, stride, "same", activation="relu", kernel_initializer="he_normal")(x)
    x = layers.Concatenate()([layers.Flatten()(x), layers.Dense(48, "relu")(description[:, -FIGURES:])])
    for units in _HIDDEN:
        x = layers.Dense(units, "relu", kernel_initializer="he_normal")(x)
    return keras.Model(description, layers.Dense(len(Kind) + ESTIMATES)(x))


def _loss(targets: Any, outputs: Any) -> Any:
    kinds, estimates, scores = targets[:, 0], targets[:, 1:], outputs[:, : len(Kind)]
    wrong = ops.sparse_categorical_crossentropy(ops.maximum(kinds, 0), scores, from_logits=True) * ops.cast(
        kinds >= 0, "float32"
    )
    errors = ops.where(ops.isnan(estimates), 0.0, outputs[:, len(Kind) :] - ops.nan_to_num(estimates))
    excess = ops.relu(ops.abs(outputs) - _LARGEST_SCORE)
    return wrong + _ESTIMATES_WEIGHT * ops.sum(ops.sqrt(1 + errors**2) - 1, axis=1) + 0.01 * ops.sum(excess**2, axis=1)
