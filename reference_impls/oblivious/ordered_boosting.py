"""Ordered boosting (Prokhorenkova et al., 2018, section 4, algorithms 1 and 2).

Plain boosting takes a row's gradient from a model that was fitted on that row. The gradients are then distributed
differently from those of a new row, which the paper calls *prediction shift*. Ordered boosting puts the rows in a
random permutation σ_r, and takes each row's gradient from a *supporting model* M_{r,j} that was fitted only on rows
before it.

As in the paper's implementation, there are supporting models only for a doubling series of prefixes. Each is fitted on
its prefix, the *body*, and supplies the gradients of the rows that follow, the *tail*. In plain boosting a permutation
has one model, whose body is all the rows.

The round that updates these models is `ObliviousFitter.fit_round`, in `learner.py`.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from ..binning.binned_table import BinnedTable
from ..boosting.losses import Loss
from ..core.loss_context import LossContext
from ..core.thread_pool import ThreadPool
from ..kernels.oblivious import leaves
from ..kernels.runtime.compiler import Array, Record
from ..kernels.shared.layout import NO_WEIGHTS, NONE
from .level_split import LevelSplit
from .ordered_target_statistics import Projection

_FIRST_BODY_ROWS = 100
_MIN_ROWS_PER_THREAD = 50_000
_NO_LABELS = np.empty(0, np.int32)


@dataclass(frozen=True)
class SupportingModel:
    """M_{r,j}. Only its scores are kept, since it never predicts for other rows."""

    body: int  # the number of rows that it is fitted on
    context: LossContext  # the targets of the body and the tail
    scores: Array
    gradients: Array

    @classmethod
    def starting_at(cls, initial_scores: Array, body: int, context: LossContext) -> SupportingModel:
        scores = np.repeat(initial_scores[:, np.newaxis], context.rows, axis=1)
        return cls(body, context, scores, np.empty((len(scores), context.rows, 2), np.float32))


def prefixes(rows: int) -> list[tuple[int, int]]:
    """Return where each supporting model's body ends, and where its tail ends."""
    ends = [max(min(_FIRST_BODY_ROWS, rows // 50), 1)]
    while ends[-1] < rows:
        ends.append(min(2 * ends[-1], rows))
    return list(zip(ends, ends[1:] or ends, strict=False))


class Permutation:
    """σ_r: the training rows in one order, with their supporting models. Further rows of the table are only scored."""

    def __init__(
        self, table: BinnedTable, context: LossContext, statistics: Callable[[Projection], Array], pool: ThreadPool
    ) -> None:
        self.table = table
        self.context = context
        self.statistics_of = statistics
        self.models: list[SupportingModel] = []
        self.leaf_of_rows = np.empty(table.rows, np.uint16)
        self._pool = pool

    def start_models(self, initial_scores: Array, loss: Loss, ordered: bool) -> None:
        rows = self.context.rows
        ends = prefixes(rows) if ordered else [(rows, rows)]
        for body, tail in ends:
            model = SupportingModel.starting_at(initial_scores, body, self.context.take(slice(tail)))
            self.differentiate(model, loss)
            self.models.append(model)

    def apply_level_split(self, level_split: LevelSplit, depth: int) -> None:
        """Add a level to each row's leaf number."""
        low, high = level_split.right_bins
        if level_split.projection is not None:
            codes = self.statistics_of(level_split.projection)[level_split.index]
        else:
            feature = self.table.features[self.table.by_source[level_split.index]]
            if feature["column"] != NONE and not feature["wide"]:
                codes = self.table.data.by_column[feature["column"]]
            else:
                codes = self._sparse_sides(feature, low, high)
                low = high = 1
        leaves.mark_level(codes, low, high, depth, self.leaf_of_rows)

    def _sparse_sides(self, feature: Record, low: int, high: int) -> Array:
        starts = self._rows_by_cell.indptr[feature["first_cell"] :]
        rows = self._rows_by_cell.indices
        sides = np.full(self.table.rows, low <= feature["default_bin"] <= high, np.uint8)
        sides[rows[starts[0] : starts[feature["bins"] + 1]]] = 0
        sides[rows[starts[low] : starts[high + 1]]] = 1
        return sides

    @functools.cached_property
    def _rows_by_cell(self) -> scipy.sparse.csc_array:
        return self.table.nonzeros(self.table.data.sparse_cells[:-1], self.table.cells).tocsc()

    def assign_leaves(self, level_splits: list[LevelSplit]) -> None:
        """Find each row's leaf of a finished tree, for `leaf_sums` and `add_leaf_values`."""
        self.leaf_of_rows.fill(0)
        for depth, level_split in enumerate(level_splits):
            self.apply_level_split(level_split, depth)

    def differentiate(self, model: SupportingModel, loss: Loss) -> None:
        loss.differentiate(model.context, model.scores, model.gradients, self._pool)

    def mean_squared_gradient(self) -> tuple[float, float]:
        """Return the mean square of the largest model's gradients, and the total weight of its rows."""
        gradients = self.models[-1].gradients[..., 0]
        squares = np.einsum("kr,kr->r", gradients, gradients, dtype=float)
        mean_square, total_weight = np.average(squares, weights=self.context.weights, returned=True)
        return float(mean_square), float(total_weight)

    def leaf_sums(self, model: SupportingModel, depth: int) -> Array:
        """Return, for each leaf, the hessian matrix of the model's body, with the gradient as a last column."""
        outputs = len(model.scores)
        gradients = model.gradients.reshape(outputs, -1)
        weights = NO_WEIGHTS if self.context.weights is None else self.context.weights
        labels = self.context.y if outputs > 1 else _NO_LABELS

        def add_up(start: int, stop: int) -> Array:
            sums = np.zeros((2**depth + 1, outputs, outputs + 1))
            leaves.add_up_leaves(self.leaf_of_rows, start, stop, gradients, weights, labels, sums)
            return sums[:-1]

        return functools.reduce(
            np.add, self._pool.parallel_for(add_up, model.body, _MIN_ROWS_PER_THREAD // outputs**2 + 1)
        )

    def add_leaf_values(self, model: SupportingModel, values: Array) -> None:
        self._pool.parallel_for(
            lambda start, stop: leaves.add_values(self.leaf_of_rows, start, stop, values, model.scores),
            model.scores.shape[1],
            2 * _MIN_ROWS_PER_THREAD // len(model.scores) + 1,
        )
