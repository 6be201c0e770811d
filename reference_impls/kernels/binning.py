"""Choosing cuts, and turning values into bin numbers. A value's bin is the number of cuts at or below it."""

from typing import NamedTuple

import numpy as np

from .compiler import Array, U, inlined, kernel
from .layout import BYTE, LISTED, NONE, BinnedRows, Cuts
from .partition import first_above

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
def choose_cuts(
    values: Array, weights: Array, max_bins: int, halfway: bool, cuts: Array
) -> tuple[int, int, float, float]:
    """Cut sorted `values` into bins of about equal weight; a heavy value leaves its spare bins to the rest.

    Leaves the distinct values at the front of `values`, and their weights in `weights`. Returns the number of
    cuts, the number of distinct values, and the commonest value with its share of the weight.
    """
    distinct, total = 0, 0.0
    for i in range(len(values)):
        total += weights[i]
        if distinct > 0 and values[i] == values[distinct - 1]:
            weights[distinct - 1] += weights[i]
        else:
            values[distinct], weights[distinct] = values[i], weights[i]
            distinct += 1

    heavy = total / max_bins
    commonest, light_bins, light_weight = 0, max_bins, total
    for i in range(distinct):
        commonest = i if weights[i] > weights[commonest] else commonest
        if weights[i] >= heavy:
            light_bins, light_weight = light_bins - 1, light_weight - weights[i]

    count, filled = 0, 0.0
    for i in range(distinct - 1):
        if count == max_bins - 1:
            break
        filled += weights[i] if weights[i] < heavy else 0.0
        values_run_out = distinct - i <= max_bins - count
        beside_heavy = max(weights[i], weights[i + 1]) >= heavy
        # As in LightGBM, a bin closes once it has its share. Each overshoots a little, which leaves finer bins for
        # the highest values, where skewed features spread out.
        is_full = filled * light_bins >= light_weight and light_bins > 1
        if values_run_out or weights[i] >= heavy or (beside_heavy and light_bins > 1) or is_full:
            past_middle = np.nextafter(values[i] / 2 + values[i + 1] / 2, np.inf)
            cuts[count] = past_middle if halfway and values[i] < past_middle < values[i + 1] else values[i + 1]
            count += 1
            light_bins, light_weight, filled = light_bins - (filled > 0), light_weight - filled, 0.0
    return count, distinct, values[commonest], weights[commonest] / total


@inlined
def search(values: Array, cuts: Array, missing_bin: int, bins: Array) -> None:
    """Binary search without branches, one step at a time for all the values, so that their loads overlap."""
    for i in range(len(values)):
        bins[i] = 0
    step = (len(cuts) + 1) // 2
    while step:
        for i in range(len(values)):
            bins[i] += step * (cuts[U(bins[i] + step - 1)] <= values[i])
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
        values, places = buffers[0][:size], buffers[1]
        for index in range(len(sources)):
            origin = start * table.row_stride + sources[index] * table.column_stride
            for i in range(size):
                values[i] = table.flat[U(origin + i * table.row_stride)]
            own = seen_values[seen_starts[index] : seen_starts[index + 1]]
            search(values, own[1:], 0, places)
            for i in range(size):
                if own[places[i]] != values[i] and not np.isnan(values[i]):
                    out[count, 0] = start + i
                    out[count, 1] = index
                    count += 1
    return count


@kernel
def bin_dense(
    table: DenseValues,
    rows: int,
    features: Array,
    cuts: Cuts,
    buffers: tuple[Array, Array],
    out: BinnedRows,
    first_row: int,
) -> int:
    """Bin `rows` rows into `out` from `first_row` on. Their lists start at 0; returns the lists' length."""
    columns, entries = out.by_row.shape[1], 0
    last_listed = len(features) - len(out.sorted_rows)
    for start in range(0, rows, TILE_ROWS):
        size, target = min(TILE_ROWS, rows - start), first_row + start
        values, tile = buffers[0][:size], buffers[1]
        for index in range(len(features)):
            feature = features[index]
            origin = start * table.row_stride + feature.source * table.column_stride
            for i in range(size):
                values[i] = table.flat[U(origin + i * table.row_stride)]
            own_cuts = cuts.values[cuts.starts[feature.source] : cuts.starts[feature.source + 1]]
            bins = tile[index - columns if feature.kind == LISTED else -1]
            search(values, own_cuts, feature.bins, bins)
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
        for i in range(size if last_listed > columns else 0):
            for index in range(columns, last_listed):
                code = tile[U(index - columns), i]
                out.listed_cells[U(entries)] = features[U(index)].first_cell + code
                entries += code != features[U(index)].implied_bin
            out.list_starts[U(target + i + 1)] = entries
    return entries


@kernel
def bin_sparse(values: Array, columns: Array, features: Array, cuts: Cuts, cells: Array) -> None:
    """Turn stored values into the cells that they add to. Every feature is listed, in the table's order."""
    for entry in range(len(values)):
        feature, start = features[U(columns[entry])], cuts.starts[U(columns[entry])]
        code = first_above(cuts.values, start, start + feature.bins - 1, values[entry]) - start
        cells[entry] = feature.first_cell + (feature.bins if np.isnan(values[entry]) else code)
