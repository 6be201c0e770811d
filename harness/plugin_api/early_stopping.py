"""The rule by which every booster stops early on a metric other than its own loss."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .specs import MetricSpec


@dataclass
class EarlyStopping:
    """The state of one fit. A booster calls `is_done` after each round, and then keeps `best_rounds` rounds.

    A metric such as F1 may stand still for many rounds while the model is learning. So the fit goes on for as long
    as either the metric or the loss improves, and the loss decides between rounds of equal score.
    """

    patience: int
    metric: MetricSpec | None = None  # Without a metric, the scores are losses.
    # It converts the estimator's labels and predictions to those that the metric expects.
    restore: Callable[[Any, Any], tuple[Any, Any]] | None = None

    def __post_init__(self) -> None:
        self.best_rounds = 0
        self._rounds = 0
        self._last_progress = 0
        self._best = (math.inf, math.inf)
        self._lowest_loss = math.inf

    def score(self, y: Any, prediction: Any, sample_weight: Any = None) -> float:
        """The metric on held-out rows; NaN where it is undefined."""
        assert self.metric is not None
        assert self.restore is not None
        y, prediction = self.restore(y, prediction)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight.astype(float)}
        try:
            return float(self.metric.score(y, prediction, **weights))
        except Exception:  # A metric may refuse an early round's predictions. Scoring reports a lasting fault.
            return math.nan

    def is_done(self, score: float, loss: float) -> bool:
        """Takes the latest round's score and loss on the held-out rows."""
        self._rounds += 1
        if not math.isfinite(score):
            error = math.inf
        elif self.metric and self.metric.higher_is_better:
            error = -score
        else:
            error = score
        if self._rounds == 1 or (error, loss) < self._best:
            self._best = (error, loss)
            self.best_rounds = self._rounds
            self._last_progress = self._rounds
        if loss < self._lowest_loss:
            self._lowest_loss = loss
            self._last_progress = self._rounds
        return self._rounds - self._last_progress >= self.patience
