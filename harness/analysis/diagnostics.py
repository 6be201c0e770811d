"""What the out-of-fold predictions of one estimator show."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_curve

from harness.core.arrays import Array
from harness.scoring import Predictions

from .dataset_results import EstimatorResults

_MOST_PROBABILITIES = 200_000  # A curve is drawn from a sample of at most this many.
_ROC_POINTS = 80
_CALIBRATION_BINS = 10


def pooled(splits: Sequence[Predictions]) -> Predictions:
    weights = [split.weights for split in splits if split.weights is not None]
    return Predictions(
        np.concatenate([split.rows for split in splits]),
        np.concatenate([split.truth for split in splits]),
        np.concatenate([split.prediction for split in splits]),
        np.concatenate(weights) if weights else None,
    )


def sample(predictions: Predictions, most_rows: int) -> Predictions:
    rows = len(predictions.truth)
    if rows <= most_rows:
        return predictions
    return predictions.part(np.random.default_rng(0).choice(rows, most_rows, replace=False))


def confusion(predictions: Predictions) -> Array:
    """Returns the confusion matrix, `[true, predicted]`. Weighted rows count by their weight."""
    classes = predictions.prediction.shape[1]
    cells = predictions.truth * classes + predictions.prediction.argmax(axis=1)
    return np.bincount(cells, predictions.weights, classes**2).reshape(classes, classes)


def precision_and_recall(matrix: Array) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore"):
        return matrix.diagonal() / matrix.sum(axis=0), matrix.diagonal() / matrix.sum(axis=1)


def roc(predictions: Predictions) -> tuple[Array, Array]:
    """Returns the false and the true positive rates. More than two classes are micro-averaged, one against the rest."""
    classes = predictions.prediction.shape[1]
    predictions = sample(predictions, _MOST_PROBABILITIES // classes)
    positive_classes = np.arange(classes) if classes > 2 else np.array([1])
    is_positive = (predictions.truth[:, np.newaxis] == positive_classes).ravel()
    if is_positive.all() or not is_positive.any():
        return np.empty(0), np.empty(0)
    probabilities = predictions.prediction[:, positive_classes].ravel()
    weights = None if predictions.weights is None else predictions.weights.repeat(len(positive_classes))
    false_rates, true_rates, _ = roc_curve(is_positive, probabilities, sample_weight=weights)
    # The sum of the rates rises from 0 to 2 along the curve, so it spaces the kept points evenly.
    positions = np.searchsorted(false_rates + true_rates, np.linspace(0, 2, _ROC_POINTS))
    kept = np.unique(positions.clip(max=len(false_rates) - 1))
    return false_rates[kept], true_rates[kept]


def calibration(predictions: Predictions) -> tuple[Array, Array]:
    """Returns the mean predicted probability and the observed share, in bins of equal size.

    They are those of the positive class, or with more than two classes, of each row's likeliest class.
    """
    predictions = sample(predictions, _MOST_PROBABILITIES)
    rows, classes = predictions.prediction.shape
    labels = np.ones(rows, int) if classes == 2 else predictions.prediction.argmax(axis=1)
    probabilities = predictions.prediction[np.arange(rows), labels]
    bin_edges = np.quantile(probabilities, np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1])
    bins = np.searchsorted(bin_edges, probabilities)
    weights = np.ones(rows) if predictions.weights is None else predictions.weights
    totals = np.bincount(bins, weights)
    predicted = np.bincount(bins, weights * probabilities)
    observed = np.bincount(bins, weights * (predictions.truth == labels))
    is_filled = totals > 0
    return predicted[is_filled] / totals[is_filled], observed[is_filled] / totals[is_filled]


def importances(estimator: EstimatorResults) -> dict[str, float]:
    """Returns each feature's mean share of the importance over the splits, largest first."""
    by_split = [trial.importances for trial in estimator.succeeded if trial.importances]
    totals: Counter[str] = Counter()
    for shares in by_split:
        totals.update(shares)
    return {feature: total / len(by_split) for feature, total in totals.most_common()}
