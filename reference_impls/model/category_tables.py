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
    """Return a 64-bit hash of each row's codes. A missing value counts as a category."""
    keys = np.zeros(len(matrix), np.uint64)
    for feature in features:
        keys = (keys ^ (keys >> 29)) + (np.fmax(matrix[:, feature], -1) + 2).astype(np.uint64)
        keys *= 0x9E3779B97F4A7C15
    return keys


def keys_of_levels(levels: int) -> Array:
    """Return the key of each code of one feature, and then the key of a missing value."""
    return keys_of(np.append(np.arange(levels), np.nan)[:, np.newaxis], [0])


def _places(category_table: CategoryTable, keys: Array) -> Array:
    found = category_table.keys[:-1].searchsorted(keys)
    return np.where(category_table.keys[found] == keys, found, len(category_table.keys))


@dataclass(frozen=True)
class FeatureSources:
    """Where prediction reads each feature, derived or not.

    A category table of one feature becomes an array indexed by code.
    """

    sources: Array  # each feature's column in the extended matrix
    starts: Array  # where each feature's values begin in `tables`, or NONE
    tables: Array

    @classmethod
    def of(cls, levels: Array, category_tables: Sequence[CategoryTable]) -> Self:
        sources = np.arange(len(levels) + len(category_tables))
        starts = np.full(len(levels) + len(category_tables), NONE)
        tables = [np.empty(0)]
        size = 0
        further_columns = itertools.count(len(levels))
        for feature, category_table in enumerate(category_tables, len(levels)):
            if len(category_table.features) > 1:
                sources[feature] = next(further_columns)
                continue
            tables.append(
                category_table.values[_places(category_table, keys_of_levels(levels[category_table.features[0]]))]
            )
            sources[feature] = category_table.features[0]
            starts[feature] = size
            size = size + len(tables[-1])
        return cls(sources, starts, np.concatenate(tables, dtype=float))


def extend(matrix: Array, category_tables: Sequence[CategoryTable]) -> Array:
    """Return the matrix with a further column for each category table of several features, in a type that holds them
    all.
    """
    matrix = matrix.astype(
        np.result_type(matrix, *{category_table.values.dtype for category_table in category_tables}), copy=False
    )
    combined = [table for table in category_tables if len(table.features) > 1]
    if not combined:
        return matrix
    extended = np.empty((len(matrix), matrix.shape[1] + len(combined)), matrix.dtype, order="F")
    extended[:, : matrix.shape[1]] = matrix
    places: dict[tuple[int, ...], Array] = {}  # Tables of the same features have the same keys.
    for column, category_table in enumerate(combined, matrix.shape[1]):
        if category_table.features not in places:
            places[category_table.features] = _places(category_table, keys_of(extended, category_table.features))
        extended[:, column] = category_table.values[places[category_table.features]]
    return extended
