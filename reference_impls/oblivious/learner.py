"""Boosting with symmetric trees, target statistics and permutations (Prokhorenkova et al., 2018, algorithm 3).

Each round picks one of several permutations of the rows and chooses a tree's conditions on it. Then every
permutation fits its own leaf values to those conditions. The model keeps the values of one more permutation, which
never chooses, so that they are not tuned to the noise that made the conditions look good.
"""

import functools
from dataclasses import dataclass

import numpy as np

from ..binning.bin_edges import BinEdges, BinMapper, just_below
from ..binning.binned_table import bin_tables
from ..boosting.learners import BoostingRound
from ..boosting.losses import Loss
from ..boosting.tree_methods import TrainingData
from ..core.thread_pool import ThreadPool
from ..kernels.oblivious.leaves import write_tree
from ..kernels.runtime.compiler import Array, Record
from ..kernels.shared.fitted_nodes import FITTED_NODE
from ..kernels.shared.layout import NONE
from ..model.category_tables import CategoryTable
from ..model.trees import Tree
from .cpu_scorer import TableScorer
from .ordered_boosting import LevelSplit, Permutation, SupportingModel, prefixes
from .ordered_target_statistics import Projection, StatisticKind, TargetStatistics
from .split_search import LevelSearch, ObliviousParams, Scorer, TreeSample

_MIN_SCORES_PER_THREAD = 40_000


@dataclass(frozen=True)
class ObliviousTrees:
    bin_mapper: BinMapper
    search: ObliviousParams
    learning_rate: float
    leaf_steps: int
    random_strength: float
    statistics: StatisticKind
    one_hot_max_size: int
    permutations: int
    ordered_boosting: bool

    def start(self, training_data: TrainingData) -> ObliviousFitter:
        return ObliviousFitter(self, training_data)


