"""Ordered target statistics (Prokhorenkova et al., 2018, section 3.2), and the three kinds that they improve on.

A target statistic replaces a row's category with the mean target of some rows of that category:

    greedy     the mean over all of them, which leaks each row's label (target leakage)
    smoothed   the same, drawn towards a prior: (Σy + a p) / (n + a), with a = 1
    holdout    smoothed, over half of the rows; only the other half is learned from
    ordered    smoothed, over the rows that come earlier in a random permutation

A *projection* is one categorical feature, or a combination of several. As in CatBoost, it yields a statistic for
each of three priors and each border of the target, and one more for how common the category is.

The pass over the permutation is `bin_statistics`, in `kernels/oblivious/target_statistics.py`.
"""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..kernels.oblivious.target_statistics import BORDERS, PRIORS, bin_statistics
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import BYTE, FEATURE
from ..model.category_tables import CategoryTable, keys_of

StatisticKind = Literal["ordered", "greedy", "smoothed", "holdout"]
type Projection = tuple[int, ...]

_CACHE_BYTES = 128 << 20


@dataclass(frozen=True)
class _CategoryGroups:
    of_rows: Array
    keys: Array  # the categories' keys, with those that training saw first
    seen: int
    frequency_bins: Array


def _half_of(mask: Array, random: np.random.Generator) -> Array:
    """Draw a mask of half of the rows in `mask`, rounded up."""
    half = np.zeros(len(mask), bool)
    half[mask] = random.permutation(np.count_nonzero(mask)) % 2 == 0
    return half


class TargetStatistics:
    """The statistics of some categorical `features`.

    `matrix` holds the codes of the training rows, then of any validation rows.
    """

    feature = np.zeros(1, FEATURE)[0]  # Every statistic is stored as this feature.
    feature["kind"] = BYTE
    feature["bins"] = BORDERS + 1

    def __init__(
        self,
        kind: StatisticKind,
        features: list[int],
        matrix: Array,
        y: Array,
        weights: Array | None,
        random: np.random.Generator,
    ) -> None:
        self._kind = kind
        self.features = features
        self._matrix = matrix
        # The target is binarised at borders: after each class but the last, or at the median of a quantity.
        if y.dtype.kind == "i":
            target_borders = np.arange(y.max())
        else:
            target_borders = np.array([np.quantile(y, 0.5, weights=weights, method="inverted_cdf")])
        row_weights = np.ones(len(y)) if weights is None else weights / weights[weights > 0].mean()
        self.trainable_rows = _half_of(row_weights > 0, random) if kind == "holdout" else None
        if self.trainable_rows is not None:
            row_weights = row_weights * ~self.trainable_rows
        # There is a weighted indicator for each border of the target, and the last column is the row's weight.
        self._targets = (
            np.column_stack([y[:, np.newaxis] > target_borders, np.ones(len(y))]) * row_weights[:, np.newaxis]
        )
        self.width = PRIORS * len(target_borders) + 1
        self.padded_width = self.width + -self.width % 4  # The kernels read columns in fours.
        # The cache holds every single feature's columns, and as many combinations as fit.
        self.cache_size = len(features) + max(_CACHE_BYTES // (4 * self.width * len(matrix)), 16)
        self._groups = functools.lru_cache(self.cache_size)(self._find_groups)
        self.count_categories = functools.cache(lambda projection: self._groups(projection).seen)

    def bins(self, projection: Projection, order: Array) -> Array:
        """Return a row of bin numbers for each statistic, with a column for each row of the matrix."""
        groups = self._groups(projection)
        return self._bins(groups, groups.of_rows, order, self._kind == "ordered")

    def category_table(self, projection: Projection, statistic: int) -> CategoryTable:
        """Tabulate one statistic over all the training rows, as a bin number for each category, for prediction."""
        groups = self._groups(projection)
        rows = len(self._targets)
        # One extra row for each category, and one for an unseen category, get the final statistics.
        categories = np.concatenate([groups.of_rows[:rows], np.arange(groups.seen + 1, dtype=np.uint32)])
        values = self._bins(groups, categories, np.arange(rows, dtype=np.uint32), False)[statistic, rows:]
        order = np.argsort(groups.keys[: groups.seen])
        name = "frequency" if statistic == self.width - 1 else f"statistic {statistic}"
        return CategoryTable(name, projection, groups.keys[order], values[np.append(order, -1)])

    def _bins(self, groups: _CategoryGroups, of_rows: Array, order: Array, ordered: bool) -> Array:
        out = np.empty((self.width, len(of_rows)), np.uint8)
        totals = np.zeros((groups.seen + 1, self._targets.shape[1]))
        prior_weight = 0.0 if self._kind == "greedy" else 1.0
        bin_statistics(of_rows, order, self._targets, ordered, prior_weight, totals, out)
        out[-1] = groups.frequency_bins[of_rows]
        return out

    def _find_groups(self, projection: Projection) -> _CategoryGroups:
        of_rows, keys = pd.factorize(keys_of(self._matrix, projection))
        seen = int(of_rows[: len(self._targets)].max()) + 1
        counts = np.bincount(of_rows[: len(self._targets)], self._targets[:, -1], seen + 1)
        frequency_bins = (BORDERS * counts / (counts.max() + 1)).astype(np.uint8)
        return _CategoryGroups(np.minimum(of_rows, seen).astype(np.uint32), keys, seen, frequency_bins)
