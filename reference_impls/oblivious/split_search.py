"""Choosing the splits of an oblivious tree, one level at a time (Prokhorenkova et al., 2018, algorithm 2)."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..kernels.runtime.compiler import Array
from .level_split import LevelSplit
from .ordered_boosting import Permutation
from .ordered_target_statistics import Projection, TargetStatistics

MAX_HISTOGRAM_BYTES = 8 << 30


@dataclass(frozen=True)
class ObliviousParams:
    depth: int
    reg_lambda: float
    cosine: bool
    max_combined: int  # the most features in one projection
    size_penalty: float  # the penalty on a projection that the model does not use yet, by its number of categories


@dataclass(frozen=True)
class TreeSample:
    """The rows and features that one tree may use."""

    weights: Array | None
    features: Array  # a mask of the table's features to split on directly
    categorical: list[int]  # the features to take statistics of
    noise: float  # the standard deviation of the noise that is added to the scores
    random: np.random.Generator


class Scorer(Protocol):
    def begin_tree(self, permutation: Permutation, sample: TreeSample) -> None:
        """Begin a tree, with every row in one leaf."""

    def score(self, level_splits: list[LevelSplit], projections: list[Projection]) -> Array:
        """Split the leaves by the last of `level_splits`. Return each candidate's best score and last left bin.

        The candidates are the sampled features in the user's order, and then each projection's statistics.
        """


def refuse_too_large(histogram_bytes: int) -> None:
    if histogram_bytes > MAX_HISTOGRAM_BYTES:
        raise ValueError(f"The histograms would take {histogram_bytes / 2**30:,.0f} GiB. Lower max_depth, or n_jobs.")


class LevelSearch:
    def __init__(self, params: ObliviousParams, statistics: TargetStatistics | None, scorer: Scorer) -> None:
        self._params = params
        self._statistics = statistics
        self._scorer = scorer
        self._in_model: set[Projection] = set()

    def choose(self, permutation: Permutation, sample: TreeSample) -> list[LevelSplit]:
        self._scorer.begin_tree(permutation, sample)
        positions = permutation.table.by_source[sample.features]
        level_splits = list[LevelSplit]()
        projections: list[Projection] = [(feature,) for feature in sample.categorical]
        discounts = self._discounts(len(positions), projections)
        while len(level_splits) < self._params.depth and len(discounts):
            best = self._scorer.score(level_splits, projections)
            noise = sample.noise * sample.random.standard_normal(len(best)) if sample.noise else 0.0
            scores = (best[:, 0] + noise) * discounts
            winner = int(scores.argmax())
            if scores[winner] == -np.inf:
                break
            if winner < len(positions):
                feature = permutation.table.features[positions[winner]]
                level_split = LevelSplit(None, int(feature["source"]), int(best[winner, 1]), feature)
            else:
                assert self._statistics is not None
                which, statistic = divmod(winner - len(positions), self._statistics.width)
                level_split = LevelSplit(projections[which], statistic, int(best[winner, 1]), self._statistics.feature)
            if level_split in level_splits:  # Repeating a split leaves the leaves as they are, so no split helps.
                break
            level_splits.append(level_split)
            used = level_split.projection
            if used and (self._params.max_combined > 1 or used not in self._in_model):
                self._in_model.add(used)
                projections = self._joined(projections, used, sample.categorical)
                discounts = self._discounts(len(positions), projections)
        return level_splits

    def _joined(self, projections: list[Projection], used: Projection, categorical: list[int]) -> list[Projection]:
        """Greedy combinations: each feature is joined to each projection that the tree uses."""
        joined = (tuple(sorted({*used, feature})) for feature in categorical)
        return list(
            dict.fromkeys(
                [*projections, *(projection for projection in joined if len(projection) <= self._params.max_combined)]
            )
        )

    def _discounts(self, direct: int, projections: list[Projection]) -> Array:
        """Return the factor on each candidate's score: 1, or less for a projection that is new to the model."""
        if self._statistics is None:
            return np.ones(direct)
        sizes = np.array([self._statistics.count_categories(projection) for projection in projections], float)
        is_new = np.array([projection not in self._in_model for projection in projections], bool)
        discounts = (1 + is_new * sizes / sizes.max(initial=1)) ** -self._params.size_penalty
        return np.concatenate([np.ones(direct), discounts.repeat(self._statistics.width)])
