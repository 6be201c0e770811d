"""The official XGBoost."""

import importlib.util
import json
import math
from collections.abc import Iterator, Sequence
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
    is_frame,
    native_metric,
    probabilities_of,
    ranking_refusal,
    same_names,
    typed,
    weights_of,
)
from .trial_cluster import TrialCluster, on_cluster

_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "nthread": "n_jobs",
    "seed": "random_state",
}
# These parameters are documented, but the scikit-learn class takes them only through **kwargs.
_UNLISTED = (
    "rate_drop",
    "skip_drop",
    "one_drop",
    "sample_type",
    "normalize_type",
    "huber_slope",
    "max_cached_hist_node",
)
_LOSSES = {"binary": "logloss", "multiclass": "mlogloss", "regression": "rmse"}
# XGBoost's aucpr interpolates, and its multiclass auc weighs the classes by size, so neither equals the harness's.
_METRICS = {
    ("binary", "roc_auc"): NativeMetric("auc"),
    ("binary", "accuracy"): NativeMetric("error", -1),
    ("multiclass", "accuracy"): NativeMetric("merror", -1),
    ("regression", "mae"): NativeMetric("mae"),
    ("regression", "r2"): NativeMetric("rmse", -1),
}
_LOSSES_OF_THE_ERROR = ("squarederror", "linear", "absoluteerror", "pseudohubererror", "quantileerror")
_OBJECTIVES_WITHOUT_PROBABILITIES = ("multi:softmax", "binary:logitraw")
_BY_POSITION = ("monotone_constraints", "interaction_constraints", "feature_weights", "feature_types")


