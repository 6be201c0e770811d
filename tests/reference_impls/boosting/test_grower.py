"""The engine against a booster that is too simple to be wrong, on every layout that the engine has."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from reference_impls import LightGBMRegressor, XGBoostClassifier, XGBoostRegressor


def naive_tree(X, gradients, weights, depth, reg_lambda, least_rows=1):
    """The fitted value of each row, from trying every split of every node."""

    def score(rows):
        return gradients[rows].sum() ** 2 / (weights[rows].sum() + reg_lambda)

    def grow(rows, depth):
        splits = [
            (rows & left, rows & ~left)
            for column in X.T[: X.shape[1] if depth else 0]
            for value in np.unique(column[rows])
            for left in (column <= value, ~(column > value))
        ]
        splits = [pair for pair in splits if all(side.sum() >= least_rows for side in pair)]
        best = max(splits, key=lambda pair: score(pair[0]) + score(pair[1]), default=None)
        if best is None or score(best[0]) + score(best[1]) <= score(rows) + 1e-9:
            return rows * -gradients[rows].sum() / (weights[rows].sum() + reg_lambda)
        return grow(best[0], depth - 1) + grow(best[1], depth - 1)

    return grow(np.ones(len(X), bool), depth)


@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(2, 500),
    columns=st.sampled_from([1, 3, 6, 30]),
    density=st.sampled_from([0.05, 1.0]),
    missing=st.sampled_from([0, 0.2]),
    as_sparse=st.booleans(),
)
def test_a_tree_equals_the_naive_one(seed, rows, columns, density, missing, as_sparse):
    random = np.random.default_rng(seed)
    X = random.integers(-4, 5, (rows, columns)).astype(float)
    X[random.random(X.shape) < missing] = np.nan
    X[random.random(X.shape) > density] = 0
    y = random.normal(size=rows)
    weights = random.integers(1, 4, rows).astype(float)
    mean = np.average(y, weights=weights)
    table = scipy.sparse.csr_array(X) if as_sparse else X
    model = XGBoostRegressor(n_estimators=1, max_depth=3, learning_rate=1).fit(table, y, weights)
    expected = mean + naive_tree(X, (mean - y) * weights, weights, 3, reg_lambda=1)
    np.testing.assert_allclose(model.predict(table), expected, atol=1e-5)


def mixed_table(rows, columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)).astype(np.float32)
    X[:, 0] = random.integers(0, 3, rows)
    X[random.random(X.shape) < 0.05] = np.nan
    indicators = random.random((rows, 25)) < 0.03
    signal = np.nan_to_num(X[:, 0] * X[:, 1] + X[:, -1]) + 2 * indicators[:, 0] + random.normal(size=rows)
    return np.hstack([X, indicators]), signal


@pytest.mark.parametrize(
    ("rows", "columns", "parameters"),
    [
        (60_000, 13, {}),
        (60_000, 13, {"subsample": 0.6, "colsample": 0.5}),
        (20_000, 5, {"max_depth": None, "min_child_weight": 0}),
        (20_000, 5, {"max_bins": 1000}),
        (9_000, 450, {}),
        (20_000, 9, {"tree_method": "exact", "subsample": 0.7, "min_split_gain": 3}),
        (20_000, 9, {"tree_method": "approx", "colsample_bylevel": 0.7, "colsample_bynode": 0.7}),
        (60_000, 13, {"grow_policy": "lossguide", "max_leaves": 100, "max_depth": None}),
    ],
)
def test_the_model_does_not_depend_on_the_thread_count(rows, columns, parameters):
    X, signal = mixed_table(rows, columns)
    one, *others = [
        XGBoostClassifier(n_estimators=3, n_jobs=threads, **parameters)
        .fit(X, signal > 0)
        .decision_function(X)
        .tobytes()
        for threads in (1, 2, 3, 7)
    ]
    assert others == [one] * 3


@given(st.integers(0, 10_000), st.integers(20, 400), st.integers(1, 30), st.sampled_from([9, 10**6]), st.booleans())
def test_row_limits_and_sorted_scans_equal_the_naive_tree(seed, rows, least_rows, levels, as_sparse):
    random = np.random.default_rng(seed)
    X = np.where(random.random((rows, 2)) < 0.1, np.nan, random.integers(0, levels, (rows, 2)))
    y = random.normal(size=rows)
    weights = random.lognormal(sigma=2, size=rows).astype(np.float32).astype(float)
    mean = np.average(y, weights=weights)
    table = scipy.sparse.csr_array(X) if as_sparse else X
    limits = {"max_depth": 2, "max_bins": None, "min_samples_leaf": least_rows, "min_child_weight": 0, "reg_lambda": 1}
    model = LightGBMRegressor(n_estimators=1, learning_rate=1, **limits).fit(table, y, weights)
    expected = mean + naive_tree(X, (mean - y) * weights, weights, 2, 1, least_rows)
    np.testing.assert_allclose(model.predict(table), expected, atol=1e-5)


def test_row_limits_hold_beyond_sixteen_bits():
    x = np.arange(140_000)[:, np.newaxis] // 1000
    model = LightGBMRegressor(n_estimators=1, max_leaves=2, min_samples_leaf=69_000).fit(x, x[:, 0] ** 4.0)
    assert model.ensemble_.nodes["cover"] == pytest.approx([140_000, 71_000, 69_000])


@pytest.mark.parametrize("dtype", [float, "category"])
@pytest.mark.parametrize(("lefts", "leaves"), [(2**16 + 3, 2), (2**17, 2), (19, 1)])
def test_a_heavy_row_does_not_change_how_many_rows_a_side_has(dtype, lefts, leaves):
    side = np.arange(140_000) >= lefts
    weights = np.append(np.ones(len(side) - 1), 1e6)
    model = LightGBMRegressor(n_estimators=1, min_samples_leaf=20, n_jobs=1)
    assert model.fit(pd.DataFrame({"side": side}).astype(dtype), side, weights).ensemble_.leaf_count == leaves


def test_subtraction_equals_building_every_histogram():
    X, signal = mixed_table(30_000, 13)
    model = LightGBMRegressor(n_estimators=4, max_leaves=300)
    subtracted = model.fit(X, signal).predict(X)
    np.testing.assert_array_equal(model.set_params(subtract_histograms=False).fit(X, signal).predict(X), subtracted)


def test_byte_columns_and_lists_give_the_same_model():
    X, signal = mixed_table(30_000, 13)
    model = XGBoostRegressor(n_estimators=5, colsample=0.8, colsample_bynode=0.6)
    dense = model.fit(X, signal).predict(X)
    sparse = scipy.sparse.csr_array(X)
    np.testing.assert_array_equal(model.fit(sparse, signal).predict(sparse), dense)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"subsample": 0.5, "colsample": 0.5},
        {"max_bins": 256},
        {"max_bins": None},
        {"tree_method": "exact", "min_split_gain": 9, "subsample": 0.8},
        {"tree_method": "approx"},
    ],
)
def test_scores_kept_while_growing_equal_predictions(parameters):
    X, signal = mixed_table(40_000, 6)
    model = XGBoostRegressor(n_estimators=4, **parameters).fit(X[:35_000], signal[:35_000], validation=(X, signal))
    assert model.validation_losses_[-1] == pytest.approx(np.mean((model.predict(X) - signal) ** 2) / 2, rel=1e-12)


def test_a_tree_without_limits_fits_every_row():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    y = random.normal(size=3000)
    model = XGBoostRegressor(n_estimators=1, learning_rate=1, max_depth=None, max_bins=None, reg_lambda=0).fit(X, y)
    assert model.ensemble_.leaf_count == 3000
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)
