import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reference_impls.kernels.impurity.layout import BinGroups
from reference_impls.kernels.impurity.splits import grouping


@numba.njit
def in_order(bins, groups):
    return grouping.in_order(bins, np.int64(bins.min()), np.int64(bins.max()), groups)


@given(st.integers(0, 10_000), st.integers(1, 300), st.sampled_from([2, 60, 300, 5000, 400_000]))
def test_groups_follow_the_order_of_the_bins(seed, items, width):
    bins = np.random.default_rng(seed).integers(7, 7 + width, items).astype(np.uint32)
    groups = BinGroups(
        *np.empty((3, width + 310), np.uint32), np.zeros((grouping.TRIE_LEVELS, width // 64 + 1), np.uint64)
    )
    count = in_order(bins, groups)
    of_items = groups.of_items[:items]
    assert list(groups.bins[of_items]) == list(bins)
    assert list(np.unique(of_items, return_inverse=True)[1]) == list(np.unique(bins, return_inverse=True)[1])
    assert (of_items.min(), of_items.max(), groups.trie.any()) == (0, count - 1, False)
