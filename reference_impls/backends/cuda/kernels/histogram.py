"""Building histograms in shared memory, and reading them."""

import numpy as np

from ....kernels.runtime.compiler import Array, Record, signed
from ....kernels.shared.layout import COLUMN_CELLS, NONE
from .compiler import THREADS, cuda, kernel, routine

# The cells of this many features fit the 48 KiB of shared memory that every GPU gives a block.
TILE_FEATURES = 11
SUMS_PER_FEATURE = 2 * COLUMN_CELLS
_TILE_SUMS = TILE_FEATURES * SUMS_PER_FEATURE


@routine
def _add(halves: Array, at: int, amount: int) -> None:
    """Add 64 bits as two halves, which shared memory does in hardware. The thread that overflows adds the carry."""
    low = amount & 0xFFFFFFFF
    carry = (signed(cuda.atomic.add(halves, (0, at), np.uint32(low))) + low) >> 32
    high = ((amount >> 32) + carry) & 0xFFFFFFFF
    if high:
        cuda.atomic.add(halves, (1, at), np.uint32(high))


@kernel
def clear(slots: Array, histograms: Array) -> None:
    for at in range(cuda.grid(1), len(slots) * histograms.shape[1], cuda.gridsize(1)):
        histograms[slots[at // histograms.shape[1]], at % histograms.shape[1]] = 0


@kernel
def build(by_row: Array, columns: Array, pairs: Array, chunks: Array, rows: Array, histograms: Array) -> None:
    """A block adds one chunk of rows to one tile of features, and then that tile to the histogram of its owner."""
    tiles = (len(columns) + TILE_FEATURES - 1) // TILE_FEATURES
    thread = cuda.threadIdx.x
    chunk = chunks[cuda.blockIdx.x // tiles]
    first = cuda.blockIdx.x % tiles * TILE_FEATURES
    width = min(TILE_FEATURES, len(columns) - first)
    halves = cuda.shared.array((2, _TILE_SUMS), np.uint32)
    for at in range(thread, width * SUMS_PER_FEATURE, THREADS):
        halves[0, at] = halves[1, at] = 0
    cuda.syncthreads()
    for place in range(chunk.start + thread, chunk.stop, THREADS):
        row = signed(rows[place])
        gradient = pairs[2 * row]
        hessian = pairs[2 * row + 1]
        for lane in range(width):
            at = lane * SUMS_PER_FEATURE + 2 * signed(by_row[row, columns[first + lane]])
            _add(halves, at, gradient)
            _add(halves, at + 1, hessian)
    cuda.syncthreads()
    for at in range(thread, width * SUMS_PER_FEATURE, THREADS):
        total = (signed(halves[1, at]) << 32) | signed(halves[0, at])
        if total:
            cuda.atomic.add(histograms, (chunk.owner, first * SUMS_PER_FEATURE + at), total)


@routine
def read(histograms: Array, request: Record, feature: Record, units: tuple[float, float], cells: Array) -> None:
    """The whole block finishes one feature's cells, and turns them into the CPU's floats, which is exact."""
    for at in range(cuda.threadIdx.x, 2 * (feature.bins + 1), THREADS):
        place = 2 * feature.first_cell + at
        if request.minus != NONE:
            histograms[request.slot, place] -= histograms[request.minus, place]
        cells[at] = histograms[request.slot, place] * units[at & 1]
    cuda.syncthreads()
