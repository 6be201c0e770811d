"""Exclusive feature bundling (Ke et al., 2017).

Sparse features are seldom away from their most_frequent values in the same row. Those that never are, or hardly
ever, can share one byte column, each with its own range of codes. A histogram then costs one addition for the
bundle, not one for each feature. Without conflicts, the model is the same.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse

from ..core.util import runs
from ..kernels.binning.efb import bundle_greedily, merge_features
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import BUNDLED, NONE, SPARSE
from .binned_table import ENTRY_COST, SPARSE_ROW_COST, BinnedTable, with_cells

_OPEN_BUNDLES = 64


@dataclass(frozen=True)
class ExclusiveFeatureBundling:
    # Features are taken by their degree in the graph of conflicts, or more cheaply by how many rows mention them.
    order: Literal["degree", "count"] = "count"
    conflict_rate: float = 0.0  # the share of rows in which a bundle's features may collide; one of them is lost
    only_where_faster: bool = True  # leave the thinnest bundles' features in lists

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
        return table if (bundle_of == NONE).all() else _merge(table, sparse_features, bundle_of)

    def _choose_bundles(self, nonzeros: scipy.sparse.csr_array, sizes: Array) -> Array:
        """Each feature's bundle, numbered from 0, or NONE."""
        rows, by_feature = nonzeros.shape[0], nonzeros.tocsc()
        counts = np.diff(by_feature.indptr)
        priority = counts if self.order == "count" else (np.diff(nonzeros.indptr) - 1) @ by_feature
        fits = sizes <= 256
        order = np.argsort(-priority, kind="stable")
        bundles = np.zeros((len(sizes), 3), np.int64)
        starts, feature_rows = by_feature.indptr.astype(np.int64), by_feature.indices
        feature_rows = feature_rows.view(np.uint32) if feature_rows.itemsize == 4 else feature_rows.astype(np.uint32)
        occupied = np.empty((min(_OPEN_BUNDLES, len(sizes)), rows // 8 + 1), np.uint8)
        bundle_greedily(
            order[fits[order]], starts, feature_rows, sizes, int(self.conflict_rate * rows), occupied, bundles
        )

        bundle_of = bundles[:, 0]
        if self.only_where_faster:
            savings = ENTRY_COST * np.bincount(bundle_of, counts * fits) / rows - 1
            ends_the_lists = fits.all() and savings[savings < 0].sum() + SPARSE_ROW_COST > 0
            fits &= ends_the_lists | (savings[bundle_of] > 0)
        numbered = np.full(len(sizes), NONE)
        numbered[fits] = np.unique(bundle_of[fits], return_inverse=True)[1]
        return numbered


def _merge(table: BinnedTable, sparse_features: Array, bundle_of: Array) -> BinnedTable:
    data, features = table.data, table.features.copy()
    width, count = data.by_row.shape[1], bundle_of.max() + 1
    moved, staying = sparse_features[bundle_of != NONE], sparse_features[bundle_of == NONE]
    copies = staying[(features["column"][staying] != NONE) & ~features["wide"][staying]]
    kept_columns = data.by_column[features["column"][copies]]
    features["column"][copies] = width + count + np.arange(len(copies))
    features["kind"][moved], features["column"][moved] = BUNDLED, width + bundle_of[bundle_of != NONE]

    # Within a bundle, each feature's codes follow those of the one before.
    order = np.lexsort((np.where(features["kind"] == BUNDLED, features["column"], 0), features["kind"]))
    features, old_cells = features[order], table.features["first_cell"][order]
    bundled = np.flatnonzero(features["kind"] == BUNDLED)
    sizes, columns = features["bins"][bundled] + 1, features["column"][bundled]
    offsets, leaders = np.cumsum(sizes) - sizes, np.searchsorted(columns, columns)
    features["first_code"][bundled] = offsets - offsets[leaders]
    features = with_cells(features)

    new_column, new_code = np.full(table.cells, NONE), np.zeros(table.cells, np.int64)
    moved_or_sparse = np.flatnonzero((features["kind"] == BUNDLED) | (features["kind"] == SPARSE))
    widths = features["bins"][moved_or_sparse] + 1
    owners, cell = moved_or_sparse.repeat(widths), runs(old_cells[moved_or_sparse], widths)
    feature, code = features.take(owners), cell - old_cells[owners]
    in_bundle = feature["kind"] == BUNDLED
    new_column[cell] = np.where(in_bundle, feature["column"], NONE)
    new_code[cell] = code + np.where(in_bundle, feature["first_code"], feature["first_cell"])
    new_code[cell[in_bundle & (code == feature["default_bin"])]] = NONE  # a stored zero must not hide a neighbour

    # A row that mentions none of a bundle's features gets the code of the first one's implied bin.
    blank = features["default_bin"][bundled[np.unique(leaders)]].astype(np.uint8)
    out = data._replace(
        by_row=np.hstack([data.by_row, np.broadcast_to(blank, (table.rows, count))]).copy("C"),
        by_column=np.vstack([data.by_column[:width], blank[:, np.newaxis].repeat(table.rows, 1), kept_columns]),
        row_starts=np.zeros_like(data.row_starts),
        sparse_cells=np.zeros_like(data.sparse_cells),
    )
    kept = merge_features(data.row_starts, data.sparse_cells, new_column, new_code, out)
    return BinnedTable(out._replace(sparse_cells=out.sparse_cells[: kept + 1].copy()), features, table.cuts)
