"""A loss of the user's own, written in plain NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels.boosted.gradients import MIN_HESSIAN
from ..kernels.runtime.compiler import Array
from .losses import Loss

type Derivatives = Callable[[Array, Array], tuple[Any, Any]]

_VALUES_PER_BLOCK = 32_768  # NumPy's temporaries then stay in the cache


@dataclass(frozen=True)
class Objective:
    """What is left out is that of the task's usual loss: squared error, log-loss or softmax.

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

    def initial_scores(self, y: Array, weights: Array | None) -> Array:
        start = self.usual.initial_scores(y, weights)
        if self.objective.start:
            start[:] = self.objective.start(widened(y), weights)
        rows = y[:: len(y) // _VALUES_PER_BLOCK + 1]
        gradients, hessians = self._derivatives(rows, np.repeat(start[:, np.newaxis], len(rows), axis=1))
        if not (np.isfinite(gradients).all() and np.isfinite(hessians).all()):
            raise ValueError("The objective gave NaN or infinity at the starting score. Mend it, or give it a `start`.")
        if not np.any(hessians > 0):
            raise ValueError("The objective gave no positive hessian. If the loss has no curvature, return 1 for it.")
        return start

    def fill_gradients(self, y: Array, scores: Array, out: Array, start: int, stop: int) -> None:
        step = _VALUES_PER_BLOCK // len(scores) + 1
        for rows in (slice(first, min(first + step, stop)) for first in range(start, stop, step)):
            gradients, hessians = self._derivatives(y[rows], scores[:, rows])
            out[:, rows, 0] = gradients
            out[:, rows, 1] = np.maximum(hessians, MIN_HESSIAN)  # a Newton step on a negative one would climb

    def row_losses(self, y: Array, scores: Array) -> Array:
        if self.objective.row_losses:
            losses = np.asarray(self.objective.row_losses(widened(y), by_row(scores)))
            if losses.shape != y.shape or np.isnan(losses).any():
                raise ValueError("The objective's `row_losses` must give a number for each row, and no NaN.")
            return losses
        if self.objective.predictions:
            raise ValueError("An Objective with its own `predictions` needs `row_losses` too, to judge held-out rows.")
        return self.usual.row_losses(y, scores)

    def predictions(self, scores: Array) -> Array:
        if not self.objective.predictions:
            return self.usual.predictions(scores)
        own = np.asarray(self.objective.predictions(by_row(scores)))
        shape = (scores.shape[1], *self.usual.predictions(scores[:, :1]).shape[1:])
        if shape[1:] == (2,) and own.shape == shape[:1]:
            return np.column_stack([1 - own, own])
        if own.shape != shape:
            raise ValueError(f"The objective's `predictions` gave the shape {own.shape}, where {shape} was expected.")
        return own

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
    """From the engine's row for each output to scikit-learn's shapes, for a user's function to read."""
    return _read_only(values[0] if len(values) == 1 else values.T)


def widened(y: Array) -> Array:
    """The engine keeps two classes in a byte, in which a user's arithmetic could overflow."""
    return _read_only(y.astype(np.promote_types(y.dtype, np.int32), copy=False))


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view
