"""Turning matrices into the binned rows that trees are grown on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from ..core.inputs import Categories, Matrix, dense_values, sparse_values
from ..core.thread_pool import ThreadPool
from ..kernels.binning.bins import TILE_ROWS, bin_dense, bin_sparse
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import BYTE, COLUMN_CELLS, FEATURE, NONE, SORTED, SPARSE, BinnedRows, PaddedBinEdges
from .bin_edges import BinEdges

MAX_ROWS = MAX_CELLS = 2**32 - 1

# These are the costs of one sparse entry, and of a row's having a sparse list at all, in additions to a byte column.
ENTRY_COST = 4
SPARSE_ROW_COST = 12
# With fewer rows than this to a bin, scanning sorted rows beats searching a histogram in every node.
_MIN_ROWS_PER_BIN = 16
_MAX_ENTRIES_PER_CALL = 1 << 20
_MIN_VALUES_PER_THREAD = 50_000


@dataclass(frozen=True)
class BinnedTable:
    data: BinnedRows
    features: Array  # FEATURE records, by kind
    edges: PaddedBinEdges

    @property
    def rows(self) -> int:
        return len(self.data.by_row)

    def nonzeros(self, entries: Array, columns: int) -> scipy.sparse.csr_array:
        """Return the pattern of the rows' sparse entries as a matrix. `entries` gives each entry's column."""
        # SciPy would widen both arrays to the wider type.
        index = np.int32 if max(len(entries), columns) < 2**31 else np.int64
        indices, starts = (array.astype(index, copy=False) for array in (entries, self.data.row_starts))
        return scipy.sparse.csr_array((np.ones(len(entries), bool), indices, starts), (self.rows, columns))

    @cached_property
    def by_source(self) -> Array:
        """The features' positions, in the order of the user's table."""
        return np.argsort(self.features["source"])

    @property
    def cells(self) -> int:
        sparse_bins = self.features["bins"][self.features["kind"] == SPARSE]
        return int(self.data.by_row.shape[1] * COLUMN_CELLS + sparse_bins.sum() + len(sparse_bins))


def with_cells(features: Array) -> Array:
    """Give each feature its place in a histogram: the byte columns come first, then the sparse features."""
    in_columns = features["kind"] < SPARSE
    is_sparse = features["kind"] == SPARSE
    sizes = np.where(is_sparse, features["bins"] + 1, 0)
    after_columns = (features["column"][in_columns].max(initial=-1) + 1) * COLUMN_CELLS + np.cumsum(sizes) - sizes
    features["first_cell"] = np.where(
        in_columns, features["column"] * COLUMN_CELLS + features["first_code"], after_columns
    )
    return features


def bin_tables(
    matrices: Sequence[Matrix],
    bin_edges: Sequence[BinEdges],
    categories: Categories,
    pool: ThreadPool,
    *,
    skip_zeros: bool = True,
    presort: bool = True,
) -> BinnedTable:
    """Bin the rows of several matrices, all dense or all sparse, into one table.

    With `skip_zeros`, dense features that mostly hold one value are stored as SPARSE, like a sparse matrix's.
    With `presort`, features with nearly a bin for each row are stored as SORTED.
    """
    features = _describe(matrices, bin_edges, categories)
    if not scipy.sparse.issparse(matrices[0]):
        has_many_bins = presort & (features["bins"] > matrices[0].shape[0] / _MIN_ROWS_PER_BIN)
        fits_byte = features["kind"] == BYTE
        features["kind"][has_many_bins & ~fits_byte & ~features["categorical"]] = SORTED
        # Sparse storage saves a feature one addition for each row, and costs ENTRY_COST for each entry.
        savings = 1 - ENTRY_COST * (1 - np.array([feature.most_frequent_share for feature in bin_edges]))
        if skip_zeros and (SPARSE in features["kind"] or savings[savings > 0].sum() > SPARSE_ROW_COST):
            features["kind"][savings > 0] = SPARSE
    table = _fill(matrices, _placed(features), _pad(bin_edges), pool)
    ranks = table.data.ranks
    sorted_rows = table.data.sorted_rows

    def sort(start: int, stop: int) -> None:
        for column in range(start, stop):
            sorted_rows[column] = np.argsort(ranks[column])

    pool.parallel_for(sort, len(sorted_rows), _MIN_VALUES_PER_THREAD // table.rows + 1)
    return table


def bin_for_random_access(
    matrix: Matrix, bin_edges: Sequence[BinEdges], categories: Categories, pool: ThreadPool
) -> BinnedTable:
    """Bin a table so that any row's bin of a dense feature is one read away: a byte, or else a rank."""
    features = _describe([matrix], bin_edges, categories)
    if not scipy.sparse.issparse(matrix):
        features["kind"][features["kind"] == SPARSE] = SORTED
    return _fill([matrix], _placed(features), _pad(bin_edges), pool)


