"""Features that a model derives from categories, by looking their combination up in a table."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import NONE


@dataclass(frozen=True)
class CategoryTable:
    name: str
    features: tuple[int, ...]
    keys: Array  # sorted
    values: Array  # one for each key, then one for any other


def keys_of(matrix: Array, features: Sequence[int]) -> Array:
    """A 64-bit hash of each row's codes. A missing one counts as a category."""
    keys = np.zeros(len(matrix), np.uint64)
    for feature in features:
        keys = (keys ^ (keys >> 29)) + (np.fmax(matrix[:, feature], -1) + 2).astype(np.uint64)
        keys *= 0x9E3779B97F4A7C15
    return keys


def keys_of_levels(levels: int) -> Array:
    """For a lookup on one feature: the key of each code, and then that of a missing value."""
    return keys_of(np.append(np.arange(levels), np.nan)[:, np.newaxis], [0])


def _places(category_table: CategoryTable, keys: Array) -> Array:
    found = category_table.keys[:-1].searchsorted(keys)
    return np.where(category_table.keys[found] == keys, found, len(category_table.keys))


@dataclass(frozen=True)
class FeatureSources:
    """How each feature, derived or not, is read. A lookup on one feature becomes a table by code."""

    sources: Array  # its column, once the matrix is extended
    starts: Array  # of its table, or NONE
    tables: Array

    @classmethod
    def of(cls, levels: Array, category_tables: Sequence[CategoryTable]) -> Self:
        sources, starts = (
            np.arange(len(levels) + len(category_tables)),
            np.full(len(levels) + len(category_tables), NONE),
        )
        tables, size, further_columns = [np.empty(0)], 0, itertools.count(len(levels))
        for feature, category_table in enumerate(category_tables, len(levels)):
            if len(category_table.features) > 1:
                sources[feature] = next(further_columns)
                continue
            tables.append(
                category_table.values[_places(category_table, keys_of_levels(levels[category_table.features[0]]))]
            )
            sources[feature], starts[feature], size = category_table.features[0], size, size + len(tables[-1])
        return cls(sources, starts, np.concatenate(tables, dtype=float))


def extend(matrix: Array, category_tables: Sequence[CategoryTable]) -> Array:
    """The matrix with a further column for each lookup on several features, in a type that holds them all."""
    matrix = matrix.astype(
        np.result_type(matrix, *{category_table.values.dtype for category_table in category_tables}), copy=False
    )
    if not (combined := [category_table for category_table in category_tables if len(category_table.features) > 1]):
        return matrix
    extended = np.empty((len(matrix), matrix.shape[1] + len(combined)), matrix.dtype, order="F")
    extended[:, : matrix.shape[1]] = matrix
    places: dict[tuple[int, ...], Array] = {}  # lookups on the same features have the same keys
    for column, category_table in enumerate(combined, matrix.shape[1]):
        if category_table.features not in places:
            places[category_table.features] = _places(category_table, keys_of(extended, category_table.features))
        extended[:, column] = category_table.values[places[category_table.features]]
    return extended
