"""Choosing each feature's bin edges from weighted quantiles."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Self, cast

import numpy as np
import scipy.sparse

from ..core.inputs import Categories, Matrix
from ..core.thread_pool import ThreadPool
from ..kernels.binning.bins import choose_edges
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import UNLIMITED
from .unseen_values import rows_with_unseen_values

# Quantiles come from a sample of this many rows, or of this many rows for each bin if that is more.
SAMPLE_ROWS = 200_000
_SAMPLE_ROWS_PER_BIN = 500
_COLUMNS_PER_COPY = 32
_MIN_ROWS_FOR_THREADS = 5000
_LEAST_WEIGHT = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class BinEdges:
    edges: Array  # the lowest value of every bin but the first
    lowest: float
    most_frequent: float
    most_frequent_share: float  # its share of all the rows, those with a missing value included


@dataclass(frozen=True)
class SortedColumn:
    """A feature's values in rising order, missing ones last."""

    values: Array
    rows: Array | None  # each value's row, if that was asked for
    zeros: int | None = None  # In a sparse column, the value at this position stands for all the absent ones.

    @property
    def distinct_values(self) -> int:
        return int(np.count_nonzero(self.values[1:] > self.values[:-1])) + 1

    def weigh(self, weights: Array | None, total: float) -> Array:
        """Return each value's weight, given the rows' weights, which add up to `total`."""
        value_weights = np.ones(len(self.values)) if weights is None else weights[self.rows].astype(np.float64)
        if self.zeros is not None:
            stored = len(value_weights) - 1 if weights is None else value_weights.sum() - value_weights[self.zeros]
            value_weights[self.zeros] = max(total - stored, _LEAST_WEIGHT)
        return value_weights


@dataclass(frozen=True)
class _ValueCounts:
    """A feature's distinct values in rising order, any NaN last, and the weight of each."""

    values: Array
    weights: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> Self:
        """Count values that are already sorted."""
        is_new = (values[1:] != values[:-1]) & ~np.isnan(values[:-1])
        starts = np.append(0, np.flatnonzero(is_new) + 1)
        return cls(values[starts], np.add.reduceat(weights, starts))

    def with_more(self, values: Array, weights: Array) -> Self:
        values = np.append(self.values, values)
        order = np.argsort(values)
        return self.of(values[order], np.append(self.weights, weights)[order])


@dataclass(frozen=True)
class BinMapper:
    """Finds bin edges. A feature with no more values than `max_bins` gets a bin for each, whatever the strategy."""

    max_bins: int = UNLIMITED
    strategy: Literal["quantile", "uniform"] = "quantile"  # bins of equal weight, or of equal width
    halfway: bool = False  # An edge lies halfway between two values, not at the upper one.

    def find(self, matrix: Matrix, weights: Array | None, categories: Categories, pool: ThreadPool) -> list[BinEdges]:
        return with_a_bin_for_each_category(self.over_sample(self.cut, matrix, weights, pool), categories)

    def over_sample[Result](
        self, function: Callable[[Array, Array], Result], matrix: Matrix, weights: Array | None, pool: ThreadPool
    ) -> list[Result]:
        """Apply `function` to each feature's sorted values and their weights.

        A feature that has bins to spare also gets the values that the sample missed.
        """
        sample = self.sample_rows(matrix, weights)
        sampled_weights = None if weights is None else weights[sample]
        total = matrix.shape[0] if sampled_weights is None else sampled_weights.sum(dtype=np.float64)
        rows = matrix.shape[0] if weights is None else np.count_nonzero(weights)
        is_partial = not isinstance(sample, slice) and len(sample) < rows

        def apply_or_count(column: SortedColumn) -> Result | _ValueCounts:
            row_weights = column.weigh(sampled_weights, total)
            if is_partial and column.distinct_values < self.max_bins:
                return _ValueCounts.of(column.values, row_weights)
            return function(column.values, row_weights)

        results = over_columns(apply_or_count, matrix, sample, weights is not None, pool)
        value_counts = {position: result for position, result in enumerate(results) if isinstance(result, _ValueCounts)}
        for position, counted in _completed(value_counts, matrix, weights, pool):
            results[position] = function(counted.values, counted.weights)
        return cast(list[Result], results)

    def sample_rows(self, matrix: Matrix, weights: Array | None) -> Array | slice:
        # A sample would miss a sparse table's rare features, and its stored values are few anyway.
        rows = matrix.shape[0]
        size = rows if scipy.sparse.issparse(matrix) else max(SAMPLE_ROWS, _SAMPLE_ROWS_PER_BIN * self.max_bins)
        if weights is None and rows <= size:
            return slice(None)
        candidates = None if weights is None else np.flatnonzero(weights)
        if candidates is not None:
            rows = len(candidates)
            if rows <= size:
                return candidates
        # The sample is one random row from each of `size` equal ranges, so it is sorted and periodic data can't bias
        # it. The seed is fixed, so that `random_state` matters only where the user asked for sampling.
        bounds = np.arange(size + 1) * rows // size
        picks = np.asarray(np.random.default_rng(0).integers(bounds[:-1], bounds[1:]))
        return picks if candidates is None else np.asarray(candidates[picks])

    def cut(self, values: Array, weights: Array) -> BinEdges:
        """Choose the edges for sorted `values`. This overwrites `weights`."""
        present = int(values.searchsorted(values.dtype.type(np.nan)))
        if present == 0:
            return BinEdges(np.empty(0), np.nan, np.nan, 1.0)
        present_share = 1.0 if present == len(values) else weights[:present].sum() / weights.sum()
        max_bins = min(self.max_bins, present)
        distinct = values[:present].astype(np.float64)
        edges = np.empty(max_bins)
        count, distinct_count, most_frequent, share = choose_edges(distinct, weights, max_bins, self.halfway, edges)
        if self.strategy == "uniform" and distinct_count > max_bins:
            finite = distinct[:distinct_count][np.isfinite(distinct[:distinct_count])]
            edges = np.unique(np.linspace(finite[0], finite[-1], max_bins + 1)[1:-1])
            count = len(edges)
        return BinEdges(edges[:count], float(values[0]), most_frequent, share * present_share)


