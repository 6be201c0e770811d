"""Each adapter's fast way to predict gives what the library's scikit-learn class gives."""

import importlib.machinery
import pickle
import sys
import types

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.special import expit

import harness
from harness.core.tasks import Task
from harness.plugin_api.registry import Registry
from harness_plugins.estimators import xgboost as xgboost_plugin
from harness_plugins.estimators.scikit_learn import subclasses

REGISTRY = Registry()
ROWS = 300  # CatBoost gets fewer than this as objects, and more than one block of them by column.
CLASSES = {"regression": 0, "binary": 2, "multiclass": 3}
FEW_ROUNDS = {
    "xgboost": {"n_estimators": 4, "n_jobs": 1},
    "lightgbm": {"n_estimators": 4, "n_jobs": 1, "min_data_per_group": 1},
    "catboost": {"iterations": 4, "depth": 3, "thread_count": 1},
    "sklearn-hgb": {"max_iter": 4},
    "sklearn-gbdt": {"n_estimators": 4},
    "sklearn-cart": {},
    "sklearn-rf": {"n_estimators": 3, "n_jobs": 2},
    "sklearn-extra-trees": {"n_estimators": 3, "n_jobs": 2},
    "sklearn-bagging": {"n_estimators": 3},
    "sklearn-adaboost": {"n_estimators": 3},
}


def make_table(form, task, handles):
    """Returns training rows, their targets, and new rows with an unseen level, coded as the harness codes them."""
    random = np.random.default_rng(0)
    X = random.normal(size=(2 * ROWS, 3))
    codes = random.choice([0, 1, 2, 3, 4], 2 * ROWS)
    y = X[:, 0] + X[:, 1] + 2 * (codes % 2) - 1
    if task != "regression":
        y = np.digitize(y, [0, 1][: CLASSES[task] - 1])
    if form == "sparse":
        X = scipy.sparse.csr_matrix(np.where(abs(X) < 0.5, 0, X))
        return X[:ROWS], y[:ROWS], X[ROWS:]
    if handles.missing:
        X[::9, 1] = np.nan
    if form == "frame":
        codes[ROWS::7] = -1 if handles.missing_categories else 5
        levels = pd.Categorical.from_codes(codes, np.arange(6))
        X = pd.DataFrame({"f0": X[:, 0], "f1": levels, "f2": X[:, 1]})
    else:
        X = X.astype(form)
    return X[:ROWS], y[:ROWS], X[ROWS:]


def fitted(name, form, task, stops_early=False, **parameters):
    spec = REGISTRY.estimator(name)
    X, y, new = make_table(form, task, spec.handles_with({}))
    model = (spec.regressor if task == "regression" else spec.classifier)(**FEW_ROUNDS[name] | parameters)
    if stops_early:
        return model.fit(X[:200], y[:200], validation=(X[200:], y[200:])), new
    return model.fit(X, y), new


def by_the_library(model, method, X):
    if not hasattr(model, "model"):
        return getattr(super(type(model), model), method)(X)
    if isinstance(model, xgboost_plugin.XGBoost):
        X = model._with_zeros(X)
    return getattr(model.model, method)(X)


def assert_predicts_as_the_library(model, X, task):
    method = "predict" if task == "regression" else "predict_proba"
    expected = by_the_library(model, method, X)
    assert np.ptp(expected, axis=0).all()
    for copy in (model, pickle.loads(pickle.dumps(model))):
        for rows in (1, 20, ROWS):
            np.testing.assert_allclose(getattr(copy, method)(X[:rows]), expected[:rows], rtol=1e-6, strict=True)


def cases():
    for name in FEW_ROUNDS:
        for task in CLASSES:
            handles = REGISTRY.estimator(name).handles_with({}).for_task(Task.named(task))
            yield name, "float64" if task == "regression" else "float32", task
            if handles.categories:
                yield name, "frame", task
            if handles.sparse:
                yield name, "sparse", task


@pytest.mark.parametrize(("name", "form", "task"), list(cases()))
@pytest.mark.filterwarnings("error", "ignore:X does not have valid feature names, but (RandomForest|ExtraTrees)")
def test_every_form_and_task(name, form, task):
    assert_predicts_as_the_library(*fitted(name, form, task), task)


def squared_error(y, scores):
    return scores - y, np.ones(len(y))


def log_loss(y, scores):
    probabilities = expit(scores)
    return probabilities - y, probabilities * (1 - probabilities)


