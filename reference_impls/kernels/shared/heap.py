"""A binary heap in a given array, whose size the caller keeps. The lowest key comes first, then the lowest index."""

import numpy as np

from ..runtime.compiler import Array, Record, inlined, routine

ENTRY = np.dtype([("key", np.float64), ("index", np.int64)])


@inlined
def _precedes(key: float, index: int, other: Record) -> bool:
    return bool(key < other.key or (key == other.key and index < other.index))


@routine
def push(heap: Array, size: int, key: float, index: int) -> None:
    place = size
    while place > 0 and _precedes(key, index, heap[(place - 1) // 2]):
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place].key = key
    heap[place].index = index


@routine
def pop(heap: Array, remaining: int) -> int:
    """Remove the top entry and return its index. The gap sinks to the bottom, and the last entry rises from there."""
    top = heap[0].index
    place = 0
    while 2 * place + 1 < remaining:
        child = 2 * place + 1
        if child + 1 < remaining:
            child += _precedes(heap[child + 1].key, heap[child + 1].index, heap[child])
        heap[place] = heap[child]
        place = child
    push(heap, place, heap[remaining].key, heap[remaining].index)
    return int(top)
