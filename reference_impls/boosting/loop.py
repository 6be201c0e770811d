"""The boosting loop (Friedman, 2001): fit a tree to the gradients of the loss, add it, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from ..core.inputs import Categories, Examples
from ..core.thread_pool import ThreadPool
from ..core.util import sample_features
from ..kernels.runtime.compiler import Array
from ..model.trees import Ensemble, Tree
from .learners import BoostingRound, Learner
from .losses import Loss
from .sampling.row_samplers import RowSampler
from .training_state import TrainingState
from .tree_methods import TrainingData


@dataclass(frozen=True)
class Recipe:
    """The parts that make a boosting algorithm."""

    loss: Loss
    learner: Learner
    row_sampler: RowSampler
    from_average: bool = True  # start from the best constant, not from 0
    training_state: Callable[[Examples, Examples | None, ThreadPool], TrainingState] = TrainingState


class StoppingRule(Protocol):
    """Early stopping on the caller's metric, in place of the patience."""

    best_rounds: int  # how many rounds to keep

    def score(self, y: Array, prediction: Array, sample_weight: Array | None, /) -> float: ...

    def is_done(self, score: float, loss: float, /) -> bool: ...


@dataclass(frozen=True)
class BoostingSchedule:
    rounds: int
    patience: int | None  # stop after this many rounds without a lower validation loss
    feature_fraction: float
    random: np.random.Generator
    on_round: Callable[[], object] | None = None
    stopping: StoppingRule | None = None


@dataclass(frozen=True)
class Boosted:
    ensemble: Ensemble
    validation_losses: Array  # the loss after each round, including the rounds past the best


def boost(
    recipe: Recipe,
    schedule: BoostingSchedule,
    training: Examples,
    validation: Examples | None,
    categories: Categories,
    pool: ThreadPool,
) -> Boosted:
    matrices = [part.matrix for part in (training, validation) if part]
    features = training.matrix.shape[1]
    context = training.context
    random = schedule.random
    fitter = recipe.learner.start(TrainingData(matrices, context, categories, random, pool))
    state = recipe.training_state(training, validation, pool)
    initial_scores = state.best_constants(recipe.loss) * recipe.from_average
    state.start_at(initial_scores)
    draw_features = partial(sample_features, features, schedule.feature_fraction, random)

    rounds: list[list[Tree]] = []
    losses: list[float] = []
    best_round = 0
    for this_round in range(schedule.rounds):
        loss = recipe.loss.for_round(context, state.scores)
        state.differentiate(loss)
        if this_round % recipe.row_sampler.period == 0:
            weights = state.sample(recipe.row_sampler, random)
        current = BoostingRound(this_round, loss, state.scores, state.gradients, weights, draw_features, random)
        rounds.append(fitter.fit_round(current))

        if validation:
            losses.append(state.validation_loss(recipe.loss))
            if losses[-1] < losses[best_round]:
                best_round = this_round
        if schedule.on_round:
            schedule.on_round()
        if schedule.stopping:
            score = schedule.stopping.score(*state.validation_predictions(recipe.loss))
            if schedule.stopping.is_done(score, losses[-1]):
                break
        elif this_round - best_round == schedule.patience:
            break

    if state.sampled_nothing():
        raise ValueError("No round's sample held a row to learn from. Raise subsample, or mend the row_sampler.")
    if schedule.stopping:
        del rounds[schedule.stopping.best_rounds :]
    elif schedule.patience is not None:
        del rounds[best_round + 1 :]
    trees = [tree for trees_of_round in rounds for tree in trees_of_round]
    ensemble = Ensemble.of(trees, initial_scores, categories.counts(features), fitter.category_tables())
    return Boosted(ensemble, np.array(losses))
