"""What boosting keeps for every row from round to round: its score, and the gradient of its loss."""

import numpy as np

from ..core.inputs import Examples
from ..core.thread_pool import ThreadPool
from ..kernels.runtime.compiler import Array
from .losses import Loss
from .sampling.row_samplers import RowSampler


class TrainingState:
    """The state of rows in this process's memory.

    Validation rows follow the training rows, so that growing a tree scores them too.
    """

    def __init__(self, training: Examples, validation: Examples | None, pool: ThreadPool) -> None:
        self._training = training.context
        self._validation = validation.context if validation else None
        self._pool = pool
        self._rows = self._training.rows
        self._all_rows = self._rows
        if self._validation:
            self._all_rows += self._validation.rows
        self._samples_have_rows: list[bool] = []

    def best_constants(self, loss: Loss) -> Array:
        return loss.initial_scores(self._training)

    def start_at(self, initial_scores: Array) -> None:
        self.scores = np.repeat(initial_scores[:, np.newaxis], self._all_rows, axis=1)
        self.gradients = np.empty((len(initial_scores), self._rows, 2), np.float32)

    def differentiate(self, loss: Loss) -> None:
        loss.differentiate(self._training, self.scores, self.gradients, self._pool)

    def sample(self, sampler: RowSampler, random: np.random.Generator) -> Array | None:
        """Draw a sample of the rows, and return the weights that the next trees learn with."""
        weights = self._training.weights
        if (factors := sampler.row_weights(self.gradients, weights, random)) is None:
            return weights
        sampled = np.asarray(factors if weights is None else weights * factors, np.float32)
        self._samples_have_rows.append(bool(sampled.max() > 0))
        return sampled

    def sampled_nothing(self) -> bool:
        """Return whether the rows were sampled, and every sample was empty."""
        return len(self._samples_have_rows) > 0 and not any(self._samples_have_rows)

    def validation_loss(self, loss: Loss) -> float:
        total, weight = self._validation_sums(loss)
        return total / weight

    def validation_predictions(self, loss: Loss) -> tuple[Array, Array, Array | None]:
        """Return the validation rows' targets, predictions and weights."""
        assert self._validation is not None
        return self._validation.y, loss.predictions(self._validation_scores()), self._validation.weights

    def _validation_scores(self) -> Array:
        return self.scores[:, self._rows :]

    def _validation_sums(self, loss: Loss) -> tuple[float, float]:
        assert self._validation is not None
        losses = loss.row_losses(self._validation, self._validation_scores())
        weights = self._validation.weights
        if weights is None:
            return float(losses.sum()), len(losses)
        return float((losses * weights).sum()), float(weights.sum(dtype=np.float64))
