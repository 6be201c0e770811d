"""Settings under which each in-house model and its official counterpart must give the same raw scores.

The features have 32 positive whole levels, so that binning loses nothing and LightGBM's special bin for zero
plays no part. Leaves are large, since small ones tie, and the limits are not round, since a sum may land on them.
XGBoost compares gains in float32, so on other data two splits may tie for it and not for us.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import harness

_SHARED: dict[str, Any] = {"n_estimators": 50, "learning_rate": 0.1, "max_depth": 3}
_CLASS_EDGES = {"binary": [0.5], "multiclass": [0.0, 1.5]}


@dataclass(frozen=True)
class _Pair:
    ours: Any
    theirs: Any
    their_raw_scores: Callable[[Any], Any]
    note: str = ""


def _kind(task: str) -> str:
    return "Regressor" if task == "regression" else "Classifier"


def _least_weight(task: str) -> dict[str, float]:
    return {"min_child_weight": 20.5 if task == "regression" else 5.01}


def _xgboost(task: str, **settings: Any) -> _Pair:
    import xgboost

    import reference_impls

    settings |= _SHARED | _least_weight(task)
    theirs, note = getattr(xgboost, f"XGB{_kind(task)}")(**settings, n_jobs=1), ""
    if task == "multiclass":
        release = tuple(int(part) for part in xgboost.__version__.split(".")[:2])
        settings["softmax_hessian"] = "error" if release >= (3, 5) else "doubled"
        note = f"softmax_hessian={settings['softmax_hessian']}, the rule of XGBoost {xgboost.__version__}"
    ours = getattr(reference_impls, f"XGBoost{_kind(task)}")(**settings)
    return _Pair(ours, theirs, partial(theirs.predict, output_margin=True), note)


def _lightgbm(task: str) -> _Pair:
    import lightgbm

    import reference_impls

    # Without L2, a feature that LightGBM drops for a subtree had no split to offer there anyway.
    settings = _SHARED | _least_weight(task) | {"max_depth": 5, "reg_lambda": 0}
    lossless = {"min_child_samples": 0, "min_data_in_bin": 1, "feature_pre_filter": False}
    theirs = getattr(lightgbm, f"LGBM{_kind(task)}")(**settings, **lossless, num_leaves=8, n_jobs=1, verbosity=-1)
    ours = getattr(reference_impls, f"LightGBM{_kind(task)}")(**settings, max_leaves=8, min_samples_leaf=1)
    return _Pair(ours, theirs, partial(theirs.predict, raw_score=True))


def _gbdt(task: str) -> _Pair:
    from sklearn import ensemble

    import reference_impls

    settings = _SHARED | {"min_samples_leaf": 20}
    theirs = getattr(ensemble, f"GradientBoosting{_kind(task)}")(**settings, random_state=0)
    ours = getattr(reference_impls, f"GBDT{_kind(task)}")(**settings)
    return _Pair(ours, theirs, theirs.predict if task == "regression" else theirs.decision_function)


def _catboost(task: str, score_function: str) -> _Pair:
    import catboost

    import reference_impls

    # CatBoost can't start softmax from the class shares.
    settings = _SHARED | {"reg_lambda": 1, "random_strength": 0, "leaf_estimation_iterations": 1}
    settings |= {"score_function": score_function, "boost_from_average": task != "multiclass"}
    plain = {"boosting_type": "Plain", "bootstrap_type": "No", "leaf_estimation_backtracking": "No"}
    quiet = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}
    theirs = getattr(catboost, f"CatBoost{_kind(task)}")(**settings, **plain, **quiet, leaf_estimation_method="Newton")
    ours = getattr(reference_impls, f"CatBoost{_kind(task)}")(**settings)
    return _Pair(ours, theirs, partial(theirs.predict, prediction_type="RawFormulaVal"))


def _compare(make_pair: Callable[[str], _Pair], task: str) -> harness.Agreement:
    import numpy as np

    random = np.random.default_rng(0)
    X, fresh = random.integers(1, 33, (600, 4)).astype(np.float32), random.uniform(1, 32, (600, 4)).astype(np.float32)
    signal = (X[:, 0] - 16) / 8 + np.sin(X[:, 1] / 4) + X[:, 2] * X[:, 3] / 400 + random.normal(size=len(X))
    y = signal.astype(np.float32) if task == "regression" else np.digitize(signal, _CLASS_EDGES[task])
    pair = make_pair(task)
    pair.ours.fit(X, y)
    pair.theirs.fit(X, y)
    our_raw_scores = pair.ours.predict if task == "regression" else pair.ours.decision_function

    def largest_difference(rows: Any) -> float:
        difference = our_raw_scores(rows) - pair.their_raw_scores(rows)
        if task == "multiclass":  # adding one number to all of a row's scores changes no probability
            difference -= difference.mean(axis=1, keepdims=True)
        return float(np.abs(difference).max())

    return harness.Agreement(largest_difference(X), largest_difference(fresh), pair.note)


@harness.hookimpl
def harness_comparisons() -> list[harness.Comparison]:
    pairs: dict[str, Callable[[str], _Pair]] = {
        "ref-xgboost, hist": _xgboost,
        "ref-xgboost, hist, loss-guided": partial(_xgboost, grow_policy="lossguide", max_leaves=6),
        "ref-xgboost, approx": partial(_xgboost, tree_method="approx"),
        "ref-xgboost, exact": partial(_xgboost, tree_method="exact"),
        "ref-lightgbm": _lightgbm,
        "ref-catboost, L2 score": partial(_catboost, score_function="L2"),
        "ref-catboost, cosine score": partial(_catboost, score_function="Cosine"),
        "ref-gbdt": _gbdt,
    }
    return [
        harness.Comparison(f"{name}, {task}", partial(_compare, make_pair, task))
        for name, make_pair in pairs.items()
        for task in ("regression", "binary", "multiclass")
    ]
