"""Turning categories into numbers before a booster sees them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..boosting.custom_loss import widened
from ..boosting.learners import BoostingRound, Fitter, Learner
from ..boosting.tree_methods import TrainingData
from ..core.inputs import Categories
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import NONE
from ..model.category_tables import CategoryTable, keys_of_levels
from ..model.trees import Tree
from .ordered_target_statistics import TargetStatistics


@dataclass(frozen=True)
class CategoricalColumn:
    """One feature of the training rows."""

    codes: Array  # each row's level, from 0 to `levels` − 1
    levels: int  # The last level stands for missing values, and for levels that training did not see.
    y: Array  # numbers, or labels 0..K−1
    weights: Array | None  # None if all rows count alike
    random: np.random.Generator


# An encoder returns the numbers for the training rows, and the numbers for each level in all other rows. Both may have
# several columns.
type CategoryEncoder = Callable[[CategoricalColumn], tuple[Array, Array]]


@dataclass(frozen=True)
class StatisticsEncoder:
    """CatBoost's target statistics, over one permutation, for trees of any shape."""

    kind: Literal["ordered", "smoothed", "greedy"] = "ordered"

    def __call__(self, column: CategoricalColumn) -> tuple[Array, Array]:
        rows = len(column.y)
        codes = np.append(column.codes, np.arange(column.levels))[:, np.newaxis]
        statistics = TargetStatistics(self.kind, [0], codes, column.y, column.weights, column.random)
        values = statistics.bins((0,), column.random.permutation(rows).astype(np.uint32)).T
        return values[:rows], values[rows:]


@dataclass(frozen=True)
class WithEncodedCategories:
    encoder: CategoryEncoder
    learner: Learner

    def start(self, training_data: TrainingData) -> Fitter:
        if not training_data.categories.levels:
            return self.learner.start(training_data)
        return _EncodingFitter(self, training_data)


class _EncodingFitter:
    """The learner sees the numeric features and then the encoded ones, which the model keeps as category tables."""

    def __init__(self, parts: WithEncodedCategories, training_data: TrainingData) -> None:
        features = training_data.matrices[0].shape[1]
        dtype = training_data.matrices[0].dtype
        numeric = [feature for feature in range(features) if feature not in training_data.categories.levels]
        blocks = [[matrix[:, numeric]] for matrix in training_data.matrices]
        self._category_tables: list[CategoryTable] = []
        for feature, levels in training_data.categories.levels.items():
            columns = [matrix[:, feature] for matrix in training_data.matrices]
            training, *others = [np.nan_to_num(codes, nan=len(levels)).astype(np.intp) for codes in columns]
            column = CategoricalColumn(
                training, len(levels) + 1, widened(training_data.y), training_data.weights, training_data.random
            )
            for_rows, for_levels = (values.astype(dtype) for values in _encode(parts.encoder, column))
            for block, values in zip(blocks, [for_rows, *(for_levels[codes] for codes in others)], strict=True):
                block.append(values)
            self._category_tables += _as_category_tables(feature, for_levels)
        # For each column that the learner sees, these are its feature in the user's table and its number in the model.
        self._owners = np.array([*numeric, *(category_table.features[0] for category_table in self._category_tables)])
        self._positions = np.array([*numeric, *range(features, features + len(self._category_tables))])
        matrices = [np.hstack(block) for block in blocks]
        self._fitter = parts.learner.start(replace(training_data, matrices=matrices, categories=Categories({})))

    def fit_round(self, current: BoostingRound) -> list[Tree]:
        def draw_features() -> Array | None:
            mask = current.draw_features()
            return None if mask is None else np.asarray(mask[self._owners])

        trees = self._fitter.fit_round(replace(current, draw_features=draw_features))
        for features in (tree.nodes["feature"] for tree in trees):
            features[features != NONE] = self._positions[features[features != NONE]]
        return trees

    def category_tables(self) -> list[CategoryTable]:
        return self._category_tables


def _encode(encoder: CategoryEncoder, column: CategoricalColumn) -> tuple[Array, Array]:
    returned = encoder(column)
    shapes = [np.shape(part) for part in returned] if isinstance(returned, tuple | list) else [np.shape(returned)]
    has_lengths = [shape[:1] for shape in shapes] == [(len(column.codes),), (column.levels,)]
    if not has_lengths or shapes[0][1:] != shapes[1][1:] or 0 in shapes[0]:
        raise ValueError(
            f"A category encoder must return two arrays, alike but for their length: one for the {len(column.codes):,} "
            f"rows and one for the {column.levels:,} levels. It gave the shapes {shapes}."
        )
    for_rows, for_levels = (np.reshape(part, (len(part), -1)) for part in returned)
    return for_rows, for_levels


def _as_category_tables(feature: int, for_levels: Array) -> list[CategoryTable]:
    keys = keys_of_levels(len(for_levels) - 1)
    order = np.argsort(keys)
    tables = for_levels[np.append(order, -1)].T
    return [
        CategoryTable(f"code {number}", (feature,), keys[order], values.copy()) for number, values in enumerate(tables)
    ]
