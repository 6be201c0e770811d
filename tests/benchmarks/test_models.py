"""Every trial of the suite `speed`, repeated in one process, on one and two threads; and saving and loading.

Each estimator is built and called as in a trial, so the official ones predict through their fastest interfaces.
Peak memory needs a process of its own, so the suite itself measures that.
"""

import dataclasses
import functools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from threadpoolctl import threadpool_limits

import reference_impls
from harness.core.spec_strings import parse
from harness.data.encoding import encode
from harness.data.loading.sources import DatasetEntry, load_all
from harness.data.splits import make_splits
from harness.planning.parameters import resolve
from harness.plugin_api.registry import Registry
from harness_plugins import metrics

REGISTRY = Registry()
SUITE = REGISTRY.suites["speed"]
MEDIUM = "dense[rows=125000]"
BINNED_FORESTS = ["ref-rf[n_estimators=20,max_bins=255]", "intelex-rf[n_estimators=20]"]
FORMS = {"as-prepared": lambda X: X, "frame": pd.DataFrame, "csr": scipy.sparse.csr_matrix}

CASES = [
    (data, threads, "as-prepared", name)
    for data in SUITE.datasets
    for threads in (2, 1)
    for name in [*SUITE.estimators, *(BINNED_FORESTS if data == MEDIUM else [])]
    if data in SUITE.only_on.get(name, [data])
]
CASES += [(MEDIUM, 2, form, name) for form in ("frame", "csr") for name in SUITE.estimators[:6]]


@functools.lru_cache(maxsize=1)
def load(data):
    table = load_all([DatasetEntry(data, {})], {}, {}, REGISTRY, seed=0)[0].table
    return table, next(make_splits(table, 1, 1, seed=0))


def spec_of(name):
    if name != "intelex-rf":
        return REGISTRY.estimator(name)
    forests = pytest.importorskip("sklearnex.ensemble", reason="scikit-learn-intelex runs on x86 only")
    return dataclasses.replace(REGISTRY.estimator("sklearn-rf"), classifier=forests.RandomForestClassifier)


class Case:
    def __init__(self, data, threads, form, name):
        [wanted] = parse(name)
        table, split = load(data)
        spec = spec_of(wanted.name)
        factory = spec.regressor if table.task.name == "regression" else spec.classifier
        spec.preload()
        keywords = resolve(spec, factory, wanted.params, "matched", threads, seed=0).keywords
        inputs = encode(table, split, spec.handles_with(keywords).for_task(table.task), False).inputs
        self.name = name
        self.setting = f"{data}, {form}, threads={threads}"
        self.model = factory(**keywords)
        self.classifies = bool(inputs.classes)
        self.X = FORMS[form](inputs.X)
        self.y = inputs.y
        self.X_test = FORMS[form](inputs.X_test)
        self.truth = table.y[split.is_test]
        self.is_fitted = False

    def fit(self):
        self.model.fit(self.X, self.y)
        self.is_fitted = True

    def fitted(self):
        if not self.is_fitted:
            self.fit()
        return self.model

    def predict(self, X):
        return self.model.predict_proba(X) if self.classifies else self.model.predict(X)


def label(case):
    data, threads, form, name = case
    return f"{data}/threads-{threads}/{form}/{name}".replace("=", "-").replace(",", "+")


@pytest.fixture(scope="module", params=CASES, ids=label)
def case(request):
    with threadpool_limits(request.param[1]):
        yield Case(*request.param)


@pytest.fixture
def timed(case, benchmark, figures):
    def best_of(rounds, what, function, remark=lambda _: ""):
        benchmark.group = f"{what}: {case.setting}"
        result = benchmark.pedantic(function, rounds=rounds)
        figures.append((benchmark.group, case.name, benchmark.stats["min"], remark(result)))
        return result

    return best_of


def test_fit(case, timed):
    metric = metrics.log_loss if case.classifies else metrics.rmse
    rounds = int(np.clip(10**7 // case.X.size, 1, 5))
    timed(rounds, "fit", case.fit, lambda _: f"{metric.__name__} {metric(case.truth, case.predict(case.X_test)):.5g}")
    assert np.isfinite(case.predict(case.X_test)).all()


@pytest.mark.parametrize(("rows", "rounds"), [(None, 3), (1, 30)], ids=["batch", "one-row"])
def test_predict(case, timed, rows, rounds):
    case.fitted()
    X = case.X_test[:rows]
    assert len(timed(rounds, f"predict {X.shape[0]:,}", lambda: case.predict(X))) == X.shape[0]


def native_format(model, path):
    """Functions that save and load as its library advises."""
    inner = getattr(model, "model", model)
    if hasattr(model, "save"):
        return lambda: model.save(path), lambda: reference_impls.load(path)
    if hasattr(inner, "booster_"):
        return lambda: inner.booster_.save_model(path), lambda: type(inner.booster_)(model_file=path)
    if hasattr(inner, "save_model"):
        return lambda: inner.save_model(str(path)), lambda: type(inner)().load_model(str(path))
    return lambda: path.write_bytes(pickle.dumps(model)), lambda: pickle.loads(path.read_bytes())


@pytest.mark.parametrize("step", ["save", "load"])
def test_storing(case, timed, step, tmp_path):
    path = tmp_path / "model.ubj"
    save, restore = native_format(case.fitted(), path)
    save()
    timed(3, step, save if step == "save" else restore, lambda _: f"{path.stat().st_size / 1024:,.0f} KiB")
    assert path.stat().st_size
