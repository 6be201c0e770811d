"""The official LightGBM."""

import dataclasses
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import harness

from . import search_spaces
from .adapter import (
    Adapter,
    NativeMetric,
    OnRound,
    Stopping,
    Validation,
    as_matrix,
    native_metric,
    ranking_refusal,
    same_names,
    typed,
    unsupported,
    weights_of,
)
from .trial_cluster import TrialCluster, on_cluster

_MOST_LEAVES = 2**17
_MOST_LEAVES_WITH_ALL_HISTOGRAMS = 1024
_HISTOGRAM_POOL_MIB = 256
_PATIENCE = "early_stopping_round"
_PREDICTION_PARAMETERS = ("pred_early_stop", "pred_early_stop_freq", "pred_early_stop_margin")
_LOSSES = {"binary": "binary_logloss", "multiclass": "multi_logloss", "regression": "l2"}
_METRICS = {
    ("binary", "roc_auc"): NativeMetric("auc"),
    ("binary", "average_precision"): NativeMetric("average_precision"),
    ("binary", "accuracy"): NativeMetric("binary_error", -1),
    ("multiclass", "accuracy"): NativeMetric("multi_error", -1),
    ("regression", "mae"): NativeMetric("l1"),
    ("regression", "r2"): NativeMetric("l2", -1),
}
_RANKING = ("lambdarank", "rank_xendcg", "xendcg", "xe_ndcg", "xe_ndcg_mart", "xendcg_mart")
_LOSSES_OF_THE_ERROR = (
    *("regression", "regression_l2", "l2", "mean_squared_error", "mse", "l2_root", "root_mean_squared_error", "rmse"),
    *("regression_l1", "l1", "mean_absolute_error", "mae", "huber", "fair", "quantile"),
)
_BY_POSITION = (
    *("monotone_constraints", "interaction_constraints", "feature_contri", "max_bin_by_feature", "categorical_feature"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled", "forcedsplits_filename", "forcedbins_filename"),
)


class LightGBM(Adapter):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation = None,
        on_round: OnRound = None,
        stopping: Stopping = None,
    ) -> Self:
        import lightgbm

        kind = lightgbm.LGBMClassifier if self.classifies else lightgbm.LGBMRegressor
        parameters = {"verbosity": -1, **_with_capped_leaves(self.parameters, len(y))}
        callbacks = [lambda _: on_round()] if on_round else []
        held_out: dict[str, Any] = {}
        if validation:
            held_out = {
                "eval_X": validation[0],
                "eval_y": validation[1],
                "eval_sample_weight": [weights_of(validation)],
            }
        watching: dict[str, Any] = {}
        if stopping and "metric" not in parameters:
            watching["metric"], held_out["eval_metric"], sign = _metrics(stopping, self._task(y))
        elif validation and self._is_dart:  # LightGBM's own early stopping switches itself off
            stopping = harness.EarlyStopping(parameters[_PATIENCE])
            sign = None
        else:
            stopping = None
        if stopping:
            watching[_PATIENCE] = 0
            callbacks.append(partial(_stop_when_done, stopping, sign))
        self.model = kind(**parameters | watching)
        with unsupported(lightgbm.basic.LightGBMError, "was not enabled in this build"):
            self.model.fit(X, y, sample_weight=sample_weight, callbacks=callbacks, **held_out)
            if stopping and self._is_dart:
                self.model = kind(**parameters | {"n_estimators": stopping.best_rounds, _PATIENCE: 0})
                self.model.fit(X, y, sample_weight=sample_weight)
        self.n_estimators_ = self.model.booster_.current_iteration()
        return self

    @property
    def _is_dart(self) -> bool:
        """DART reweighs the earlier trees, so its first rounds are not the model as it was after them."""
        return str(self.parameters.get("boosting_type")).lower() == "dart"

    def inspect(self) -> harness.Fitted:
        text = self.model.booster_.model_to_string()
        settings = re.findall(r"^\[(\w+): (.+)\]$", text.rpartition("\nparameters:\n")[2], re.MULTILINE)
        leaves = [int(number) for number in re.findall(r"\nnum_leaves=(\d+)", text)]
        return harness.Fitted(
            {name: typed(value) for name, value in settings},
            trees=len(leaves),
            leaves=sum(leaves),
            importances=self.model.booster_.feature_importance("gain"),
            predict_after=None if self._is_dart else self._predict_after,
        )

    def _predict(self, X: Any) -> Any:
        if self.classifies and callable(self.parameters.get("objective")):
            # A custom objective has no probabilities. The scikit-learn class returns raw scores, and warns of that.
            return self.model.predict_proba(X)
        return self._predict_matrix(as_matrix(X, "float64"))

    def _predict_after(self, X: Any, rounds: Sequence[int]) -> Iterator[Any]:
        matrix = as_matrix(X, "float64")
        return (self._predict_matrix(matrix, stop) for stop in rounds)

    def _predict_matrix(self, matrix: Any, rounds: int | None = None) -> Any:
        """For one row, the scikit-learn class takes ten times as long as its booster."""
        options = {name: self.parameters[name] for name in _PREDICTION_PARAMETERS if name in self.parameters}
        # LightGBM gives each thread whole rows, and takes 0 for OpenMP's default.
        threads = 1 if matrix.shape[0] == 1 else self.parameters.get("n_jobs") or 0
        prediction = self.model.booster_.predict(matrix, num_iteration=rounds, num_threads=threads, **options)
        return self._with_both_classes(prediction)


