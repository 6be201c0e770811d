"""This module has the statistic that every check for leakage uses, and the sample of a table that it is computed on.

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
from harness.data.date_features import as_days
from harness.data.table import Table, holds_numbers

type RowPairs = tuple[Array, Array]  # One array holds the first row of each pair, and the other the second.

_MOST_ROWS = 200_000
_FEWEST_ROWS = 6000
_MOST_CELLS = 4_000_000
_MOST_SPARSE_COLUMNS = 500
_STANDARD_ERRORS = 4


@dataclass(frozen=True, eq=False)
class Variable:
    """It holds a column as numbers, with NaN where a cell is missing."""

    name: str  # This is the name of the user's column, which the parts of a date share.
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

    def disagreement(self, pairs: RowPairs) -> Array:
        """Return whether each pair's categories differ, or its squared difference in rank. Pairs with NaN drop out."""
        values = self.values if self.is_categorical else self._ranks
        differences = values[pairs[0]] - values[pairs[1]]
        differences = differences[~np.isnan(differences)]
        return np.asarray(differences != 0 if self.is_categorical else differences**2, float)

    def disagreement_ratio(self, pairs: RowPairs, baseline_pairs: RowPairs) -> float:
        """Return how much `pairs` disagree relative to the baseline, or 1 where chance could explain the difference."""
        observed = self.disagreement(pairs)
        baseline = self.disagreement(baseline_pairs)
        if not len(observed) or not baseline.any():
            return 1.0
        ratio = float(observed.mean() / baseline.mean())
        standard_error = np.sqrt(np.mean(baseline**2) / min(len(observed), len(baseline))) / baseline.mean()
        return ratio if 1 - ratio > _STANDARD_ERRORS * standard_error else 1.0


@dataclass(frozen=True, eq=False)
class TableSample:
    """It holds distinct rows of a table, in the table's order."""

    target: Variable
    variables: list[Variable]
    positions: Array  # The rows stand at these positions in the table.
    share: float  # The sample holds this share of the table's distinct rows.

    @classmethod
    def of(cls, table: Table, unused: Sequence[pd.Series] = (), rows: Array | None = None) -> Self:
        """Take `rows`, or a random part if they are too many. `unused` are the columns that were left out."""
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
    def random_pairs(self) -> RowPairs:
        return neighbours(self.shuffled)

    def sorted_by(self, *keys: Array) -> Array:
        """Sort the rows that have every key. Ties come in random order, so that the file's order plays no part."""
        rows = self.shuffled[~np.isnan(keys).any(axis=0)[self.shuffled]]
        return np.asarray(rows[np.lexsort([key[rows] for key in reversed(keys)])])


def distinct_rows(table: Table) -> Array:
    return np.arange(table.rows) if table.copies is None else np.unique(table.copies, return_index=True)[1]


def neighbours(rows: Array, distance: int = 1) -> RowPairs:
    """Pair each row with the one that comes `distance` places after it."""
    return rows[:-distance], rows[distance:]


def among(pairs: RowPairs, is_kept: Array) -> RowPairs:
    """Return the pairs for which `is_kept` holds."""
    return pairs[0][is_kept], pairs[1][is_kept]


def agree(values: Array, pairs: RowPairs) -> Array:
    """Return whether the two rows of each pair have the same value."""
    return np.asarray(values[pairs[0]] == values[pairs[1]])


def _features(table: Table, rows: Array) -> list[Variable]:
    names = np.array(table.columns, object)
    numbers = table.numbers[rows]
    numeric = names[~table.is_categorical]
    if table.is_sparse:  # A column with few values can't tell much about many rows.
        fullest = np.argsort(-numbers.getnnz(axis=0), kind="stable")[:_MOST_SPARSE_COLUMNS]
        numeric = numeric[fullest]
        numbers = numbers[:, fullest].toarray()
    variables = []
    for name, values in zip(numeric, np.array(numbers.T, float, order="C"), strict=True):
        column_format = table.column_formats.get(name)
        is_date = column_format is not None and column_format.part == "days"
        variables.append(Variable(column_format.column if column_format else name, values, is_date=is_date))
    for name, codes in zip(names[table.is_categorical], table.codes[rows].T, strict=True):
        variables.append(Variable(name, np.where(codes > 0, codes, np.nan), is_categorical=True))
    return variables


def _unused(column: pd.Series) -> Variable:
    name = str(column.name)
    is_date = column.dtype.kind == "M"
    if is_date or holds_numbers(column):
        values = (as_days(column) if is_date else column).to_numpy(float, na_value=np.nan)
        return Variable(name, values, is_date=is_date, is_feature=False)
    codes = pd.factorize(column)[0]
    return Variable(name, np.where(codes >= 0, codes, np.nan), is_categorical=True, is_feature=False)
