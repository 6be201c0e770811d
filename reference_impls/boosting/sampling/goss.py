"""Gradient-based one-side sampling (Ke et al., 2017, algorithm 2).

Rows with small gradients are already fitted well. So keep the share `a` with the largest gradients, sample a
share `b` of all rows from the rest, and weigh those by (1 − a) / b so that their sums stay unbiased.
"""

from dataclasses import dataclass

import numpy as np

from ...kernels.runtime.compiler import Array


@dataclass(frozen=True)
class GOSS:
    a: float
    b: float
    reweigh: bool = True
    period: int = 1

    def __post_init__(self) -> None:
        if not (self.a >= 0 and self.b > 0 and self.a + self.b <= 1):
            raise ValueError("GOSS's two rates are shares of all the rows, so they must add up to 1 at most.")

    def row_weights(self, gradients: Array, weights: Array | None, random: np.random.Generator) -> Array:
        sizes = np.abs(gradients[..., 0]).sum(axis=0)
        if weights is not None:
            sizes = sizes * weights
        factors = (random.random(len(sizes), np.float32) * (1 - self.a) < self.b).astype(np.float32)
        if self.reweigh:
            factors *= (1 - self.a) / self.b
        if (top := int(self.a * len(sizes))) > 0:
            # Early on, most gradients are equal. Ties are drawn by lot, or the file's order would choose.
            threshold = np.partition(sizes, -top)[-top]
            is_larger = sizes > threshold
            tied = np.flatnonzero(sizes == threshold)
            factors[is_larger] = 1
            factors[random.choice(tied, top - is_larger.sum(), replace=False, shuffle=False)] = 1
        return factors