class XGBoost(Adapter):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation = None,
        on_round: OnRound = None,
        stopping: Stopping = None,
    ) -> Self:
        import xgboost

        kind = xgboost.XGBClassifier if self.classifies else xgboost.XGBRegressor
        parameters = {"enable_categorical": is_frame(X), **self.parameters}
        if self._is_for_gpu:
            _check_gpu(parameters)
            if is_frame(X):
                parameters.setdefault("feature_types", ["c" if dtype == "category" else "q" for dtype in X.dtypes])
        self.model = kind(**parameters)
        if stopping and "eval_metric" not in parameters:
            self.model.set_params(**self._watching(stopping, self._task(y)))
        self._signed_columns = _signed_columns(X)
        training = (self._for_fit(X), y, sample_weight)
        if validation:
            validation = (self._for_fit(validation[0]), *validation[1:])
        self._train(training, validation, on_round)
        if validation and self._only_adds_trees:
            # XGBoost would keep the rounds after the best one.
            self.model._Booster = self.model.get_booster()[: self.model.best_iteration + 1]
        elif validation:
            rounds = self.model.best_iteration + 1
            self.model = kind(**parameters | {"n_estimators": rounds, "early_stopping_rounds": None})
            self._train(training, None, None)
        self.model.callbacks = None
        self.model.eval_metric = parameters.get("eval_metric")
        self.n_estimators_ = self.model.get_booster().num_boosted_rounds()
        return self

    @property
    def _is_for_gpu(self) -> bool:
        return bool(self.parameters.get("device", "cpu") != "cpu")

    @property
    def _is_linear(self) -> bool:
        return self.parameters.get("booster") == "gblinear"

    @property
    def _only_adds_trees(self) -> bool:
        """DART reweighs the earlier trees, so its first rounds are not the model as it was after them."""
        drops = self.parameters.get("rate_drop") or self.parameters.get("one_drop")
        return not drops and not self._is_linear

    def _watching(self, stopping: harness.EarlyStopping, task: str) -> dict[str, Any]:
        """The parameters that hand early stopping to the harness's rule."""
        loss = _LOSSES[task]
        native = native_metric(_METRICS, task, stopping)
        objective = self.parameters.get("objective")
        gets_margins = self.classifies and callable(objective)

        def harness_metric(y: Any, prediction: Any, sample_weight: Any = None) -> float:
            return stopping.score(y, probabilities_of(prediction) if gets_margins else prediction, sample_weight)

        watching: dict[str, Any] = {
            "eval_metric": list(dict.fromkeys([loss, native.name if native else harness_metric])),
            "early_stopping_rounds": None,
            "callbacks": [_stopping_callback(stopping, loss, native or NativeMetric(harness_metric.__name__))],
        }
        if objective == "multi:softmax":  # It grows the same model, but would hand labels to a metric.
            watching["objective"] = "multi:softprob"
        return watching

    def _train(self, training: tuple[Any, ...], validation: Validation, on_round: OnRound) -> None:
        if on_round:  # It goes first, since XGBoost skips the callbacks after one that stops the fit.
            self.model.callbacks = [_callback(on_round), *(self.model.callbacks or [])]
        _fit(self.model, training, validation)
        if self._is_for_gpu and _device_of(self.model.get_booster()) == "cpu":
            raise NotImplementedError("XGBoost could not use the GPU, and fell back to the CPU")

    def inspect(self) -> harness.Fitted:
        booster = self.model.get_booster()
        learner = json.loads(booster.save_config())["learner"]
        trees = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])
        parameters = {
            "objective": learner["objective"]["name"],
            "base_score": learner["learner_model_param"]["base_score"],
            **{name: learner["generic_param"][name] for name in ("seed", "nthread")},
            **trees.get("gbtree_train_param", {}),
            **trees.get("tree_train_param", {}),
        }
        dumps = booster.get_dump()
        gains = booster.get_score(importance_type="total_gain")
        return harness.Fitted(
            {name: typed(value) for name, value in parameters.items() if name not in _ALIASES or name == "seed"},
            trees=len(dumps),
            leaves=sum(dump.count("leaf=") for dump in dumps),
            importances=[gains.get(name, 0) for name in booster.feature_names or _plain_names(booster)],
            predict_after=self._predict_after if self._only_adds_trees else None,
        )

    def _predict_after(self, X: Any, rounds: Sequence[int]) -> Iterator[Any]:
        """A DMatrix keeps its scores, so each call adds only the new rounds."""
        import xgboost

        booster = self.model.get_booster()
        matrix = xgboost.DMatrix(
            self._as_array(X), missing=self.model.missing, feature_types=booster.feature_types, enable_categorical=True
        )
        for stop in rounds:
            options = {"iteration_range": (0, stop), "output_margin": self._needs_margins, "validate_features": False}
            yield self._finished(booster.predict(matrix, **options))

    def _predict(self, X: Any) -> Any:
        if self._is_linear:  # gblinear can't predict in place.
            method = self.model.predict_proba if self.classifies else self.model.predict
            return method(self._with_zeros(X))
        prediction = self.model.get_booster().inplace_predict(
            self._as_array(X),
            predict_type="margin" if self._needs_margins else "value",
            missing=self.model.missing,
            validate_features=False,
        )
        return self._finished(prediction)

    @property
    def _needs_margins(self) -> bool:
        return self.classifies and self.model.objective in _OBJECTIVES_WITHOUT_PROBABILITIES

    def _finished(self, prediction: Any) -> Any:
        if hasattr(prediction, "__cuda_array_interface__"):
            prediction = prediction.get()
        if self._needs_margins:
            prediction = probabilities_of(prediction)
        return self._with_both_classes(prediction)

    def _for_fit(self, X: Any) -> Any:
        return self._as_array(X) if self._is_for_gpu else self._with_zeros(X)

    def _as_array(self, X: Any) -> Any:
        """XGBoost bins a host array on the CPU, and can't predict it in place on a GPU, so it gets a CuPy array there.

        It takes sparse matrices only from the host. A model that was unpickled without a GPU predicts on the CPU.
        """
        if is_frame(X) and not math.isnan(self.model.missing):
            return X  # In an array, a category whose code equals `missing` would count as missing.
        matrix = as_matrix(self._with_zeros(X), "float32")
        if self._is_for_gpu and not hasattr(matrix, "nnz") and not self._is_linear and (cupy := _usable_cupy()):
            return cupy.asarray(matrix)
        return matrix

    def _with_zeros(self, X: Any) -> Any:
        """XGBoost reads a sparse matrix's absent entries as missing, which may go to either side of a split.

        Where zero is a column's lowest value, that covers every split that the dense column allows. In the
        other columns the zeros are written out.
        """
        if not len(self._signed_columns):
            return X
        import numpy as np
        import scipy.sparse

        stored = X.tocoo()
        rows = np.arange(X.shape[0])
        values = np.concatenate([stored.data, np.zeros(len(rows) * len(self._signed_columns), X.dtype)])
        at_row = np.concatenate([stored.row, np.repeat(rows, len(self._signed_columns))])
        at_column = np.concatenate([stored.col, np.tile(self._signed_columns, len(rows))])
        return scipy.sparse.csr_matrix((values, (at_row, at_column)), X.shape)


class DaskXGBoost(XGBoost):
    def __init__(self, classifies: bool, /, **parameters: Any) -> None:
        self.cluster = TrialCluster.taken_from(parameters)
        super().__init__(classifies, **parameters)

    def _train(self, training: tuple[Any, ...], validation: Validation, on_round: OnRound) -> None:
        from xgboost import dask

        kind = dask.DaskXGBClassifier if self.classifies else dask.DaskXGBRegressor
        with self.cluster.holding(training, validation) as (client, *rows):
            distributed = kind(**self.model.get_params() | {"n_jobs": self.cluster.threads})
            distributed.client = client
            _fit(distributed, *rows)
        self.model.load_model(distributed.get_booster().save_raw())
        self.model.get_booster().load_config(distributed.get_booster().save_config())
        self.model.set_params(n_jobs=self.parameters.get("n_jobs"))

    def inspect(self) -> harness.Fitted:
        return self.cluster.with_traffic(super().inspect())


