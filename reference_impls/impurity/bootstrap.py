"""The bagging loop (Breiman, 1996): fit each member to its own sample of the rows, and average them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..boosting.sampling.row_samplers import sample_features
from ..core.thread_pool import ThreadPool
from ..kernels.runtime.compiler import Array


@dataclass(frozen=True)
class Bag:
    counts: Array  # how often each row was drawn
    weights: Array  # that, times the row's own weight
    features: Array | None  # a mask
    seed: int


@dataclass(frozen=True)
class Bags:
    """Each bag follows from its seed alone, so threads can draw them in any order, and draw them again."""

    seeds: Array
    rows: int
    features: int
    weights: Array | None
    with_replacement: bool
    row_fraction: float
    feature_fraction: float

    def draw(self, index: int) -> Bag:
        random = np.random.default_rng(self.seeds[index])
        population = self.rows if self.weights is None else np.flatnonzero(self.weights)
        size = max(round(self.row_fraction * (population if isinstance(population, int) else len(population))), 1)
        if self.with_replacement or self.row_fraction < 1:
            counts = np.bincount(random.choice(population, size, self.with_replacement), minlength=self.rows)
        else:
            counts = np.ones(self.rows, int) if self.weights is None else (self.weights > 0).astype(int)
        weights = counts if self.weights is None else counts * self.weights
        features = sample_features(self.features, self.feature_fraction, random)
        return Bag(counts, weights, features, int(random.integers(2**31)))

    def fit[Member](self, fit_member: Callable[[Bag], Member], pool: ThreadPool) -> Iterator[Member]:
        return pool.map(lambda index: fit_member(self.draw(index)), len(self.seeds))

    def out_of_bag(self, predict: Callable[[int, Array], Array], outputs: int) -> Array:
        """Each row's mean prediction by the members that never saw it, or NaN if all did. One row an output."""
        sums, voters = np.zeros((outputs, self.rows)), np.zeros(self.rows)
        for index in range(len(self.seeds)):
            if len(unseen := np.flatnonzero(self.draw(index).counts == 0)):
                sums[:, unseen] += predict(index, unseen)
                voters[unseen] += 1
        return np.asarray(sums / np.where(voters > 0, voters, np.nan))
