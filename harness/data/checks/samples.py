"""The rows and columns in which leaks are looked for, and the one statistic that every search uses.

A leak shows as pairs of rows that agree on the target far better than other pairs do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from harness.core.arrays import Array
from harness.data.inference.dates import as_days
from harness.data.table import Table, holds_numbers

type Pairs = tuple[Array, Array]  # the first row of each pair, and the second

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 200_000, 6000, 4_000_000
_MOST_SPARSE_COLUMNS = 500
_STANDARD_ERRORS = 4


@dataclass(frozen=True, eq=False)
class Variable:
    """A column as numbers, with NaN where it is missing."""

    name: str  # of the user's column
    values: Array
    is_categorical: bool = False
    is_date: bool = False
    is_feature: bool = True

    @cached_property
    def levels(self) -> int:
        return len(pd.unique(self.values[~np.isnan(self.values)]))

    @cached_property
    def has_fractions(self) -> bool:
        return bool(np.any(self.values[np.isfinite(self.values)] % 1))

    @cached_property
    def _ranks(self) -> Array:
        return np.asarray(rankdata(self.values, nan_policy="omit"))

    def disagreement(self, pairs: Pairs) -> Array:
        """For each pair without a missing value: whether the categories differ, or the squared difference in rank."""
        own = self.values if self.is_categorical else self._ranks
        steps = own[pairs[0]] - own[pairs[1]]
        steps = steps[~np.isnan(steps)]
        return np.asarray(steps != 0 if self.is_categorical else steps**2, float)

    def ratio(self, pairs: Pairs, others: Pairs) -> float:
        """How much `pairs` disagree, as a share of how much `others` do. It is 1 where chance could explain it."""
        own, usual = self.disagreement(pairs), self.disagreement(others)
        if not len(own) or not usual.any():
            return 1.0
        ratio = float(own.mean() / usual.mean())
        standard_error = np.sqrt(np.mean(usual**2) / min(len(own), len(usual))) / usual.mean()
        return ratio if 1 - ratio > _STANDARD_ERRORS * standard_error else 1.0


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows of a table, in its order."""

    target: Variable
    variables: list[Variable]
    positions: Array  # in the table
    share: float  # of the table's distinct rows

    @classmethod
    def of(cls, table: Table, unused: Sequence[pd.Series] = (), rows: Array | None = None) -> Self:
        """Of `rows`, if it has too many, a random part. `unused` are the source's columns that are not features."""
        rows = distinct_rows(table) if rows is None else rows
        most = min(max(_MOST_CELLS // min(len(table.columns), 1000), _FEWEST_ROWS), _MOST_ROWS)
        chosen = np.sort(np.random.default_rng(0).choice(rows, most, replace=False)) if len(rows) > most else rows
        in_source = chosen if table.source_rows is None else table.source_rows[chosen]
        variables = _features(table, chosen) + [_unused(column.iloc[in_source]) for column in unused]
        target = Variable("the target", table.y[chosen].astype(float), is_categorical=table.task.is_classification)
        return cls(target, variables, chosen, len(chosen) / len(rows))

    @property
    def rows(self) -> int:
        return len(self.target.values)

    @property
    def features(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.is_feature]

    @cached_property
    def shuffled(self) -> Array:
        return np.random.default_rng(0).permutation(self.rows)

    @cached_property
    def random_pairs(self) -> Pairs:
        return neighbours(self.shuffled)

    def sorted_by(self, *keys: Array) -> Array:
        """The rows that have every key. Equal ones come in random order, so that the file's order plays no part."""
        rows = self.shuffled[~np.isnan(keys).any(axis=0)[self.shuffled]]
        return np.asarray(rows[np.lexsort([key[rows] for key in reversed(keys)])])


def distinct_rows(table: Table) -> Array:
    return np.arange(table.rows) if table.copies is None else np.unique(table.copies, return_index=True)[1]


def neighbours(rows: Array, distance: int = 1) -> Pairs:
    return rows[:-distance], rows[distance:]


def among(pairs: Pairs, is_kept: Array) -> Pairs:
    return pairs[0][is_kept], pairs[1][is_kept]


def agree(values: Array, pairs: Pairs) -> Array:
    return np.asarray(values[pairs[0]] == values[pairs[1]])


def _features(table: Table, rows: Array) -> list[Variable]:
    names, numbers = np.array(table.columns, object), table.numbers[rows]
    numeric = names[~table.is_categorical]
    if table.is_sparse:  # A column with few values can't tell much about many rows.
        fullest = np.argsort(-numbers.getnnz(axis=0), kind="stable")[:_MOST_SPARSE_COLUMNS]
        numeric, numbers = numeric[fullest], numbers[:, fullest].toarray()
    variables = []
    for name, values in zip(numeric, np.array(numbers.T, float, order="C"), strict=True):
        reading = table.readings.get(name)
        is_date = reading is not None and reading.part == "days"
        variables.append(Variable(reading.column if reading else name, values, is_date=is_date))
    for name, codes in zip(names[table.is_categorical], table.codes[rows].T, strict=True):
        variables.append(Variable(name, np.where(codes > 0, codes, np.nan), is_categorical=True))
    return variables


def _unused(column: pd.Series) -> Variable:
    name, is_date = str(column.name), column.dtype.kind == "M"
    if is_date or holds_numbers(column):
        values = (as_days(column) if is_date else column).to_numpy(float, na_value=np.nan)
        return Variable(name, values, is_date=is_date, is_feature=False)
    codes = pd.factorize(column)[0]
    return Variable(name, np.where(codes >= 0, codes, np.nan), is_categorical=True, is_feature=False)
