"""Bin edges for rows that no process sees all of (Chen and Guestrin, 2016, section 3.3).

A worker's sketch of a feature is a few of its values, each with the weight since the one before. Sketches merge by
sorting, and a value's rank in the merged one is off by at most one step of each.
"""

from functools import partial

import numpy as np

from ..backends.distributed.peers import Peers
from ..boosting.tree_methods import TrainingData
from ..kernels.runtime.compiler import Array
from .bin_edges import BinEdges, BinMapper, with_a_bin_for_each_category

POINTS_PER_BIN = 16

type Sketch = tuple[Array, Array]  # rising values, any NaN last, and their weights


def find_bin_edges(bin_mapper: BinMapper, training_data: TrainingData, peers: Peers) -> list[BinEdges]:
    """Each worker merges and cuts its share of the features."""
    matrix, weights = training_data.matrices[0], training_data.weights
    total = matrix.shape[0] if weights is None else weights.sum(dtype=np.float64)
    summarise = partial(sketch, points=POINTS_PER_BIN * bin_mapper.max_bins, total=total)
    own = bin_mapper.over_sample(summarise, matrix, weights, training_data.pool)
    shares = peers.all_to_all([[own[at] for at in share] for share in np.array_split(range(len(own)), peers.size)])
    bin_edges = [bin_mapper.cut(*merge(sketches)) for sketches in zip(*shares, strict=True)]
    every = [feature for share in peers.all_gather(bin_edges) for feature in share]
    return with_a_bin_for_each_category(every, training_data.categories)


def sketch(values: Array, weights: Array, points: int, total: float) -> Sketch:
    """Of sorted values, which stand for rows that weigh `total`. With no more than `points` of them, it is exact."""
    if len(values) == 0 or total == 0:
        return values[:0], weights[:0]
    is_last = np.append((values[1:] != values[:-1]) & ~np.isnan(values[:-1]), True)
    values, ranks = values[is_last], np.cumsum(weights)[is_last]
    if (present := len(values) - np.isnan(values[-1])) > points:
        kept = ranks[:present].searchsorted(np.linspace(0, ranks[present - 1], points))
        kept = np.union1d(kept, [present - 1, len(values) - 1])
        values, ranks = values[kept], ranks[kept]
    return values, np.diff(ranks, prepend=0) * (total / ranks[-1])


def merge(sketches: tuple[Sketch, ...]) -> Sketch:
    values, weights = map(np.concatenate, zip(*sketches, strict=True))
    order = values.argsort(kind="stable")
    return values[order], weights[order]
