import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reference_impls.kernels.runtime.compiler import _compile
from reference_impls.kernels.shared import partition


def _divide(rows, is_left, routed):
    lefts = partition.split_rows(rows, is_left, routed)
    partition.gather(routed, rows[:lefts], rows[lefts:])


divide = _compile(_divide, no_cpython_wrapper=False)


@given(count=st.integers(0, 130), share=st.sampled_from([0, 0.1, 0.5, 0.9, 1]), seed=st.integers(0, 99))
def test_rows_keep_their_order_and_nothing_beside_them_is_touched(count, share, seed):
    is_left = np.random.default_rng(seed).random(count) < share
    rows = np.arange(1, count + 1, dtype=np.uint32)
    spare = np.zeros(count + 40, np.uint32)
    expected = np.append(rows[is_left], rows[~is_left])
    divide(rows, is_left.view(np.uint8), spare[20:-20])
    assert np.array_equal(rows, expected)
    assert np.count_nonzero(spare) == count