class DaskLightGBM(LightGBM):
    def __init__(self, classifies: bool, /, **parameters: Any) -> None:
        self.cluster = TrialCluster.taken_from(parameters)
        super().__init__(classifies, **parameters)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation = None,
        on_round: OnRound = None,
        stopping: Stopping = None,
    ) -> Self:
        from lightgbm import dask

        kind = dask.DaskLGBMClassifier if self.classifies else dask.DaskLGBMRegressor
        # lightgbm.dask uses all the threads of each worker, and warns if it is given n_jobs.
        parameters = {
            "verbosity": -1,
            "tree_learner": "data",
            **_with_capped_leaves(self.parameters, len(y)),
            "n_jobs": None,
        }
        with self.cluster.holding((X, y, sample_weight), None) as (client, (X, y, sample_weight), _):
            self.model = kind(client=client, **parameters).fit(X, y, sample_weight=sample_weight).to_local()
        self.model.set_params(n_jobs=self.parameters.get("n_jobs"))
        self.n_estimators_ = self.model.booster_.current_iteration()
        return self

    def inspect(self) -> harness.Fitted:
        return self.cluster.with_traffic(super().inspect())


def _with_capped_leaves(parameters: dict[str, Any], rows: int) -> dict[str, Any]:
    """LightGBM sets up a histogram for every leaf that is allowed, even if the rows or the depth rule it out.

    `min_child_samples` gives no safe cap, because LightGBM only estimates a leaf's rows from their hessians.
    """
    allowed = parameters.get("num_leaves")
    if allowed is None:
        return parameters
    leaves = min(allowed, max(rows, 2))
    if (depth := parameters.get("max_depth") or -1) > 0:
        leaves = min(leaves, 2**depth)
    capped = {**parameters, "num_leaves": leaves}
    if allowed > _MOST_LEAVES_WITH_ALL_HISTOGRAMS:
        capped.setdefault("histogram_pool_size", _HISTOGRAM_POOL_MIB)
    return capped


def _metrics(stopping: harness.EarlyStopping, task: str) -> tuple[list[str], Any, int]:
    """Returns LightGBM's metrics with the loss first, a function for a metric that it lacks, and the last's sign."""
    if native := native_metric(_METRICS, task, stopping):
        return list(dict.fromkeys([_LOSSES[task], native.name])), None, native.sign

    def harness_metric(y: Any, prediction: Any, weights: Any) -> tuple[str, float, bool]:
        return "harness", stopping.score(y, prediction, weights), False

    return [_LOSSES[task]], harness_metric, 1


