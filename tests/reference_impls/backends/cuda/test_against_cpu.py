"""The real kernels against the CPU path. Without a GPU they run in Numba's simulator, so the inputs are tiny."""

import pickle
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone

import reference_impls
from reference_impls import (
    GOSS,
    CatBoostClassifier,
    CatBoostRegressor,
    LightGBMClassifier,
    LightGBMRegressor,
    XGBoostClassifier,
    XGBoostRegressor,
)

# The simulator's scalars warn where compiled ones wrap.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SMALL = {"n_estimators": 2, "max_depth": 3, "max_bins": 8, "learning_rate": 0.5}


@pytest.fixture(autouse=True)
def patient_simulator(monkeypatch):
    """The simulator polls its threads without a pause, which keeps the GIL from them."""

    def is_alive_after_a_pause(thread):
        thread.join(5e-5)
        return threading.Thread.is_alive(thread)

    monkeypatch.setattr("numba.cuda.simulator.kernel.BlockThread.is_alive", is_alive_after_a_pause)


def table(rows=90, features=3, levels=0, task=None):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, features)).astype(np.float32)).add_prefix("x")
    y = X.iloc[:, -1] * 2 + X["x0"] * X["x1"] + random.normal(size=rows) / 3
    y[::7] = y[::7] + 3
    X.loc[::7, "x0"] = np.nan
    X.loc[1::9, "x1"] = np.nan
    if levels:
        codes = random.integers(levels, size=rows)
        X["level"] = pd.Categorical.from_codes(np.where(np.arange(rows) % 11, codes, -1), range(levels))
        y = y + 3 * (codes % 2)
    return X, pd.qcut(y, task, labels=False) if task else y, random.integers(0, 4, rows) / 2


def predictions(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def assert_same(model, X, y, weights=None, **extras):
    on_cpu = clone(model).fit(X, y, weights, **extras)
    on_gpu = clone(model).set_params(device="cuda").fit(X, y, weights, **extras)
    assert on_gpu.ensemble_.leaf_count == on_cpu.ensemble_.leaf_count > 3 * len(on_cpu.ensemble_.roots)
    np.testing.assert_allclose(predictions(on_gpu, X), predictions(on_cpu, X), atol=1e-5)
    np.testing.assert_allclose(on_gpu.validation_losses_, on_cpu.validation_losses_, atol=1e-5)
    np.testing.assert_allclose(on_gpu.importances(), on_cpu.importances(), rtol=1e-4)
    return on_gpu


KINDS = {
    "level-wise": (XGBoostRegressor, XGBoostClassifier, {"min_child_weight": 0.3}),
    "leaf-wise": (LightGBMRegressor, LightGBMClassifier, {"max_leaves": 6, "min_samples_leaf": 3}),
    "symmetric": (CatBoostRegressor, CatBoostClassifier, {}),
}


@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_each_task_with_missing_values(kind, classes):
    # Each kind of tree, and each task, comes both with weights and without.
    weighted = ([None, 2, 3].index(classes) + list(KINDS).index(kind)) % 2 == 0
    regressor, classifier, settings = KINDS[kind]
    X, y, weights = table(task=classes)
    assert_same((classifier if classes else regressor)(**SMALL, **settings), X, y, weights if weighted else None)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (XGBoostRegressor(), {"levels": 10}),
        (XGBoostRegressor(max_cat_to_onehot=4), {"levels": 10}),
        (XGBoostClassifier(softmax_hessian="doubled", min_child_weight=0.3), {"task": 3}),
        (LightGBMRegressor(min_samples_leaf=2, min_data_per_group=3, cat_smooth=2), {"levels": 10}),
        (CatBoostRegressor(leaf_estimation_iterations=2, score_function="L2"), {"levels": 2}),
        (XGBoostRegressor(colsample=0.9, colsample_bynode=0.5, reg_alpha=0.5), {"features": 14}),
        (CatBoostRegressor(colsample=0.9), {"features": 14}),
        (XGBoostRegressor(), {"rows": 450}),
    ],
    ids=[
        "one-against-rest",
        "partitions",
        "doubled-hessian",
        "smoothed",
        "one-hot",
        "two-tiles",
        "two-symmetric-tiles",
        "subtraction",
    ],
)
def test_other_ways_through_the_kernels(model, shape):
    assert_same(model.set_params(**SMALL), *table(**shape)[:2])


