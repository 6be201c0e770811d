"""Fitted trees: the one representation behind prediction, importance, drawing and saving."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ..core.inputs import Matrix
from ..core.thread_pool import ThreadPool, count_threads
from ..kernels.predict.prediction import Predictor
from ..kernels.runtime.compiler import Array
from ..kernels.shared.fitted_nodes import FITTED_NODE
from ..kernels.shared.layout import NONE
from .category_tables import CategoryTable, FeatureSources, extend
from .predictor import compile_predictor, run_predictor

_VALUES_PER_BLOCK = 250_000


@dataclass(frozen=True)
class Tree:
    nodes: Array  # FITTED_NODE records; the root is first, and children come after their parent
    values: Array  # a row for each node: what it adds to one output, or to each of several, if it is a leaf
    left_sets: Array  # the categories that each categorical split sends left
    depth: int

    @classmethod
    def copied(cls, nodes: Array, values: Array, left_sets: Array, depth: int) -> Self:
        # Copying records as bytes is many times quicker than field by field.
        copied_nodes = nodes.view(np.uint8).copy().view(FITTED_NODE)
        return cls(copied_nodes, values.reshape(len(nodes), -1).copy(), left_sets.copy(), depth)

    def parents(self) -> Array:
        """Return each node's parent, which is NONE for the root."""
        splits = np.flatnonzero(self.nodes["left"] != NONE)
        splits = splits[np.argsort(self.nodes["left"][splits])]
        return np.append(NONE, splits.repeat(np.maximum(self.nodes["branches"][splits], 2)))


@dataclass(frozen=True)
class Ensemble:
    """Trees laid end to end, whose values add up. They take the outputs in turn, each as many as it has values."""

    nodes: Array
    values: Array
    roots: Array
    left_sets: Array
    set_origins: Array  # where each tree's part of `left_sets` begins
    depths: Array
    levels: Array  # for each feature its number of categories, or 0 if it is numeric
    initial_scores: Array
    category_tables: tuple[CategoryTable, ...] = ()  # derived features, numbered after the table's

    @classmethod
    def of(
        cls, trees: Iterable[Tree], initial_scores: Array, levels: Array, category_tables: Sequence[CategoryTable] = ()
    ) -> Self:
        """Join trees as they come, so that a forest is never in memory twice."""
        nodes = bytearray()
        values = bytearray()
        left_sets = bytearray()
        records = []
        for tree in trees:
            records.append((len(nodes) // FITTED_NODE.itemsize, len(left_sets), tree.depth))
            nodes += tree.nodes.view(np.uint8).data
            values += np.ascontiguousarray(tree.values).data
            left_sets += tree.left_sets.data
        roots, set_origins, depths = np.array(records).T.copy()
        return cls(
            nodes=np.frombuffer(nodes, FITTED_NODE),
            values=np.frombuffer(values).reshape(-1, tree.values.shape[1]),
            roots=roots,
            left_sets=np.frombuffer(left_sets, np.uint8),
            set_origins=set_origins,
            depths=depths,
            levels=levels,
            initial_scores=initial_scores,
            category_tables=tuple(category_tables),
        )

    @property
    def rounds(self) -> int:
        return len(self.roots) * int(self.values.shape[1]) // len(self.initial_scores)

    @property
    def sizes(self) -> Array:
        """The number of nodes in each tree."""
        return np.diff(self.roots, append=len(self.nodes))

    @property
    def leaf_count(self) -> int:
        return int(np.sum(self.nodes["left"] == NONE))

    @property
    def all_levels(self) -> Array:
        return np.append(self.levels, np.zeros(len(self.category_tables), np.int32))

    def tree(self, index: int) -> Tree:
        if not -len(self.roots) <= index < len(self.roots):
            raise IndexError(f"There is no tree {index}: the model has {len(self.roots)}, counted from 0.")
        nodes = slice(self.roots[index], self.roots[index] + self.sizes[index])
        sets = slice(self.set_origins[index], np.append(self.set_origins[1:], len(self.left_sets))[index])
        return Tree(self.nodes[nodes], self.values[nodes], self.left_sets[sets], int(self.depths[index]))

    def importances(self, by: Literal["gain", "splits"], tree_weights: Array | None = None) -> Array:
        """Add up the gains or the splits of each feature.

        With `tree_weights`, each tree's are first scaled to add up to its weight.
        """
        if by not in ("gain", "splits"):
            raise ValueError(f"Importance is by 'gain' or by 'splits', not by {by!r}.")
        is_split = self.nodes["left"] != NONE
        amounts = is_split * (self.nodes["gain"] if by == "gain" else 1.0)
        if tree_weights is not None:
            sums = np.add.reduceat(amounts, self.roots)
            amounts *= (tree_weights / np.where(sums > 0, sums, 1)).repeat(self.sizes)
        totals = np.bincount(self.nodes["feature"][is_split], amounts[is_split], len(self.all_levels))
        by_feature = totals[: len(self.levels)].astype(float)
        for category_table, total in zip(self.category_tables, totals[len(self.levels) :], strict=True):
            by_feature[list(category_table.features)] += total / len(category_table.features)
        return by_feature

    def raw_scores(self, matrix: Matrix, n_jobs: int | None) -> Array:
        """Return the scores, with a row for each output and a column for each row of `matrix`."""
        return run_predictor(self.predictor, self._extended(matrix), self._starting_scores(matrix), n_jobs)

    def staged_scores(self, matrix: Matrix, n_jobs: int | None) -> Iterator[Array]:
        scores = self._starting_scores(matrix)
        matrix = self._extended(matrix)
        for trees in np.split(self.predictor.trees, self.rounds):
            yield run_predictor(self.predictor._replace(trees=trees), matrix, scores, n_jobs).copy()

    def reduce_leaves(
        self, values: Array, matrix: Matrix, n_jobs: int | None, reduce: Callable[[Array], Array]
    ) -> Array:
        """Apply `reduce` to the `values` of the leaves that the rows reach.

        It gets a block of rows at a time, with a line for each tree.
        """
        trees = self.predictor.trees.copy()
        trees["output"] = np.arange(len(trees))
        predictor = self.predictor._replace(trees=trees, values=np.asarray(values, float).reshape(-1, 1))
        matrix = self._extended(matrix)
        step = _VALUES_PER_BLOCK // len(trees) + 1

        def reduce_block(index: int) -> Array:
            block = matrix[index * step : (index + 1) * step]
            return reduce(run_predictor(predictor, block, np.zeros((len(trees), block.shape[0])), 1))

        with ThreadPool(count_threads(n_jobs)) as pool:
            return np.concatenate(list(pool.map(reduce_block, -(-matrix.shape[0] // step))))

    def ready(self) -> Self:
        """Prepare for prediction now, so that the first prediction is as quick as the rest."""
        _ = self.predictor
        return self

    @cached_property
    def predictor(self) -> Predictor:
        return compile_predictor(
            self.nodes,
            self.values,
            self.roots,
            self.depths,
            (self.left_sets, self.set_origins),
            self.all_levels,
            FeatureSources.of(self.levels, self.category_tables),
            len(self.initial_scores),
        )

    def _extended(self, matrix: Matrix) -> Matrix:
        return extend(matrix, self.category_tables) if self.category_tables else matrix

    def _starting_scores(self, matrix: Matrix) -> Array:
        return np.repeat(self.initial_scores[:, np.newaxis], matrix.shape[0], axis=1)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
