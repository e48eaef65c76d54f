"""The secure triplet loss (Pinto et al. 2020, Eq. 3), mined over the whole batch."""

from typing import Any

from keras import ops


def secure_triplet_loss(own_key: Any, other_key: Any, people: Any, margins: Any, temperature: float) -> Any:
    """`own_key` and `other_key` hold the same unit features under k1 and k2; rows i and i + n are a genuine pair.

    Squared distances of unit vectors are 2 - 2 cos, so cosines stand for them. The paper's minimum over dSN, dDP and
    dDN and its hinge are both made smooth, so that each negative counts by how hard it is. The minimum runs over the
    negatives of all anchors, because one threshold has to serve everybody.
    """
    pairs = own_key.shape[0] // 2
    same_positive = ops.sum(own_key[:pairs] * own_key[pairs:], axis=1)
    same_person = ops.equal(people[:, None], people[None, :])
    same_negative = ops.where(same_person, -2.0, ops.matmul(own_key, ops.transpose(own_key)) + margins)
    different_key = ops.matmul(own_key, ops.transpose(other_key))
    hardest = ops.logsumexp(ops.stack([same_negative, different_key]) / temperature) - ops.log(2.0 * pairs)
    return ops.mean(ops.softplus(hardest - same_positive / temperature))