def _completed(
    value_counts: dict[int, _ValueCounts], matrix: Array, weights: Array | None, pool: ThreadPool
) -> Iterator[tuple[int, _ValueCounts]]:
    """Add to each feature's counts the values that occur only outside the sample."""
    if not value_counts:
        return
    unseen = rows_with_unseen_values(
        matrix, list(value_counts), [counted.values for counted in value_counts.values()], pool
    )
    for (position, counted), rows in zip(value_counts.items(), unseen, strict=True):
        row_weights = np.ones(len(rows)) if weights is None else weights[rows]
        has_weight = row_weights > 0
        yield position, counted.with_more(matrix[rows[has_weight], position], row_weights[has_weight])


def just_below(edges: Array) -> Array:
    """Return the highest value of the bin before each edge."""
    with np.errstate(over="ignore"):  # An infinite edge overflows harmlessly.
        return np.asarray(np.nextafter(edges, -np.inf))


def with_a_bin_for_each_category(bin_edges: list[BinEdges], categories: Categories) -> list[BinEdges]:
    for position, levels in categories.levels.items():
        edges = bin_edges[position]
        bin_edges[position] = BinEdges(np.arange(1.0, len(levels)), 0.0, edges.most_frequent, edges.most_frequent_share)
    return bin_edges


def over_columns[Result](
    function: Callable[[SortedColumn], Result], matrix: Matrix, sample: Array | slice, with_rows: bool, pool: ThreadPool
) -> list[Result]:
    """Sort each column of the sampled rows, a few at a time, and apply `function` to it."""
    # Short columns spend their time in Python, where threads only get in each other's way.
    has_long_columns = matrix.size >= _MIN_ROWS_FOR_THREADS * matrix.shape[1]
    min_chunk = 1 if has_long_columns else matrix.shape[1]

    def over(part: Matrix) -> list[Result]:
        def apply(start: int, stop: int) -> list[Result]:
            if scipy.sparse.issparse(part):
                return [function(column) for column in _sparse_columns(part, start, stop, with_rows)]
            return [function(_in_order(values, None, with_rows, False)) for values in part.T[start:stop]]

        return [result for share in pool.parallel_for(apply, part.shape[1], min_chunk) for result in share]

    if scipy.sparse.issparse(matrix):
        return over(matrix[sample].tocsc())
    # The calling thread takes the sample, since memory that another thread has freed serves nobody else.
    step = matrix.shape[1] if isinstance(sample, slice) else max(_COLUMNS_PER_COPY, 2 * pool.size)
    return [
        result for first in range(0, matrix.shape[1], step) for result in over(matrix[sample, first : first + step])
    ]


def _sparse_columns(by_column: Matrix, first: int, last: int, with_rows: bool) -> Iterator[SortedColumn]:
    zero = np.zeros(1, by_column.dtype)
    any_row = np.zeros(1, by_column.indices.dtype)
    for start, stop in itertools.pairwise(by_column.indptr[first : last + 1].tolist()):
        values = by_column.data[start:stop]
        rows = by_column.indices[start:stop]
        has_zeros = stop - start < by_column.shape[0]
        if has_zeros:
            values = np.concatenate((zero, values))
            if with_rows:
                rows = np.concatenate((any_row, rows))
        yield _in_order(values, rows, with_rows, has_zeros)


def _in_order(values: Array, rows: Array | None, with_rows: bool, has_zeros: bool) -> SortedColumn:
    """Sort a column. With `has_zeros`, its first value stands for the absent ones."""
    if not with_rows:
        values = np.sort(values)
        zeros = int(values.searchsorted(values.dtype.type(0))) if has_zeros else None
        return SortedColumn(values, None, zeros)
    order = values.argsort()
    zeros = int(order.argmin()) if has_zeros else None
    return SortedColumn(values[order], order if rows is None else rows[order], zeros)
