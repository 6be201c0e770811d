import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from reference_impls import GBDTClassifier, GBDTRegressor

SHARED = {"n_estimators": 50, "min_samples_leaf": 20}


@pytest.fixture
def continuous(levels):
    X, fresh, signal = levels
    return X + np.random.default_rng(1).random(X.shape, np.float32), fresh, signal


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_regression_matches_scikit_learn(continuous, loss, weighted):
    X, fresh, y = continuous
    weights = np.random.default_rng(2).uniform(0.5, 2, len(y)).astype(np.float32) if weighted else None
    ours = GBDTRegressor(loss=loss, **SHARED).fit(X, y, weights)
    theirs = GradientBoostingRegressor(loss=loss, random_state=0, **SHARED).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(fresh), theirs.predict(fresh), atol=1e-5)


def test_absolute_error_matches_scikit_learn_where_splits_do_not_tie(continuous):
    X, fresh, y = continuous
    weights = np.random.default_rng(2).uniform(0.5, 2, len(y)).astype(np.float32)
    ours = GBDTRegressor(loss="absolute_error", **SHARED).fit(X, y, weights)
    theirs = GradientBoostingRegressor(loss="absolute_error", random_state=0, **SHARED).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(fresh), theirs.predict(fresh), atol=1e-5)


@pytest.mark.parametrize("edges", [[0.5], [0, 1.5]])
def test_best_first_classification_matches_scikit_learn(continuous, edges):
    X, fresh, signal = continuous
    y = np.digitize(signal, edges)
    weights = np.random.default_rng(2).uniform(0.5, 2, len(X)).astype(np.float32)
    ours = GBDTClassifier(max_leaves=5, **SHARED).fit(X, y, weights)
    theirs = GradientBoostingClassifier(max_leaf_nodes=5, random_state=0, **SHARED).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(fresh), theirs.predict_proba(fresh), atol=1e-5)


@pytest.mark.parametrize(("loss", "is_robust"), [("squared_error", False), ("absolute_error", True), ("huber", True)])
def test_robust_losses_ignore_wild_targets(levels, loss, is_robust):
    X, _, y = levels
    spoiled = np.where(np.arange(len(y)) % 40 == 0, 1000, y)
    model = GBDTRegressor(loss=loss, subsample=0.8, **SHARED).fit(X, spoiled)
    assert (np.abs(model.predict(X) - y).mean() < 1) == is_robust
