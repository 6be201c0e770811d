"""How a round turns gradients into a tree that lowers the loss."""

import dataclasses
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.loss_context import LossContext
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import NONE
from ..model.trees import Tree
from .grower import Grower, TreeInputs
from .losses import Loss


class Step(Protocol):
    def take(self, grower: Grower, inputs: TreeInputs, loss: Loss, context: LossContext, scores: Array) -> Tree:
        """Fit one output's tree, and add it to that output's `scores`."""


@dataclass(frozen=True)
class NewtonStep:
    """Splits and leaf values both minimise the second-order expansion of the loss."""

    def take(self, grower: Grower, inputs: TreeInputs, loss: Loss, context: LossContext, scores: Array) -> Tree:
        return grower.grow(inputs, scores)


@dataclass(frozen=True)
class LineSearchStep:
    """A least-squares tree is fitted to the gradients; then each leaf takes the value that is best for its rows."""

    learning_rate: float  # Friedman's shrinkage

    def take(self, grower: Grower, inputs: TreeInputs, loss: Loss, context: LossContext, scores: Array) -> Tree:
        first_order = inputs.gradients.copy()
        first_order[:, 1] = 1
        numbers = np.zeros_like(scores)
        tree = grower.grow(dataclasses.replace(inputs, gradients=first_order), numbers, number_leaves=True)
        leaves = numbers.astype(np.intp)
        rows = context.rows
        sampled = context.with_weights(inputs.weights)
        best = loss.line_search(sampled, scores[:rows], inputs.gradients, leaves[:rows], len(tree.nodes))
        values = np.where(tree.nodes["left"] == NONE, self.learning_rate * best, 0.0)
        tree.values[:, 0] = values
        scores += values[leaves]
        return tree
