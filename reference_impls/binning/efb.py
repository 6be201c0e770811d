"""Exclusive feature bundling, or EFB (Ke et al., 2017, section 4).

Sparse features are seldom nonzero in the same row, where "zero" is each one's most frequent value. Those that never
are, or hardly ever, can share one byte column, each with its own range of codes. A histogram then costs one addition
for the bundle, not one for each feature. Without conflicts, the model is the same.

`_choose_bundles` is the paper's algorithm 3, greedy bundling. `_merge` is algorithm 4, merging exclusive features.
Their inner loops are in `kernels/binning/efb.py`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse

from ..core.util import runs
from ..kernels.binning.efb import BUNDLE_OF_FEATURE, bundle_greedily, merge_features
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import BUNDLED, NONE, SPARSE
from .binned_table import ENTRY_COST, SPARSE_ROW_COST, BinnedTable, with_cells

_OPEN_BUNDLES = 64


@dataclass(frozen=True)
class ExclusiveFeatureBundling:
    # Features are taken by their degree in the graph of conflicts, or more cheaply by their count of nonzeros.
    order: Literal["degree", "count"] = "count"
    # This is the paper's γ: the share of rows in which a bundle's features may collide, which loses one of the values.
    conflict_rate: float = 0.0
    only_where_faster: bool = True  # The features of a bundle with few nonzeros stay SPARSE.

    def apply(self, table: BinnedTable) -> BinnedTable:
        sparse_features = np.flatnonzero(table.features["kind"] == SPARSE)
        if len(sparse_features) == 0:
            return table
        sizes = table.features["bins"][sparse_features].astype(np.int64) + 1
        first = table.features["first_cell"][sparse_features[0]]
        owner = np.concatenate(
            [np.zeros(first, np.int32), np.repeat(np.arange(len(sparse_features), dtype=np.int32), sizes)]
        )
        bundle_of = self._choose_bundles(
            table.nonzeros(owner[table.data.sparse_cells[:-1]], len(sparse_features)), sizes
        )
        if (bundle_of == NONE).all():
            return table
        return _merge(table, sparse_features, bundle_of)

    def _choose_bundles(self, nonzeros: scipy.sparse.csr_array, sizes: Array) -> Array:
        """Return each feature's bundle, numbered from 0, or NONE."""
        rows = nonzeros.shape[0]
        by_feature = nonzeros.tocsc()
        counts = np.diff(by_feature.indptr)
        priority = counts if self.order == "count" else (np.diff(nonzeros.indptr) - 1) @ by_feature
        fits = sizes <= 256
        order = np.argsort(-priority, kind="stable")
        bundles = np.zeros((len(sizes), 3), np.int64)
        starts = by_feature.indptr.astype(np.int64)
        feature_rows = by_feature.indices
        feature_rows = feature_rows.view(np.uint32) if feature_rows.itemsize == 4 else feature_rows.astype(np.uint32)
        occupied = np.empty((min(_OPEN_BUNDLES, len(sizes)), rows // 8 + 1), np.uint8)
        bundle_greedily(
            order[fits[order]], starts, feature_rows, sizes, int(self.conflict_rate * rows), occupied, bundles
        )

        bundle_of = bundles[:, BUNDLE_OF_FEATURE]
        is_bundled = fits
        if self.only_where_faster:
            is_bundled = _worth_bundling(bundle_of, counts, fits, rows)
        numbered = np.full(len(sizes), NONE)
        numbered[is_bundled] = np.unique(bundle_of[is_bundled], return_inverse=True)[1]
        return numbered


def _worth_bundling(bundle_of: Array, nonzero_counts: Array, fits: Array, rows: int) -> Array:
    """Return which features' bundles make a histogram quicker to build.

    A bundle costs one addition for each row, and saves ENTRY_COST for each nonzero. If every feature is bundled, each
    row saves SPARSE_ROW_COST too.
    """
    savings = ENTRY_COST * np.bincount(bundle_of, nonzero_counts * fits) / rows - 1
    if fits.all() and savings[savings < 0].sum() + SPARSE_ROW_COST > 0:
        return fits
    return np.asarray(fits & (savings[bundle_of] > 0))


def _merge(table: BinnedTable, sparse_features: Array, bundle_of: Array) -> BinnedTable:
    """Give each bundle a new byte column, and move its features' sparse entries there."""
    data = table.data
    features = table.features.copy()
    old_columns = data.by_row.shape[1]
    bundle_count = bundle_of.max() + 1

    # A feature that stays sparse may have a column for partitioning. Those columns move behind the bundles'.
    staying = sparse_features[bundle_of == NONE]
    with_column = staying[(features["column"][staying] != NONE) & ~features["wide"][staying]]
    kept_columns = data.by_column[features["column"][with_column]]
    features["column"][with_column] = old_columns + bundle_count + np.arange(len(with_column))

    moving = sparse_features[bundle_of != NONE]
    features["kind"][moving] = BUNDLED
    features["column"][moving] = old_columns + bundle_of[bundle_of != NONE]
    order = np.lexsort((np.where(features["kind"] == BUNDLED, features["column"], 0), features["kind"]))
    features = features[order]
    first_of_bundles = _offset_codes(features)
    features = with_cells(features)
    new_column, new_code = _destinations(features, table.features["first_cell"][order], table.cells)

    # A row in which all of a bundle's features are at their default gets the code of the first one's default bin.
    default_codes = features["default_bin"][first_of_bundles].astype(np.uint8)
    bundle_columns = np.broadcast_to(default_codes, (table.rows, bundle_count))
    out = data._replace(
        by_row=np.hstack([data.by_row, bundle_columns]).copy("C"),
        by_column=np.vstack(
            [data.by_column[:old_columns], default_codes[:, np.newaxis].repeat(table.rows, 1), kept_columns]
        ),
        row_starts=np.zeros_like(data.row_starts),
        sparse_cells=np.zeros_like(data.sparse_cells),
    )
    kept = merge_features(data.row_starts, data.sparse_cells, new_column, new_code, out)
    return BinnedTable(out._replace(sparse_cells=out.sparse_cells[: kept + 1].copy()), features, table.edges)


def _offset_codes(features: Array) -> Array:
    """Offset each bundled feature's codes past those of the one before (the paper's binRanges).

    The features are sorted by bundle. Return the position of each bundle's first feature.
    """
    bundled = np.flatnonzero(features["kind"] == BUNDLED)
    sizes = features["bins"][bundled] + 1
    columns = features["column"][bundled]
    offsets = np.cumsum(sizes) - sizes
    first_in_bundle = np.searchsorted(columns, columns)
    features["first_code"][bundled] = offsets - offsets[first_in_bundle]
    return np.asarray(bundled[np.unique(first_in_bundle)])


def _destinations(features: Array, old_first_cells: Array, old_cells: int) -> tuple[Array, Array]:
    """Map each old histogram cell to a bundle's column and a code there, or to NONE and a new sparse cell."""
    was_sparse = np.flatnonzero((features["kind"] == BUNDLED) | (features["kind"] == SPARSE))
    sizes = features["bins"][was_sparse] + 1
    cells = runs(old_first_cells[was_sparse], sizes)
    owners = was_sparse.repeat(sizes)
    feature_of_cell = features.take(owners)
    bins = cells - old_first_cells[owners]
    in_bundle = feature_of_cell["kind"] == BUNDLED

    new_column = np.full(old_cells, NONE)
    new_column[cells] = np.where(in_bundle, feature_of_cell["column"], NONE)
    new_code = np.zeros(old_cells, np.int64)
    new_code[cells] = bins + np.where(in_bundle, feature_of_cell["first_code"], feature_of_cell["first_cell"])
    # A stored zero is dropped, or it could overwrite the value of another feature in the bundle.
    new_code[cells[in_bundle & (bins == feature_of_cell["default_bin"])]] = NONE
    return new_column, new_code
