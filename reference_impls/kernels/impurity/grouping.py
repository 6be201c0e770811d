"""Numbering the bins that a node's items occupy, in rising order, without comparing them in a sort."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..compiler import Array, U, inlined, routine, signed
from .layout import Groups

TRIE_LEVELS = 6  # of 64 branches each, which covers any 32-bit bin
MAX_ITEMS_TO_COUNT = 48


@inlined
def _by_offset(bins: Array, lowest: int, highest: int, groups: Groups) -> int:
    """Every bin of the range is a group: a plain histogram."""
    for i in range(len(bins)):
        groups.of_items[i] = bins[i] - lowest
    for group in range(highest - lowest + 1):
        groups.bins[group] = lowest + group
    return highest - lowest + 1


@inlined
def _by_counting(bins: Array, groups: Groups) -> int:
    """An item's group is the number of items below it. For a few items, that is a handful of vector steps."""
    of_items, last = groups.of_items, np.uint32(0)
    for i in range(len(bins)):
        below, own = np.uint32(0), bins[i]
        for j in range(len(bins)):
            below = np.uint32(below + (bins[j] < own))
        of_items[i], groups.bins[below], last = below, own, max(last, below)
    return signed(last) + 1


@routine
def occupied(bins: Array, lowest: int, highest: int, groups: Groups) -> int:
    """Each bin sets a bit, each word of bits sets one on the level above, and so on. Then the bits are read out."""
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
    parents[0], count = 0, 1
    for level in range(levels - 1, -1, -1):
        words, found = groups.trie[level], 0
        for parent in parents[:count]:
            word, words[parent] = words[parent], 0
            while word:
                children[U(found)] = U(64) * parent + trailing_zeros(word)
                word, found = word & (word - U(1)), found + 1
        parents, children, count = children, parents, found
    for group in range(count):
        groups.bins[group] += lowest
        groups.of_bins[groups.bins[group]] = group
    for i in range(len(bins)):
        groups.of_items[i] = groups.of_bins[bins[i]]
    return count


@inlined
def in_order(bins: Array, lowest: int, highest: int, groups: Groups) -> int:
    """Like `occupied`, by the quickest way. Groups between the first and the last may be empty."""
    if highest - lowest < 2 * len(bins):
        return _by_offset(bins, lowest, highest, groups)
    if len(bins) <= MAX_ITEMS_TO_COUNT:
        return _by_counting(bins, groups)
    return occupied(bins, lowest, highest, groups)
