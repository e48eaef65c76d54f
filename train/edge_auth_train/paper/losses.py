"""The losses of the paper and of its journal version (Pinto, Correia and Cardoso, IEEE TBIOM 2021)."""

from typing import Any, NamedTuple

from keras import ops

_GAMMA = 0.9  # the secure triplet's weight beside a linkability term
_TINY = 1e-8


class Distances(NamedTuple):
    """From the anchor, under the Same or a Different key, to the Positive or the Negative. One for each triplet."""

    sp: Any
    dp: Any
    sn: Any
    dn: Any


def batch_loss(name: str, d: Distances, margin: float, choice: Any) -> Any:
    """`choice` holds a random 0, 1 or 2 for each triplet, which only Eq. 4 uses."""

    def hinge(negative: Any) -> Any:
        return ops.mean(ops.relu(margin + d.sp - negative))

    if name == "triplet":
        return hinge(d.sn)  # Eq. 1
    negatives = ops.stack([d.sn, d.dp, d.dn], axis=1)
    if name == "secure-random":
        return hinge(ops.sum(negatives * ops.one_hot(choice, 3), axis=1))  # Eq. 4
    secure = hinge(ops.min(negatives, axis=1))  # Eq. 3
    if name == "secure":
        return secure
    linkability = {"secure-statistics": statistics_term, "secure-kl": kl_term}[name]
    return _GAMMA * secure + (1 - _GAMMA) * linkability(d.dp, d.dn)


def statistics_term(mated: Any, non_mated: Any) -> Any:
    spreads = [ops.sqrt(ops.var(distances) + _TINY) for distances in (mated, non_mated)]
    return ops.abs(ops.mean(mated) - ops.mean(non_mated)) + ops.abs(spreads[0] - spreads[1])


def kl_term(mated: Any, non_mated: Any) -> Any:
    """Between the Gaussians that fit the batch's two sets of distances."""
    p, q = ops.var(mated) + _TINY, ops.var(non_mated) + _TINY
    return 0.5 * (ops.log(q / p) + (p + (ops.mean(mated) - ops.mean(non_mated)) ** 2) / q - 1)
