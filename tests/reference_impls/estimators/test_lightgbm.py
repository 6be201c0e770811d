import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from reference_impls import LightGBMClassifier, LightGBMRegressor
from reference_impls.boosting import tree_methods
from reference_impls.boosting.sampling.goss import GOSS


def official(**parameters):
    return lightgbm.LGBMRegressor(min_data_in_bin=1, feature_pre_filter=False, n_jobs=1, verbosity=-1, **parameters)


@pytest.mark.parametrize("missing", [0, 0.15])
def test_the_defaults_match_the_official_ones(levels, missing):
    X, _, y = levels
    random = np.random.default_rng(1)
    X[random.random(X.shape) < missing] = np.nan
    difference = LightGBMRegressor().fit(X, y).predict(X) - official().fit(X, y).predict(X)
    assert np.abs(difference).max() < 1e-5


@pytest.mark.parametrize("penalties", [{"reg_lambda": 10}, {"reg_alpha": 1.5}], ids=str)
def test_weights_and_each_penalty_match(levels, penalties):
    X, _, y = levels
    weights = np.random.default_rng(2).uniform(0.2, 3, len(X))
    settings = {"n_estimators": 20, "max_depth": 2, "min_child_weight": 20.5, **penalties}
    ours = LightGBMRegressor(**settings, min_samples_leaf=1).fit(X, y, weights)
    theirs = official(**settings, min_child_samples=0).fit(X, y, weights)
    assert np.abs(ours.predict(X) - theirs.predict(X)).max() < 1e-5


@pytest.mark.parametrize("count", [3, 12, 60])
@pytest.mark.parametrize("settings", [{}, {"cat_smooth": 30, "cat_l2": 2, "min_data_per_group": 25}], ids=str)
def test_categorical_splits_match(count, settings):
    random = np.random.default_rng(count)
    codes = random.integers(0, count, 6000)
    number = random.integers(1, 30, 6000)
    y = (random.normal(size=count)[codes] + number / 10 + random.normal(size=6000)).astype(np.float32)
    frame = pd.DataFrame({"c": pd.Categorical(codes), "x": number})
    settings = {"n_estimators": 20, "max_depth": 2, **settings}
    ours = LightGBMRegressor(**settings).fit(frame, y)
    theirs = official(**settings).fit(frame, y)
    assert np.abs(ours.predict(frame) - theirs.predict(frame)).max() < 1e-5


def test_categorical_splits_match_in_classification():
    random = np.random.default_rng(0)
    codes = random.integers(0, 60, 6000)
    y = random.normal(size=60)[codes] + random.logistic(size=6000) > 0
    frame = pd.DataFrame({"c": pd.Categorical(codes), "x": random.integers(1, 30, 6000)})
    settings = {"n_estimators": 20, "max_depth": 2, "cat_smooth": 90, "min_child_weight": 5.01}
    theirs = lightgbm.LGBMClassifier(**settings, min_child_samples=0, n_jobs=1, verbosity=-1).fit(frame, y)
    ours = LightGBMClassifier(**settings, min_samples_leaf=1).fit(frame, y)
    assert np.abs(ours.decision_function(frame) - theirs.predict(frame, raw_score=True)).max() < 1e-5


def test_a_bag_of_rows_serves_for_its_frequency(levels):
    X, _, y = levels
    trees = LightGBMRegressor(n_estimators=6, subsample=0.5, subsample_freq=3).fit(X, y).ensemble_
    bags = trees.nodes["cover"][trees.roots].round()
    assert list(bags) == [bags[0]] * 3 + [bags[3]] * 3
    assert bags[0] != bags[3]


@given(st.integers(0, 1000), st.sampled_from([2, 10**6]))
def test_goss_keeps_the_largest_gradients_and_the_total_weight(seed, distinct):
    random = np.random.default_rng(seed)
    gradients = random.integers(-distinct, distinct, (1, 20_000, 2)).astype(np.float32)
    factors = GOSS(a=0.2, b=0.1).row_weights(gradients, None, random)
    sizes = np.abs(gradients[0, :, 0])
    assert (factors == 1).sum() == 4000
    assert sizes[factors == 1].min() >= sizes[factors != 1].max()
    assert set(factors) == {0, 1, 8}
    assert factors.mean() == pytest.approx(1, rel=0.08)
    assert np.flatnonzero(factors == 1).mean() == pytest.approx(10_000, rel=0.05)


def test_goss_is_as_accurate_as_the_official_over_seeds():
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 8))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + random.normal(size=len(X))

    def error(kind):
        models = [kind(data_sample_strategy="goss", random_state=seed).fit(X[:20_000], y[:20_000]) for seed in range(3)]
        return np.mean([(model.predict(X[20_000:]) - y[20_000:]) ** 2 for model in models])

    assert error(LightGBMRegressor) == pytest.approx(error(official), rel=0.02)


@pytest.fixture
def widths(monkeypatch):
    """The number of byte columns of each table that trees were grown on."""
    seen = []
    grower = tree_methods.TableGrower
    monkeypatch.setattr(
        tree_methods,
        "TableGrower",
        lambda table, *rest: seen.append(table.data.by_row.shape[1]) or grower(table, *rest),
    )
    return seen


def one_hot(seed, rows=3000):
    random = np.random.default_rng(seed)
    X = np.hstack([np.eye(count)[random.integers(0, count, rows)] for count in (12, 30)])
    X = np.where(X > 0, random.choice([-2, 1, 3, np.nan], X.shape[1]), 0)
    return X, random.normal(size=rows) + np.nan_to_num(X) @ random.normal(size=42)


@given(
    st.integers(0, 1000), st.sampled_from(["count", "degree"]), st.booleans(), st.booleans(), st.sampled_from([1, 0.5])
)
def test_bundling_without_conflicts_changes_no_prediction(seed, order, skip_zeros, as_sparse, colsample):
    X, y = one_hot(seed, rows=600)
    X[:, -3:] = np.random.default_rng(seed).poisson([0.1, 0.2, 3], (600, 3))
    table = scipy.sparse.csr_array(X) if as_sparse else X
    shared = {"n_estimators": 4, "colsample": colsample, "min_samples_leaf": 3}
    bundled = LightGBMRegressor(bundle_order=order, skip_zeros=skip_zeros, **shared).fit(table, y)
    plain = LightGBMRegressor(enable_bundle=False, skip_zeros=False, **shared).fit(X, y)
    np.testing.assert_array_equal(bundled.predict(X), plain.predict(X))


def test_one_hot_groups_fold_into_one_column_each(widths):
    X, y = one_hot(0)
    for switches in ({}, {"enable_bundle": False}, {"enable_bundle": False, "skip_zeros": False}):
        LightGBMRegressor(n_estimators=1, **switches).fit(X, y)
    assert widths == [2, 0, 42]


def test_a_conflict_rate_bundles_features_that_seldom_collide(widths):
    random = np.random.default_rng(0)
    X = scipy.sparse.csr_array((random.random((20_000, 20)) < 0.01).astype(float))
    y = X @ random.normal(size=20)
    scores = [LightGBMRegressor(max_conflict_rate=rate, skip_zeros=False).fit(X, y).score(X, y) for rate in (0, 0.05)]
    assert widths[0] > 5
    assert widths[1] == 1
    assert scores[0] > scores[1] > 0.9
