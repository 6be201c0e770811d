"""Settings under which each in-house model and its official counterpart must give the same raw scores.

Leaves are large, since small ones tie, and the limits are not round, since a sum may land on them.
XGBoost compares gains in float32, so on other data two splits may tie for it and not for us.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import harness

from ..estimators.catboost import why_unavailable
from .tables import Feature, class_suffix, make_rows

_SHARED: dict[str, Any] = {"n_estimators": 50, "learning_rate": 0.1, "max_depth": 3}
_ALL_FEATURES: tuple[Feature, ...] = ("categories", "missing values", "weights")
_XGBOOST_UNLIMITED = 2**32 - 1


@dataclass(frozen=True)
class _Pair:
    ours: Any
    theirs: Any
    their_raw_scores: Callable[[Any], Any]
    why_no_fresh_rows: str = ""


def _least_weight(task: str) -> dict[str, float]:
    return {"min_child_weight": 20.5 if task == "regression" else 5.01}


def _xgboost(task: str, **settings: Any) -> _Pair:
    import xgboost

    import reference_impls

    settings |= _SHARED | _least_weight(task)
    theirs = getattr(xgboost, f"XGB{class_suffix(task)}")(**settings, enable_categorical=True, n_jobs=1)
    ours = getattr(reference_impls, f"XGBoost{class_suffix(task)}")(**settings)
    return _Pair(ours, theirs, partial(theirs.predict, output_margin=True))


def _lightgbm(task: str) -> _Pair:
    import lightgbm

    import reference_impls

    # Without L2, a feature that LightGBM drops for a subtree had no split to offer there anyway.
    settings = _SHARED | _least_weight(task) | {"max_depth": 5, "reg_lambda": 0}
    lossless = {"min_child_samples": 0, "min_data_in_bin": 1, "feature_pre_filter": False}
    theirs = getattr(lightgbm, f"LGBM{class_suffix(task)}")(
        **settings, **lossless, num_leaves=8, n_jobs=1, verbosity=-1
    )
    ours = getattr(reference_impls, f"LightGBM{class_suffix(task)}")(**settings, max_leaves=8, min_samples_leaf=1)
    return _Pair(ours, theirs, partial(theirs.predict, raw_score=True))


def _lightgbm_with_missing_values(task: str) -> _Pair:
    reason = "In a node without missing values, rounding decides LightGBM's side for them, so fresh rows are left out."
    return replace(_lightgbm(task), why_no_fresh_rows=reason)


def _gbdt(task: str) -> _Pair:
    from sklearn import ensemble

    import reference_impls

    settings = _SHARED | {"min_samples_leaf": 20}
    theirs = getattr(ensemble, f"GradientBoosting{class_suffix(task)}")(**settings, random_state=0)
    ours = getattr(reference_impls, f"GBDT{class_suffix(task)}")(**settings)
    return _Pair(ours, theirs, theirs.predict if task == "regression" else theirs.decision_function)


def _catboost(task: str, score_function: str) -> _Pair:
    import catboost

    import reference_impls

    # CatBoost can't start softmax from the class shares.
    settings = _SHARED | {"reg_lambda": 1, "random_strength": 0, "leaf_estimation_iterations": 1}
    settings |= {"score_function": score_function, "boost_from_average": task != "multiclass"}
    plain = {"boosting_type": "Plain", "bootstrap_type": "No", "leaf_estimation_backtracking": "No"}
    quiet = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}
    theirs = getattr(catboost, f"CatBoost{class_suffix(task)}")(
        **settings, **plain, **quiet, leaf_estimation_method="Newton"
    )
    ours = getattr(reference_impls, f"CatBoost{class_suffix(task)}")(**settings)
    return _Pair(ours, theirs, partial(theirs.predict, prediction_type="RawFormulaVal"))


def _compare(make_pair: Callable[[str], _Pair], task: str, features: tuple[Feature, ...]) -> harness.Agreement:
    import numpy as np

    rows = make_rows(task, features)
    pair = make_pair(task)
    pair.ours.fit(rows.X, rows.y, sample_weight=rows.weights)
    pair.theirs.fit(rows.X, rows.y, sample_weight=rows.weights)
    our_raw_scores = pair.ours.predict if task == "regression" else pair.ours.decision_function

    def largest_difference(X: Any) -> float:
        difference = our_raw_scores(X) - pair.their_raw_scores(X)
        if task == "multiclass":  # adding one number to all of a row's scores changes no probability
            difference -= difference.mean(axis=1, keepdims=True)
        return float(np.abs(difference).max())

    fresh = None if pair.why_no_fresh_rows else largest_difference(rows.fresh)
    return harness.Agreement(largest_difference(rows.X), fresh, pair.why_no_fresh_rows)


def _xgboost_defaults() -> harness.Agreement:
    """A fit can't show a limit that its data does not reach, so these are read from XGBoost's own configuration."""
    import xgboost

    import reference_impls

    rows = make_rows("regression", ("categories",))
    booster = xgboost.XGBRegressor(n_estimators=1, enable_categorical=True, n_jobs=1).fit(rows.X, rows.y).get_booster()
    theirs = json.loads(booster.save_config())["learner"]["gradient_booster"]["tree_train_param"]
    ours = reference_impls.XGBoostRegressor().get_params()
    if ours["max_cat_to_onehot"] is None:
        ours["max_cat_to_onehot"] = _XGBOOST_UNLIMITED
    names = ["max_cat_to_onehot", "max_cat_threshold", "learning_rate", "max_depth"]
    names += ["min_child_weight", "reg_lambda", "reg_alpha"]
    return harness.Agreement(max(abs(ours[name] - float(theirs[name])) for name in names), None)


def _on_each_task(
    name: str, make_pair: Callable[[str], _Pair], *features: Feature, unavailable: str | None = None
) -> list[harness.Comparison]:
    return [
        harness.Comparison(
            ", ".join([name, *features, task]), partial(_compare, make_pair, task, features), unavailable=unavailable
        )
        for task in ("regression", "binary", "multiclass")
    ]


@harness.hookimpl
def harness_comparisons() -> list[harness.Comparison]:
    # None of XGBoost's pairs names the softmax hessian or the way to divide categories, unless its name says so.
    loss_guided = partial(_xgboost, grow_policy="lossguide", max_leaves=6)
    cosine = partial(_catboost, score_function="Cosine")
    no_catboost = why_unavailable()
    return [
        harness.Comparison("ref-xgboost, default parameters", _xgboost_defaults),
        *_on_each_task("ref-xgboost, hist", _xgboost),
        *_on_each_task("ref-xgboost, hist", _xgboost, "categories"),
        *_on_each_task("ref-xgboost, hist", _xgboost, *_ALL_FEATURES),
        *_on_each_task("ref-xgboost, partitioned", partial(_xgboost, max_cat_to_onehot=1), *_ALL_FEATURES),
        *_on_each_task("ref-xgboost, hist, loss-guided", loss_guided),
        *_on_each_task("ref-xgboost, approx", partial(_xgboost, tree_method="approx")),
        *_on_each_task("ref-xgboost, exact", partial(_xgboost, tree_method="exact")),
        *_on_each_task("ref-lightgbm", _lightgbm),
        *_on_each_task("ref-lightgbm", _lightgbm_with_missing_values, "missing values", "weights"),
        *_on_each_task("ref-lightgbm", _lightgbm, "categories"),
        *_on_each_task("ref-catboost, L2 score", partial(_catboost, score_function="L2"), unavailable=no_catboost),
        *_on_each_task("ref-catboost, cosine score", cosine, unavailable=no_catboost),
        *_on_each_task("ref-catboost", cosine, "missing values", "weights", unavailable=no_catboost),
        *_on_each_task("ref-gbdt", _gbdt),
        *_on_each_task("ref-gbdt", _gbdt, "weights"),
    ]
