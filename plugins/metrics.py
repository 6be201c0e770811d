"""The built-in metrics. Tests hold each equal to scikit-learn's.

They are written out here because scikit-learn's checks of its input cost more than the rest of a small trial.
"""

import math
from collections.abc import Callable
from typing import Any

import harness

type Array = Any
_SMALLEST_PROBABILITY = 2.0**-52


def _mean(values: Array, weights: Array) -> float:
    return float(values.mean() if weights is None else values @ weights / weights.sum())


def log_loss(y: Array, probabilities: Array, sample_weight: Array = None) -> float:
    import numpy as np

    of_truth = probabilities[np.arange(len(y)), y]
    return _mean(-np.log(of_truth.clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)), sample_weight)


def _curve(is_positive: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """True and false positives at each distinct score, highest first, starting from none."""
    import numpy as np

    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    hits = is_positive[order]
    weights = 1 if weights is None else weights[order]
    return np.append(0, np.cumsum(hits * weights)[ends]), np.append(0, np.cumsum(~hits * weights)[ends])


def _over_classes(area: Callable[[Array, Array], float], y: Array, probabilities: Array, weights: Array) -> float:
    """Scores the second of two classes. With more, averages one against the rest over the classes that occur."""
    classes = range(probabilities.shape[1]) if probabilities.shape[1] > 2 else [1]
    areas = [area(*_curve(y == k, probabilities[:, k], weights)) for k in classes if 0 < (y == k).sum() < len(y)]
    return sum(areas) / len(areas) if areas else math.nan


def roc_auc(y: Array, probabilities: Array, sample_weight: Array = None) -> float:
    def area(true: Array, false: Array) -> float:
        return float(((false[1:] - false[:-1]) * (true[1:] + true[:-1])).sum() / (2 * true[-1] * false[-1]))

    return _over_classes(area, y, probabilities, sample_weight)


def average_precision(y: Array, probabilities: Array, sample_weight: Array = None) -> float:
    def area(true: Array, false: Array) -> float:
        return float(((true[1:] - true[:-1]) * true[1:] / (true[1:] + false[1:])).sum() / true[-1])

    return _over_classes(area, y, probabilities, sample_weight)


def accuracy(y: Array, probabilities: Array, sample_weight: Array = None) -> float:
    return _mean(probabilities.argmax(axis=1) == y, sample_weight)


def f1(y: Array, probabilities: Array, sample_weight: Array = None) -> float:
    import numpy as np

    classes = probabilities.shape[1]
    predicted = probabilities.argmax(axis=1)
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    true_positives = np.bincount(y, weights * (y == predicted), classes)
    actual_and_predicted = np.bincount(y, weights, classes) + np.bincount(predicted, weights, classes)
    scored = range(classes) if classes > 2 else [1]
    scores = [2 * true_positives[k] / actual_and_predicted[k] for k in scored if actual_and_predicted[k]]
    return float(np.mean(scores)) if scores else math.nan


def rmse(y: Array, predicted: Array, sample_weight: Array = None) -> float:
    errors = y - predicted
    # The squares of tiny or huge errors would leave float64's range.
    unit = 2.0 ** (math.frexp(abs(errors).max())[1] - 1)
    return unit * math.sqrt(_mean((errors / unit) ** 2, sample_weight))


def mae(y: Array, predicted: Array, sample_weight: Array = None) -> float:
    return _mean(abs(y - predicted), sample_weight)


def r2(y: Array, predicted: Array, sample_weight: Array = None) -> float:
    if y.min() == y.max():
        return math.nan
    return 1 - (rmse(y, predicted, sample_weight) / rmse(y, _mean(y, sample_weight), sample_weight)) ** 2


@harness.hookimpl
def harness_metrics() -> list[harness.MetricSpec]:
    classes: Any = ("binary", "multiclass")
    numbers: Any = ("regression",)
    return [
        harness.MetricSpec(
            score.__name__,
            score,
            tasks=tasks,
            higher_is_better=higher,
            lowest=None if score is r2 else 0,
            highest=1 if higher else None,
            needs_probabilities=score is log_loss,
            description=description,
        )
        for score, tasks, higher, description in [
            (log_loss, classes, False, "Mean negative log of the true class's probability"),
            (roc_auc, classes, True, "Area under the ROC curve; for multiclass, one against the rest"),
            (average_precision, classes, True, "Area under the precision-recall steps"),
            (accuracy, classes, True, "Share of rows whose likeliest class is right"),
            (f1, classes, True, "F1 of the second class; for multiclass, the mean over classes"),
            (rmse, numbers, False, "Root mean squared error"),
            (mae, numbers, False, "Mean absolute error"),
            (r2, numbers, True, "Share of the variance explained"),
        ]
    ]
