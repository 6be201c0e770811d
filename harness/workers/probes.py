"""Finding out, after the timing, whether a model learned anything and whether it heeds its validation rows."""

import dataclasses
from typing import Any

import numpy as np

from ..vocabulary import Parameters
from .messages import Factory, Inputs
from .protocol import checked, extras_for, predict, take_rows

_ROWS = 2000


def is_constant(model: Any, inputs: Inputs, prediction: Any) -> bool:
    """The test rows may be few or alike, so some training rows must get the same prediction too."""
    if (prediction != prediction[0]).any():
        return False
    X = take_rows(inputs.X, _some_rows(inputs))
    return bool((checked(predict(model, X, inputs.classes), model, X.shape[0], inputs.classes) == prediction[0]).all())


def ignores_validation(build: Factory, keywords: Parameters, inputs: Inputs) -> bool:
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
