"""The official CatBoost."""

import importlib.util
import inspect
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import harness

from . import search_spaces
from .adapter import (
    Adapter,
    NativeMetric,
    OnRound,
    Stopping,
    Validation,
    is_frame,
    native_metric,
    probabilities_of,
    ranking_refusal,
    same_names,
    unsupported,
    weights_of,
)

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
# CatBoost has no build for a newer Python. pyproject.toml and .python-version say the same.
NEWEST_PYTHON = (3, 14)
_DEFAULT_DEPTH = 6
_DEFAULT_L2 = 3
# CatBoost pays for each column and level of a DataFrame, and for each cell of an object array. They broke even
# between 200 and 1,000 rows.
_MOST_ROWS_AS_OBJECTS = 128
_ROWS_PER_BLOCK = 256
# Naming any of these makes CatBoost give up its automatic learning rate for a flat 0.03.
_DISABLE_AUTOMATIC_RATE = ("l2_leaf_reg", "leaf_estimation_iterations", "leaf_estimation_method")
_CHOSEN_BY_ROUNDS = ("learning_rate", "leaf_estimation_iterations", "max_ctr_complexity")
_LOSSES = {"binary": "Logloss", "multiclass": "MultiClass", "regression": "RMSE"}
# CatBoost's PRAUC joins the points of the curve, so it is not the average precision.
_METRICS = {
    ("binary", "roc_auc"): NativeMetric("AUC"),
    ("binary", "accuracy"): NativeMetric("Accuracy"),
    ("multiclass", "accuracy"): NativeMetric("Accuracy"),
    ("binary", "f1"): NativeMetric("F1"),
    ("regression", "mae"): NativeMetric("MAE"),
    ("regression", "r2"): NativeMetric("RMSE", -1),
}
_UNDEFINED = sys.float_info.max  # This stands for NaN, which would fail the fit.
_RANKING = (
    *("YetiRank", "YetiRankPairwise", "PairLogit", "PairLogitPairwise", "QueryRMSE", "QuerySoftMax"),
    *("QueryCrossEntropy", "GroupQuantile", "LambdaMart", "StochasticFilter", "StochasticRank"),
)
_LOSSES_OF_THE_ERROR = ("RMSE", "MAE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh")
_LOG_LINKS = ("Poisson", "Tweedie")
_CLASS_WEIGHTS = {"class_weights", "auto_class_weights", "scale_pos_weight"}
_BY_POSITION = (
    *("monotone_constraints", "feature_weights", "first_feature_use_penalties", "per_object_feature_penalties"),
    *("per_float_feature_quantization", "per_feature_ctr", "ignored_features", "input_borders", "fixed_binary_splits"),
    *("cat_features", "text_features", "embedding_features"),
)