def test_every_code_of_a_byte_and_either_order_of_a_matrix():
    X = np.column_stack([np.append(np.arange(280.0), [np.nan] * 20), np.arange(300) % 3])
    model = XGBoostRegressor(n_estimators=1, max_depth=3)
    for matrix in (X, np.asfortranarray(X)):
        assert_same(model, matrix, np.nan_to_num(X[:, 0], nan=-300) ** 3 * 1e6)


@pytest.mark.parametrize("kind", [XGBoostRegressor, CatBoostRegressor])
def test_held_out_rows_are_scored_as_trees_grow(kind):
    X, y, weights = table()
    assert_same(kind(**SMALL, early_stopping_rounds=1), X[:70], y[:70], validation=(X[70:], y[70:], weights[70:]))


@pytest.mark.parametrize("kind", [XGBoostRegressor, CatBoostRegressor])
def test_a_sample_of_rows_follows_the_seed_alone(kind):
    X, y, _ = table()
    settings = SMALL | {"n_estimators": 1, "learning_rate": 1}
    fits = [kind(**settings, subsample=0.6, device="cuda", random_state=seed).fit(X, y) for seed in (0, 0, 1)]
    first, again, other = (model.ensemble_.values.tobytes() for model in fits)
    assert first == again != other
    if kind is XGBoostRegressor:
        assert fits[0].ensemble_.nodes["cover"][0] == pytest.approx(0.6 * 90, abs=14)
    assert fits[0].score(X, y) > 0.4


def test_a_model_from_the_gpu_predicts_where_there_is_none(tmp_path, monkeypatch):
    X, y, _ = table(task=2, levels=5)
    model = XGBoostClassifier(**SMALL, device="cuda").fit(X, y)
    model.save(tmp_path / "model")
    (tmp_path / "rows").write_bytes(pickle.dumps((X, model.predict_proba(X))))
    program = """
import pickle, numpy, pytest, reference_impls
X, expected = pickle.load(open("rows", "rb"))
model = reference_impls.load("model")
numpy.testing.assert_array_equal(model.predict_proba(X), expected)
with pytest.raises(RuntimeError, match="needs an NVIDIA GPU"):
    model.fit(X, expected.argmax(1))
"""
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert reference_impls.load(tmp_path / "model").device == "cuda"


@pytest.mark.parametrize("kind", [XGBoostRegressor, CatBoostRegressor])
def test_overflow_and_a_constant_target(kind):
    X, y, _ = table()
    with pytest.raises(ValueError, match="overflowed"):
        kind(**SMALL, device="cuda").fit(X, y.astype(float) * 1e60)
    np.testing.assert_allclose(kind(**SMALL, device="cuda").fit(X, y * 0 + 2).predict(X), 2)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (XGBoostClassifier(tree_method="exact"), "tree_method='exact'"),
        (XGBoostClassifier(max_bins=256), "max_bins=256"),
        (XGBoostClassifier(objective=max), "objective='max'"),
        (XGBoostClassifier(split_gain=max), "split_gain='max'"),
        (XGBoostClassifier(row_sampler=GOSS(0.2, 0.1)), "row_sampler"),
        (LightGBMClassifier(data_sample_strategy="goss"), "data_sample_strategy='goss'"),
        (LightGBMClassifier(tree_learner="data"), "tree_learner='data'"),
        (CatBoostClassifier(boosting_type="Ordered"), "boosting_type='Ordered'"),
        (CatBoostClassifier(), "more than 2 categories"),
    ],
)
def test_what_the_gpu_lacks_is_refused_by_name(model, named):
    with pytest.raises(ValueError, match=f"does not support {named}"):
        model.set_params(device="cuda").fit(*table(task=3, levels=5))


def test_sparse_rows_are_refused():
    with pytest.raises(ValueError, match="a sparse X"):
        XGBoostRegressor(device="cuda").fit(scipy.sparse.eye_array(5), np.arange(5))


def test_the_script_for_a_real_gpu(monkeypatch, capsys):
    script = Path(__file__).parents[4] / "scripts/check_gpu.py"
    tiny = ["--rows=12", "--features=4", "--trees=1", "--depth=1", "--bins=3"]
    monkeypatch.setattr(sys, "argv", [script.name, *tiny])
    assert runpy.run_path(str(script))["main"]() == 0
    printed = capsys.readouterr().out
    assert printed.count("repeats exactly") == 9
    assert "memory-bandwidth floor" in printed
