"""The official XGBoost as the oracle, on training rows and on fresh ones."""

import numpy as np
import pandas as pd
import pytest
import xgboost

from reference_impls import XGBoostClassifier, XGBoostRegressor

TOLERANCE = 1e-5
SHARED = {"n_estimators": 50, "max_depth": 3, "learning_rate": 0.1, "min_child_weight": 5.01}
OFFICIAL_NAMES = {"min_split_gain": "gamma"}


def largest_difference(task, X, signal, tables, weights=None, **parameters):
    parameters = SHARED | parameters
    official = {OFFICIAL_NAMES.get(name, name): value for name, value in parameters.items()}
    official["enable_categorical"] = isinstance(X, pd.DataFrame)
    if task == "regression":
        ours = XGBoostRegressor(**parameters).fit(X, signal, weights).predict
        theirs = xgboost.XGBRegressor(**official).fit(X, signal, sample_weight=weights)
    else:
        y = np.digitize(signal, [0.5] if task == "binary" else [0, 1.5])
        ours = XGBoostClassifier(**parameters).fit(X, y, weights).decision_function
        theirs = xgboost.XGBClassifier(**official).fit(X, y, sample_weight=weights)
    return max(np.abs(ours(table) - theirs.predict(table, output_margin=True)).max() for table in tables)


@pytest.fixture(params=["regression", "binary", "multiclass"])
def task(request):
    return request.param


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"reg_alpha": 1.5},
        {"reg_lambda": 0, "min_split_gain": 1e-3},  # XGBoost's float32 gains can't rank smaller ones
        {"reg_lambda": 20},
        {"min_split_gain": 2.0},
        {"max_leaves": 5},
    ],
    ids=str,
)
def test_raw_scores_match(task, levels, parameters):
    X, fresh, signal = levels
    assert largest_difference(task, X, signal, [X, fresh], **parameters) < TOLERANCE


def test_missing_values_take_the_same_learned_direction(task, levels):
    X, fresh, signal = levels
    random = np.random.default_rng(1)
    X[random.random(X.shape) < 0.15] = fresh[random.random(fresh.shape) < 0.15] = np.nan
    assert largest_difference(task, X, signal, [X, fresh]) < TOLERANCE


def test_weights_match(task, levels):
    X, fresh, signal = levels
    weights = np.random.default_rng(2).uniform(0.2, 3, len(X))
    assert largest_difference(task, X, signal, [X, fresh], weights) < TOLERANCE


def categorical_table(count, missing):
    random = np.random.default_rng(count)
    codes = random.integers(0, count, 6000)
    number = random.integers(1, 30, 6000)
    signal = (random.normal(size=count)[codes] + number / 10 + random.normal(size=6000)).astype(np.float32)
    codes[random.random(6000) < missing] = -1
    return pd.DataFrame({"c": pd.Categorical.from_codes(codes, range(count)), "x": number}), signal


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("count", [3, 12, 100, 300])
def test_by_default_each_category_is_tried_against_the_rest(task, count, missing):
    frame, signal = categorical_table(count, missing)
    weights = np.random.default_rng(0).uniform(0.5, 2, 5000)  # or two categories with the same class counts would tie
    assert largest_difference(task, frame[:5000], signal[:5000], [frame], weights, n_estimators=20) < TOLERANCE


@pytest.mark.parametrize("parameters", [{}, {"reg_alpha": 1.5, "reg_lambda": 10}, {"min_child_weight": 30.5}], ids=str)
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("count", [3, 12, 100, 300])
def test_partitions_of_categories_match(count, missing, parameters):
    frame, signal = categorical_table(count, missing)
    settings = {"n_estimators": 20, "max_cat_to_onehot": 4, **parameters}
    assert largest_difference("regression", frame[:5000], signal[:5000], [frame], **settings) < TOLERANCE


@pytest.mark.parametrize(("hessian", "margin"), [("error", 2), ("doubled", 2.25), ("friedman", 3)])
def test_each_softmax_hessian_worked_by_hand(hessian, margin):
    """With p = 1/3, a row's own class gets (2/3) / h and each other class gets −(1/3) / h."""
    X = [[0], [1], [2]]
    model = XGBoostClassifier(
        n_estimators=1, learning_rate=1, reg_lambda=0, min_child_weight=0, softmax_hessian=hessian
    )
    scores = model.fit(X, [0, 1, 2]).decision_function(X)
    assert scores[0, 0] - scores[0, 1] == pytest.approx(margin)


def test_the_comparison_can_fail(levels):
    X, fresh, signal = levels
    assert largest_difference("regression", X, signal, [fresh], subsample=0.5) > 0.01


def test_two_stumps_worked_by_hand():
    X = np.array([[1.0], [2], [3], [4]])
    y = [2, 3, 6, 8]
    model = XGBoostRegressor(n_estimators=2, max_depth=1, learning_rate=1).fit(X, y)
    assert model.predict(X) == pytest.approx([2.8125, 2.8125, 5.8125, 7.125])
    assert model.ensemble_.nodes["gain"][model.ensemble_.roots] == pytest.approx([13.5, 2.296875])


@pytest.mark.parametrize(("threshold", "leaves"), [(13.4, 2), (13.5, 2), (13.6, 1)])
def test_gain_has_no_factor_of_a_half(threshold, leaves):
    model = XGBoostRegressor(n_estimators=1, max_depth=1, min_split_gain=threshold)
    assert model.fit([[1.0], [2], [3], [4]], [2, 3, 6, 8]).ensemble_.leaf_count == leaves


@pytest.mark.parametrize("parameters", [{}, {"min_split_gain": 3.0}], ids=str)
@pytest.mark.parametrize("missing", [0, 0.15])
def test_the_exact_method_matches_on_continuous_values(task, levels, parameters, missing):
    X, _, signal = levels
    random = np.random.default_rng(3)
    X += random.random(X.shape, np.float32)
    X[random.random(X.shape) < missing] = np.nan
    fresh = X + random.normal(scale=0.3, size=X.shape).astype(np.float32)
    tables = [X] if missing else [X, fresh]  # past the last value of a node, XGBoost goes with the missing ones
    assert largest_difference(task, X, signal, tables, tree_method="exact", **parameters) < TOLERANCE


@pytest.mark.parametrize(("method", "expected"), [("exact", [0, 10, 11, 2]), ("hist", [5.75] * 4)])
def test_pruning_keeps_a_weak_split_above_strong_ones(method, expected):
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = XGBoostRegressor(n_estimators=1, learning_rate=1, reg_lambda=0, min_split_gain=5, tree_method=method)
    assert model.fit(X, [0, 10, 11, 2]).predict(X) == pytest.approx(expected)


def test_approximate_cuts_follow_the_hessians():
    """Once the easy rows are settled, a few bins can be spent where the classes meet."""
    x = np.linspace(0, 1, 4000)[:, np.newaxis]
    y = x[:, 0] > 0.3141
    errors = {
        method: 1 - XGBoostClassifier(max_bins=4, tree_method=method).fit(x, y).score(x, y)
        for method in ("hist", "approx")
    }
    assert errors["approx"] < 0.005 < 0.05 < errors["hist"]
