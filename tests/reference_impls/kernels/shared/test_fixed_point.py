import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from reference_impls.kernels.shared import fixed_point
from reference_impls.kernels.shared.layout import STATE


@njit
def rounded(pairs, gradient_total, hessian_total, counting):
    fixed_point.round_to_steps(
        pairs, fixed_point.step_for(gradient_total), fixed_point.step_for(hessian_total), counting
    )


@given(st.integers(0, 1000), st.sampled_from([0.1, 3, 12]))
def test_sums_are_exact_in_any_order_and_lose_almost_nothing(seed, spread):
    random = np.random.default_rng(seed)
    original = random.lognormal(sigma=spread, size=(3000, 2)).astype(np.float32)
    original[:, 0] *= random.choice([-1, 1], 3000)
    totals = np.abs(original).sum(axis=0, dtype=float)
    pairs = original.copy()
    rounded(pairs.reshape(-1), *totals, False)
    assert np.all(np.abs(pairs - original) <= totals * 2.0**-51)
    for column in pairs.T.astype(float):
        assert np.cumsum(random.permutation(column))[-1] == np.cumsum(column)[-1] == math.fsum(column)


def test_while_counting_only_a_row_without_curvature_rounds_to_none():
    pairs = np.array([0, 0, 0, 1e-30, 0, 0.5], np.float32)
    rounded(pairs, 1.0, 1.0, True)
    assert list(pairs[1::2]) == [0, 2.0**-51, 0.5]


@njit
def counted(rows, state):
    """From the sum of that many hessians of 1."""
    fixed_point.choose_steps(state[0], True)
    return fixed_point.count_rows(rows * (1 + state[0].row_step), state[0])


def test_a_count_that_has_wrapped_round_is_recovered_from_the_hessians():
    state = np.zeros(1, STATE)
    state[["rows", "gradient", "hessian", "largest_hessian"]] = 3_000_000, 1, 3e6, 5000
    assert [counted(rows, state) for rows in (4, 65_536, 65_540)] == [4, 65_536, 65_540]
