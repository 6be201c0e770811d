import tracemalloc

import catboost
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from reference_impls import CatBoostClassifier, CatBoostRegressor
from reference_impls.oblivious import cpu_scorer
from reference_impls.oblivious.ordered_boosting import prefixes
from reference_impls.oblivious.ordered_target_statistics import TargetStatistics

QUIET = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}
PLAIN = {"n_estimators": 30, "learning_rate": 0.1, "reg_lambda": 1, "random_strength": 0}


def statistics(kind, codes, y):
    return TargetStatistics(kind, [0], codes.reshape(-1, 1).astype(float), y, None, np.random.default_rng(0))


@given(st.integers(0, 10_000), st.integers(2, 4))
def test_an_ordered_statistic_knows_only_the_rows_before_it(seed, classes):
    random = np.random.default_rng(seed)
    codes = random.integers(0, 5, 60)
    order = random.permutation(60).astype(np.uint32)
    y = np.append(random.integers(0, classes, 59), classes - 1).astype(np.int32)
    bins = statistics("ordered", codes, y).bins((0,), order)
    for place, row in enumerate(order):
        earlier = y[order[:place]][codes[order[:place]] == codes[row]]
        expected = [
            15 * ((earlier > bar).sum() + prior) / (len(earlier) + 1)
            for bar in range(classes - 1)
            for prior in (0, 0.5, 1)
        ]
        assert list(bins[:-1, row]) == [int(value) for value in expected]


