"""Numbering the bins that a node's items occupy, in rising order, without a comparison sort.

The order comes from offsets, from counting or from a trie of bits, so exact and binned splits share one search.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...runtime.compiler import Array, U, inlined, routine, signed
from ..layout import BinGroups

TRIE_LEVELS = 6  # Six levels of 64 branches each cover any 32-bit bin.
MAX_ITEMS_TO_COUNT = 48


@inlined
def _by_offset(bins: Array, lowest: int, highest: int, groups: BinGroups) -> int:
    """Make a group of every bin in the range, as a plain histogram does."""
    for i in range(len(bins)):
        groups.of_items[i] = bins[i] - lowest
    for group in range(highest - lowest + 1):
        groups.bins[group] = lowest + group
    return highest - lowest + 1


@inlined
def _by_counting(bins: Array, groups: BinGroups) -> int:
    """An item's group is the number of items below it. For a few items, that is a handful of vector steps."""
    of_items = groups.of_items
    last = np.uint32(0)
    for i in range(len(bins)):
        below = np.uint32(0)
        code = bins[i]
        for j in range(len(bins)):
            below = np.uint32(below + (bins[j] < code))
        of_items[i] = below
        groups.bins[below] = code
        last = max(last, below)
    return signed(last) + 1


@routine
def occupied(bins: Array, lowest: int, highest: int, groups: BinGroups) -> int:
    """Make a group of each occupied bin, and return their number.

    Each bin sets a bit in a trie, each word of bits sets one on the level above, and then the bits are read out in
    order.
    """
    levels = 1
    while (highest - lowest) >> (6 * levels):
        levels += 1
    for level in range(levels):
        words = groups.trie[level]
        for i in range(len(bins)):
            bit = U(bins[i] - lowest) >> U(6 * level)
            words[bit >> U(6)] |= U(1) << (bit & U(63))
    # The lists of two neighbouring levels take turns in two buffers, so that the last ends in `groups.bins`.
    parents, children = (groups.of_items, groups.bins) if levels & 1 else (groups.bins, groups.of_items)
    parents[0] = 0
    count = 1
    for level in range(levels - 1, -1, -1):
        words = groups.trie[level]
        found = 0
        for parent in parents[:count]:
            word = words[parent]
            words[parent] = 0
            while word:
                children[U(found)] = U(64) * parent + trailing_zeros(word)
                word = word & (word - U(1))
                found += 1
        parents, children, count = children, parents, found
    for group in range(count):
        groups.bins[group] += lowest
        groups.of_bins[groups.bins[group]] = group
    for i in range(len(bins)):
        groups.of_items[i] = groups.of_bins[bins[i]]
    return count


@inlined
def in_order(bins: Array, lowest: int, highest: int, groups: BinGroups) -> int:
    """Group the items by the quickest way, and return the number of groups.

    Unlike in `occupied`, inner groups may be empty.
    """
    if highest - lowest < 2 * len(bins):
        return _by_offset(bins, lowest, highest, groups)
    if len(bins) <= MAX_ITEMS_TO_COUNT:
        return _by_counting(bins, groups)
    return occupied(bins, lowest, highest, groups)