def _usable_cupy() -> Any:
    """None without CuPy or a GPU. An import statement would make CuPy a requirement of a CPU run's Dask workers."""
    if importlib.util.find_spec("cupy") is None:
        return None
    cupy = importlib.import_module("cupy")
    return cupy if cupy.is_available() else None


def _check_gpu(parameters: dict[str, Any]) -> None:
    if parameters.get("tree_method") == "exact":
        raise NotImplementedError("XGBoost has no exact method on a GPU")
    if _usable_cupy() is None:
        raise NotImplementedError(
            "XGBoost could not use the GPU: its data goes there through CuPy, which needs the extra [cuda] and a "
            "driver for CUDA 13"
        )


def _device_of(booster: Any) -> str:
    return str(json.loads(booster.save_config())["learner"]["generic_param"]["device"])


def _fit(model: Any, training: tuple[Any, ...], validation: Validation) -> None:
    X, y, weights = training
    held_out = {}
    if validation:
        held_out["eval_set"] = [validation[:2]]
    if (validation_weights := weights_of(validation)) is not None:
        held_out["sample_weight_eval_set"] = [validation_weights]
    model.fit(X, y, sample_weight=weights, verbose=False, **held_out)


def _callback(on_round: Any) -> Any:
    import xgboost

    class Callback(xgboost.callback.TrainingCallback):
        def after_iteration(self, *_: object) -> bool:
            on_round()
            return False

    return Callback()


def _stopping_callback(stopping: harness.EarlyStopping, loss: str, metric: NativeMetric) -> Any:
    import xgboost

    class Callback(xgboost.callback.TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            [history] = evals_log.values()
            is_done = stopping.is_done(metric.sign * history[metric.name][-1], history[loss][-1])
            # An attribute of the booster comes back from a cluster, which the state of `stopping` does not.
            model.set_attr(best_iteration=str(stopping.best_rounds - 1))
            return is_done

    return Callback()


def _plain_names(booster: Any) -> list[str]:
    return [f"f{position}" for position in range(booster.num_features())]


def _signed_columns(X: Any) -> Any:
    """The columns of a sparse matrix that store anything but positive numbers."""
    import numpy as np
    import scipy.sparse

    return np.unique(X.indices[~(X.data > 0)]) if scipy.sparse.issparse(X) else ()


def _preload() -> None:
    import xgboost  # noqa: F401


def _native_names() -> dict[str, str]:
    import xgboost

    return same_names(*xgboost.XGBRegressor().get_params(), *_UNLISTED) | _ALIASES


def _ineffective(settings: Any) -> dict[str, str]:
    reasons = {}
    if settings.get("tree_method") == "exact" and "max_bin" in settings:
        reasons["max_bin"] = "the exact method uses no bins"
    return reasons


def _complete(settings: Any) -> Any:
    if str(settings.get("objective")).startswith("rank:"):
        raise ranking_refusal("xgboost", settings["objective"])
    return settings


def _is_shift_invariant(settings: Any) -> bool:
    loss = str(settings.get("objective", "reg:squarederror")).removeprefix("reg:")
    return (
        loss in _LOSSES_OF_THE_ERROR
        and "base_score" not in settings
        and settings.get("eval_metric", "rmse") in ("rmse", "mae")
    )


def _handles(settings: Any) -> harness.Handles:
    # XGBoost sends an unseen level left at every split. As a missing value, it takes the learned default direction.
    categories = settings.get("tree_method") != "exact"
    return harness.Handles(categories=categories, missing=True, sparse=True, missing_categories=True)


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    names: dict[str, str | harness.Native | harness.Fixed] = {
        **same_names("n_estimators", "learning_rate", "reg_lambda", "reg_alpha", "min_child_weight"),
        **same_names("subsample", "early_stopping_rounds", "n_jobs", "random_state"),
        "max_depth": harness.Native("max_depth", unlimited=0),
        "max_leaves": harness.Native("max_leaves", unlimited=0),
        "max_bins": harness.Native("max_bin", unlimited=2**20),
        "min_samples_leaf": harness.Fixed(1),
        "min_split_gain": "gamma",
        "colsample": "colsample_bytree",
    }
    declarations: dict[str, Any] = {"handles": _handles, "preload": _preload, "search_space": search_spaces.XGBOOST}
    vocabulary = harness.Vocabulary(
        names,
        native_names=_native_names,
        ineffective=_ineffective,
        complete=_complete,
        by_position=_BY_POSITION,
        is_shift_invariant=_is_shift_invariant,
    )
    return [
        XGBoost.spec(
            "xgboost",
            description="The official XGBoost",
            vocabulary=vocabulary,
            cuda={"device": "cuda"},
            **declarations,
        ),
        DaskXGBoost.spec(
            "xgboost-dask",
            description="The official xgboost.dask, on a cluster of its own",
            vocabulary=on_cluster(vocabulary),
            **declarations,
        ),
    ]