@pytest.mark.parametrize(
    ("kind", "leaks"), [("greedy", True), ("smoothed", True), ("holdout", False), ("ordered", False)]
)
def test_which_statistics_leak_a_rows_own_label(kind, leaks):
    """An identifier says nothing, so only a leak can make it look useful."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"id": pd.Categorical(np.arange(2000)), "x": random.normal(size=2000)})
    y = X["x"] + random.normal(size=2000) > 0
    model = CatBoostClassifier(n_estimators=30, learning_rate=0.3, max_depth=2, target_statistics=kind).fit(X, y)
    assert (model.feature_importances_[0] > 0.9) if leaks else (model.feature_importances_[0] == 0)


@given(st.integers(2, 10**7))
def test_each_row_is_judged_by_a_model_of_earlier_rows_only(rows):
    bodies, tails = zip(*prefixes(rows), strict=True)
    assert bodies[1:] == tails[:-1]
    assert tails[-1] == rows
    assert all(body < tail <= 2 * body for body, tail in prefixes(rows))


def interacting(rows=6000):
    random = np.random.default_rng(0)
    a, b, c = random.integers(0, 25, (3, rows))
    signal = 1.5 * random.normal(size=(25, 25))[a, b] + random.normal(size=25)[c]
    X = pd.DataFrame({"a": a, "b": b, "c": c}).astype("category").assign(x=random.normal(size=rows))
    return X, (signal + X["x"] + random.logistic(size=rows) > 0).to_numpy()


@pytest.mark.parametrize(
    "settings",
    [{"max_ctr_complexity": 1}, {"max_ctr_complexity": 2}, {"max_ctr_complexity": 2, "boosting_type": "Ordered"}],
    ids=str,
)
def test_loss_is_within_two_percent_of_the_official_over_seeds(settings):
    X, y = interacting()
    shared = {"n_estimators": 60, "learning_rate": 0.15, "max_depth": 4, "boosting_type": "Plain", **settings}
    official = {**QUIET, "cat_features": ("a", "b", "c"), "bootstrap_type": "No", "leaf_estimation_iterations": 1}

    def loss(kind, **extra):
        models = [kind(random_state=seed, **shared, **extra).fit(X[:4000], y[:4000]) for seed in range(3)]
        return np.mean([log_loss(y[4000:], model.predict_proba(X[4000:])) for model in models])

    assert loss(CatBoostClassifier) == pytest.approx(loss(catboost.CatBoostClassifier, **official), rel=0.02)


def test_combinations_find_an_interaction_and_name_it():
    X, y = interacting()
    alone, combined = (CatBoostClassifier(max_ctr_complexity=size, **PLAIN).fit(X[:4000], y[:4000]) for size in (1, 2))
    assert combined.score(X[4000:], y[4000:]) > alone.score(X[4000:], y[4000:]) + 0.03
    assert any("of a × b" in combined.tree_as_text(index) for index in range(30))


def test_missing_values_weights_and_leaf_steps_match(levels):
    X, fresh, signal = levels
    random = np.random.default_rng(1)
    X[random.random(X.shape) < 0.15] = fresh[random.random(fresh.shape) < 0.15] = np.nan
    weights = random.uniform(0.5, 1.5, len(X))
    weights /= weights.mean()  # CatBoost scales λ by the mean weight
    shared = {**PLAIN, "max_depth": 4, "leaf_estimation_iterations": 3, "boost_from_average": False}
    theirs = catboost.CatBoostClassifier(**shared, **QUIET, bootstrap_type="No", leaf_estimation_backtracking="No")
    theirs.fit(X, signal > 0.5, sample_weight=weights)
    ours = CatBoostClassifier(**shared).fit(X, signal > 0.5, weights)
    np.testing.assert_allclose(ours.decision_function(fresh), theirs.predict(fresh, "RawFormulaVal"), atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"boosting_type": "Ordered"}, {"target_statistics": "holdout"}], ids=str)
def test_scores_kept_while_growing_equal_predictions(settings):
    X, y = interacting()
    X = X.assign(two=pd.Categorical(np.where(X["x"] > 1, None, y)), a=X["a"].where(X["x"] > -1))
    model = CatBoostRegressor(n_estimators=8, max_ctr_complexity=3, subsample=0.7, colsample=0.8, **settings)
    model.fit(X[:300], y[:300] + X["x"][:300], validation=(X, y))
    assert model.validation_losses_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2, rel=1e-9)


def test_threads_and_layout_change_nothing():
    random = np.random.default_rng(0)
    X = np.hstack([random.normal(size=(30_000, 50)), random.poisson(0.03, (30_000, 30))])
    y = np.digitize(X[:, 0] * X[:, 49] + 2 * X[:, -1] + random.normal(size=len(X)), [-1, 1])
    one, three, sparse = (
        CatBoostClassifier(n_estimators=3, random_strength=0, n_jobs=threads).fit(table, y).predict_proba(X)
        for threads, table in [(1, X), (3, X), (2, scipy.sparse.csr_array(X))]
    )
    np.testing.assert_allclose([three, sparse], [one, one], rtol=1e-12)


@pytest.mark.parametrize("parameters", [{"max_depth": None}, {"max_depth": 17}, {"min_split_gain": 1}], ids=str)
def test_what_a_symmetric_tree_cannot_do_is_refused(levels, parameters):
    X, _, y = levels
    with pytest.raises(ValueError, match=next(iter(parameters))):
        CatBoostRegressor(**parameters).fit(X, y)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("max_bins", [255, 700])
def test_listed_bundled_and_wide_features_are_scored_and_routed_as_byte_columns_are(threads, max_bins):
    random = np.random.default_rng(0)
    X = np.hstack([np.eye(30)[random.integers(30, size=9000)], random.normal(size=(9000, 4))])
    X[:, -1] *= random.random(9000) < 0.1
    X[random.random(9000) < 0.05, -2] = np.nan
    y = 3 * X[:, :30] @ random.normal(size=30) + 5 * X[:, -1] + X[:, -3] + 4 * np.isnan(X[:, -2])
    model = CatBoostRegressor(n_estimators=12, learning_rate=0.5, max_bins=max_bins, random_strength=0)
    dense = model.set_params(n_jobs=1).fit(X, y).predict(X)
    sparse = scipy.sparse.csr_array(X)
    model.set_params(n_jobs=threads).fit(sparse, y, validation=(sparse, y))
    assert np.allclose(model.predict(X), dense, atol=1e-9)
    assert model.validation_losses_[-1] == pytest.approx(np.mean((dense - y) ** 2) / 2)


@pytest.mark.parametrize("values", [254, 255, 256, 257])
def test_a_feature_that_just_fills_a_byte_is_routed_as_it_is_predicted(values):
    random = np.random.default_rng(0)
    X = random.integers(values, size=(5000, 2)).astype(float)
    X[random.random(X.shape) < 0.1] = values - 1
    y = X.sum(axis=1) / values
    model = CatBoostRegressor(n_estimators=20, learning_rate=0.3, max_bins=None).fit(X, y, validation=(X, y))
    assert model.validation_losses_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2)
    assert model.score(X, y) > 0.99


@pytest.mark.alone
def test_threads_that_build_lists_leave_those_that_build_statistics_alone():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(20_000, 20)) * (random.random((20_000, 20)) < 0.05)
    codes = random.integers(30, size=(20_000, 4))
    frame = pd.DataFrame(np.hstack([numbers, codes])).astype(dict.fromkeys(range(20, 24), "category"))
    y = numbers[:, 0] + random.normal(size=30)[codes].sum(axis=1)
    one, *others = (
        CatBoostRegressor(n_estimators=60, n_jobs=threads).fit(frame, y).predict(frame) for threads in (1, 2, 2, 3)
    )
    assert np.abs(np.array(others) - one).max() < 1e-9


def test_validation_rows_that_change_how_a_feature_is_stored_do_not_change_the_model():
    """With a missing value, 256 bins no longer fit a byte. The permutations hold no validation rows, so theirs do."""
    X = np.random.default_rng(0).integers(256, size=(5000, 3)).astype(float)
    y = X @ [3, 2, 1]
    held_out = np.array([[np.nan, 0, 0]])
    model = CatBoostRegressor(n_estimators=5, max_bins=256, boosting_type="Ordered")
    alone = model.fit(X, y).predict(X)
    assert np.array_equal(model.fit(X, y, validation=(held_out, y[:1])).predict(X), alone)


def test_holdout_statistics_leave_a_row_with_weight_to_learn_from():
    X = pd.DataFrame({"kind": list("abc") * 4})
    y = np.arange(12.0)
    for row in range(6):
        model = CatBoostRegressor(target_statistics="holdout", n_estimators=1, n_jobs=1).fit(X, y, y == row)
        assert model.predict(X) == pytest.approx(np.full(12, row))


@pytest.mark.parametrize("boosting_type", ["Plain", "Ordered"])
def test_sums_that_are_not_kept_give_the_same_trees(monkeypatch, boosting_type):
    X, y = interacting(300)
    y = y + (X["x"] > 1) * 1
    model = CatBoostClassifier(n_estimators=3, max_depth=4, max_ctr_complexity=2, boosting_type=boosting_type, n_jobs=1)
    expected = model.fit(X, y).predict_proba(X)
    for places in (0, 400):
        monkeypatch.setattr(cpu_scorer, "_places_to_keep", lambda *_, places=places: places)
        np.testing.assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-9)


def test_memory_does_not_grow_with_the_square_of_the_classes():
    X, _ = interacting(120)
    model = CatBoostClassifier(n_estimators=1, n_jobs=1).fit(X, np.arange(120) % 3)
    tracemalloc.start()
    try:
        model.fit(X, np.arange(120) % 60)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * 2**20  # keeping every sum would take 270 MiB
