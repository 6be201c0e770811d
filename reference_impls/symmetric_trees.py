"""Boosting with symmetric trees, target statistics and permutations (Prokhorenkova et al., 2018, algorithm 3).

Each round picks one of several permutations of the rows and chooses a tree's conditions on it. Then every
permutation fits its own leaf values to those conditions. The model keeps the values of one more permutation, which
never chooses, so that they are not tuned to the noise that made the conditions look good.
"""

import functools
from dataclasses import dataclass

import numpy as np

from .binning import bin_tables
from .cuts import Cutter, FeatureCuts, just_below
from .folds import Condition, Fold, Model, prefixes
from .kernels.compiler import Array, Record
from .kernels.layout import FITTED_NODE, NONE
from .kernels.symmetric.leaves import write_tree
from .learners import Round
from .level_scores import TableScorer
from .level_search import LevelSearch, Offer, Scorer, SearchRules
from .lookups import Lookup
from .losses import Loss
from .target_statistics import Kind, Projection, TargetStatistics
from .threads import Team
from .tree_methods import Material
from .trees import Tree

_MIN_SCORES_PER_THREAD = 40_000


@dataclass(frozen=True)
class SymmetricTrees:
    cutter: Cutter
    search: SearchRules
    learning_rate: float
    leaf_steps: int
    random_strength: float
    statistics: Kind
    one_hot_max_size: int
    permutations: int
    ordered_boosting: bool

    def start(self, material: Material) -> SymmetricFitter:
        return SymmetricFitter(self, material)


