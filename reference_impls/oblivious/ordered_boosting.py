"""A fold: the training rows in one order, with the running models that symmetric trees are chosen on.

In plain boosting a fold has one model, of all its rows. In ordered boosting (Prokhorenkova et al., 2018, algorithm
2) it has one for each of a doubling series of prefixes. Each is fitted on its prefix, the *body*, and judged on the
rows that follow, the *tail*, whose gradients are thus never those of a model that has seen them.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse

from ..binning.binned_table import BinnedTable
from ..boosting.losses import Loss
from ..core.thread_pool import ThreadPool
from ..kernels.oblivious import leaves
from ..kernels.runtime.compiler import Array, Record
from ..kernels.shared.layout import NO_WEIGHTS, NONE
from .ordered_target_statistics import Projection

_FIRST_BODY_ROWS = 100
_MIN_ROWS_PER_THREAD = 50_000
_NO_LABELS = np.empty(0, np.int32)


@dataclass(frozen=True)
class LevelSplit:
    """A level's split: on a feature of the table, or on one of a projection's statistics."""

    projection: Projection | None
    # Among the projection's statistics, or among the user's features, since folds may store those differently.
    index: int
    last_left_bin: int
    feature: np.void = field(compare=False)

    @functools.cached_property
    def bins(self) -> int:
        return int(self.feature["bins"])

    @property
    def missing_left(self) -> bool:
        """Except where the split sets the missing values apart from all the rest."""
        return self.last_left_bin < self.bins - 1

    @functools.cached_property
    def right_bins(self) -> tuple[int, int]:
        """The first and the last."""
        return self.last_left_bin + 1, self.bins - self.missing_left

    @property
    def left_set(self) -> Array:
        sides = np.append(np.arange(self.bins) <= self.last_left_bin, self.missing_left)
        return np.packbits(sides, bitorder="little")


@dataclass(frozen=True)
class SupportingModel:
    body: int
    scores: Array  # of the body and the tail
    gradients: Array

    @classmethod
    def starting_at(cls, initial_scores: Array, body: int, tail: int) -> SupportingModel:
        scores = np.repeat(initial_scores[:, np.newaxis], tail, axis=1)
        return cls(body, scores, np.empty((len(scores), tail, 2), np.float32))


def prefixes(rows: int) -> list[tuple[int, int]]:
    """Where each body and its tail end."""
    ends = [max(min(_FIRST_BODY_ROWS, rows // 50), 1)]
    while ends[-1] < rows:
        ends.append(min(2 * ends[-1], rows))
    return list(zip(ends, ends[1:] or ends, strict=False))


class Permutation:
    def __init__(
        self,
        table: BinnedTable,
        y: Array,
        weights: Array | None,
        statistics: Callable[[Projection], Array],
        pool: ThreadPool,
    ) -> None:
        """Rows of the table past `y` are only scored."""
        self.table, self.y, self.weights = table, y, weights
        self.models: list[SupportingModel] = []
        self._pool, self.statistics_of = pool, statistics
        self.leaf_of_rows = np.empty(table.rows, np.uint16)

    def mark(self, condition: LevelSplit, depth: int) -> None:
        """Add a level to each row's leaf number."""
        low, high = condition.right_bins
        if condition.projection is not None:
            codes = self.statistics_of(condition.projection)[condition.index]
        elif (own := self.table.features[self.table.by_source[condition.index]])["column"] != NONE and not own["wide"]:
            codes = self.table.data.by_column[own["column"]]
        else:
            codes, low, high = self._sparse_sides(own, low, high), 1, 1
        leaves.mark_level(codes, low, high, depth, self.leaf_of_rows)

    def _sparse_sides(self, feature: Record, low: int, high: int) -> Array:
        starts, rows = self._rows_by_cell.indptr[feature["first_cell"] :], self._rows_by_cell.indices
        sides = np.full(self.table.rows, low <= feature["default_bin"] <= high, np.uint8)
        sides[rows[starts[0] : starts[feature["bins"] + 1]]] = 0
        sides[rows[starts[low] : starts[high + 1]]] = 1
        return sides

    @functools.cached_property
    def _rows_by_cell(self) -> scipy.sparse.csc_array:
        return self.table.nonzeros(self.table.data.sparse_cells[:-1], self.table.cells).tocsc()

    def assign_leaves(self, conditions: list[LevelSplit]) -> None:
        """Find each row's leaf of a finished tree, for `leaf_sums` and `add`."""
        self.leaf_of_rows.fill(0)
        for depth, condition in enumerate(conditions):
            self.mark(condition, depth)

    def differentiate(self, model: SupportingModel, loss: Loss) -> None:
        fill = functools.partial(loss.fill_gradients, self.y, model.scores, model.gradients)
        self._pool.parallel_for(fill, model.gradients.shape[1], _MIN_ROWS_PER_THREAD // len(model.scores) + 1)

    def gradient_size(self) -> tuple[float, float]:
        """The mean square of the largest model's gradients, and the weight of its rows."""
        gradients = self.models[-1].gradients[..., 0]
        squares = np.einsum("kr,kr->r", gradients, gradients, dtype=float)
        size, rows = np.average(squares, weights=self.weights, returned=True)
        return float(size), float(rows)

    def leaf_sums(self, model: SupportingModel, depth: int) -> Array:
        """For each leaf, the hessian matrix of the model's body, with the gradient as a last column."""
        outputs = len(model.scores)
        gradients, weights = model.gradients.reshape(outputs, -1), NO_WEIGHTS if self.weights is None else self.weights
        labels = self.y if outputs > 1 else _NO_LABELS

        def add_up(start: int, stop: int) -> Array:
            sums = np.zeros((2**depth + 1, outputs, outputs + 1))
            leaves.add_up_leaves(self.leaf_of_rows, start, stop, gradients, weights, labels, sums)
            return sums[:-1]

        return functools.reduce(
            np.add, self._pool.parallel_for(add_up, model.body, _MIN_ROWS_PER_THREAD // outputs**2 + 1)
        )

    def add(self, model: SupportingModel, values: Array) -> None:
        self._pool.parallel_for(
            lambda start, stop: leaves.add_values(self.leaf_of_rows, start, stop, values, model.scores),
            model.scores.shape[1],
            2 * _MIN_ROWS_PER_THREAD // len(model.scores) + 1,
        )