class ObliviousFitter:
    def __init__(self, settings: ObliviousTrees, training_data: TrainingData) -> None:
        self._settings, self._training_data, self._penalty = (
            settings,
            training_data,
            max(settings.search.reg_lambda, 1e-9),
        )
        matrices, y, random, pool = training_data.matrices, training_data.y, training_data.random, training_data.pool
        levels = training_data.categories.levels
        self._categorical = [feature for feature in levels if len(levels[feature]) > settings.one_hot_max_size]
        self._statistics = None
        if self._categorical:
            matrix = np.asfortranarray(np.vstack(matrices))
            self._statistics = TargetStatistics(
                settings.statistics, self._categorical, matrix, y, training_data.weights, random
            )
        self._trainable_rows = self._statistics.trainable_rows if self._statistics else None
        self._bin_edges = settings.bin_mapper.find(matrices[0], training_data.weights, training_data.categories, pool)
        for feature in self._categorical:  # only its statistics are split on
            self._bin_edges[feature] = BinEdges(np.empty(0), 0.0, 0.0, 0.0)
        self._search = LevelSearch(settings.search, self._statistics, self._new_scorer())
        self._category_tables: dict[tuple[Projection, int], int] = {}

        has_order = settings.ordered_boosting or (self._statistics and settings.statistics == "ordered")
        orders = [
            random.permutation(len(y)).astype(np.uint32) for _ in range(settings.permutations if has_order else 0)
        ]
        # With a fold for every thread, each takes whole folds. Otherwise they share the rows of each.
        self._one_permutation_per_thread = len(orders) >= pool.size and len(orders) > 1
        self._main = self._permutation(
            orders[0] if orders else np.arange(len(y) if self._statistics else 0, dtype=np.uint32), rearrange=False
        )
        self._structure_permutations = [
            (self._permutation(order, rearrange=True), order) for order in orders[1:] or orders
        ]

    def _new_scorer(self) -> Scorer:
        return TableScorer(self._settings.search, self._statistics, self._training_data.pool)

    def _permutation(self, order: Array, rearrange: bool) -> Permutation:
        """The main fold keeps the rows where they are, validation rows included. The others lay them out in order."""
        training_data, statistics, rows = self._training_data, self._statistics, order if rearrange else slice(None)
        matrices = [training_data.matrices[0][order]] if rearrange else training_data.matrices
        table = bin_tables(matrices, self._bin_edges, training_data.categories, training_data.pool, presort=False)

        @functools.lru_cache(statistics.cache_size if statistics else 0)
        def bins(projection: Projection) -> Array:
            assert statistics is not None
            own = statistics.bins(projection, order)
            return own.take(order, axis=1) if rearrange else own

        weights = self._allowed(training_data.weights)
        pool = ThreadPool(1) if self._one_permutation_per_thread else training_data.pool
        return Permutation(table, training_data.y[rows], None if weights is None else weights[rows], bins, pool)

    def _allowed(self, weights: Array | None) -> Array | None:
        if self._trainable_rows is None:
            return weights
        return np.asarray(self._trainable_rows * (1 if weights is None else weights), np.float32)

    def fit_round(self, current: BoostingRound) -> list[Tree]:
        if current.index == 0:
            self._start_models(current)
        structure, order = (
            self._structure_permutations[current.random.integers(len(self._structure_permutations))]
            if self._structure_permutations
            else (self._main, None)
        )
        conditions = self._search.choose(structure, self._tree_sample(current, structure, order))

        permutations = [self._main, *(permutation for permutation, _ in self._structure_permutations)]

        def fit(start: int, stop: int) -> list[tuple[Array, Array]]:
            return [
                self._fit_permutation(permutation, conditions, current.loss) for permutation in permutations[start:stop]
            ]

        min_chunk = (
            _MIN_SCORES_PER_THREAD // current.scores.size + 1 if self._one_permutation_per_thread else len(permutations)
        )
        return [
            self._as_tree(conditions, *self._training_data.pool.parallel_for(fit, len(permutations), min_chunk)[0][0])
        ]

    def _fit_permutation(
        self, permutation: Permutation, conditions: list[LevelSplit], loss: Loss
    ) -> tuple[Array, Array]:
        permutation.assign_leaves(conditions)
        for model in permutation.models:
            fitted = self._fit_leaves(permutation, model, loss, len(conditions))
            if permutation is not self._main:  # whose gradients are the boosting loop's
                permutation.differentiate(model, loss)
        return fitted

    def _start_models(self, first: BoostingRound) -> None:
        rows = len(self._main.y)
        self._main.models = [SupportingModel(rows, first.scores, first.gradients)]
        ends = prefixes(rows) if self._settings.ordered_boosting else [(rows, rows)]
        for permutation, _ in self._structure_permutations:
            permutation.models = [SupportingModel.starting_at(first.scores[:, 0], body, tail) for body, tail in ends]
            for model in permutation.models:
                permutation.differentiate(model, first.loss)

    def _tree_sample(self, current: BoostingRound, permutation: Permutation, order: Array | None) -> TreeSample:
        weights, mask = self._allowed(current.weights), current.draw_features()
        mask = np.ones(len(self._bin_edges), bool) if mask is None else mask
        categorical = [feature for feature in self._categorical if mask[feature]]
        mask[self._categorical] = False
        noise = 0.0
        if self._settings.random_strength:
            # As in CatBoost: in step with the gradients, and fading once the rounds add up to log(rows).
            size, rows = permutation.gradient_size()
            left = rows * np.exp(-current.index * self._settings.learning_rate)
            noise = self._settings.random_strength * np.sqrt(size) * left / (1 + left)
        return TreeSample(
            weights if weights is None or order is None else weights[order], mask, categorical, noise, current.random
        )

    def _fit_leaves(
        self, permutation: Permutation, model: SupportingModel, loss: Loss, depth: int
    ) -> tuple[Array, Array]:
        """Newton steps with the whole hessian. Adds the shrunk values to the model; returns its first sums too."""
        first_sums, step = self._newton_step(permutation.leaf_sums(model, depth))
        taken = np.zeros_like(step)
        for _ in range(self._settings.leaf_steps - 1):
            permutation.add(model, step)
            permutation.differentiate(model, loss)
            taken += step
            step = self._newton_step(permutation.leaf_sums(model, depth))[1]
        values = self._settings.learning_rate * (taken + step)
        permutation.add(model, values - taken)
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

    def _as_tree(self, conditions: list[LevelSplit], sums: Array, values: Array) -> Tree:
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

    def _describe(self, condition: LevelSplit, split: Record, sets: list[Array]) -> None:
        split["left_set"] = NONE
        if condition.projection is not None:
            position = self._category_tables.setdefault(
                (condition.projection, condition.index), len(self._category_tables)
            )
            split["feature"], split["threshold"] = len(self._bin_edges) + position, condition.last_left_bin
            return
        split["feature"] = source = condition.feature["source"]
        if condition.feature["categorical"]:
            split["left_set"] = sum(map(len, sets))
            sets.append(condition.left_set)
        else:
            cuts, split["missing_left"] = self._bin_edges[source].cuts, condition.missing_left
            split["threshold"] = just_below(cuts[condition.last_left_bin]) if condition.missing_left else np.inf

    def category_tables(self) -> list[CategoryTable]:
        return [self._statistics.category_table(*key) for key in self._category_tables] if self._statistics else []
