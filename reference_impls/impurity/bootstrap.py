"""The bagging loop (Breiman, 1996): fit each member to its own sample of the rows, and average them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..core.thread_pool import ThreadPool
from ..core.util import sample_features
from ..kernels.runtime.compiler import Array


@dataclass(frozen=True)
class Bag:
    counts: Array  # how often each row was drawn
    weights: Array  # each count times the row's weight
    features: Array | None  # a mask of the features that the member may use
    seed: int


@dataclass(frozen=True)
class Bags:
    """The members' bootstrap samples.

    Each follows from its seed alone, so threads can draw them in any order, and again.
    """

    seeds: Array
    rows: int
    features: int
    weights: Array | None
    with_replacement: bool
    row_fraction: float
    feature_fraction: float

    def draw(self, index: int) -> Bag:
        random = np.random.default_rng(self.seeds[index])
        population: int | Array = self.rows
        population_size = self.rows
        if self.weights is not None:
            population = np.flatnonzero(self.weights)
            population_size = len(population)
        size = max(round(self.row_fraction * population_size), 1)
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
        """Return each row's mean prediction by the members that never saw it, or NaN if all did, with a row for each
        output.
        """
        sums = np.zeros((outputs, self.rows))
        voters = np.zeros(self.rows)
        for index in range(len(self.seeds)):
            unseen = np.flatnonzero(self.draw(index).counts == 0)
            if len(unseen):
                sums[:, unseen] += predict(index, unseen)
                voters[unseen] += 1
        return np.asarray(sums / np.where(voters > 0, voters, np.nan))
