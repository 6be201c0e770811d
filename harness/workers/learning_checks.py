"""Finding out, after the timing, whether a model learned anything and stopped as it was asked to."""

import dataclasses
from typing import Any

import numpy as np

from harness.core.inputs import Inputs
from harness.core.tasks import Task
from harness.plugin_api.vocabulary import Parameters

from .messages import Factory, FitSettings, LearningWarning
from .protocol import fit, predict, predict_checked, take_rows, takes_stopping

_MAX_ROWS = 2000


def warnings_about(
    model: Any, build: Factory, settings: FitSettings, inputs: Inputs, test_prediction: Any = None
) -> list[LearningWarning]:
    """A `test_prediction` that varies spares the model a further prediction."""
    if settings.is_baseline:
        return []
    is_known_to_vary = test_prediction is not None and not _is_constant(test_prediction)
    if not is_known_to_vary and _is_constant_on_training_rows(model, inputs):
        return [LearningWarning.LEARNED_NOTHING]
    if inputs.validation is None:
        return []
    rounds = getattr(model, "n_estimators_", None)
    may_not_have_stopped = rounds is None or rounds >= (settings.max_rounds or 0)
    if may_not_have_stopped and settings.probe_keywords and _ignores_validation(build, settings.probe_keywords, inputs):
        return [LearningWarning.IGNORED_STOPPING]
    warnings = []
    if settings.stopping and not takes_stopping(model):
        warnings.append(LearningWarning.IGNORED_METRIC)
    if rounds in (0, 1) and settings.max_rounds != 1:
        warnings.append(LearningWarning.STOPPED_AT_ONCE)
    return warnings


def _is_constant(prediction: Any) -> bool:
    return bool((prediction == prediction[0]).all())


def _is_constant_on_training_rows(model: Any, inputs: Inputs) -> bool:
    """The test rows may be too few or too much alike to tell."""
    X = take_rows(inputs.X, _some_rows(inputs))
    return _is_constant(predict_checked(model, X, inputs.task))


def _ignores_validation(build: Factory, keywords: Parameters, inputs: Inputs) -> bool:
    """Fits a few rounds twice, and tells whether the two models are the same.

    The first fit is validated on training rows, which favours every round. The second gets their opposite labels.
    """
    rows = _some_rows(inputs)
    X = take_rows(inputs.X, rows)
    y = inputs.y[rows]
    weights = () if inputs.weights is None else (inputs.weights[rows],)
    predictions = []
    for labels in (y, _opposite(y, inputs.task)):
        model = fit(build(**keywords), dataclasses.replace(inputs, validation=(X, labels, *weights)))
        predictions.append(np.asarray(predict(model, X, inputs.task)))
    return np.array_equal(predictions[0], predictions[1])


def _opposite(y: Any, task: Task) -> Any:
    """Returns wrong labels. It uses only values that `y` has, since a loss may refuse others."""
    if task.is_classification:
        return (y + 1) % len(task.classes)
    ranks = y.argsort().argsort()
    return np.sort(y)[::-1][ranks]


def _some_rows(inputs: Inputs) -> Any:
    return np.linspace(0, len(inputs.y) - 1, min(len(inputs.y), _MAX_ROWS)).astype(int)
