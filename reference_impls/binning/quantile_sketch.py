"""The weighted quantile sketch (Chen and Guestrin, 2016, section 3.3 and appendix), for rows on several workers.

A sketch of a feature is a few of its values, each with the weight of the rows since the value before. It has the
paper's two operations. *Prune* keeps values at evenly spaced weighted ranks, and *merge* joins sketches by sorting. A
value's rank in a merged sketch is off by at most one step of each part.

One process needs no sketch: `bin_edges.py` takes exact quantiles of a sample. The approximate tree method weighs
that sample by the hessians, in `boosting/tree_methods.py`.
"""

import numpy as np

from ..kernels.runtime.compiler import Array

POINTS_PER_BIN = 16

type Sketch = tuple[Array, Array]  # rising values, any NaN last, and their weights


def prune(values: Array, weights: Array, points: int, total: float) -> Sketch:
    """Summarise sorted values, which stand for rows that weigh `total`, and prune the summary to about `points` values.

    With no more distinct values than that, the sketch is exact.
    """
    if len(values) == 0 or total == 0:
        return values[:0], weights[:0]
    is_last = np.append((values[1:] != values[:-1]) & ~np.isnan(values[:-1]), True)
    values = values[is_last]
    ranks = np.cumsum(weights)[is_last]
    present = len(values) - 1 if np.isnan(values[-1]) else len(values)
    if present > points:
        kept = ranks[:present].searchsorted(np.linspace(0, ranks[present - 1], points))
        kept = np.union1d(kept, [present - 1, len(values) - 1])
        values = values[kept]
        ranks = ranks[kept]
    return values, np.diff(ranks, prepend=0) * (total / ranks[-1])


def merge(sketches: tuple[Sketch, ...]) -> Sketch:
    values, weights = map(np.concatenate, zip(*sketches, strict=True))
    order = values.argsort(kind="stable")
    return values[order], weights[order]
