"""A user's own parts. Restating a built-in one must give the built-in's model."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import reference_impls
from reference_impls import (
    GOSS,
    CatBoostClassifier,
    GBDTClassifier,
    GBDTRegressor,
    LightGBMClassifier,
    LightGBMRegressor,
    Objective,
    XGBoostClassifier,
    XGBoostRegressor,
)
from reference_impls.boosting import custom_gain

CLASSIFIERS = [XGBoostClassifier, LightGBMClassifier, GBDTClassifier, CatBoostClassifier]
RANDOM = np.random.default_rng(0)
LEVEL = RANDOM.integers(0, 40, 3000)
SIZE = RANDOM.normal(size=3000)
X = pd.DataFrame({"level": pd.Categorical(np.where(LEVEL, LEVEL, np.nan)), "size": np.where(SIZE > 1.5, np.nan, SIZE)})
X["noise"] = RANDOM.normal(size=3000)
SIGNAL = RANDOM.normal(size=40)[LEVEL] + SIZE + RANDOM.normal(size=3000) / 2
Y = (SIGNAL > 0).astype(int)
WEIGHTS = RANDOM.uniform(0.5, 2, 3000)


def logistic(y, scores):
    p = expit(scores)
    return p - y, p * (1 - p)


def usual_gain(left, right, parent, reg_lambda):
    def score(node):
        return node.gradient**2 / (node.hessian + reg_lambda)

    return score(left) + score(right) - score(parent)


def raising_gain(left, right, parent, reg_lambda):
    if left.hessian < 50:
        raise ValueError
    return left.hessian


def frequencies(column):
    counts = np.bincount(column.codes, minlength=column.levels)
    return counts[column.codes], counts


def shares(kind, y=Y, table=X, **parameters):
    model = kind(n_estimators=8, max_depth=3, learning_rate=0.3, **parameters)
    return model.fit(table, y, WEIGHTS).predict_proba(table)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_restated_loss(kind):
    np.testing.assert_allclose(shares(kind, objective=logistic), shares(kind), atol=1e-5)


def test_a_restated_softmax():
    def derivatives(y, scores):
        p = softmax(scores, axis=1)
        return p - np.eye(3)[y], np.abs(p - np.eye(3)[y])

    y = np.digitize(SIGNAL, [-1, 1])
    np.testing.assert_allclose(
        shares(XGBoostClassifier, y, objective=derivatives), shares(XGBoostClassifier, y), atol=1e-5
    )


def test_a_link_may_give_one_probability_for_two_classes_and_no_other_shape():
    model = XGBoostClassifier(n_estimators=3, objective=Objective(logistic, predictions=expit)).fit(X, Y)
    usual = XGBoostClassifier(n_estimators=3).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X), usual.predict_proba(X), atol=1e-5)
    np.testing.assert_array_equal(model.predict(X), usual.predict(X))
    with pytest.raises(ValueError, match="gave the shape"):
        model.set_params(objective=Objective(logistic, predictions=np.mean)).predict(X)
    with pytest.raises(ValueError, match="no NaN"):
        model.set_params(objective=Objective(logistic, lambda y, scores: scores * np.nan)).fit(X, Y, validation=(X, Y))


def test_a_gain_may_use_math_and_powers():
    def gain(left, right, parent, reg_lambda):
        spread = math.sqrt(left.hessian) + math.log1p(right.hessian) + math.exp(-parent.hessian) + 1 / parent.hessian**2
        return abs(left.gradient) ** 1.5 / max(spread, reg_lambda) + round(left.hessian) % 2 / 1e9

    assert XGBoostRegressor(n_estimators=5, split_gain=gain).fit(X, SIGNAL).score(X, SIGNAL) > 0.3


def test_a_loss_with_its_own_link_gives_lightgbms_poisson_model(tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    poisson = Objective(
        lambda y, scores: (np.exp(scores) - y, np.exp(scores + 0.7)),
        start=lambda y, weights: np.log(y.mean()),
        predictions=np.exp,
    )
    table = np.column_stack([LEVEL + 1.0, np.round(SIZE) + 9])
    y = np.random.default_rng(1).poisson(np.exp(SIGNAL / 2))
    settings = {"n_estimators": 10, "max_depth": 2}
    ours = LightGBMRegressor(objective=poisson, min_samples_leaf=1, **settings).fit(table, y)
    theirs = lightgbm.LGBMRegressor(objective="poisson", min_child_samples=0, min_data_in_bin=1, verbose=-1, **settings)
    np.testing.assert_allclose(ours.predict(table), theirs.fit(table, y).predict(table), rtol=1e-5)
    with pytest.raises(TypeError, match="Use pickle"):
        ours.save(tmp_path / "model")


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_restated_sampler(kind):
    def half(gradients, hessians, random):
        return random.random(len(gradients), np.float32) < 0.5

    np.testing.assert_array_equal(shares(kind, row_sampler=half), shares(kind, subsample=0.5))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (XGBoostClassifier, {}),
        (XGBoostClassifier, {"tree_method": "exact", "min_split_gain": 2.0}),
        (GBDTClassifier, {}),
    ],
)
@pytest.mark.parametrize("table", [X, scipy.sparse.csr_array(X.iloc[:, 1:].clip(lower=0))], ids=["frame", "sparse"])
def test_a_restated_gain(kind, settings, table):
    custom, usual = (shares(kind, table=table, split_gain=gain, **settings) for gain in (usual_gain, None))
    np.testing.assert_allclose(custom, usual, atol=1e-9)


def test_the_gain_decides_the_split_and_is_compiled_once():
    def evenness(left, right, parent, reg_lambda):
        return min(left.hessian, right.hessian)

    line = np.arange(100.0)[:, None]
    compiled = len(custom_gain._SCANS)
    for _ in range(2):
        model = XGBoostRegressor(n_estimators=1, max_depth=1, split_gain=evenness).fit(line, line[:, 0] > 90)
    assert list(np.unique(model.predict(line), return_counts=True)[1]) == [50, 50]
    assert (model.importances()[0], len(custom_gain._SCANS)) == (50, compiled + 1)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_an_encoder_gives_the_model_of_a_table_encoded_by_hand(kind, tmp_path):
    counts = X["level"].cat.codes.map(X["level"][:2000].cat.codes.value_counts())
    by_hand = X.drop(columns="level").assign(level=counts.astype(float))
    models = [
        kind(n_estimators=8, max_depth=3, category_encoder=encoder).fit(
            table[:2000], Y[:2000], validation=(table[2000:], Y[2000:])
        )
        for encoder, table in ((frequencies, X), (None, by_hand))
    ]
    np.testing.assert_allclose(models[0].validation_losses_, models[1].validation_losses_)
    np.testing.assert_allclose(models[0].importances(), np.roll(models[1].importances(), 1))
    models[0].save(tmp_path / "model")
    np.testing.assert_allclose(
        reference_impls.load(tmp_path / "model").predict_proba(X), models[1].predict_proba(by_hand)
    )


def test_leaf_wise_trees_with_goss_and_ordered_statistics_learn_categories_without_leaking():
    table = X.assign(name=pd.Categorical(np.arange(3000) // 2 % 1100))

    def held_out_loss(encoder):
        model = LightGBMClassifier(
            n_estimators=40, max_leaves=8, colsample=0.8, row_sampler=GOSS(0.3, 0.3), category_encoder=encoder
        )
        model = pickle.loads(pickle.dumps(model.fit(table[:2000], Y[:2000])))
        return log_loss(Y[2000:], model.predict_proba(table[2000:]))

    assert held_out_loss("ordered") < 0.38 < held_out_loss("greedy")


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (CatBoostClassifier(split_gain=usual_gain), "whole level at once"),
        (CatBoostClassifier(objective=logistic), "whole hessian"),
        (GBDTRegressor(objective=logistic, loss="huber"), "replaces the loss"),
        (XGBoostRegressor(row_sampler=GOSS(0.2, 0.1), subsample=0.5), "does all the sampling"),
        (XGBoostRegressor(row_sampler=lambda g, h, random: g), "0 or more"),
        (XGBoostRegressor(objective=lambda y, scores: scores - y), "two arrays"),
        (XGBoostRegressor(objective=lambda y, scores: (y[:5], y)), "shapes"),
        (XGBoostRegressor(objective=lambda y, scores: (y, 0)), "no positive hessian"),
        (XGBoostRegressor(objective=lambda y, scores: (np.subtract(scores, y, out=scores), 1)), "read-only"),
        (XGBoostRegressor(category_encoder=lambda column: column.codes), "two arrays"),
        (XGBoostRegressor(row_sampler=GOSS), "such as GOSS"),
        (XGBoostRegressor(split_gain=raising_gain), "may raise"),
        (
            XGBoostRegressor(split_gain=lambda left, right, parent, reg_lambda: (1.0, 2.0)[int(left.hessian)]),
            "may raise",
        ),
        (XGBoostRegressor(split_gain=lambda left, right: 1.0), "can't compile"),
        (XGBoostRegressor(split_gain=lambda left, right, parent, reg_lambda: left.rows), "can't compile"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(model, reason):
    with pytest.raises(ValueError, match=reason):
        model.fit(X, LEVEL % 3)


def test_a_users_arithmetic_on_two_classes_does_not_overflow():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = LightGBMClassifier(n_estimators=5, objective=lambda y, scores: (scores - (2000 * y - 1000) / 1000, 1))
    assert model.fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.9


def test_encoded_values_keep_their_precision_when_the_rows_to_predict_are_float32():
    def finely(column):
        values = 1 + 1e-12 * np.arange(column.levels)
        return values[column.codes], values

    y = np.arange(300) % 3
    frame = pd.DataFrame({"kind": pd.Categorical(y), "x": np.zeros(300)})
    model = LightGBMClassifier(n_estimators=5, category_encoder=finely).fit(frame, y)
    assert model.score(frame.astype({"x": np.float32}), y) == 1


def test_a_gain_that_is_always_nan_is_told_from_one_that_finds_no_split_worth_making():
    def gain(left, right, parent, reg_lambda):
        return -math.sqrt(reg_lambda - 1)

    model = XGBoostRegressor(n_estimators=2, split_gain=gain, n_jobs=1)
    assert model.set_params(reg_lambda=2).fit(X, SIGNAL).ensemble_.leaf_count == 2
    with pytest.raises(ValueError, match="NaN for every split"):
        model.set_params(reg_lambda=0).fit(X, SIGNAL)
