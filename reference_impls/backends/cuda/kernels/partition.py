"""Sending rows down splits. Their order within a node varies from run to run, but sums of integers do not."""

import numpy as np

from ....kernels.runtime.compiler import Array, Record, signed
from ....kernels.shared import partition
from ....kernels.shared.layout import ROOT
from .compiler import THREADS, cuda, kernel, ported, routine

_goes_left = ported(partition.goes_left)


@routine
def side_of(by_row: Array, row: int, test: Record) -> int:
    """Return 0 if the row goes left, and 1 if it goes right."""
    return 0 if _goes_left(signed(by_row[row, test.feature.source]), test.feature, test.rule, test.left_set) else 1


@kernel
def list_rows(weights: Array, is_every_row: bool, count: Array, rows: Array) -> None:
    """List the rows that have a positive weight."""
    for row in range(cuda.grid(1), len(weights), cuda.gridsize(1)):
        if is_every_row:
            rows[row] = row
        elif weights[row] > 0:
            rows[cuda.atomic.add(count, 0, 1)] = row


@kernel
def route(by_row: Array, tests: Array, chunks: Array, rows: Array, counts: Array, out: Array) -> None:
    """Each block counts its chunk's sides, and claims room from the two ends of the test's run."""
    chunk = chunks[cuda.blockIdx.x]
    thread = cuda.threadIdx.x
    test = tests[chunk.owner]
    cursors = cuda.shared.array(2, np.int32)
    if thread == 0:
        cursors[1] = 0
    cuda.syncthreads()
    rights = 0
    for at in range(chunk.start + thread, chunk.stop, THREADS):
        rights += side_of(by_row, rows[at], test)
    cuda.atomic.add(cursors, 1, rights)
    cuda.syncthreads()
    if thread == 0:
        rights = cursors[1]
        cursors[0] = test.start + cuda.atomic.add(counts, (chunk.owner, 0), chunk.stop - chunk.start - rights)
        cursors[1] = test.stop - cuda.atomic.add(counts, (chunk.owner, 1), rights) - rights
    cuda.syncthreads()
    for at in range(chunk.start + thread, chunk.stop, THREADS):
        out[cuda.atomic.add(cursors, side_of(by_row, rows[at], test), 1)] = rows[at]


@kernel
def copy_back(chunks: Array, routed: Array, rows: Array) -> None:
    chunk = chunks[cuda.blockIdx.x]
    for at in range(chunk.start + cuda.threadIdx.x, chunk.stop, THREADS):
        rows[at] = routed[at]


@kernel
def add_leaf_values(by_row: Array, tree: Array, scores: Array) -> None:
    """Run each row down the whole tree, so that neither the last level nor the out-of-bag rows need a partition."""
    for row in range(cuda.grid(1), len(scores), cuda.gridsize(1)):
        node = ROOT
        while tree[node].left:
            node = tree[node].left + side_of(by_row, row, tree[node])
        scores[row] += tree[node].value