class SymmetricFitter:
    def __init__(self, settings: SymmetricTrees, material: Material) -> None:
        self._settings, self._material, self._penalty = settings, material, max(settings.search.reg_lambda, 1e-9)
        matrices, y, random, team = material.matrices, material.y, material.random, material.team
        levels = material.categories.levels
        self._categorical = [feature for feature in levels if len(levels[feature]) > settings.one_hot_max_size]
        self._statistics = None
        if self._categorical:
            matrix = np.asfortranarray(np.vstack(matrices))
            self._statistics = TargetStatistics(
                settings.statistics, self._categorical, matrix, y, material.weights, random
            )
        self._may_learn = self._statistics.may_learn if self._statistics else None
        self._found = settings.cutter.find(matrices[0], material.weights, material.categories, team)
        for feature in self._categorical:  # only its statistics are split on
            self._found[feature] = FeatureCuts(np.empty(0), 0.0, 0.0, 0.0)
        self._search = LevelSearch(settings.search, self._statistics, self._new_scorer())
        self._lookups: dict[tuple[Projection, int], int] = {}

        has_order = settings.ordered_boosting or (self._statistics and settings.statistics == "ordered")
        orders = [
            random.permutation(len(y)).astype(np.uint32) for _ in range(settings.permutations if has_order else 0)
        ]
        # With a fold for every thread, each takes whole folds. Otherwise they share the rows of each.
        self._has_fold_each = len(orders) >= team.size and len(orders) > 1
        self._main = self._fold(
            orders[0] if orders else np.arange(len(y) if self._statistics else 0, dtype=np.uint32), rearrange=False
        )
        self._choosers = [(self._fold(order, rearrange=True), order) for order in orders[1:] or orders]

    def _new_scorer(self) -> Scorer:
        return TableScorer(self._settings.search, self._statistics, self._material.team)

    def _fold(self, order: Array, rearrange: bool) -> Fold:
        """The main fold keeps the rows where they are, validation rows included. The others lay them out in order."""
        material, statistics, rows = self._material, self._statistics, order if rearrange else slice(None)
        matrices = [material.matrices[0][order]] if rearrange else material.matrices
        table = bin_tables(matrices, self._found, material.categories, material.team, presort=False)

        @functools.lru_cache(statistics.cache_size if statistics else 0)
        def bins(projection: Projection) -> Array:
            assert statistics is not None
            own = statistics.bins(projection, order)
            return own.take(order, axis=1) if rearrange else own

        weights = self._allowed(material.weights)
        team = Team(1) if self._has_fold_each else material.team
        return Fold(table, material.y[rows], None if weights is None else weights[rows], bins, team)

    def _allowed(self, weights: Array | None) -> Array | None:
        if self._may_learn is None:
            return weights
        return np.asarray(self._may_learn * (1 if weights is None else weights), np.float32)

    def fit_round(self, this: Round) -> list[Tree]:
        if this.index == 0:
            self._start_models(this)
        chooser, order = (
            self._choosers[this.random.integers(len(self._choosers))] if self._choosers else (self._main, None)
        )
        conditions = self._search.choose(chooser, self._offer(this, chooser, order))

        folds = [self._main, *(fold for fold, _ in self._choosers)]

        def fit(start: int, stop: int) -> list[tuple[Array, Array]]:
            return [self._fit_fold(fold, conditions, this.loss) for fold in folds[start:stop]]

        min_share = _MIN_SCORES_PER_THREAD // this.scores.size + 1 if self._has_fold_each else len(folds)
        return [self._as_tree(conditions, *self._material.team.share(fit, len(folds), min_share)[0][0])]

    def _fit_fold(self, fold: Fold, conditions: list[Condition], loss: Loss) -> tuple[Array, Array]:
        fold.assign_leaves(conditions)
        for model in fold.models:
            fitted = self._fit_leaves(fold, model, loss, len(conditions))
            if fold is not self._main:  # whose gradients are the boosting loop's
                fold.differentiate(model, loss)
        return fitted

    def _start_models(self, first: Round) -> None:
        rows = len(self._main.y)
        self._main.models = [Model(rows, first.scores, first.gradients)]
        ends = prefixes(rows) if self._settings.ordered_boosting else [(rows, rows)]
        for fold, _ in self._choosers:
            fold.models = [Model.starting_at(first.scores[:, 0], body, tail) for body, tail in ends]
            for model in fold.models:
                fold.differentiate(model, first.loss)

    def _offer(self, this: Round, fold: Fold, order: Array | None) -> Offer:
        weights, mask = self._allowed(this.weights), this.draw_features()
        mask = np.ones(len(self._found), bool) if mask is None else mask
        categorical = [feature for feature in self._categorical if mask[feature]]
        mask[self._categorical] = False
        noise = 0.0
        if self._settings.random_strength:
            # As in CatBoost: in step with the gradients, and fading once the rounds add up to log(rows).
            size, rows = fold.gradient_size()
            left = rows * np.exp(-this.index * self._settings.learning_rate)
            noise = self._settings.random_strength * np.sqrt(size) * left / (1 + left)
        return Offer(
            weights if weights is None or order is None else weights[order], mask, categorical, noise, this.random
        )

    def _fit_leaves(self, fold: Fold, model: Model, loss: Loss, depth: int) -> tuple[Array, Array]:
        """Newton steps with the whole hessian. Adds the shrunk values to the model; returns its first sums too."""
        first_sums, step = self._newton_step(fold.leaf_sums(model, depth))
        taken = np.zeros_like(step)
        for _ in range(self._settings.leaf_steps - 1):
            fold.add(model, step)
            fold.differentiate(model, loss)
            taken += step
            step = self._newton_step(fold.leaf_sums(model, depth))[1]
        values = self._settings.learning_rate * (taken + step)
        fold.add(model, values - taken)
        return first_sums, values

    def _newton_step(self, sums: Array) -> tuple[Array, Array]:
        """Each leaf's gradient and hessian for each output, and its step.

        The whole hessians grow with the square of the classes, so they are neither copied nor kept.
        """
        hessians, gradients = sums[..., :-1], sums[..., -1:]
        diagonals = np.einsum("lkk->lk", hessians)
        pairs = np.empty((*diagonals.shape, 2))
        pairs[..., 0] = gradients[..., 0]
        pairs[..., 1] = diagonals
        diagonals += self._penalty
        steps = np.linalg.solve(hessians, gradients) if diagonals.shape[1] > 1 else gradients / hessians
        return pairs, -steps[..., 0]

    def _as_tree(self, conditions: list[Condition], sums: Array, values: Array) -> Tree:
        splits, sets = np.zeros(len(conditions), FITTED_NODE), [np.empty(0, np.uint8)]
        for level, condition in enumerate(conditions):
            self._describe(condition, splits[level], sets)
        size, outputs = 2 * len(values) - 1, values.shape[1]
        nodes, node_values, totals = (
            np.zeros(size, FITTED_NODE),
            np.zeros((size, outputs)),
            np.zeros((size, outputs, 2)),
        )
        write_tree(splits, sums, values, self._penalty, (nodes, node_values, totals))
        return Tree(nodes, node_values, np.concatenate(sets), len(conditions))

    def _describe(self, condition: Condition, split: Record, sets: list[Array]) -> None:
        split["left_set"] = NONE
        if condition.projection is not None:
            position = self._lookups.setdefault((condition.projection, condition.index), len(self._lookups))
            split["feature"], split["threshold"] = len(self._found) + position, condition.last_left_bin
            return
        split["feature"] = source = condition.feature["source"]
        if condition.feature["categorical"]:
            split["left_set"] = sum(map(len, sets))
            sets.append(condition.left_set)
        else:
            cuts, split["missing_left"] = self._found[source].cuts, condition.missing_left
            split["threshold"] = just_below(cuts[condition.last_left_bin]) if condition.missing_left else np.inf

    def lookups(self) -> list[Lookup]:
        return [self._statistics.lookup(*key) for key in self._lookups] if self._statistics else []