class CatBoost(Adapter):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation = None,
        on_round: OnRound = None,
        stopping: Stopping = None,
    ) -> Self:
        import catboost

        kind = catboost.CatBoostClassifier if self.classifies else catboost.CatBoostRegressor
        level = "Verbose" if on_round else "Silent"
        quiet = {} if {"verbose", "silent"} & set(self.parameters) else {"logging_level": level}
        parameters = {"allow_writing_files": False, **quiet, **self.parameters}
        callbacks = None
        if stopping and validation and "eval_metric" not in parameters:
            watch = _StoppingCallback(stopping, self._task(y), parameters, validation)
            parameters["eval_metric"] = watch.eval_metric
            if parameters.get("task_type") != "GPU":  # On a GPU, CatBoost takes no callbacks and stops by its rule.
                parameters |= {"early_stopping_rounds": None, "use_best_model": False}
                callbacks = [watch]
            elif isinstance(watch.eval_metric, _CustomMetric):
                raise NotImplementedError("on a GPU, CatBoost can stop early only on its own metrics")
        self.model = kind(**parameters)
        categorical = None
        if is_frame(X):
            categorical = [name for name, dtype in X.dtypes.items() if dtype == "category"]
        held_out = None
        if validation:
            held_out = catboost.Pool(*validation[:2], cat_features=categorical, weight=weights_of(validation))
        log = _RoundLog(on_round) if on_round else sys.stdout
        with unsupported(catboost.CatBoostError, "CUDA driver|(supported|implemented).*GPU|GPU.*(support|implement)"):
            self.model.fit(
                X,
                y,
                sample_weight=sample_weight,
                cat_features=categorical,
                eval_set=held_out,
                log_cout=log,
                callbacks=callbacks,
            )
        if stopping and callbacks:
            self.model.shrink(stopping.best_rounds)
            self.model._init_params.pop("eval_metric")  # A custom metric would go into the model's pickle.
        self.n_estimators_ = self.model.tree_count_
        return self

    def inspect(self) -> harness.Fitted:
        settings = self.model.get_all_params()
        refit = {name: settings[name] for name in _CHOSEN_BY_ROUNDS if name in settings} | {"use_best_model": False}
        return harness.Fitted(
            settings,
            trees=self.model.tree_count_,
            leaves=int(self.model.get_tree_leaf_counts().sum()),
            importances=self.model.feature_importances_,
            predict_after=self._predict_after,
            refit_parameters=refit if self.parameters.get("early_stopping_rounds") else None,
        )

    def _predict_after(self, X: Any, rounds: Sequence[int]) -> Iterator[Any]:
        import catboost

        pool = catboost.Pool(X, cat_features=self.model.get_cat_feature_indices())
        return (self._predict_data(pool, stop) for stop in rounds)

    def _predict(self, X: Any) -> Any:
        return self._predict_data(_fastest_layout(X))

    def _predict_data(self, data: Any, rounds: int = 0) -> Any:
        """Prediction has a separate thread count, which defaults to every core. No rounds means all of them."""
        method = self.model.predict_proba if self.classifies else self.model.predict
        return method(data, ntree_end=rounds, thread_count=self.parameters.get("thread_count", -1))