@pytest.mark.parametrize(
    ("name", "form", "task", "parameters"),
    [
        ("xgboost", "frame", "regression", {"objective": squared_error}),
        ("xgboost", "frame", "binary", {"objective": log_loss}),
        ("xgboost", "frame", "binary", {"objective": "binary:logitraw"}),
        ("xgboost", "frame", "multiclass", {"objective": "multi:softmax"}),
        ("xgboost", "frame", "multiclass", {"multi_strategy": "multi_output_tree"}),
        ("xgboost", "frame", "binary", {"rate_drop": 0.5}),
        ("xgboost", "frame", "regression", {"max_cat_to_onehot": 1}),
        ("xgboost", "frame", "regression", {"missing": 1.0}),
        ("xgboost", "float32", "multiclass", {"booster": "gblinear"}),
        ("lightgbm", "frame", "regression", {"objective": squared_error}),
        ("lightgbm", "frame", "binary", {"objective": log_loss}),
        ("lightgbm", "frame", "multiclass", {"objective": "multiclassova"}),
        ("lightgbm", "frame", "binary", {"boosting_type": "dart", "skip_drop": 0, "drop_rate": 0.5}),
        ("lightgbm", "frame", "regression", {"linear_tree": True}),
        (
            "lightgbm",
            "frame",
            "binary",
            {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.1},
        ),
        ("catboost", "frame", "binary", {"one_hot_max_size": 10}),
        ("catboost", "frame", "regression", {"grow_policy": "Depthwise"}),
        ("catboost", "float32", "multiclass", {"loss_function": "MultiClassOneVsAll"}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(is now deprecated|is deprecated|Cannot compute class):UserWarning")
def test_unusual_settings(name, form, task, parameters):
    assert_predicts_as_the_library(*fitted(name, form, task, **parameters), task)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("xgboost", {"n_estimators": 50, "early_stopping_rounds": 2}),
        ("xgboost", {"n_estimators": 50, "early_stopping_rounds": 2, "rate_drop": 0.3}),
        ("lightgbm", {"n_estimators": 50, "early_stopping_round": 2}),
        ("catboost", {"iterations": 50, "early_stopping_rounds": 2}),
    ],
)
def test_after_early_stopping(name, parameters):
    model, X = fitted(name, "frame", "multiclass", stops_early=True, learning_rate=0.9, **parameters)
    assert model.n_estimators_ < 48
    assert_predicts_as_the_library(model, X, "multiclass")


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost", "sklearn-hgb", "sklearn-rf"])
def test_a_model_from_fit_on_new_and_missing_levels(name, monkeypatch):
    X, y, _ = make_table("frame", "binary", harness.Handles(missing=True))
    X["f1"] = np.array(["a", "b", "c", None, "e"], object)[X["f1"].cat.codes]
    spec = name + "[n_estimators=4]"
    model = pickle.loads(pickle.dumps(harness.fit(spec, harness.Dataset(X, y), mode="matched", threads=1)))
    new = X[:5].assign(f1=["new", None, "e", "a", "b"])
    fast = model.predict_proba(new)
    estimator = model.estimator
    monkeypatch.setattr(estimator, "predict_proba", lambda X: by_the_library(estimator, "predict_proba", X))
    np.testing.assert_allclose(fast, model.predict_proba(new), rtol=1e-6)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost"])
def test_a_classifier_predicts_labels(name):
    model, X = fitted(name, "frame", "multiclass")
    np.testing.assert_array_equal(model.predict(X), model.model.predict(X).ravel())


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "sklearn-cart"])
def test_too_few_columns_are_still_an_error(name):
    model, X = fitted(name, "float32", "regression")
    with pytest.raises(Exception, match=r"(?i)number of (columns|features)|expecting 3 features"):
        model.predict(X[:, :2])


def test_a_forest_starts_a_pool_only_for_many_rows(monkeypatch):
    model, X = fitted("sklearn-rf", "float32", "regression")
    pools = []
    get_pool = joblib.parallel.ThreadingBackend._get_pool
    monkeypatch.setattr(joblib.parallel.ThreadingBackend, "_get_pool", lambda self: pools.append(1) or get_pool(self))
    on_one_thread = model.predict(X)
    assert not pools
    monkeypatch.setattr(subclasses, "_STEPS_THAT_A_POOL_COSTS", ROWS)
    np.testing.assert_allclose(model.predict(X), on_one_thread)
    assert pools


@pytest.fixture
def transfers(monkeypatch):
    """The shapes of the arrays that were given to a stand-in for CuPy, which leaves them on the host."""
    shapes = []
    cupy = types.ModuleType("cupy")
    cupy.__spec__ = importlib.machinery.ModuleSpec("cupy", None)
    cupy.is_available = lambda: True
    cupy.asarray = lambda array: shapes.append(array.shape) or array
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return shapes


@pytest.mark.parametrize("form", ["frame", "float32", "sparse"])
def test_on_a_gpu_xgboost_gets_cupy_arrays_and_grows_the_same_model(form, transfers, monkeypatch):
    # XGBoost itself stays on the CPU, even on a machine that has a GPU.
    monkeypatch.setattr(xgboost_plugin.XGBoost, "_is_for_gpu", property(lambda self: self.parameters["verbosity"] == 0))
    monkeypatch.setattr(xgboost_plugin, "_device_of", lambda booster: "cuda:0")
    settings = {"stops_early": True, "early_stopping_rounds": 2}
    on_cpu, X = fitted("xgboost", form, "binary", verbosity=1, **settings)
    on_gpu, _ = fitted("xgboost", form, "binary", verbosity=0, **settings)
    expected = on_cpu.predict_proba(X)
    np.testing.assert_array_equal(on_gpu.predict_proba(X), expected)
    assert transfers == ([] if form == "sparse" else [(200, 3), (100, 3), (ROWS, 3)])
    [last] = on_gpu.inspect().predict_after(X, [on_gpu.n_estimators_])
    np.testing.assert_allclose(last, expected, rtol=1e-6)
    assert on_gpu.inspect().importances == on_cpu.inspect().importances

    monkeypatch.setitem(sys.modules, "cupy", None)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(on_gpu)).predict_proba(X), expected)


def test_xgboost_is_skipped_if_it_falls_back_to_the_cpu_or_lacks_cupy(transfers, monkeypatch):
    monkeypatch.setattr(xgboost_plugin.XGBoost, "_is_for_gpu", True)
    with pytest.raises(NotImplementedError, match="fell back to the CPU"):
        fitted("xgboost", "float32", "binary")
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(NotImplementedError, match=r"needs the extra \[cuda\]"):
        fitted("xgboost", "float32", "binary")
