"""Choosing bin edges, and turning values into bin numbers. A value's bin is the number of edges at or below it."""

from typing import NamedTuple

import numpy as np

from ..runtime.compiler import Array, U, inlined, kernel
from ..shared.layout import BYTE, NONE, SPARSE, BinnedRows, PaddedBinEdges
from ..shared.partition import first_above

TILE_ROWS = 256


class DenseValues(NamedTuple):
    """A matrix as a flat read-only array with strides, so that row and column order share one kernel."""

    flat: Array
    row_stride: int
    column_stride: int


class SparseValues(NamedTuple):
    """A matrix in compressed sparse rows."""

    values: Array
    columns: Array
    starts: Array


@kernel
def choose_edges(
    values: Array, weights: Array, max_bins: int, halfway: bool, edges: Array
) -> tuple[int, int, float, float]:
    """Divide sorted `values` into bins of about equal weight. A value that outweighs a bin gets one to itself.

    The distinct values are left at the front of `values`, and their weights in `weights`. Return the number of edges,
    the number of distinct values, the most frequent value, and its share of the weight.
    """
    distinct = 0
    total = 0.0
    for i in range(len(values)):
        total += weights[i]
        if distinct > 0 and values[i] == values[distinct - 1]:
            weights[distinct - 1] += weights[i]
        else:
            values[distinct] = values[i]
            weights[distinct] = weights[i]
            distinct += 1

    heavy = total / max_bins
    most_frequent = 0
    light_bins = max_bins
    light_weight = total
    for i in range(distinct):
        if weights[i] > weights[most_frequent]:
            most_frequent = i
        if weights[i] >= heavy:
            light_bins -= 1
            light_weight -= weights[i]

    count = 0
    filled = 0.0
    for i in range(distinct - 1):
        if count == max_bins - 1:
            break
        if weights[i] < heavy:
            filled += weights[i]
        values_run_out = distinct - i <= max_bins - count
        beside_heavy = max(weights[i], weights[i + 1]) >= heavy
        # As in LightGBM, a bin closes once it has its share. Each overshoots a little, which leaves finer bins for
        # the highest values, where skewed features spread out.
        is_full = filled * light_bins >= light_weight and light_bins > 1
        if values_run_out or weights[i] >= heavy or (beside_heavy and light_bins > 1) or is_full:
            past_middle = np.nextafter(values[i] / 2 + values[i + 1] / 2, np.inf)
            edges[count] = past_middle if halfway and values[i] < past_middle < values[i + 1] else values[i + 1]
            count += 1
            if filled > 0:
                light_bins -= 1
            light_weight -= filled
            filled = 0.0
    return count, distinct, values[most_frequent], weights[most_frequent] / total


@inlined
def search(values: Array, edges: Array, missing_bin: int, bins: Array) -> None:
    """Bin the values by binary search without branches. They take each step together, so that their loads overlap."""
    for i in range(len(values)):
        bins[i] = 0
    step = (len(edges) + 1) // 2
    while step:
        for i in range(len(values)):
            bins[i] += step * (edges[U(bins[i] + step - 1)] <= values[i])
        step //= 2
    for i in range(len(values)):
        bins[i] = missing_bin if np.isnan(values[i]) else bins[i]


@kernel
def find_unseen(
    table: DenseValues, rows: int, sources: Array, seen: tuple[Array, Array], buffers: tuple[Array, Array], out: Array
) -> int:
    """List the cells of the columns `sources` whose values are neither missing nor seen. Returns their number.

    `seen` has each column's values, padded with NaN to a power of two, and where each column's begin.
    Each row of `out` gets a row of the table and a position in `sources`.
    """
    seen_values, seen_starts = seen
    count = 0
    for start in range(0, rows, TILE_ROWS):
        size = min(TILE_ROWS, rows - start)
        values = buffers[0][:size]
        places = buffers[1]
        for index in range(len(sources)):
            origin = start * table.row_stride + sources[index] * table.column_stride
            for i in range(size):
                values[i] = table.flat[U(origin + i * table.row_stride)]
            known = seen_values[seen_starts[index] : seen_starts[index + 1]]
            search(values, known[1:], 0, places)
            for i in range(size):
                if known[places[i]] != values[i] and not np.isnan(values[i]):
                    out[count, 0] = start + i
                    out[count, 1] = index
                    count += 1
    return count


@kernel
def bin_dense(
    table: DenseValues,
    rows: int,
    features: Array,
    edges: PaddedBinEdges,
    buffers: tuple[Array, Array],
    out: BinnedRows,
    first_row: int,
) -> int:
    """Bin `rows` rows into `out` from `first_row` on. Their sparse entries start at 0; return their number."""
    columns = out.by_row.shape[1]
    entries = 0
    last_sparse = len(features) - len(out.sorted_rows)
    for start in range(0, rows, TILE_ROWS):
        size = min(TILE_ROWS, rows - start)
        target = first_row + start
        values = buffers[0][:size]
        tile = buffers[1]
        for index in range(len(features)):
            feature = features[index]
            origin = start * table.row_stride + feature.source * table.column_stride
            for i in range(size):
                values[i] = table.flat[U(origin + i * table.row_stride)]
            feature_edges = edges.values[edges.starts[feature.source] : edges.starts[feature.source + 1]]
            bins = tile[index - columns if feature.kind == SPARSE else -1]
            search(values, feature_edges, feature.bins, bins)
            if feature.wide:
                for i in range(size):
                    out.ranks[feature.column, U(target + i)] = bins[i]
            elif feature.column != NONE:
                column = out.by_column[feature.column][target:]
                for i in range(size):
                    column[i] = bins[i]
            if feature.kind == BYTE:
                for i in range(size):
                    out.by_row[U(target + i), U(index)] = bins[i]
        if last_sparse > columns:
            for i in range(size):
                for index in range(columns, last_sparse):
                    code = tile[U(index - columns), i]
                    out.sparse_cells[U(entries)] = features[U(index)].first_cell + code
                    entries += code != features[U(index)].default_bin
                out.row_starts[U(target + i + 1)] = entries
    return entries


@kernel
def bin_sparse(values: Array, columns: Array, features: Array, edges: PaddedBinEdges, cells: Array) -> None:
    """Turn stored values into the cells that they add to. Every feature is SPARSE, in the table's order."""
    for entry in range(len(values)):
        feature = features[U(columns[entry])]
        start = edges.starts[U(columns[entry])]
        code = first_above(edges.values, start, start + feature.bins - 1, values[entry]) - start
        cells[entry] = feature.first_cell + (feature.bins if np.isnan(values[entry]) else code)