def _fastest_layout(X: Any) -> Any:
    """CatBoost keeps features as float32 columns, and takes an array of those without a copy."""
    import numpy as np

    if is_frame(X):
        return X.to_numpy(object) if len(X) <= _MOST_ROWS_AS_OBJECTS else X
    if not isinstance(X, np.ndarray) or X.dtype.kind != "f" or X.flags.f_contiguous:
        return X
    # A block stays in the cache while it is transposed. On 500 columns, np.asfortranarray doubled the whole time.
    columns = np.empty(X.shape, np.float32, order="F")
    for start in range(0, len(X), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        columns[block] = X[block]
    return columns


class _StoppingCallback:
    """A callback that hands early stopping to the harness's rule."""

    def __init__(
        self, stopping: harness.EarlyStopping, task: str, settings: Mapping[str, Any], validation: tuple[Any, ...]
    ) -> None:
        self._stopping = stopping
        self._loss = _loss_name(settings, task)
        has_log_link = self._loss in _LOG_LINKS
        weights = weights_of(validation)
        native = native_metric(_METRICS, task, stopping)
        self.eval_metric: str | _CustomMetric
        # CatBoost's metrics would take logarithms for predictions, and weigh the classes as its loss does.
        if native and not has_log_link and _CLASS_WEIGHTS.isdisjoint(settings):
            weighting = "" if weights is None else "use_weights=true;"
            self.eval_metric = f"{native.name}:{weighting}hints=skip_train~true"
            self._watched = native
        else:
            self.eval_metric = _CustomMetric(stopping, task, has_log_link, len(validation[1]), weights)
            self._watched = NativeMetric(_CustomMetric.__name__)

    def after_iteration(self, info: Any) -> bool:
        latest = {name.partition(":")[0]: history[-1] for name, history in info.metrics["validation"].items()}
        score = latest[self._watched.name]
        score = math.nan if score == _UNDEFINED else self._watched.sign * score
        return not self._stopping.is_done(score, latest[self._loss])


@dataclass
class _CustomMetric:
    """The harness's metric in CatBoost's form. `is_max_optimal` has no effect, since `_StoppingCallback` decides."""

    stopping: harness.EarlyStopping
    task: str
    has_log_link: bool
    validation_rows: int
    weights: Any  # The weights that CatBoost passes include the class weights.
    no_jit = True  # Otherwise CatBoost imports Numba, and warns that it can't compile this class.

    def evaluate(self, approxes: Any, target: Any, weight: Any) -> tuple[float, float]:
        import numpy as np

        if len(target) != self.validation_rows:  # CatBoost asks about the training rows too.
            return _UNDEFINED, 1
        prediction = np.column_stack(approxes) if self.task == "multiclass" else approxes[0]
        if self.task != "regression":
            prediction = probabilities_of(prediction)
        elif self.has_log_link:
            prediction = np.exp(prediction)
        score = self.stopping.score(target, prediction, self.weights)
        return score if math.isfinite(score) else _UNDEFINED, 1

    def get_final_error(self, error: float, weight: float) -> float:
        return error

    def is_max_optimal(self) -> bool:
        return False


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
    return f"""CatBoost has no build for Python {here}; run it with -e 'catboost[env="python=={newest} catboost"]'"""


def _preload() -> None:
    import catboost  # noqa: F401


def _native_names() -> dict[str, str]:
    import catboost

    kinds = (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
    return same_names(*(name for kind in kinds for name in inspect.signature(kind).parameters)) | _ALIASES


def _loss_name(settings: Mapping[str, Any], task: str = "regression") -> str:
    """Returns the name without the parameters that may follow it, as in Quantile:alpha=0.9."""
    return str(settings.get("loss_function", _LOSSES[task])).partition(":")[0]


def _is_shift_invariant(settings: Mapping[str, Any]) -> bool:
    return _loss_name(settings) in _LOSSES_OF_THE_ERROR and settings.get("eval_metric", "RMSE") in ("RMSE", "MAE", "R2")


def _is_full_tree(settings: Mapping[str, Any]) -> bool:
    depth = settings.get("depth", _DEFAULT_DEPTH)
    leaves = settings.get("max_leaves")
    return leaves is None or (isinstance(depth, int) and leaves >= 2**depth)


def _ineffective(settings: Mapping[str, Any]) -> dict[str, str]:
    policy = settings.get("grow_policy", "SymmetricTree")
    reasons = {}
    if policy == "SymmetricTree" and settings.get("min_data_in_leaf", 1) != 1:
        reasons["min_data_in_leaf"] = "symmetric trees ignore it; add grow_policy=Depthwise"
    if policy != "Lossguide" and not _is_full_tree(settings):
        reasons["max_leaves"] = "it needs grow_policy=Lossguide"
    return reasons


def _complete(given: Mapping[str, Any]) -> Mapping[str, Any]:
    settings = dict(given)
    if _loss_name(settings) in _RANKING:
        raise ranking_refusal("catboost", settings["loss_function"])
    if isinstance(constraints := settings.get("monotone_constraints"), tuple):
        # CatBoost wants a list, which a SPEC can't write, since a list is a grid there.
        settings["monotone_constraints"] = list(constraints)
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
        if disabling := [name for name in _DISABLE_AUTOMATIC_RATE if name in settings]:
            raise harness.UsageError(
                f"With {disabling[0]} set, catboost drops its automatic learning rate. Give learning_rate too."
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
        "colsample": harness.Fixed(1),  # CatBoost's rsm samples at each level, not for each tree.
        "n_jobs": "thread_count",
        "random_state": "random_seed",
    }
    vocabulary = harness.Vocabulary(
        names,
        native_names=_native_names,
        matched={"boosting_type": "Plain", "leaf_estimation_iterations": 1, "random_strength": 0},
        ineffective=_ineffective,
        complete=_complete,
        by_position=_BY_POSITION,
        is_shift_invariant=_is_shift_invariant,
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
