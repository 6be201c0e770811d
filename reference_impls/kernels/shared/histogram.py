"""Building gradient histograms.

A cell's gradient and hessian are added as one vector. Rows that lie close together are read by column, and scattered
rows by row.
"""

from typing import NamedTuple

from ..runtime.compiler import Array, Record, U, inlined, reordered, routine, viewing
from ..runtime.intrinsics import add_pair, load_pair, prefetch
from .layout import BYTE, COLUMN_CELLS, SPARSE, STATISTIC_CELLS, BinnedRows

_PREFETCH_ROWS = 32
_UNROLL = 4
_BLOCK_ROWS = 8192  # A block's gradients stay in the second-level cache from one pass to the next.
_FIRST_LEVEL_CELLS = 2048
_TINY = 1e-200


class GradientRows(NamedTuple):
    """The numbers of some rows, and the gradients and hessians that they add to a histogram."""

    rows: Array
    gradients: Array
    row_step: float  # This is added to each hessian, to count the rows; see `fixed_point`.


@viewing
def cells_of(histogram: Array, feature: Record) -> Array:
    return histogram[2 * feature.first_cell : 2 * (feature.first_cell + feature.bins + 1)]


@inlined
def _add_by_row(by_row: Array, columns: Array, adjacent: bool, gradient_rows: GradientRows, histogram: Array) -> None:
    rows, gradients, row_step = gradient_rows
    width = by_row.shape[1]
    count = len(columns)
    first = columns[0]
    last = columns[-1]
    for k in range(len(rows)):
        ahead = rows[U(min(k + _PREFETCH_ROWS, len(rows) - 1))]
        prefetch(by_row, ahead * width + first)
        prefetch(by_row, ahead * width + last)
        prefetch(gradients, 2 * ahead)
        row = rows[k]
        gradient, hessian = load_pair(gradients, 2 * row, row_step)
        done = 0
        while done + _UNROLL <= count:
            for lane in range(_UNROLL):
                j = done + lane
                code = by_row[row, U(first + j if adjacent else columns[U(j)])]
                add_pair(histogram, 2 * (j * COLUMN_CELLS + code), gradient, hessian)
            done += _UNROLL
        for lane in range(_UNROLL - 1):
            j = done + lane
            if j < count:
                add_pair(histogram, 2 * (j * COLUMN_CELLS + by_row[row, columns[U(j)]]), gradient, hessian)


@viewing
def _four_columns(by_column: Array, columns: Array, j: int) -> tuple[Array, ...]:
    return by_column[columns[j]], by_column[columns[j + 1]], by_column[columns[j + 2]], by_column[columns[j + 3]]


@inlined
def _add_by_column(
    by_column: Array,
    columns: Array,
    adjacent: bool,
    gradient_rows: GradientRows,
    shape: tuple[int, int],
    histogram: Array,
) -> None:
    """Add a few columns at a time, so that their cells stay in the first-level cache.

    `shape` is the number of columns in a pass, four or eight, and the cells of each column. The length of `columns`
    must be a multiple of the first.
    """
    rows, gradients, row_step = gradient_rows
    columns_per_pass, stride = shape
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        first_row = block[0]
        for j in range(0, len(columns), columns_per_pass):
            cells = histogram[2 * j * stride :]
            four = _four_columns(by_column, columns, j)
            next_four = _four_columns(by_column, columns, j + columns_per_pass - _UNROLL)
            for k in range(len(block)):
                row = first_row + k if adjacent else block[k]
                gradient, hessian = load_pair(gradients, 2 * row, row_step)
                for lane in range(_UNROLL):
                    add_pair(cells, 2 * (lane * stride + four[lane][U(row)]), gradient, hessian)
                for lane in range(columns_per_pass - _UNROLL):
                    add_pair(cells, 2 * ((_UNROLL + lane) * stride + next_four[lane][U(row)]), gradient, hessian)


