"""The official CatBoost."""

import inspect
from collections.abc import Mapping
from typing import Any, Self

import harness

from .adapter import Adapter, Validation, same_names, weights_of

_ALIASES = {
    "num_boost_round": "iterations",
    "num_trees": "iterations",
    "eta": "learning_rate",
    "max_bin": "border_count",
    "num_leaves": "max_leaves",
    "min_child_samples": "min_data_in_leaf",
    "colsample_bylevel": "rsm",
    "objective": "loss_function",
}
_DEFAULT_DEPTH, _DEFAULT_L2 = 6, 3
# Naming any of these makes CatBoost give up its automatic learning rate for a flat 0.03.
_RATE_SPOILERS = ("l2_leaf_reg", "leaf_estimation_iterations", "leaf_estimation_method")


class CatBoost(Adapter):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, validation: Validation = None) -> Self:
        import catboost

        kind = catboost.CatBoostClassifier if self.classifies else catboost.CatBoostRegressor
        quiet = {} if {"verbose", "silent"} & set(self.parameters) else {"logging_level": "Silent"}
        self.model = kind(**{"allow_writing_files": False, **quiet, **self.parameters})
        categorical = (
            [name for name, dtype in X.dtypes.items() if dtype == "category"] if hasattr(X, "dtypes") else None
        )
        held_out = validation and catboost.Pool(
            *validation[:2], cat_features=categorical, weight=weights_of(validation)
        )
        self.model.fit(X, y, sample_weight=sample_weight, cat_features=categorical, eval_set=held_out)
        self.n_estimators_ = self.model.tree_count_
        return self

    def _predict(self, method: Any, X: Any) -> Any:
        # Prediction has a thread count of its own, which defaults to every core.
        return method(X, thread_count=self.parameters.get("thread_count", -1))


def _preload() -> None:
    import catboost  # noqa: F401


def _native_names() -> dict[str, str]:
    import catboost

    kinds = (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
    return same_names(*(name for kind in kinds for name in inspect.signature(kind).parameters)) | _ALIASES


def _is_full_tree(settings: Mapping[str, Any]) -> bool:
    depth, leaves = settings.get("depth", _DEFAULT_DEPTH), settings.get("max_leaves")
    return leaves is None or (isinstance(depth, int) and leaves >= 2**depth)


def _ineffective(settings: Mapping[str, Any]) -> dict[str, str]:
    policy, reasons = settings.get("grow_policy", "SymmetricTree"), {}
    if policy == "SymmetricTree" and settings.get("min_data_in_leaf", 1) != 1:
        reasons["min_data_in_leaf"] = "symmetric trees ignore it; add grow_policy=Depthwise"
    if policy != "Lossguide" and not _is_full_tree(settings):
        reasons["max_leaves"] = "it needs grow_policy=Lossguide"
    return reasons


def _complete(given: Mapping[str, Any]) -> Mapping[str, Any]:
    settings = dict(given)
    if settings.get("depth", _DEFAULT_DEPTH) is None:
        raise harness.UsageError("catboost can't honour max_depth=None: its trees have 16 levels at most.")
    if settings.get("grow_policy") != "Lossguide":
        settings.pop("max_leaves", None)
    # `subsample` belongs to a kind of bootstrap, and the default kind for multiclass refuses it.
    if settings.get("subsample") == 1:
        settings.setdefault("bootstrap_type", "No")
        if settings["bootstrap_type"] in ("No", "Bayesian"):
            del settings["subsample"]
    elif "subsample" in settings:
        settings.setdefault("bootstrap_type", "Bernoulli")
    if "learning_rate" not in settings:
        if settings.get("l2_leaf_reg") == _DEFAULT_L2:
            del settings["l2_leaf_reg"]
        if spoilers := [name for name in _RATE_SPOILERS if name in settings]:
            raise harness.UsageError(
                f"With {spoilers[0]} set, catboost drops its automatic learning rate. Give learning_rate too."
            )
    return settings


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    names: dict[str, str | harness.Native | harness.Fixed] = {
        **same_names("learning_rate", "max_leaves", "subsample", "early_stopping_rounds"),
        "n_estimators": "iterations",
        "max_depth": "depth",
        "max_bins": harness.Native("border_count", unlimited=65535, offset=-1),
        "reg_lambda": "l2_leaf_reg",
        "reg_alpha": harness.Fixed(0),
        "min_child_weight": harness.Fixed(0),
        "min_samples_leaf": "min_data_in_leaf",
        "min_split_gain": harness.Fixed(0),
        "colsample": harness.Fixed(1),  # its own rsm samples at each level, not for each tree
        "n_jobs": "thread_count",
        "random_state": "random_seed",
    }
    vocabulary = harness.Vocabulary(
        names,
        native_names=_native_names,
        matched={"boosting_type": "Plain", "leaf_estimation_iterations": 1, "random_strength": 0},
        ineffective=_ineffective,
        complete=_complete,
    )
    return [
        CatBoost.spec(
            "catboost",
            description="The official CatBoost",
            handles=harness.Handles(categories=True, missing=True, sparse=True),
            vocabulary=vocabulary,
            preload=_preload,
        )
    ]
