"""The choice of how a bundle turns features into bits."""

from dataclasses import dataclass

from edge_auth.model.polar import Quantiser

PROJECTIONS = ("none", "pca", "lda")
BITS_AFTER_PROJECTION = 3  # a few dozen features at one bit a pair are too coarse to set a threshold on


@dataclass(frozen=True)
class Encoding:
    """What is left as None follows from the rest and from the network."""

    code: str = "phase"
    bits: int | None = None
    pairing: str | None = None
    projection: str | None = None
    features: int = 50  # that a projection keeps, at most

    def projection_for(self, *, white: bool) -> str:
        return self.projection or ("none" if white else "pca")

    def quantiser(self, spread: float, *, projected: bool) -> Quantiser:
        pairing = self.pairing or ("long-long" if self.code == "magnitude" else "long-short")
        return Quantiser(self.code, self.bits or (BITS_AFTER_PROJECTION if projected else 1), pairing, spread)
