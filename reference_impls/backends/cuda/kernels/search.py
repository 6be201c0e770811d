"""The best split of each node."""

import numpy as np

from ....kernels.boosted import stepwise
from ....kernels.runtime.compiler import Array
from ....kernels.shared import feature_sampling
from ....kernels.shared.layout import COLUMN_CELLS, NONE
from .compiler import cuda, kernel, ported
from .histogram import SUMS_PER_FEATURE, read
from .layout import SET_BYTES, SET_OFFSET

_search_cells = ported(stepwise.search_cells)
_mark_allowed = ported(feature_sampling.mark_allowed)


@kernel
def search(
    histograms: Array,
    requests: Array,
    features: Array,
    params: Array,
    state: Array,
    units: tuple[float, float],
    proposals: Array,
    as_bytes: Array,
) -> None:
    """Search with a block for each feature of each node.

    The block's first thread does the CPU's scan, in shared memory.
    """
    at = cuda.blockIdx.x // len(features)
    position = cuda.blockIdx.x % len(features)
    cells = cuda.shared.array(SUMS_PER_FEATURE, np.float64)
    sums = cuda.shared.array((3, COLUMN_CELLS), np.float64)
    order = cuda.shared.array(COLUMN_CELLS, np.uint32)
    feature = features[position]
    best = proposals[cuda.blockIdx.x].best
    read(histograms, requests[at], feature, units, cells)
    if cuda.threadIdx.x == 0:
        # The compiler knows no length of an array inside a record, so the set is reached through the record's bytes.
        left_set = as_bytes[cuda.blockIdx.x][SET_OFFSET : SET_OFFSET + SET_BYTES]
        is_found = _search_cells(
            cells, feature, requests[at].node, params[0], state[0], (sums, order), (best, left_set)
        )
        best.feature = position if is_found else NONE


@kernel
def choose(
    requests: Array,
    by_source: Array,
    params: Array,
    state: Array,
    allowed: Array,
    proposals: Array,
    as_bytes: Array,
    out: Array,
) -> None:
    """Pick each node's best proposal, with a thread for each node.

    The earliest feature wins ties. Records are copied as bytes.
    """
    for at in range(cuda.grid(1), len(requests), cuda.gridsize(1)):
        _mark_allowed(by_source, params[0], state[0].seed, requests[at].node.depth, requests[at].number, allowed[at])
        first = at * len(by_source)
        winner = NONE
        score = 0.0
        for position in range(len(by_source)):
            best = proposals[first + position].best
            if allowed[at, position] and best.feature != NONE and best.score > score:
                winner = position
                score = best.score
        if winner == NONE:
            proposals[first].best.feature = NONE
        for byte in range(out.shape[1]):
            out[at, byte] = as_bytes[first + max(winner, 0), byte]
