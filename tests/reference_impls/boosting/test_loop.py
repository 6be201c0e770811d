import numpy as np
import pytest

from reference_impls import CatBoostClassifier, GBDTRegressor, LightGBMClassifier, XGBoostClassifier, XGBoostRegressor


@pytest.mark.parametrize("edges", [[0.5], [0, 1.5]])
def test_early_stopping_keeps_exactly_the_best_rounds(levels, edges):
    X, fresh, signal = levels
    y = np.digitize(signal, edges)
    stopped = XGBoostClassifier(n_estimators=500, early_stopping_rounds=7)
    stopped.fit(X[:400], y[:400], validation=(X[400:], y[400:]))
    assert stopped.n_estimators_ == stopped.validation_losses_.argmin() + 1 == len(stopped.validation_losses_) - 7
    plain = XGBoostClassifier(n_estimators=stopped.n_estimators_).fit(X[:400], y[:400])
    np.testing.assert_array_equal(stopped.predict_proba(fresh), plain.predict_proba(fresh))


@pytest.mark.parametrize("sampling", [{"subsample": 0.5}, {"colsample": 0.5}])
def test_sampling_follows_the_seed(levels, sampling):
    X, _, y = levels
    first, again, other = (XGBoostRegressor(random_state=s, **sampling).fit(X, y).predict(X) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 0.01


def test_a_tree_sees_its_share_of_rows_and_features(levels):
    X, _, y = levels
    trees = XGBoostRegressor(n_estimators=40, subsample=0.25, colsample=0.5).fit(X, y).ensemble_
    assert trees.nodes["cover"][trees.roots].mean() == pytest.approx(150, rel=0.05)
    assert max(len(set(tree) - {-1}) for tree in np.split(trees.nodes["feature"], trees.roots[1:])) == 2


def test_zero_weight_equals_leaving_the_row_out(levels):
    X, fresh, y = levels
    kept = np.arange(len(X)) % 3 > 0
    weighted = XGBoostRegressor(max_bins=8).fit(X, np.where(kept, y, 1e6), kept)
    np.testing.assert_allclose(
        weighted.predict(fresh), XGBoostRegressor(max_bins=8).fit(X[kept], y[kept]).predict(fresh)
    )


def test_one_huge_weight_does_not_block_a_split():
    x = np.resize([-1.0, 1.0], 1000)
    weights = np.r_[1e6, np.ones(999)]
    model = XGBoostRegressor(n_estimators=1, max_depth=1, learning_rate=1, reg_lambda=0).fit(x[:, None], x, weights)
    np.testing.assert_allclose(model.predict(x[:, None]), x, atol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1e-5, 0), (1e12, 0), (1, 1e9)])
def test_the_target_may_have_any_scale(levels, scale, shift):
    X, _, y = levels
    model = XGBoostRegressor(n_estimators=10, max_depth=3, min_child_weight=20)
    expected = model.fit(X, y).predict(X)
    moved = model.fit(X, y.astype(float) * scale + shift).predict(X)
    np.testing.assert_allclose((moved - shift) / scale, expected, atol=1e-4)


def test_overflow_is_an_error_not_a_model(levels):
    X, _, y = levels
    with pytest.raises(ValueError, match="overflowed"):
        XGBoostRegressor().fit(X, y.astype(float) * 1e60)


@pytest.mark.parametrize(("sampling", "on_a_level", "in_a_tree"), [("bylevel", 2, 8), ("bynode", 8, 8)])
def test_features_are_sampled_for_each_level_or_node(sampling, on_a_level, in_a_tree):
    X = np.random.default_rng(0).normal(size=(4000, 8))
    model = XGBoostRegressor(n_estimators=20, max_depth=7, **{f"colsample_{sampling}": 0.25}).fit(X, X.sum(axis=1))
    by_level = []
    by_tree = []
    for index in range(20):
        nodes = model.ensemble_.tree(index).nodes
        level = np.array([0])
        by_tree.append(len(set(nodes["feature"]) - {-1}))
        while len(level := level[nodes["left"][level] >= 0]):
            by_level.append(len(set(nodes["feature"][level])))
            level = np.concatenate([nodes["left"][level], nodes["left"][level] + 1])
    assert (max(by_level), max(by_tree)) == (on_a_level, in_a_tree)


@pytest.mark.parametrize("kind", [XGBoostClassifier, LightGBMClassifier, CatBoostClassifier])
@pytest.mark.parametrize("total", [1, 1e-60])
def test_weights_that_are_shares_give_the_model_of_weights_that_average_one(levels, kind, total):
    X, fresh, signal = levels
    weights = np.resize([0.5, 1.5], len(X))
    model = kind(n_estimators=3, n_jobs=1)
    expected = model.fit(X, signal > 0, weights).predict_proba(fresh)
    shares = weights * total / len(X)
    np.testing.assert_allclose(model.fit(X, signal > 0, shares).predict_proba(fresh), expected, atol=1e-6)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
def test_a_round_without_rows_adds_nothing(loss):
    X = np.arange(20.0)[:, np.newaxis]
    trees = GBDTRegressor(n_estimators=12, loss=loss, subsample=0.02, n_jobs=1).fit(X, X[:, 0] ** 2).ensemble_
    is_empty = trees.nodes["cover"] == 0
    assert is_empty.any()
    assert not trees.values[is_empty].any()


@pytest.mark.parametrize("kind", [XGBoostClassifier, CatBoostClassifier])
@pytest.mark.parametrize(
    "sampling",
    [{"subsample": 1e-12}, {"row_sampler": lambda g, h, random: np.arange(len(g)) == 0}],
    ids=["few", "custom"],
)
def test_a_fit_whose_samples_never_hold_any_weight_is_refused(levels, kind, sampling):
    X, _, signal = levels
    with pytest.raises(ValueError, match="No round's sample held a row"):
        kind(n_estimators=2, n_jobs=1, **sampling).fit(X, signal > 0, np.arange(len(X)) > 0)
