"""Sending rows to the children of a split, in their order and without a branch on the side they take.

Routing fills `out` with the left rows from its front and the right rows from its back, and counts the left.
"""

from ..runtime.compiler import Array, Record, U, inlined, routine
from ..runtime.intrinsics import prefetch
from ..runtime.vectors import CAN_COMPRESS, COMPRESSED_ROWS, compress_rows
from .layout import BUNDLED, COLUMN_CELLS, NONE, BinnedRows

_PREFETCH_ROWS = 24


@inlined
def first_above(ordered: Array, start: int, stop: int, value: float) -> int:
    """Return the first position from `start` to `stop` whose element exceeds `value`, by binary search."""
    while start < stop:
        middle = (start + stop) >> 1
        above = ordered[U(middle)] > value
        start = start if above else middle + 1
        stop = middle if above else stop
    return start


@inlined
def goes_left(code: int, feature: Record, split: Record, left_set: Array) -> bool:
    if feature.categorical:
        return bool((left_set[U(code >> 3)] >> (code & 7)) & 1)
    return bool((code <= split.last_left_bin) | ((code == feature.bins) & split.missing_left))


@inlined
def put(row: int, is_left: int, left: int, done: int, out: Array) -> int:
    """Write a row to both ends of `out`, which costs less than a branch. The wrong copy is overwritten later."""
    out[U(left)] = out[U(len(out) - 1 - done + left)] = row
    return left + is_left


@inlined
def sparse_bin(data: BinnedRows, feature: Record, row: int) -> int:
    stop = data.row_starts[U(row + 1)]
    entry = first_above(data.sparse_cells, data.row_starts[U(row)], stop, feature.first_cell - 1)
    # This read is safe, since the array ends in a spare element.
    code = data.sparse_cells[U(entry)] - feature.first_cell
    return int(code if (entry < stop) & (code <= feature.bins) else feature.default_bin)


@inlined
def fill_sides(feature: Record, split: Record, left_set: Array, sides: Array) -> None:
    """Tabulate whether each code of a byte column goes left, so that one loop serves every kind of split."""
    default_side = goes_left(feature.default_bin, feature, split, left_set)
    if feature.kind == BUNDLED:
        for code in range(256):
            sides[code] = default_side
    for code in range(feature.bins + 1):
        sides[U(feature.first_code + code)] = goes_left(code, feature, split, left_set)


@routine
def split_rows(rows: Array, is_left: Array, out: Array) -> int:
    left = done = 0
    while CAN_COMPRESS and done + 2 * COMPRESSED_ROWS <= len(rows):
        left += compress_rows(rows, is_left, done, out, left, len(out) - done + left)
        done += COMPRESSED_ROWS
    for k in range(done, len(rows)):
        left = put(rows[U(k)], is_left[U(k)], left, k, out)
    return left


@routine
def route(
    data: BinnedRows, feature: Record, split: Record, left_set: Array, scratch: Array, rows: Array, out: Array
) -> int:
    sides = scratch[:COLUMN_CELLS]
    is_left = scratch[COLUMN_CELLS:]
    if feature.wide:
        ranks = data.ranks[feature.column]
        for k in range(len(rows)):
            is_left[k] = goes_left(ranks[rows[k]], feature, split, left_set)
    elif feature.column == NONE:
        for k in range(len(rows)):
            prefetch(data.sparse_cells, data.row_starts[rows[U(min(k + _PREFETCH_ROWS, len(rows) - 1))]])
            is_left[k] = goes_left(sparse_bin(data, feature, rows[k]), feature, split, left_set)
    else:
        fill_sides(feature, split, left_set, sides)
        column = data.by_column[feature.column]
        for k in range(len(rows)):
            is_left[k] = sides[column[rows[k]]]
    return split_rows(rows, is_left, out)


@inlined
def follow(went_left: Array, rows: Array, scratch: Array, out: Array) -> int:
    """Route rows to the sides that `went_left` has recorded for them."""
    for k in range(len(rows)):
        scratch[k] = went_left[rows[k]]
    return split_rows(rows, scratch, out)


@routine
def gather(routed: Array, left_rows: Array, right_rows: Array) -> None:
    """Copy routed rows to the children's places."""
    for k in range(len(left_rows)):
        left_rows[k] = routed[k]
    for k in range(len(right_rows)):
        right_rows[k] = routed[U(len(routed) - 1 - k)]
