"""The training loop. A batch depends only on the seed and the step, so a resumed run ends where a whole one does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from edge_auth.model.front_ends import MEAN_BEAT
from edge_auth_train.data.beats import Beats, collect_beats
from edge_auth_train.data.manifest import Entry
from edge_auth_train.keyed_cnn.batches import Batches
from edge_auth_train.keyed_cnn.loss import secure_triplet_loss
from edge_auth_train.keyed_cnn.network import EMBEDDING, ROUNDS, bind, build_keyed, build_trunk
from edge_auth_train.keyed_cnn.recipe import Recipe
from edge_auth_train.keyed_cnn.weights import load_shipped_weights, save_weights
from edge_auth_train.run import Trained

_SAVE_EVERY = 250


def fit(entries: Sequence[Entry], folder: Path, recipe: Recipe, credit: str) -> Trained:
    batches = Batches(_cached_beats(entries, folder))
    keras.utils.set_random_seed(recipe.seed)
    tf.config.experimental.enable_op_determinism()
    trunk = build_trunk()
    if recipe.fine_tune:
        load_shipped_weights(trunk)
    warmup = min(100, recipe.steps // 10)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, recipe.steps - warmup, warmup_target=recipe.learning_rate, warmup_steps=warmup
    )
    optimiser = keras.optimizers.AdamW(schedule, recipe.weight_decay, beta_2=0.99)
    optimiser.build(trunk.trainable_variables)
    state = tf.train.Checkpoint(variables=[variable.value for variable in (*trunk.variables, *optimiser.variables)])
    checkpoints = tf.train.CheckpointManager(state, folder / "checkpoints", max_to_keep=1)
    checkpoints.restore_or_initialize()

    def train_step(inputs: Any, people: Any, margins: Any, keys: Any) -> Any:
        with tf.GradientTape() as tape:
            embeddings = trunk(inputs, training=True)
            # One tile is enough here: further tiles repeat the same distances.
            own_key, other_key = bind(embeddings, keys[:1]), bind(embeddings, keys[1:])
            loss = secure_triplet_loss(own_key, other_key, people, margins, recipe.temperature)
        optimiser.apply(tape.gradient(loss, trunk.trainable_variables))
        return loss

    compiled_step = tf.function(train_step)
    done = int(optimiser.iterations.numpy())
    with tqdm(range(done, recipe.steps), "Training", total=recipe.steps, initial=done, mininterval=2) as steps:
        for step in steps:
            rng = np.random.default_rng([recipe.seed, step])
            keys = rng.choice(np.array([-1, 1], np.float32), (2, ROUNDS * EMBEDDING))
            loss = compiled_step(*batches.draw(rng, recipe.pairs_per_batch), keys)
            steps.set_postfix(loss=f"{loss:.2f}", refresh=False)
            if (step + 1) % _SAVE_EVERY == 0 or step + 1 == recipe.steps:
                checkpoints.save()

    save_weights(trunk, folder / "weights.npz")
    # Many small batches, since each is of one sensor and the int8 ranges must serve them all.
    rng = np.random.default_rng(recipe.seed)
    inputs = np.concatenate([batches.draw(rng, 8).inputs[:8] for _ in range(128)])
    return Trained(build_keyed(trunk, batches.cohort(rng)), inputs, MEAN_BEAT, credit)


def _cached_beats(entries: Sequence[Entry], folder: Path) -> Beats:
    cache = folder / "beats.npz"
    if not cache.exists():
        collect_beats(entries).save(partial := folder / "beats.partial.npz")
        partial.replace(cache)
    return Beats.load(cache)
