"""The secure triplet loss (Pinto et al. 2020, Eq. 3), mined over the whole batch."""

from typing import Any

from keras import ops


def secure_triplet_loss(own_key: Any, other_key: Any, people: Any, temperature: float) -> Any:
    """`own_key` and `other_key` hold the same unit features under k1 and k2; rows i and i + n are a genuine pair.

    Every row is an anchor. The paper's minimum over dSN, dDP and dDN, and its hinge, are both made smooth, so that
    each negative counts by how hard it is. Squared distances of unit vectors are 2 - 2 cos, so cosines stand for them.
    """
    same_positive = ops.sum(own_key * ops.roll(own_key, own_key.shape[0] // 2, axis=0), axis=1)
    same_person = ops.equal(people[:, None], people[None, :])
    same_negative = ops.where(same_person, -9.0, ops.matmul(own_key, ops.transpose(own_key)))
    different_key = ops.matmul(own_key, ops.transpose(other_key))
    hardest = ops.logsumexp(ops.concatenate([same_negative, different_key], axis=1) / temperature, axis=1)
    return ops.mean(ops.softplus(hardest - same_positive / temperature))