def _fill(matrices: Sequence[Matrix], features: Array, edges: PaddedBinEdges, pool: ThreadPool) -> BinnedTable:
    rows = sum(matrix.shape[0] for matrix in matrices)
    kinds = features["kind"]
    no_cells = np.zeros(1, np.uint32)
    data = BinnedRows(
        by_row=np.empty((rows, np.sum(kinds == BYTE)), np.uint8),
        by_column=np.empty((features["column"][~features["wide"]].max(initial=-1) + 1, rows), np.uint8),
        row_starts=np.zeros(rows + 1 if SPARSE in kinds else 1, np.int64),
        sparse_cells=no_cells,
        ranks=np.empty((features["wide"].sum(), rows), np.uint32),
        sorted_rows=np.empty((np.sum(kinds == SORTED), rows), np.uint32),
    )
    if rows > MAX_ROWS or BinnedTable(data, features, edges).cells > MAX_CELLS:
        raise ValueError(f"At most {MAX_ROWS:,} rows and {MAX_CELLS:,} bins in all are supported.")

    fill = _fill_from_sparse if scipy.sparse.issparse(matrices[0]) else _fill_from_dense
    lists = []
    row = 0
    entries = 0
    for matrix in matrices:
        for count, sparse_cells in fill(matrix, features, edges, data, row, pool):
            data.row_starts[row + 1 : row + count + 1] += entries
            lists.append(sparse_cells)
            row += count
            entries += len(sparse_cells)
    return BinnedTable(data._replace(sparse_cells=np.concatenate([*lists, no_cells])), features, edges)


def _describe(matrices: Sequence[Matrix], bin_edges: Sequence[BinEdges], categories: Categories) -> Array:
    """Make the FEATURE records.

    A feature that fits a byte is BYTE, with its column still to be assigned. The others are SPARSE.
    """
    features = np.zeros(len(bin_edges), FEATURE)
    features["source"] = np.arange(len(bin_edges))
    features["bins"] = [len(feature.edges) + 1 for feature in bin_edges]
    features["categorical"][list(categories.levels)] = True
    sparse = scipy.sparse.issparse(matrices[0])
    default_values = [0.0 if sparse else feature.most_frequent for feature in bin_edges]
    features["default_bin"] = [
        _bin_of(value, feature) for feature, value in zip(bin_edges, default_values, strict=True)
    ]
    fits_byte = np.zeros(len(bin_edges), bool) if sparse else _fits_byte(matrices, features["bins"])
    features["kind"] = np.where(fits_byte, BYTE, SPARSE)
    features["column"] = np.where(fits_byte, 0, NONE)
    if not sparse:
        features["wide"] = ~fits_byte
    return features


def _bin_of(value: float, feature: BinEdges) -> int:
    if math.isnan(value):
        return len(feature.edges) + 1
    return int(feature.edges.searchsorted(value, "right"))


def _placed(features: Array) -> Array:
    """Sort the features by kind, and give each its column and its histogram cells."""
    features = features[np.argsort(features["kind"], kind="stable")]
    fits_byte = features["column"] != NONE
    features["column"][fits_byte] = np.arange(fits_byte.sum())
    wide = np.flatnonzero(features["wide"])[::-1]  # The sorted features come first, as in `sorted_rows`.
    features["column"][wide] = np.arange(len(wide))
    return with_cells(features)


def _fits_byte(matrices: Sequence[Matrix], bins: Array) -> Array:
    fits = bins < 256
    for position in np.flatnonzero(bins == 256):  # A feature with 256 bins fits unless it needs the missing bin too.
        fits[position] = not any(np.isnan(matrix[:, position].min()) for matrix in matrices)
    return fits


def _pad(bin_edges: Sequence[BinEdges]) -> PaddedBinEdges:
    sizes = [(1 << len(feature.edges).bit_length()) - 1 for feature in bin_edges]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    values = np.full(starts[-1] + 1, np.nan)
    for start, feature in zip(starts, bin_edges, strict=False):
        values[start : start + len(feature.edges)] = feature.edges
    return PaddedBinEdges(values, starts, np.array([feature.lowest for feature in bin_edges], np.float64))


def _fill_from_dense(
    matrix: Array, features: Array, edges: PaddedBinEdges, data: BinnedRows, first_row: int, pool: ThreadPool
) -> list[tuple[int, Array]]:
    """Bin a dense matrix. Return, for each range of rows, its length and its sparse entries."""
    sparse_count = int(np.sum(features["kind"] == SPARSE))
    step = max(_MAX_ENTRIES_PER_CALL // max(sparse_count, 1), TILE_ROWS)

    def fill(start: int, stop: int) -> list[tuple[int, Array]]:
        buffers = np.empty(TILE_ROWS), np.empty((sparse_count + 1, TILE_ROWS), np.uint32)
        out = data._replace(sparse_cells=np.empty(min(step, stop - start) * sparse_count + 1, np.uint32))
        runs = []
        for row in range(start, stop, step):
            count = min(step, stop - row)
            entries = bin_dense(dense_values(matrix, row), count, features, edges, buffers, out, first_row + row)
            runs.append((count, out.sparse_cells[:entries].copy()))
        return runs

    shares = pool.parallel_for(fill, len(matrix), _MIN_VALUES_PER_THREAD // len(features) + 1)
    return [run for share in shares for run in share]


def _fill_from_sparse(
    matrix: Matrix, features: Array, edges: PaddedBinEdges, data: BinnedRows, first_row: int, pool: ThreadPool
) -> list[tuple[int, Array]]:
    values, columns, starts = sparse_values(matrix)
    cells = np.empty(starts[-1], np.uint32)
    pool.parallel_for(
        lambda start, stop: bin_sparse(values[start:stop], columns[start:stop], features, edges, cells[start:stop]),
        len(cells),
        _MIN_VALUES_PER_THREAD,
    )
    data.row_starts[first_row + 1 : first_row + len(starts)] = starts[1:]
    return [(matrix.shape[0], cells)]
