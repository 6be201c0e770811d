"""The official CatBoost."""

import importlib.util
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import harness

from . import search_spaces
from .adapter import Adapter, OnRound, Validation, same_names, unsupported, weights_of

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
NEWEST_PYTHON = (3, 14)  # that CatBoost is built for; pyproject.toml and .python-version say the same
_DEFAULT_DEPTH, _DEFAULT_L2 = 6, 3
# Naming any of these makes CatBoost give up its automatic learning rate for a flat 0.03.
_RATE_SPOILERS = ("l2_leaf_reg", "leaf_estimation_iterations", "leaf_estimation_method")


class CatBoost(Adapter):
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, validation: Validation = None, on_round: OnRound = None
    ) -> Self:
        import catboost

        kind = catboost.CatBoostClassifier if self.classifies else catboost.CatBoostRegressor
        level = "Verbose" if on_round else "Silent"
        quiet = {} if {"verbose", "silent"} & set(self.parameters) else {"logging_level": level}
        self.model = kind(**{"allow_writing_files": False, **quiet, **self.parameters})
        categorical = (
            [name for name, dtype in X.dtypes.items() if dtype == "category"] if hasattr(X, "dtypes") else None
        )
        held_out = validation and catboost.Pool(
            *validation[:2], cat_features=categorical, weight=weights_of(validation)
        )
        log = _RoundLog(on_round) if on_round else sys.stdout
        with unsupported(catboost.CatBoostError, "CUDA driver|(supported|implemented).*GPU|GPU.*(support|implement)"):
            self.model.fit(X, y, sample_weight=sample_weight, cat_features=categorical, eval_set=held_out, log_cout=log)
        self.n_estimators_ = self.model.tree_count_
        return self

    def inspect(self) -> harness.Fitted:
        return harness.Fitted(
            self.model.get_all_params(),
            trees=self.model.tree_count_,
            leaves=int(self.model.get_tree_leaf_counts().sum()),
            importances=self.model.feature_importances_,
            predict_after=self._predict_after,
        )

    def _predict_after(self, X: Any, rounds: Sequence[int]) -> Iterator[Any]:
        import catboost

        pool = catboost.Pool(X, cat_features=self.model.get_cat_feature_indices())
        method = self.model.predict_proba if self.classifies else self.model.predict
        return (method(pool, ntree_end=stop, **self._threads) for stop in rounds)

    def _predict(self, method: Any, X: Any) -> Any:
        return method(X, **self._threads)

    @property
    def _threads(self) -> dict[str, int]:
        """Prediction has a thread count of its own, which defaults to every core."""
        return {"thread_count": self.parameters.get("thread_count", -1)}


class _RoundLog:
    """CatBoost logs a line for each round. Its callbacks would copy the whole history of losses each time."""

    def __init__(self, on_round: Any) -> None:
        self._on_round = on_round

    def write(self, text: str) -> None:
        if text.partition(":\t")[0].isdigit():
            self._on_round()


def why_unavailable() -> str | None:
    """None if CatBoost is installed."""
    if importlib.util.find_spec("catboost"):
        return None
    if sys.version_info[:2] <= NEWEST_PYTHON:
        return "CatBoost is not installed; add it with `pip install catboost`"
    here, newest = (f"{major}.{minor}" for major, minor in (sys.version_info[:2], NEWEST_PYTHON))
    return f"CatBoost has no build for Python {here}; install under Python {newest}, as `make run` does in a clone"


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
            unavailable=why_unavailable(),
            cuda={"task_type": "GPU"},
            search_space=search_spaces.CATBOOST,
        )
    ]
