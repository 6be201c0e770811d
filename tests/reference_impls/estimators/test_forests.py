import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.stats import kstest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reference_impls import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    CARTClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RandomTreesEmbedding,
)


@pytest.fixture
def table():
    """Training and held-out halves, with missing values and a category."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(4000, 4)), columns=list("abcd")).assign(kind=random.integers(0, 12, 4000))
    signal = (X["a"] + X["b"] * X["c"] + X["kind"] % 2 + random.normal(size=4000) / 2).to_numpy()
    X = X.assign(a=X["a"].mask(random.random(4000) < 0.1), kind=X["kind"].astype("category"))
    return X[:2000], signal[:2000], X[2000:], signal[2000:]


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor, BaggingRegressor])
def test_only_the_seed_decides_the_forest(table, kind):
    X, y, fresh, _ = table
    one, three, other = (
        kind(n_estimators=7, colsample=0.8, n_jobs=threads, random_state=seed).fit(X, y).predict(fresh).tobytes()
        for threads, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert one == three != other


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("settings", [{"max_bins": 32}, {"criterion": "entropy"}, {"voting": "hard"}], ids=str)
def test_a_variant_is_as_accurate_and_its_out_of_bag_score_tells_so(table, kind, settings):
    X, y, fresh, fresh_y = table
    plain, variant = (kind(bootstrap=True, oob_score=True, **options).fit(X, y > 0.5) for options in ({}, settings))
    assert variant.score(fresh, fresh_y > 0.5) == pytest.approx(plain.score(fresh, fresh_y > 0.5), abs=0.015)
    assert variant.oob_score_ == pytest.approx(variant.score(fresh, fresh_y > 0.5), abs=0.025)
    assert variant.oob_score_ > 0.8


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize("max_bins", [None, 16])
def test_rows_are_predicted_into_the_leaves_that_they_grew(table, kind, max_bins):
    X, y, _, _ = table
    X = X.assign(d=X["d"].mask(X["d"] > 1, np.inf).mask(X["d"] < -2, -np.inf))
    model = kind(n_estimators=1, bootstrap=False, max_features=2, min_samples_leaf=3, max_bins=max_bins).fit(X, y)
    leaves = pd.Series(y).groupby(model.predict(X))
    np.testing.assert_allclose(leaves.mean(), leaves.mean().index)
    assert leaves.size().min() >= 3


def test_a_row_is_out_of_bag_for_one_tree_in_e_and_never_votes_on_itself():
    X = np.arange(5000.0).reshape(-1, 1)
    y = np.random.default_rng(0).normal(size=5000)
    model = RandomForestRegressor(n_estimators=1, oob_score=True).fit(X, y)
    unseen = ~np.isnan(model.oob_prediction_)
    assert unseen.mean() == pytest.approx(1 / np.e, abs=0.02)
    np.testing.assert_array_equal(unseen, model.predict(X) != y)


def test_hard_votes_are_counted_and_soft_ones_averaged(table):
    X, y, fresh, _ = table
    hard, soft = (
        RandomForestClassifier(n_estimators=4, max_depth=2, voting=voting).fit(X, y > 0).predict_proba(fresh)
        for voting in ("hard", "soft")
    )
    assert set(hard.ravel()) <= {0, 0.25, 0.5, 0.75, 1}
    assert not set(soft.ravel()) & {0, 1}


def test_each_node_draws_its_features_and_goes_on_past_constant_ones():
    X = np.column_stack([np.arange(200), np.random.default_rng(0).random(200), np.zeros((200, 2))])
    trees = RandomForestClassifier(n_estimators=400, max_features=1, max_depth=1).fit(X, X[:, 0] > 99).ensemble_
    assert np.bincount(trees.nodes["feature"][trees.roots], minlength=4) == pytest.approx([200, 200, 0, 0], abs=35)


def test_random_thresholds_are_even_over_the_values_not_over_the_rows():
    x = np.linspace(0, 1, 500) ** 4
    trees = ExtraTreesRegressor(n_estimators=300, max_depth=1).fit(x.reshape(-1, 1), x).ensemble_
    assert kstest(trees.nodes["threshold"][trees.roots], "uniform").pvalue > 0.01


def test_rows_without_weight_play_no_part(table):
    X, y, fresh, _ = table
    weighted = RandomForestRegressor(n_estimators=3).fit(X, y, np.arange(2000) < 1500)
    np.testing.assert_array_equal(
        weighted.predict(fresh), RandomForestRegressor(n_estimators=3).fit(X[:1500], y[:1500]).predict(fresh)
    )


def test_the_embedding_marks_one_leaf_of_each_tree_and_keeps_neighbours_together():
    X = np.linspace(0, 1, 300).reshape(-1, 1)
    embedding = RandomTreesEmbedding(n_estimators=40, max_depth=3)
    coded = embedding.fit_transform(scipy.sparse.csr_array(X))
    assert scipy.sparse.issparse(coded)
    assert (set(coded.sum(axis=1)), coded.sum(axis=0).min() > 0) == ({40}, True)
    assert len(set(embedding.get_feature_names_out())) == coded.shape[1]
    shared = (coded @ coded.T).toarray()[150]
    assert shared[151] > 35 > shared[200] > shared[299]


def test_bagging_takes_a_pipeline_on_text_and_classes_that_a_bag_misses(table):
    X, _, fresh, _ = table
    y, fresh_y = (np.array(["even", "odd"])[part["kind"].to_numpy() % 2] for part in (X, fresh))
    y[0] = "once"
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), LogisticRegression())
    model = BaggingClassifier(estimator=pipeline, subsample=0.2, oob_score=True).fit(X, y)
    assert {len(member.classes_) for member in model.estimators_} == {2, 3}
    assert (model.score(fresh, fresh_y), round(model.oob_score_, 2)) == (1, 1)
    with pytest.raises(AttributeError, match="pickle"):
        model.save("nowhere")


def test_bagging_repeats_rows_for_an_estimator_without_weights(levels):
    X, _, y = levels
    ours = BaggingRegressor(estimator=KNeighborsRegressor(1), n_estimators=40, oob_score=True)
    theirs = ensemble.BaggingRegressor(KNeighborsRegressor(1), 40, oob_score=True, random_state=0)
    assert ours.fit(X, y).oob_score_ == pytest.approx(theirs.fit(X, y).oob_score_, abs=0.04)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        ours.fit(X, y, np.ones(len(y)))


def test_a_member_sees_the_labels_that_its_settings_name(levels):
    X, _, signal = levels
    model = BaggingClassifier(estimator=LogisticRegression(class_weight={1: 100})).fit(X, 1 + (signal > 0))
    assert (model.predict(X) == 1).mean() > 0.8


@pytest.mark.filterwarnings("error")
def test_adaboost_survives_a_huge_learning_rate(levels):
    model = AdaBoostRegressor(learning_rate=1000, loss="exponential").fit(levels[0], levels[2])
    assert np.isfinite(model.estimator_errors_).all()


def test_bagged_carts_are_a_forest_that_tries_every_feature(table):
    X, y, fresh, _ = table
    bagged = BaggingClassifier(estimator=CARTClassifier(max_depth=4), n_estimators=5).fit(X, y > 0)
    forest = RandomForestClassifier(max_depth=4, max_features=None, n_estimators=5).fit(X, y > 0)
    np.testing.assert_array_equal(bagged.predict_proba(fresh), forest.predict_proba(fresh))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ExtraTreesRegressor(oob_score=True), "bootstrap=True"),
        (BaggingRegressor(estimator=CARTClassifier()), "another task"),
        (RandomForestRegressor(criterion="gini"), "criterion"),
        (RandomForestRegressor(max_features=0), "max_features"),
    ],
)
def test_settings_that_cannot_work_are_refused(levels, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(levels[0], levels[2])


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_adaboost_r2_matches_scikit_learn_at_every_stage(levels, loss):
    X, fresh, y = levels
    settings = {"n_estimators": 12, "learning_rate": 0.7, "loss": loss, "random_state": 3}
    ours = AdaBoostRegressor(**settings).fit(X, y)
    theirs = ensemble.AdaBoostRegressor(**settings).fit(X, y)
    np.testing.assert_allclose(list(ours.staged_predict(fresh)), list(theirs.staged_predict(fresh)), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("edges", [[0.5], [0, 1.5]], ids=str)
def test_samme_matches_scikit_learn_at_every_stage(levels, edges):
    X, fresh, signal = levels
    y = np.digitize(signal, edges)
    weights = np.random.default_rng(0).uniform(0, 2, len(X))
    ours, theirs = (
        kind(learning_rate=0.7).fit(X, y, weights) for kind in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    np.testing.assert_allclose(list(ours.staged_predict_proba(fresh)), list(theirs.staged_predict_proba(fresh)))
    np.testing.assert_allclose(ours.decision_function(fresh), theirs.decision_function(fresh), atol=1e-9)
    np.testing.assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)


@pytest.mark.parametrize(("x", "accuracy"), [([0, 0, 1, 1], 1), ([0, 0, 0, 0], 0.5)])
def test_adaboost_stops_at_a_perfect_tree_or_a_useless_one(x, accuracy):
    X = np.reshape(x, (-1, 1))
    y = [0, 0, 1, 1]
    model = AdaBoostClassifier().fit(X, y)
    assert (model.n_estimators_, model.score(X, y)) == (1, accuracy)
