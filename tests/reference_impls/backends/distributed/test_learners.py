"""The three learners on real worker processes, against the model that one machine fits."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.metrics import log_loss

import reference_impls
from reference_impls import LightGBMClassifier, LightGBMRegressor, Objective, XGBoostClassifier, XGBoostRegressor
from reference_impls.boosting.losses import AbsoluteError

ROWS = 3000  # few enough for the sketches to be exact, so the bin edges are the single machine's


def numbers(rows=ROWS, features=9):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features)).astype(np.float32)
    return X, X[:, -1] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + random.normal(size=rows) / 2


def mixed():
    """The shards differ: in their levels, their missing values, and which one-hot columns they use."""
    X, y = numbers()
    random = np.random.default_rng(1)
    frame = pd.DataFrame(X).add_prefix("x")
    level = random.integers(0, 8, ROWS) + np.arange(ROWS) // 400
    frame.loc[:500, "x1"] = np.nan
    frame["text"] = pd.Series([f"level {code}" for code in level], dtype="str")
    frame["ordered"] = pd.Categorical(random.choice(["low", "high"], ROWS), ["low", "unused", "high"], ordered=True)
    rare = pd.get_dummies(random.integers(0, 30, ROWS) + np.arange(ROWS) // 1000 * 5, prefix="is", dtype=float)
    return pd.concat([frame, rare], axis=1), pd.Series(y + level % 3 + 3 * rare["is_12"])


def spread(values, parts=5):
    if isinstance(values, pd.DataFrame | pd.Series):
        return dd.from_pandas(values, npartitions=parts)
    return da.from_array(values, chunks=(-(-values.shape[0] // parts), *values.shape[1:]), asarray=False)


def predictions(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def assert_same_model(model, learner, X, y, weights=None):
    alone = clone(model).fit(X, y, weights)
    together = clone(model).set_params(tree_learner=learner)
    together.fit(spread(X), spread(y), None if weights is None else spread(weights))
    assert together.ensemble_.leaf_count == alone.ensemble_.leaf_count > 2 * len(alone.ensemble_.roots)
    np.testing.assert_allclose(predictions(together, X), predictions(alone, X), rtol=0, atol=1e-9)
    return together


@pytest.mark.parametrize("learner", ["feature", "data", "voting"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"grow_policy": "depthwise", "max_depth": 8, "max_leaves": None, "min_samples_leaf": 1},
        {"colsample": 0.6, "colsample_bynode": 0.5, "reg_alpha": 0.5, "min_split_gain": 1.0},
        {"subtract_histograms": False, "reduce_scatter": False, "max_bins": 256, "n_jobs": 2},
    ],
    ids=["leaf-wise", "deep", "sampled", "plain"],
)
def test_a_frame_of_every_kind_of_column(client, learner, settings):
    X, y = mixed()
    model = LightGBMRegressor(n_estimators=2, min_data_per_group=20, top_k=len(X.columns), **settings)
    fitted = assert_same_model(model, learner, X, y)
    assert list(fitted.categories_.levels[10]) == ["low", "high"]


@pytest.mark.parametrize(
    ("kind", "learner"), [(XGBoostClassifier, "data"), (LightGBMClassifier, "data"), (LightGBMClassifier, "feature")]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_shards_that_lack_a_class_or_any_weight(client, kind, learner, classes):
    X, y = numbers()
    order = np.argsort(y)
    labels = np.array(["a", "b", "c"])[np.arange(ROWS) * classes // ROWS]
    weights = np.random.default_rng(0).integers(0, 4, ROWS) * (np.arange(ROWS) % 1800 >= 600)
    assert_same_model(kind(n_estimators=3), learner, X[order], labels, weights.astype(float))


@pytest.mark.parametrize("learner", ["feature", "data"])
def test_sparse_rows_and_fewer_features_than_workers(client, learner):
    X, y = numbers()
    assert_same_model(LightGBMRegressor(n_estimators=3), learner, scipy.sparse.csr_matrix(X * (X > 0.5)), y)
    assert_same_model(LightGBMRegressor(n_estimators=3), learner, X[:, -1:], y)


def test_feature_parallel_samples_the_rows_of_one_machine(client):
    assert_same_model(LightGBMRegressor(n_estimators=3, data_sample_strategy="goss"), "feature", *numbers())


def test_a_users_own_loss_and_gain(client):
    model = XGBoostRegressor(
        n_estimators=3,
        objective=lambda y, scores: (np.tanh(scores - y), 1.0),
        split_gain=lambda left, right, _, __: abs(left.gradient - right.gradient),
    )
    assert_same_model(model, "data", *numbers())


@pytest.mark.parametrize("learner", ["feature", "data"])
def test_early_stopping_where_some_workers_have_no_held_out_rows(client, learner):
    X, y = numbers()
    model = LightGBMRegressor(learning_rate=0.9, max_leaves=8, early_stopping_rounds=2)
    alone = clone(model).fit(X[:2500], y[:2500], validation=(X[2500:], y[2500:]))
    model.set_params(tree_learner=learner)
    model.fit(spread(X[:2500]), spread(y[:2500]), validation=(spread(X[2500:], 2), spread(y[2500:], 2)))
    assert model.n_estimators_ == alone.n_estimators_ < 50
    np.testing.assert_allclose(model.validation_losses_, alone.validation_losses_)


def test_weights_that_are_shares_are_scaled_by_the_mean_of_all_the_shards(client):
    X, y = numbers(600)
    assert_same_model(XGBoostRegressor(n_estimators=2, max_depth=3), "data", X, y, np.arange(1, 601) / 2**20)


def test_a_stopping_rule_sees_the_held_out_rows_of_all_the_workers(client):
    X, y = numbers(600)

    class ThreeRounds:
        best_rounds = 0

        def score(self, held_y, prediction, weights):
            return sorted(held_y) == sorted(y[500:]) and prediction.shape == (100,) and weights is None

        def is_done(self, score, loss):
            self.best_rounds += score
            return self.best_rounds == 3

    model = LightGBMRegressor(n_estimators=5, tree_learner="data")
    model.fit(X[:500], y[:500], validation=(spread(X[500:], 2), spread(y[500:], 2)), stopping=ThreeRounds())
    assert model.n_estimators_ == 3


def test_rows_in_memory_empty_partitions_and_saving(client, tmp_path):
    X, y = mixed()
    kept = X.index >= 1300
    expected = XGBoostRegressor(n_estimators=3).fit(X[kept], y[kept]).predict(X)
    frame = spread(X.assign(y=y, kept=kept))
    frame = frame[frame["kept"]]
    for rows in [(X[kept], y[kept].tolist()), (frame[list(X.columns)], frame["y"])]:
        XGBoostRegressor(n_estimators=3, tree_learner="data").fit(*rows).save(tmp_path / "model")
        loaded = reference_impls.load(tmp_path / "model")
        np.testing.assert_allclose(loaded.predict(X), expected, atol=1e-9)
        assert loaded.training_bytes_ > 0


def test_sketched_edges_row_samples_and_votes_cost_under_one_per_cent(client):
    X, y = numbers(60_000, 60)
    # When a pure interaction is first found is luck, which moves the loss by 2% on one machine.
    y = y + X[:, 1] + X[:, 2]
    model = LightGBMClassifier(n_estimators=20, max_depth=5, max_leaves=32, learning_rate=0.3, subsample=0.8, top_k=3)
    model.set_params(grow_policy="depthwise")  # the same full trees, with one exchange for each level

    def mean_loss(*rows):
        """Over seeds, since shards draw another sample than one machine does."""
        fits = (model.set_params(random_state=seed).fit(*rows) for seed in range(3))
        losses = [log_loss(y[40_000:] > 0, fitted.predict_proba(X[40_000:])) for fitted in fits]
        return np.mean(losses)

    alone = mean_loss(X[:40_000], y[:40_000] > 0)
    shards = client.persist([spread(X[:40_000], 3), spread(y[:40_000] > 0, 3)])
    for learner in ("data", "voting"):
        model.set_params(tree_learner=learner)
        assert mean_loss(*shards) == pytest.approx(alone, rel=0.01)


def test_with_a_partition_for_each_worker_a_sampled_fit_repeats(client):
    X, y = numbers(30_000)
    model = LightGBMRegressor(n_estimators=3, subsample=0.5, tree_learner="data")
    inputs = [(X, y), *[(spread(X, 3), spread(y, 3))] * 3]
    first, *others = (model.fit(*rows).predict(X) for rows in inputs)
    assert all(np.array_equal(first, other) for other in others)


def test_the_bytes_are_those_of_the_histograms_that_each_learner_needs(client):
    def sent(features, **settings):
        model = LightGBMRegressor(n_estimators=2, max_depth=3, top_k=3, max_bins=63, min_samples_leaf=1, **settings)
        return model.fit(*map(spread, numbers(features=features))).training_bytes_

    # Two workers send each feature to its owner. With subtraction, four of a tree's seven histograms are built.
    histogram = 2 * 120 * 64 * 16
    assert sent(120, tree_learner="data") == pytest.approx(2 * 4 * histogram, rel=0.05)
    assert sent(120, tree_learner="data", subtract_histograms=False) == pytest.approx(2 * 7 * histogram, rel=0.05)
    assert sent(120, tree_learner="data", reduce_scatter=False) == pytest.approx(4 * 4 * histogram, rel=0.05)
    assert sent(120, tree_learner="voting") == pytest.approx(sent(12, tree_learner="voting"), rel=0.02)
    assert sent(120, tree_learner="feature") < histogram / 5


def test_no_worker_is_sent_more_than_its_share_of_the_rows(client):
    def received(dask_worker):
        return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)

    X = da.random.default_rng(0).random((90_000, 10), chunks=(15_000, 10))
    before = client.run(received)
    XGBoostRegressor(n_estimators=1, tree_learner="data").fit(X, X[:, 0])
    assert max(after - before[worker] for worker, after in client.run(received).items()) < X.nbytes / 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (XGBoostRegressor(tree_method="exact"), "takes no tree_method='exact'"),
        (XGBoostRegressor(max_bins=None), "takes no max_bins=None"),
        (XGBoostRegressor(category_encoder="ordered"), "takes no category_encoder"),
        (XGBoostRegressor(objective=Objective(max, start=max)), "takes no objective with its own `start`"),
        (XGBoostRegressor(objective=lambda y, scores: 1 / 0), "division by zero"),
    ],
)
def test_what_cannot_work_is_named(client, model, message):
    with pytest.raises((ValueError, ZeroDivisionError), match=message):
        model.set_params(tree_learner="data").fit(*map(spread, numbers()))


def test_bad_rows_in_one_shard_are_named(client):
    X, y = numbers()
    model = LightGBMRegressor(tree_learner="voting", top_k=2)
    with pytest.raises(ValueError, match="y contains NaN"):
        model.fit(spread(X), spread(np.append(y[1:], np.nan)))
    with pytest.raises(ValueError, match="partitioned alike"):
        model.fit(spread(pd.DataFrame(X)), spread(pd.Series(y), 4))
    with pytest.raises(ValueError, match="all be Dask collections"):
        model.fit(spread(X), y)
    with pytest.raises(ValueError, match="Shuffle the rows"):
        model.fit(spread(X[np.argsort(y)], 3), spread(np.sort(y), 3))


def test_shards_refuse_a_loss_whose_start_needs_all_the_rows(client):
    class LeastAbsoluteDeviation(XGBoostRegressor):
        def _choose_loss(self):
            return AbsoluteError()

    with client.as_current(), pytest.raises(ValueError, match="tree_learner='data' takes no loss AbsoluteError"):
        LeastAbsoluteDeviation(tree_learner="data").fit(np.eye(6), np.arange(6))
