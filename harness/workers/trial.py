"""One trial, as its own process does it: warm up, fit, predict."""

import contextlib
import inspect
import time
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

from .instruments import Meter
from .messages import Costs, Factory, Inputs, Job, Success

PHASES = ("loading", "warming up", "fitting", "predicting", "measuring the model")
LOADING, WARMING_UP, FITTING, PREDICTING, SIZING = range(len(PHASES))

_WARM_UP_ROWS = 200


class BadPrediction(Exception):
    """What the estimator returned is not an answer."""


class Unweighable(Exception):
    """The rows have weights, and the estimator would not heed them."""


def perform(job: Job, factory: Factory, enter: Callable[[int], None]) -> Success:
    """`enter` is told of each phase as it begins."""
    inputs = job.inputs
    keywords, warm_up_keywords = cloudpickle.loads(job.pickled_keywords)
    enter(WARMING_UP)
    if inputs.weights is not None and "sample_weight" not in inspect.signature(factory(**keywords).fit).parameters:
        raise Unweighable
    start = time.perf_counter()
    with contextlib.suppress(Exception):  # a few rows may be too few; the real fit decides
        sample = _sample(inputs)
        _predict(_fit(factory(**warm_up_keywords), sample), sample)
    warm_up_seconds = time.perf_counter() - start

    enter(FITTING)
    meter = Meter(job.threads)
    model = _fit(factory(**keywords), inputs)
    fit = meter.read()

    enter(PREDICTING)
    start = time.perf_counter()
    prediction = _predict(model, inputs)
    predict_seconds = time.perf_counter() - start
    prediction = _checked(prediction, model, inputs)

    enter(SIZING)
    rounds = getattr(model, "n_estimators_", None)
    costs = Costs(
        warm_up_seconds=warm_up_seconds,
        fit_seconds=fit.seconds,
        fit_cpu_seconds=fit.cpu_seconds,
        predict_seconds=predict_seconds,
        peak_memory_mib=fit.peak_growth_bytes / 2**20,
        model_bytes=_pickled_size(model),
        rounds=int(rounds) if isinstance(rounds, int | np.integer) else None,
        contended=fit.contended,
    )
    return Success(prediction, costs)


def _fit(model: Any, inputs: Inputs) -> Any:
    extras = {"validation": inputs.validation, "sample_weight": inputs.weights}
    model.fit(inputs.X, inputs.y, **{name: value for name, value in extras.items() if value is not None})
    return model


def _predict(model: Any, inputs: Inputs) -> Any:
    return model.predict_proba(inputs.X_test) if inputs.classes else model.predict(inputs.X_test)


def _sample(inputs: Inputs) -> Inputs:
    """Copies of a few training rows, with every class among them."""
    rows = np.arange(0, len(inputs.y), -(-len(inputs.y) // _WARM_UP_ROWS))
    if inputs.classes:
        rows = np.union1d(rows, np.unique(inputs.y, return_index=True)[1])
    X, y = inputs.X.iloc[rows] if hasattr(inputs.X, "iloc") else inputs.X[rows], inputs.y[rows]
    weights = None if inputs.weights is None else inputs.weights[rows]
    return Inputs(X, y, inputs.validation and (X, y, weights)[: len(inputs.validation)], X, inputs.classes, weights)


def _checked(returned: Any, model: Any, inputs: Inputs) -> Any:
    method, rows = "predict_proba" if inputs.classes else "predict", inputs.X_test.shape[0]
    try:
        prediction = np.array(returned, np.float64)
    except (TypeError, ValueError):
        raise BadPrediction(f"{method} returned a {type(returned).__name__} that is not all numbers") from None
    if not inputs.classes and prediction.shape == (rows, 1):
        prediction = prediction[:, 0]
    if prediction.shape != (shape := (rows, inputs.classes) if inputs.classes else (rows,)):
        raise BadPrediction(f"{method} returned shape {prediction.shape}, where {shape} was expected")
    if bad := np.count_nonzero(~np.isfinite(prediction)):
        raise BadPrediction(f"{method} returned {bad:,} values that are NaN or infinite")
    if not inputs.classes:
        return prediction
    totals = prediction.sum(axis=1, keepdims=True)
    if prediction.min() < 0 or np.abs(totals - 1).max() > 1e-3:
        raise BadPrediction("predict_proba returned rows that are not probabilities adding up to 1")
    labels = np.asarray(getattr(model, "classes_", None))
    if labels.shape == (inputs.classes,):
        prediction = prediction[:, np.argsort(labels)]
    return prediction / totals


class _ByteCounter:
    count = 0

    def write(self, data: Any) -> None:
        self.count += memoryview(data).nbytes


def _pickled_size(model: Any) -> int | None:
    counter = _ByteCounter()
    try:
        cloudpickle.dump(model, counter)
    except Exception:  # its accuracy and times still stand
        return None
    return counter.count
