"""How an estimator is called, and what counts as a valid prediction."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.core.inputs import Inputs
from harness.core.signatures import keywords_of
from harness.core.tasks import Task
from harness.plugin_api.early_stopping import EarlyStopping


class BadPrediction(Exception):
    """What the estimator returned is not a valid prediction."""


class UnsupportedTrial(Exception):
    """The estimator can't do what the trial asks: heed the rows' weights, or use the GPU."""


def fit_keywords(
    model: Any, inputs: Inputs, on_round: Callable[[], None] | None = None, stopping: EarlyStopping | None = None
) -> dict[str, Any]:
    """Returns the keywords for the model's `fit`."""
    accepted, _ = keywords_of(model.fit)
    keywords: dict[str, Any] = {}
    if inputs.validation is not None:
        keywords["validation"] = inputs.validation
    if inputs.weights is not None:
        if "sample_weight" not in accepted:
            raise UnsupportedTrial("its fit takes no sample_weight")
        keywords["sample_weight"] = inputs.weights
    if on_round and "on_round" in accepted:
        keywords["on_round"] = on_round
    if stopping and "stopping" in accepted:
        keywords["stopping"] = dataclasses.replace(stopping)  # Each fit starts from a blank state.
    return keywords


def fit(
    model: Any, inputs: Inputs, on_round: Callable[[], None] | None = None, stopping: EarlyStopping | None = None
) -> Any:
    """Fits the model, and returns it. A plugin's own `fit` need not return anything."""
    model.fit(inputs.X, inputs.y, **fit_keywords(model, inputs, on_round, stopping))
    return model


def takes_stopping(model: Any) -> bool:
    accepted, _ = keywords_of(model.fit)
    return "stopping" in accepted


def predict(model: Any, X: Any, task: Task) -> Any:
    """Returns the model's unchecked prediction. Margins are turned into probabilities by a softmax."""
    if not has_only_margins(model, task):
        return getattr(model, task.predict_method)(X)
    from scipy.special import softmax

    margins = np.asarray(model.decision_function(X))
    if margins.ndim <= 1:
        margins = np.column_stack([np.zeros_like(margins), margins])
    return softmax(margins, axis=1)


def predict_checked(model: Any, X: Any, task: Task) -> Any:
    return checked(predict(model, X, task), model, X.shape[0], task)


def has_only_margins(model: Any, task: Task) -> bool:
    return task.is_classification and not hasattr(model, "predict_proba") and hasattr(model, "decision_function")


def take_rows(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def checked(returned: Any, model: Any, rows: int, task: Task) -> Any:
    """Returns a prediction as an array of the task's shape, or raises BadPrediction."""
    method = task.predict_method
    try:
        prediction = np.array(returned, np.float64)
    except TypeError, ValueError:
        raise BadPrediction(f"{method} returned a {type(returned).__name__} that is not all numbers") from None
    if not task.is_classification and prediction.shape == (rows, 1):
        prediction = prediction[:, 0]
    shape = (rows, len(task.classes)) if task.is_classification else (rows,)
    if prediction.shape != shape:
        raise BadPrediction(f"{method} returned shape {prediction.shape}, where {shape} was expected")
    if not_finite := np.count_nonzero(~np.isfinite(prediction)):
        raise BadPrediction(f"{method} returned {not_finite:,} values that are NaN or infinite")
    return _checked_probabilities(prediction, model) if task.is_classification else prediction


def _checked_probabilities(probabilities: Any, model: Any) -> Any:
    """Returns them normalised, with the columns in the order of the labels."""
    totals = probabilities.sum(axis=1, keepdims=True)
    if probabilities.min() < 0 or np.abs(totals - 1).max() > 1e-3:
        raise BadPrediction("predict_proba returned rows that are not probabilities adding up to 1")
    labels = np.asarray(getattr(model, "classes_", None))
    if labels.shape == (probabilities.shape[1],):
        probabilities = probabilities[:, np.argsort(labels)]
    return probabilities / totals
