"""Boosting with oblivious trees, target statistics and permutations (Prokhorenkova et al., 2018, algorithm 3).

Each round picks one of several permutations of the rows, and chooses a tree's splits on it. Then every permutation fits
leaf values to those splits. The model keeps the values of one more permutation, which never chooses, so that they are
not tuned to the noise that made the splits look good.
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
from .level_split import LevelSplit
from .ordered_boosting import Permutation, SupportingModel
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
        self._settings = settings
        self._training_data = training_data
        self._penalty = max(settings.search.reg_lambda, 1e-9)
        matrices = training_data.matrices
        y = training_data.y
        random = training_data.random
        pool = training_data.pool
        levels = training_data.categories.levels
        self._categorical = [feature for feature in levels if len(levels[feature]) > settings.one_hot_max_size]
        self._statistics = None
        if self._categorical:
            matrix = np.asfortranarray(np.vstack(matrices))
            self._statistics = TargetStatistics(
                settings.statistics, self._categorical, matrix, y, training_data.weights, random
            )
        self._trainable_rows = self._statistics.trainable_rows if self._statistics else None
        self._bin_edges = training_data.bin_edges(settings.bin_mapper)
        for feature in self._categorical:  # Trees split only on these features' statistics.
            self._bin_edges[feature] = BinEdges(np.empty(0), 0.0, 0.0, 0.0)
        self._search = LevelSearch(settings.search, self._statistics, self._new_scorer())
        self._category_tables: dict[tuple[Projection, int], int] = {}

        orders = []
        if settings.ordered_boosting or (self._statistics and settings.statistics == "ordered"):
            orders = [random.permutation(len(y)).astype(np.uint32) for _ in range(settings.permutations)]
        # With a permutation for every thread, each thread takes whole ones. Otherwise they share the rows of each.
        self._one_permutation_per_thread = len(orders) >= pool.size and len(orders) > 1
        if orders:
            main_order = orders[0]
        elif self._statistics:
            main_order = np.arange(len(y), dtype=np.uint32)
        else:
            main_order = np.empty(0, np.uint32)  # Only target statistics read the main order.
        # The main permutation, σ_0, gives the leaf values that the model keeps. The others choose the trees' structure.
        self._main = self._permutation(main_order, rearrange=False)
        structure_orders = orders[1:] or orders  # A single order has to serve for both.
        self._structure_permutations = [(self._permutation(order, rearrange=True), order) for order in structure_orders]

    def _new_scorer(self) -> Scorer:
        return TableScorer(self._settings.search, self._statistics, self._training_data.pool)

    def _permutation(self, order: Array, rearrange: bool) -> Permutation:
        """Bin the rows for one permutation.

        The main one keeps them in place, with the validation rows. The others rearrange them.
        """
        training_data = self._training_data
        statistics = self._statistics
        rows = order if rearrange else slice(None)
        matrices = [training_data.matrices[0][order]] if rearrange else training_data.matrices
        table = bin_tables(matrices, self._bin_edges, training_data.categories, training_data.pool, presort=False)

        @functools.lru_cache(statistics.cache_size if statistics else 0)
        def bins(projection: Projection) -> Array:
            assert statistics is not None
            values = statistics.bins(projection, order)
            return values.take(order, axis=1) if rearrange else values

        weights = self._without_holdout(training_data.weights)
        pool = ThreadPool(1) if self._one_permutation_per_thread else training_data.pool
        return Permutation(table, training_data.context.with_weights(weights).take(rows), bins, pool)

    def _without_holdout(self, weights: Array | None) -> Array | None:
        """Set the weights to 0 for the rows that holdout target statistics were computed from."""
        if self._trainable_rows is None:
            return weights
        return np.asarray(self._trainable_rows * (1 if weights is None else weights), np.float32)

    def fit_round(self, current: BoostingRound) -> list[Tree]:
        if current.index == 0:
            self._start_models(current)
        structure = self._main
        order = None
        if self._structure_permutations:
            structure, order = self._structure_permutations[current.random.integers(len(self._structure_permutations))]
        level_splits = self._search.choose(structure, self._tree_sample(current, structure, order))

        permutations = [self._main, *(permutation for permutation, _ in self._structure_permutations)]

        def fit(start: int, stop: int) -> list[tuple[Array, Array]]:
            return [
                self._fit_permutation(permutation, level_splits, current.loss)
                for permutation in permutations[start:stop]
            ]

        min_chunk = len(permutations)  # This keeps them all on one thread.
        if self._one_permutation_per_thread:
            min_chunk = _MIN_SCORES_PER_THREAD // current.scores.size + 1
        fitted = self._training_data.pool.parallel_for(fit, len(permutations), min_chunk)
        main_sums, main_values = fitted[0][0]
        return [self._as_tree(level_splits, main_sums, main_values)]

    def _fit_permutation(
        self, permutation: Permutation, level_splits: list[LevelSplit], loss: Loss
    ) -> tuple[Array, Array]:
        permutation.assign_leaves(level_splits)
        for model in permutation.models:
            fitted = self._fit_leaves(permutation, model, loss, len(level_splits))
            if permutation is not self._main:  # The boosting loop computes the main permutation's gradients.
                permutation.differentiate(model, loss)
        return fitted

    def _start_models(self, first: BoostingRound) -> None:
        context = self._main.context
        self._main.models = [SupportingModel(context.rows, context, first.scores, first.gradients)]
        for permutation, _ in self._structure_permutations:
            permutation.start_models(first.scores[:, 0], first.loss, self._settings.ordered_boosting)

    def _tree_sample(self, current: BoostingRound, permutation: Permutation, order: Array | None) -> TreeSample:
        weights = self._without_holdout(current.weights)
        mask = current.draw_features()
        mask = np.ones(len(self._bin_edges), bool) if mask is None else mask
        categorical = [feature for feature in self._categorical if mask[feature]]
        mask[self._categorical] = False
        noise = 0.0
        if self._settings.random_strength:
            # As in CatBoost, the noise scales with the gradients, and fades once the rounds' learning rates add up to
            # log(rows).
            size, rows = permutation.mean_squared_gradient()
            remaining = rows * np.exp(-current.index * self._settings.learning_rate)
            noise = self._settings.random_strength * np.sqrt(size) * remaining / (1 + remaining)
        if weights is not None and order is not None:
            weights = weights[order]
        return TreeSample(weights, mask, categorical, noise, current.random)

    def _fit_leaves(
        self, permutation: Permutation, model: SupportingModel, loss: Loss, depth: int
    ) -> tuple[Array, Array]:
        """Take Newton steps with the whole hessian, and add the shrunk leaf values to the model.

        Return the first step's sums, and those values.
        """
        first_sums, step = self._newton_step(permutation.leaf_sums(model, depth))
        taken = np.zeros_like(step)
        for _ in range(self._settings.leaf_steps - 1):
            permutation.add_leaf_values(model, step)
            permutation.differentiate(model, loss)
            taken += step
            step = self._newton_step(permutation.leaf_sums(model, depth))[1]
        values = self._settings.learning_rate * (taken + step)
        permutation.add_leaf_values(model, values - taken)
        return first_sums, values

    def _newton_step(self, sums: Array) -> tuple[Array, Array]:
        """Return each leaf's gradient and hessian for each output, and its step.

        The whole hessians grow with the square of the classes, so they are neither copied nor kept.
        """
        hessians = sums[..., :-1]
        gradients = sums[..., -1:]
        diagonals = np.einsum("lkk->lk", hessians)
        pairs = np.empty((*diagonals.shape, 2))
        pairs[..., 0] = gradients[..., 0]
        pairs[..., 1] = diagonals
        diagonals += self._penalty
        steps = np.linalg.solve(hessians, gradients) if diagonals.shape[1] > 1 else gradients / hessians
        return pairs, -steps[..., 0]

    def _as_tree(self, level_splits: list[LevelSplit], sums: Array, values: Array) -> Tree:
        splits = np.zeros(len(level_splits), FITTED_NODE)
        sets = [np.empty(0, np.uint8)]
        for level, level_split in enumerate(level_splits):
            self._describe(level_split, splits[level], sets)
        size = 2 * len(values) - 1
        outputs = values.shape[1]
        nodes = np.zeros(size, FITTED_NODE)
        node_values = np.zeros((size, outputs))
        totals = np.zeros((size, outputs, 2))
        write_tree(splits, sums, values, self._penalty, (nodes, node_values, totals))
        return Tree(nodes, node_values, np.concatenate(sets), len(level_splits))

    def _describe(self, level_split: LevelSplit, split: Record, sets: list[Array]) -> None:
        """Write a level's split as a FITTED_NODE record. A categorical split adds its set of categories to `sets`."""
        split["left_set"] = NONE
        if level_split.projection is not None:
            position = self._category_tables.setdefault(
                (level_split.projection, level_split.index), len(self._category_tables)
            )
            split["feature"] = len(self._bin_edges) + position
            split["threshold"] = level_split.last_left_bin
            return
        source = level_split.feature["source"]
        split["feature"] = source
        if level_split.feature["categorical"]:
            split["left_set"] = sum(map(len, sets))
            sets.append(level_split.left_set)
        else:
            edges = self._bin_edges[source].edges
            split["missing_left"] = level_split.missing_left
            split["threshold"] = just_below(edges[level_split.last_left_bin]) if level_split.missing_left else np.inf

    def category_tables(self) -> list[CategoryTable]:
        if self._statistics is None:
            return []
        return [
            self._statistics.category_table(projection, statistic) for projection, statistic in self._category_tables
        ]
