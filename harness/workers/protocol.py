"""How an estimator is called, and what counts as an answer."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.core.inputs import Inputs
from harness.core.signatures import keywords_of
from harness.plugin_api.early_stopping import EarlyStopping


class BadPrediction(Exception):
    """What the estimator returned is not an answer."""


class Unable(Exception):
    """The estimator can't do what the trial asks: heed the rows' weights, or use the GPU."""


def extras_for(
    model: Any, inputs: Inputs, on_round: Callable[[], None] | None = None, stopping: EarlyStopping | None = None
) -> dict[str, Any]:
    """The keywords for its `fit`."""
    named, _ = keywords_of(model.fit)
    if inputs.weights is not None and "sample_weight" not in named:
        raise Unable("its fit takes no sample_weight")
    extras = {"validation": inputs.validation, "sample_weight": inputs.weights}
    extras["on_round"] = on_round if "on_round" in named else None
    if stopping and takes_stopping(model):
        extras["stopping"] = dataclasses.replace(stopping)  # each fit starts from a blank state
    return {name: value for name, value in extras.items() if value is not None}


def takes_stopping(model: Any) -> bool:
    return "stopping" in keywords_of(model.fit)[0]


def predict(model: Any, X: Any, classes: int) -> Any:
    if classes and has_only_margins(model):
        from scipy.special import softmax

        margins = np.asarray(model.decision_function(X))
        return softmax(margins if margins.ndim > 1 else np.column_stack([np.zeros_like(margins), margins]), axis=1)
    return model.predict_proba(X) if classes else model.predict(X)


def has_only_margins(model: Any) -> bool:
    return not hasattr(model, "predict_proba") and hasattr(model, "decision_function")


def take_rows(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def checked(returned: Any, model: Any, rows: int, classes: int) -> Any:
    method = "predict_proba" if classes else "predict"
    try:
        prediction = np.array(returned, np.float64)
    except TypeError, ValueError:
        raise BadPrediction(f"{method} returned a {type(returned).__name__} that is not all numbers") from None
    if not classes and prediction.shape == (rows, 1):
        prediction = prediction[:, 0]
    if prediction.shape != (shape := (rows, classes) if classes else (rows,)):
        raise BadPrediction(f"{method} returned shape {prediction.shape}, where {shape} was expected")
    if bad := np.count_nonzero(~np.isfinite(prediction)):
        raise BadPrediction(f"{method} returned {bad:,} values that are NaN or infinite")
    if not classes:
        return prediction
    totals = prediction.sum(axis=1, keepdims=True)
    if prediction.min() < 0 or np.abs(totals - 1).max() > 1e-3:
        raise BadPrediction("predict_proba returned rows that are not probabilities adding up to 1")
    labels = np.asarray(getattr(model, "classes_", None))
    if labels.shape == (classes,):
        prediction = prediction[:, np.argsort(labels)]
    return prediction / totals
