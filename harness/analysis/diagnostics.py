"""What the out-of-fold predictions of one estimator show."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_curve

from harness.core.arrays import Array
from harness.scoring import Predictions

from .dataset_results import EstimatorResults

_MOST_CELLS = 200_000  # that a curve is drawn from
_ROC_POINTS, _CALIBRATION_BINS = 80, 10


def pooled(parts: Sequence[Predictions]) -> Predictions:
    columns = zip(*((part.rows, part.truth, part.prediction) for part in parts), strict=True)
    weights = [part.weights for part in parts if part.weights is not None]
    rows, truth, prediction = map(np.concatenate, columns)
    return Predictions(rows, truth, prediction, np.concatenate(weights) if weights else None)


def sample(answers: Predictions, most: int) -> Predictions:
    size = len(answers.truth)
    return answers if size <= most else answers.part(np.random.default_rng(0).choice(size, most, replace=False))


def confusion(answers: Predictions) -> Array:
    """`[true, predicted]`, in rows or in their weight."""
    classes = answers.prediction.shape[1]
    cells = answers.truth * classes + answers.prediction.argmax(axis=1)
    return np.bincount(cells, answers.weights, classes**2).reshape(classes, classes)


def precision_and_recall(matrix: Array) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore"):
        return matrix.diagonal() / matrix.sum(axis=0), matrix.diagonal() / matrix.sum(axis=1)


def roc(answers: Predictions) -> tuple[Array, Array]:
    """False and true positive rates. With more than two classes, every class against the rest, pooled."""
    classes = answers.prediction.shape[1]
    answers, scored = sample(answers, _MOST_CELLS // classes), np.arange(classes) if classes > 2 else np.array([1])
    is_true = (answers.truth[:, np.newaxis] == scored).ravel()
    if is_true.all() or not is_true.any():
        return np.empty(0), np.empty(0)
    weights = None if answers.weights is None else answers.weights.repeat(len(scored))
    false, true, _ = roc_curve(is_true, answers.prediction[:, scored].ravel(), sample_weight=weights)
    evenly = np.searchsorted(false + true, np.linspace(0, 2, _ROC_POINTS)).clip(max=len(false) - 1)
    return false[np.unique(evenly)], true[np.unique(evenly)]


def calibration(answers: Predictions) -> tuple[Array, Array]:
    """The stated and the observed probability in bins of equal size: of the positive class, or of the likeliest."""
    answers = sample(answers, _MOST_CELLS)
    is_binary = answers.prediction.shape[1] == 2
    named = np.ones(len(answers.truth), int) if is_binary else answers.prediction.argmax(axis=1)
    stated = answers.prediction[np.arange(len(named)), named]
    bins = np.searchsorted(np.quantile(stated, np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1]), stated)
    weights = np.ones(len(named)) if answers.weights is None else answers.weights
    totals, said, seen = (np.bincount(bins, weights * own) for own in (1, stated, answers.truth == named))
    return said[totals > 0] / totals[totals > 0], seen[totals > 0] / totals[totals > 0]


def importances(entrant: EstimatorResults) -> dict[str, float]:
    """Each feature's mean share over the splits, largest first."""
    measured = [trial.importances for trial in entrant.succeeded if trial.importances]
    totals: Counter[str] = Counter()
    for shares in measured:
        totals.update(shares)
    return {name: total / len(measured) for name, total in totals.most_common()}