@routine
def _add_sparse(starts: Array, cells: Array, gradient_rows: GradientRows, histogram: Array) -> None:
    rows, gradients, row_step = gradient_rows
    for k in range(len(rows)):
        far = rows[U(min(k + _PREFETCH_ROWS, len(rows) - 1))]
        near = rows[U(min(k + _PREFETCH_ROWS // 2, len(rows) - 1))]
        prefetch(starts, far)
        prefetch(gradients, 2 * far)
        prefetch(cells, starts[near])
        row = rows[k]
        gradient, hessian = load_pair(gradients, 2 * row, row_step)
        for entry in range(starts[row], starts[U(row + 1)]):
            add_pair(histogram, 2 * cells[U(entry)], gradient, hessian)


@inlined
def adjacent_cells(features: Array, first: int) -> tuple[int, int, int]:
    """Find the features from `first` on whose cells follow each other without a gap.

    Return where their sums start and stop in the histogram, and the next feature.
    """
    start = stop = features[first].first_cell
    while first < len(features) and features[U(first)].first_cell == stop:
        stop += features[U(first)].bins + 1
        first += 1
    return 2 * start, 2 * stop, first


@routine
def build_statistics(by_column: Array, columns: Array, gradient_rows: GradientRows, cells: Array) -> None:
    """Add to the cells of target statistics, whose columns come in fours and whose cells lie close together."""
    # Row after row hits the same few cells, and each addition waits for the last. More columns fill the wait.
    eights = len(columns) - len(columns) % 8
    _add_by_column(by_column, columns[:eights], False, gradient_rows, (8, STATISTIC_CELLS), cells)
    rest = cells[2 * STATISTIC_CELLS * eights :]
    _add_by_column(by_column, columns[eights:], False, gradient_rows, (_UNROLL, STATISTIC_CELLS), rest)


@routine
def clear(features: Array, histogram: Array) -> int:
    """Set the cells of `features` to zero, and return their number."""
    done = numbers = 0
    while done < len(features):
        start, stop, done = adjacent_cells(features, done)
        for i in range(start, stop):
            histogram[U(i)] = 0.0
        numbers += stop - start
    return numbers // 2


@routine
def build(data: BinnedRows, features: Array, columns: Array, gradient_rows: GradientRows, histogram: Array) -> None:
    """Fill the cells of `features`, which are either those of the byte `columns` or all the sparse features."""
    bins = clear(features, histogram)
    rows = gradient_rows.rows
    if features[0].kind == SPARSE:
        _add_sparse(data.row_starts, data.sparse_cells, gradient_rows, histogram)
        return
    if len(rows) == 0:
        return

    # A constant flag gives each case separate machine code, in which adjacent rows or columns need no lookup.
    tile_cells = histogram[2 * (features[0].first_cell - features[0].first_code) :]
    span = rows[-1] - rows[0] + 1
    rows_lie_close = span <= 3 * len(rows)
    if bins > _FIRST_LEVEL_CELLS and rows_lie_close:
        fours = len(columns) - len(columns) % _UNROLL
        if span == len(rows):
            _add_by_column(data.by_column, columns[:fours], True, gradient_rows, (_UNROLL, COLUMN_CELLS), tile_cells)
        else:
            _add_by_column(data.by_column, columns[:fours], False, gradient_rows, (_UNROLL, COLUMN_CELLS), tile_cells)
        columns = columns[fours:]
        tile_cells = tile_cells[2 * fours * COLUMN_CELLS :]
    if len(columns) == 0:
        return
    if columns[-1] - columns[0] == len(columns) - 1:
        _add_by_row(data.by_row, columns, True, gradient_rows, tile_cells)
    else:
        _add_by_row(data.by_row, columns, False, gradient_rows, tile_cells)


@routine
def add(features: Array, histogram: Array, other: Array) -> None:
    """Add `other` to `histogram` in the cells of `features`."""
    done = 0
    while done < len(features):
        start, stop, done = adjacent_cells(features, done)
        for i in range(start, stop):
            histogram[U(i)] += other[U(i)]


@reordered
def fill_default_bin(histogram: Array, feature: Record, gradient: float, hessian: float, reg_lambda: float) -> float:
    """Fill a sparse feature's default bin with what its other bins leave of the node's sums.

    Return an upper bound on the score of any split on the feature: the score of a leaf for each bin, with only the
    default bin penalised. That bound spares most sparse features their scan.
    """
    first = U(2 * feature.first_cell)
    default = U(2 * (feature.first_cell + feature.default_bin))
    histogram[default] = histogram[default + U(1)] = 0.0
    others = others_gradient = others_hessian = 0.0
    for code in range(feature.bins + 1):
        g = histogram[first + U(2 * code)]
        h = histogram[first + U(2 * code + 1)]
        others += g * g / max(h, _TINY)
        others_gradient += g
        others_hessian += h
    gradient -= others_gradient
    hessian -= others_hessian
    histogram[default] = gradient
    histogram[default + U(1)] = hessian
    return others + gradient * gradient / (hessian + reg_lambda)


@routine
def fill_default_bins(features: Array, gradient_rows: GradientRows, histogram: Array) -> None:
    """Fill the default bin of each sparse or bundled feature, for rows whose sums are not known yet."""
    gradient = hessian = 0.0
    for row in gradient_rows.rows:
        gradient += gradient_rows.gradients[U(2 * row)]
        hessian += gradient_rows.gradients[U(2 * row + 1)] + gradient_rows.row_step
    for feature in features:
        if feature.kind != BYTE:
            fill_default_bin(histogram, feature, gradient, hessian, 0.0)
