"""A custom loss, which the user writes in plain NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.loss_context import LossContext
from ..kernels.boosted.gradients import MIN_HESSIAN
from ..kernels.runtime.compiler import Array
from .losses import Loss

type Derivatives = Callable[[Array, Array], tuple[Any, Any]]

_VALUES_PER_BLOCK = 32_768  # Blocks of this size keep NumPy's temporaries in the cache.


@dataclass(frozen=True)
class Objective:
    """A custom loss. A function that is left out is taken from the usual loss: squared error, log-loss or softmax.

    `y` holds numbers, or labels 0..K−1. `scores` has a raw score for each row, and with more than two classes a
    column for each class. The functions get blocks of rows, from several threads, and must leave them unchanged.
    """

    derivatives: Derivatives  # (y, scores) -> gradients and hessians, shaped like the scores
    row_losses: Callable[[Array, Array], Array] | None = None  # (y, scores) -> what early stopping watches
    start: Callable[[Array, Array | None], Any] | None = None  # (y, weights) -> the score before any tree
    predictions: Callable[[Array], Array] | None = None  # scores -> values or probabilities


@dataclass(frozen=True)
class CustomLoss(Loss):
    objective: Objective
    usual: Loss

    def initial_scores(self, context: LossContext) -> Array:
        start = self.usual.initial_scores(context)
        if self.objective.start:
            start[:] = self.objective.start(widened(context.y), context.weights)
        # A trial on a sample of the rows finds a broken objective before any tree grows.
        y = context.y[:: context.rows // _VALUES_PER_BLOCK + 1]
        gradients, hessians = self._derivatives(y, np.repeat(start[:, np.newaxis], len(y), axis=1))
        if not (np.isfinite(gradients).all() and np.isfinite(hessians).all()):
            raise ValueError("The objective gave NaN or infinity at the starting score. Mend it, or give it a `start`.")
        if not np.any(hessians > 0):
            raise ValueError("The objective gave no positive hessian. If the loss has no curvature, return 1 for it.")
        return start

    def fill_gradients(self, context: LossContext, scores: Array, out: Array, rows: slice) -> None:
        for block in context.blocks(rows, _VALUES_PER_BLOCK // len(scores) + 1):
            gradients, hessians = self._derivatives(context.y[block], scores[:, block])
            out[:, block, 0] = gradients
            out[:, block, 1] = np.maximum(hessians, MIN_HESSIAN)  # A Newton step on a negative hessian would climb.

    def row_losses(self, context: LossContext, scores: Array) -> Array:
        if self.objective.row_losses:
            losses = np.asarray(self.objective.row_losses(widened(context.y), by_row(scores)))
            if losses.shape != context.y.shape or np.isnan(losses).any():
                raise ValueError("The objective's `row_losses` must give a number for each row, and no NaN.")
            return losses
        if self.objective.predictions:
            raise ValueError("An Objective with its own `predictions` needs `row_losses` too, to judge held-out rows.")
        return self.usual.row_losses(context, scores)

    def predictions(self, scores: Array) -> Array:
        if not self.objective.predictions:
            return self.usual.predictions(scores)
        predicted = np.asarray(self.objective.predictions(by_row(scores)))
        shape = (scores.shape[1], *self.usual.predictions(scores[:, :1]).shape[1:])
        if shape[1:] == (2,) and predicted.shape == shape[:1]:
            return np.column_stack([1 - predicted, predicted])
        if predicted.shape != shape:
            raise ValueError(
                f"The objective's `predictions` gave the shape {predicted.shape}, where {shape} was expected."
            )
        return predicted

    def _derivatives(self, y: Array, scores: Array) -> tuple[Array, Array]:
        shown = by_row(scores)
        returned = self.objective.derivatives(widened(y), shown)
        if not (isinstance(returned, tuple | list) and len(returned) == 2):
            raise ValueError("The objective must return two arrays: the gradients and the hessians.")
        gradients, hessians = map(np.asarray, returned)
        if gradients.shape != shown.shape or hessians.shape not in (shown.shape, ()):
            raise ValueError(
                f"The objective gave shapes {gradients.shape} and {hessians.shape} for scores of {shown.shape}."
            )
        return gradients.T, hessians.T


def by_row(values: Array) -> Array:
    """Turn the engine's row for each output into scikit-learn's shape, as a read-only view for a user's function."""
    return _read_only(values[0] if len(values) == 1 else values.T)


def widened(y: Array) -> Array:
    """Return the targets in 32 bits or more.

    The engine keeps two classes in a byte, where a user's arithmetic could overflow.
    """
    return _read_only(y.astype(np.promote_types(y.dtype, np.int32), copy=False))


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view
