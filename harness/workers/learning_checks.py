"""Finding out, after the timing, whether a model learned anything and stopped as it was asked to."""

import dataclasses
from typing import Any

import numpy as np

from harness.core.inputs import Inputs
from harness.plugin_api.vocabulary import Parameters

from .messages import Factory, FitSettings
from .protocol import checked, extras_for, predict, take_rows, takes_stopping

# Each follows the estimator's name.
LEARNED_NOTHING = "learned nothing, and gave every row the same prediction"
STOPPED_AT_ONCE = "stopped at its first round"
IGNORED_STOPPING = "ignored early stopping"
IGNORED_METRIC = "stopped early on its own loss and not on the metric, as its fit takes no keyword stopping"

_ROWS = 2000


def warnings_about(
    model: Any, build: Factory, settings: FitSettings, inputs: Inputs, test_prediction: Any = None
) -> list[str]:
    """`test_prediction` spares most models a further prediction."""
    if settings.is_baseline:
        return []
    varies = test_prediction is not None and (test_prediction != test_prediction[0]).any()
    if not varies and _is_constant(model, inputs):
        return [LEARNED_NOTHING]
    if inputs.validation is None:
        return []
    rounds = getattr(model, "n_estimators_", None)
    may_not_have_stopped = rounds is None or rounds >= (settings.most_rounds or 0)
    if may_not_have_stopped and settings.probe_keywords and _ignores_validation(build, settings.probe_keywords, inputs):
        return [IGNORED_STOPPING]
    warnings = []
    if settings.stopping and not takes_stopping(model):
        warnings.append(IGNORED_METRIC)
    if rounds in (0, 1) and settings.most_rounds != 1:
        warnings.append(STOPPED_AT_ONCE)
    return warnings


def _is_constant(model: Any, inputs: Inputs) -> bool:
    """On training rows, since the test rows may be few or alike."""
    X = take_rows(inputs.X, _some_rows(inputs))
    prediction = checked(predict(model, X, inputs.classes), model, X.shape[0], inputs.classes)
    return bool((prediction == prediction[0]).all())


def _ignores_validation(build: Factory, keywords: Parameters, inputs: Inputs) -> bool:
    """Fits a few rounds twice: validated on training rows, which asks for every round, and on their opposite."""
    rows = _some_rows(inputs)
    X, y = take_rows(inputs.X, rows), inputs.y[rows]
    weights = () if inputs.weights is None else (inputs.weights[rows],)
    predictions = []
    for labels in (y, _opposite(y, inputs.classes)):
        model = build(**keywords)
        model.fit(
            inputs.X, inputs.y, **extras_for(model, dataclasses.replace(inputs, validation=(X, labels, *weights)))
        )
        predictions.append(np.asarray(predict(model, X, inputs.classes)))
    return np.array_equal(predictions[0], predictions[1])


def _opposite(y: Any, classes: int) -> Any:
    """Only values that `y` has, since a loss may refuse others."""
    if classes:
        return (y + 1) % classes
    ranks = y.argsort().argsort()
    return np.sort(y)[::-1][ranks]


def _some_rows(inputs: Inputs) -> Any:
    return np.linspace(0, len(inputs.y) - 1, min(len(inputs.y), _ROWS)).astype(int)
