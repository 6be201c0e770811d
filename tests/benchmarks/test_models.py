"""Fit and predict times under the `matched` settings, from the table in memory, on two threads."""

import dataclasses
import functools

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from harness.data.encoding import encode
from harness.data.sources import Entry, load_all
from harness.data.splits import make_splits
from harness.parameters import resolve
from harness.registry import Registry
from harness.requests import parse
from harness_plugins import metrics

THREADS = 2
REGISTRY = Registry()
BOOSTERS = ["ref-xgboost", "ref-lightgbm", "ref-catboost", "xgboost", "lightgbm", "catboost", "sklearn-hgb"]

# A fifth of each table is held out, so the names give the rows that are fitted.
SHAPES = {
    "1M-x-28": "dense[rows=1250000]",
    "100k-x-28": "dense[rows=125000]",
    "5k-x-28": "dense[rows=6250]",
    "50k-x-500": "wide[rows=62500]",
    "100k-missing": "dense[rows=125000,missing=0.3]",
    "100k-7-classes": "dense[rows=125000,task=multiclass,classes=7]",
    "40k-one-hot": "sparse",
    "40k-categorical": "categorical",
    "flights": "flights",
    "diamonds": "diamonds",
    "telco-churn": "telco-churn",
}
# Other methods, each against the official one of its kind.
METHODS = {
    "40k-categorical,combinations": [f"{name}[n_estimators=300]" for name in ("ref-catboost", "catboost")],
    "100k-x-28,exact": ["ref-xgboost[tree_method=exact]", "xgboost[tree_method=exact]"],
    "100k-x-28,approx": ["ref-xgboost[tree_method=approx]", "xgboost[tree_method=approx]"],
    "100k-x-28,first-order": ["ref-gbdt[n_estimators=10]", "sklearn-gbdt[n_estimators=10]"],
    "100k-x-28,random-forest": [f"{name}[n_estimators=50]" for name in ("ref-rf", "sklearn-rf")],
    "100k-x-28,binned-forest": ["ref-rf[n_estimators=50,max_bins=255]", "intelex-rf[n_estimators=50]"],
    "100k-x-28,extra-trees": [f"{name}[n_estimators=50]" for name in ("ref-extra-trees", "sklearn-extra-trees")],
    "100k-x-28,one-tree": ["ref-cart", "sklearn-cart"],
    "100k-x-28,stumps": [f"{name}[n_estimators=50,max_depth=1]" for name in ("ref-adaboost", "sklearn-adaboost")],
    "40k-one-hot,random-forest": [f"{name}[n_estimators=50]" for name in ("ref-rf", "sklearn-rf")],
    "40k-one-hot,extra-trees": [f"{name}[n_estimators=50]" for name in ("ref-extra-trees", "sklearn-extra-trees")],
    "diamonds,random-forest": [f"{name}[n_estimators=50]" for name in ("ref-rf", "sklearn-rf")],
    "diamonds,adaboost": ["ref-adaboost", "sklearn-adaboost"],
    "1M-x-28,leaf-wise": [
        f"{name}[max_depth=None,max_leaves=63,min_samples_leaf=20]" for name in ("ref-lightgbm", "lightgbm")
    ],
}
CASES = [(shape, name) for shape, names in (dict.fromkeys(SHAPES, BOOSTERS) | METHODS).items() for name in names]


@functools.lru_cache(maxsize=1)
def load(shape):
    table = load_all([Entry(SHAPES[shape.partition(",")[0]], {})], {}, {}, REGISTRY, seed=0)[0].table
    return table, next(make_splits(table, 1, 1, seed=0))


def spec_of(name):
    if name != "intelex-rf":
        return REGISTRY.estimator(name)
    forests = pytest.importorskip("sklearnex.ensemble", reason="scikit-learn-intelex runs on x86 only")
    return dataclasses.replace(REGISTRY.estimator("sklearn-rf"), classifier=forests.RandomForestClassifier)


@pytest.fixture(scope="module", params=CASES, ids="/".join)
def case(request):
    shape, name = request.param
    [wanted] = parse(name)
    (table, split), spec = load(shape), spec_of(wanted.name)
    factory = spec.regressor if table.task == "regression" else spec.classifier
    spec.preload()
    keywords = resolve(spec, factory, wanted.params, "matched", THREADS, seed=0).keywords
    model = factory(**keywords)
    with threadpool_limits(THREADS):
        yield (
            shape,
            name,
            model,
            encode(table, split, spec.handles_with(keywords), False).inputs,
            table.y[split.is_test],
        )


def test_fit_and_score(case, benchmark, figures):
    shape, name, model, inputs, truth = case
    benchmark.group = f"fit {shape}"
    benchmark.pedantic(model.fit, (inputs.X, inputs.y), rounds=2 if np.prod(inputs.X.shape) > 10**6 else 5)
    metric = metrics.log_loss if inputs.classes else metrics.rmse
    predicted = (model.predict_proba if inputs.classes else model.predict)(inputs.X_test)
    loss = metric(truth, predicted)
    benchmark.extra_info[metric.__name__] = loss
    remark = f"{metric.__name__} {loss:.5g}"
    if inputs.classes:  # a full tree is sure of everything, so its log-loss says little
        remark += f", accuracy {np.mean(predicted.argmax(axis=1) == truth):.4f}"
    figures.append((benchmark.group, name.partition("[")[0], benchmark.stats["min"], remark))
    assert np.isfinite(loss)


def test_predict(case, benchmark, figures):
    shape, name, model, inputs, truth = case
    if not any(hasattr(model, name) for name in ("n_estimators_", "n_features_in_")):
        model.fit(inputs.X, inputs.y)
    benchmark.group = f"predict {shape}"
    predicted = benchmark.pedantic(model.predict_proba if inputs.classes else model.predict, (inputs.X_test,), rounds=5)
    figures.append((benchmark.group, name.partition("[")[0], benchmark.stats["min"], f"{len(truth):,} rows"))
    assert len(predicted) == len(truth)
