"""What the boosting loop asks of an algorithm in each round, and the usual answer: one tree for each output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.loss_context import LossContext
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import TreeParams
from ..model.category_tables import CategoryTable
from ..model.trees import Tree
from .grower import Grower, TreeInputs
from .losses import Loss
from .steps import Step
from .tree_methods import TrainingData, TreeMethod


@dataclass(frozen=True)
class BoostingRound:
    index: int
    loss: Loss
    scores: Array  # the raw scores of the training rows, then of any validation rows
    gradients: Array
    weights: Array | None  # the rows' weights after sampling
    draw_features: Callable[[], Array | None]  # a new mask for each tree
    random: np.random.Generator


class Fitter(Protocol):
    def fit_round(self, current: BoostingRound) -> list[Tree]:
        """Fit a tree for each output, or one for all, and add them to the round's scores."""

    def category_tables(self) -> list[CategoryTable]:
        """Return the derived features that the trees refer to."""


class Learner(Protocol):
    def start(self, training_data: TrainingData) -> Fitter: ...


@dataclass(frozen=True)
class TreePerOutput:
    step: Step
    method: TreeMethod
    params: TreeParams

    def start(self, training_data: TrainingData) -> Fitter:
        grower = self.method.start(training_data, self.params)
        return _TreePerOutputFitter(self.step, grower, training_data.context, int(training_data.random.integers(2**62)))


@dataclass(frozen=True)
class _TreePerOutputFitter:
    step: Step
    grower: Grower
    context: LossContext
    first_seed: int

    def fit_round(self, current: BoostingRound) -> list[Tree]:
        trees = []
        for output in range(len(current.scores)):
            seed = self.first_seed + current.index * len(current.scores) + output
            inputs = TreeInputs(current.gradients[output], current.weights, current.draw_features(), seed)
            trees.append(self.step.take(self.grower, inputs, current.loss, self.context, current.scores[output]))
        return trees

    def category_tables(self) -> list[CategoryTable]:
        return []