def _stop_when_done(stopping: harness.EarlyStopping, sign: int | None, state: Any) -> None:
    """Without a sign, the first metric is all that counts."""
    import lightgbm

    first = state.evaluation_result_list[0]
    last = state.evaluation_result_list[-1]
    loss = -first.metric_value if first.maximize else first.metric_value
    is_done = stopping.is_done(loss if sign is None else sign * last.metric_value, loss)
    if is_done or state.iteration == state.end_iteration - 1:
        raise lightgbm.EarlyStopException(stopping.best_rounds - 1, state.evaluation_result_list)


def _preload() -> None:
    import lightgbm  # noqa: F401


def _native_names() -> dict[str, str]:
    """LightGBM ignores a name that it does not know, and has several for most that it does."""
    import lightgbm

    wrapper = set(inspect.signature(lightgbm.LGBMModel).parameters) - {"kwargs"}
    names = same_names(*wrapper)
    for main, aliases in lightgbm.basic._ConfigAliases._get_all_param_aliases().items():
        names |= dict.fromkeys(aliases, min(wrapper.intersection(aliases), default=main))
    return names


def _complete(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    if str(settings.get("objective")).lower() in _RANKING:
        raise ranking_refusal("lightgbm", settings["objective"])
    # Without a frequency, the sampling fractions are silently ignored.
    fractions = ("subsample", "pos_bagging_fraction", "neg_bagging_fraction")
    if any(settings.get(name, 1) != 1 for name in fractions):
        return {"subsample_freq": 1, **settings}
    return settings


def _ineffective(settings: Mapping[str, Any]) -> dict[str, str]:
    if settings.get("subsample", 1) != 1 and settings.get("subsample_freq") == 0:
        return {"subsample": "subsample_freq=0 switches sampling off"}
    return {}


def _is_shift_invariant(settings: Mapping[str, Any]) -> bool:
    losses = [settings.get(name, "l2") for name in ("objective", "metric")]
    return all(loss in _LOSSES_OF_THE_ERROR for loss in losses) and not settings.get("reg_sqrt")


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    names: dict[str, str | harness.Native] = {
        **same_names("n_estimators", "learning_rate", "reg_lambda", "reg_alpha", "min_child_weight"),
        **same_names("min_split_gain", "subsample", "n_jobs", "random_state"),
        "max_depth": harness.Native("max_depth", unlimited=-1),
        "max_leaves": harness.Native("num_leaves", unlimited=_MOST_LEAVES),
        "max_bins": harness.Native("max_bin", unlimited=2**20),
        "min_samples_leaf": "min_child_samples",
        "colsample": "colsample_bytree",
        "early_stopping_rounds": _PATIENCE,
    }
    vocabulary = harness.Vocabulary(
        names,
        native_names=_native_names,
        matched={"min_data_per_group": 1},  # It limits the size of leaves after categorical splits.
        ineffective=_ineffective,
        complete=_complete,
        by_position=_BY_POSITION,
        is_shift_invariant=_is_shift_invariant,
    )
    declarations: dict[str, Any] = {
        "handles": harness.Handles(categories=True, missing=True, sparse=True),
        "preload": _preload,
        "search_space": search_spaces.LIGHTGBM,
    }
    # Each worker of lightgbm.dask would stop by its share of the held-out rows, and leave the others waiting.
    no_stopping = dataclasses.replace(vocabulary, names={**names, "early_stopping_rounds": harness.Fixed(None)})
    return [
        LightGBM.spec(
            "lightgbm",
            description="The official LightGBM",
            vocabulary=vocabulary,
            cuda={"device_type": "cuda"},
            **declarations,
        ),
        DaskLightGBM.spec(
            "lightgbm-dask",
            description="The official lightgbm.dask, on a cluster of its own",
            vocabulary=on_cluster(no_stopping),
            **declarations,
        ),
    ]
