"""Target statistics (Prokhorenkova et al., 2018, section 3): a category is replaced by the mean target of its rows.

    greedy     the mean over all of them, which leaks each row's own label
    smoothed   the same, drawn towards a prior: (Σy + p) / (n + 1)
    holdout    smoothed, over half of the rows; only the other half is learned from
    ordered    smoothed, over the rows that come earlier in a random permutation

A *projection* is one categorical feature, or a combination of several. As in CatBoost, it yields a statistic for
each of three priors and each yes-or-no question about the target, and one more for how common the category is.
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
    keys: Array  # those that training saw come first
    seen: int
    frequency_bins: Array


def _half_of(mask: Array, random: np.random.Generator) -> Array:
    """A mask of half of the rows in `mask`, rounded up."""
    half = np.zeros(len(mask), bool)
    half[mask] = random.permutation(np.count_nonzero(mask)) % 2 == 0
    return half


class TargetStatistics:
    """`matrix` holds category codes: the training rows, then any validation rows."""

    feature = np.zeros(1, FEATURE)[0]  # how any statistic is stored
    feature["kind"], feature["bins"] = BYTE, BORDERS + 1

    def __init__(
        self,
        kind: StatisticKind,
        features: list[int],
        matrix: Array,
        y: Array,
        weights: Array | None,
        random: np.random.Generator,
    ) -> None:
        self._kind, self.features, self._matrix = kind, features, matrix
        # Classes are asked whether they come after each class in turn; a quantity, whether it is above its median.
        bars = (
            np.arange(y.max())
            if y.dtype.kind == "i"
            else np.array([np.quantile(y, 0.5, weights=weights, method="inverted_cdf")])
        )
        counted = np.ones(len(y)) if weights is None else weights / weights[weights > 0].mean()
        self.trainable_rows = _half_of(counted > 0, random) if kind == "holdout" else None
        if self.trainable_rows is not None:
            counted = counted * ~self.trainable_rows
        self._targets = np.column_stack([y[:, np.newaxis] > bars, np.ones(len(y))]) * counted[:, np.newaxis]
        self.width = PRIORS * len(bars) + 1
        self.padded_width = self.width + -self.width % 4  # the kernels read columns in fours
        # How many projections' columns to keep: every single feature, and as many combinations as fit.
        self.cache_size = len(features) + max(_CACHE_BYTES // (4 * self.width * len(matrix)), 16)
        self._groups = functools.lru_cache(self.cache_size)(self._find_groups)
        self.count_categories = functools.cache(lambda projection: self._groups(projection).seen)

    def bins(self, projection: Projection, order: Array) -> Array:
        """A row of bin numbers for each statistic, and a column for each row of the matrix."""
        groups = self._groups(projection)
        return self._bins(groups, groups.of_rows, order, self._kind == "ordered")

    def category_table(self, projection: Projection, statistic: int) -> CategoryTable:
        """For prediction: the statistic over all the training rows, as a bin number."""
        groups, rows = self._groups(projection), len(self._targets)
        asked = np.concatenate([groups.of_rows[:rows], np.arange(groups.seen + 1, dtype=np.uint32)])
        values = self._bins(groups, asked, np.arange(rows, dtype=np.uint32), False)[statistic, rows:]
        order = np.argsort(groups.keys[: groups.seen])
        name = "frequency" if statistic == self.width - 1 else f"statistic {statistic}"
        return CategoryTable(name, projection, groups.keys[order], values[np.append(order, -1)])

    def _bins(self, groups: _CategoryGroups, of_rows: Array, order: Array, ordered: bool) -> Array:
        out = np.empty((self.width, len(of_rows)), np.uint8)
        totals = np.zeros((groups.seen + 1, self._targets.shape[1]))
        bin_statistics(of_rows, order, self._targets, ordered, float(self._kind != "greedy"), totals, out)
        out[-1] = groups.frequency_bins[of_rows]
        return out

    def _find_groups(self, projection: Projection) -> _CategoryGroups:
        of_rows, keys = pd.factorize(keys_of(self._matrix, projection))
        seen = int(of_rows[: len(self._targets)].max()) + 1
        counts = np.bincount(of_rows[: len(self._targets)], self._targets[:, -1], seen + 1)
        frequency_bins = (BORDERS * counts / (counts.max() + 1)).astype(np.uint8)
        return _CategoryGroups(np.minimum(of_rows, seen).astype(np.uint32), keys, seen, frequency_bins)
