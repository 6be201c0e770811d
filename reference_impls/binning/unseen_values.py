"""The values that a sample of a table's rows missed, such as a flag that five rows in a million have."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..core.inputs import dense_values
from ..core.thread_pool import ThreadPool
from ..kernels.binning.bins import TILE_ROWS, find_unseen
from ..kernels.runtime.compiler import Array

_MAX_CELLS_PER_CALL = 1 << 20


def rows_with_unseen_values(
    matrix: Array, sources: Sequence[int], seen: Sequence[Array], pool: ThreadPool
) -> list[Array]:
    """Return, for each of the columns `sources`, the rows whose value is not among its sorted `seen` values."""
    starts = np.cumsum([0, *(1 << (len(values_seen) - 1).bit_length() for values_seen in seen)])
    padded = np.full(starts[-1], np.nan)
    for start, values_seen in zip(starts, seen, strict=False):
        padded[start : start + len(values_seen)] = values_seen
    columns = np.array(sources, np.int64)
    step = max(_MAX_CELLS_PER_CALL // len(columns), TILE_ROWS)

    def find(start: int, stop: int) -> list[Array]:
        buffers = np.empty(TILE_ROWS), np.empty(TILE_ROWS, np.uint32)
        out = np.empty((step * len(columns), 2), np.int64)
        found = []
        for row in range(start, stop, step):
            values = dense_values(matrix, row)
            count = find_unseen(values, min(step, stop - row), columns, (padded, starts), buffers, out)
            found.append(out[:count] + np.array([row, 0]))
        return found

    rows, owners = np.concatenate([*itertools.chain.from_iterable(pool.parallel_for(find, len(matrix), step))]).T
    ends = np.cumsum(np.bincount(owners, minlength=len(columns)))
    return np.split(rows[np.argsort(owners, kind="stable")], ends[:-1])
