"""This module finds target leakage: a column that alone predicts the target almost perfectly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.data.table import Table

from .pair_disagreement import TableSample, Variable, distinct_rows, neighbours

_ROWS = 6000
_FEWEST_ROWS = 30


@dataclass(frozen=True)
class LeakingColumn:
    variable: Variable
    only_where_filled: bool


def almost_perfect(target: Variable) -> float:
    """Return the ratio of disagreement below which one column is too good to be true."""
    return 0.05 if target.is_categorical else 0.02


def leaking_columns(table: Table) -> list[LeakingColumn]:
    """Sort the rows by one column. If neighbours then nearly always have the same target, that column gives it away."""
    sample = _balanced_sample(table)
    target = sample.target
    limit = almost_perfect(target)
    if sample.rows < _FEWEST_ROWS or len({variable.name for variable in sample.features}) < 2:
        return []  # Without its only column, a table would have nothing to compare estimators on.

    is_minority = np.zeros(sample.rows, bool)
    if table.task.is_classification:
        is_minority = target.values != np.bincount(table.y).argmax()
    chance = _disagreement(target, sample.shuffled)
    leaks = {}
    for variable in sample.features:
        is_filled = ~np.isnan(variable.values)
        order = sample.sorted_by(np.where(is_filled, variable.values, np.inf))
        # A column that is filled in only after the outcome, such as a lifeboat's number, leaks where it has a value.
        covers_many = (is_filled & is_minority).sum() >= max(is_minority.sum() / 4, _FEWEST_ROWS)
        if _disagreement(target, order) < limit * chance:
            leaks[variable.name] = LeakingColumn(variable, only_where_filled=False)
        elif covers_many and not is_filled.all():
            filled_order = order[is_filled[order]]
            if _disagreement(target, filled_order) < 2 * limit * chance:
                leaks.setdefault(variable.name, LeakingColumn(variable, only_where_filled=True))
    return list(leaks.values())


def _balanced_sample(table: Table) -> TableSample:
    """Each class gets up to an equal share of the rows, so that a rare class counts."""
    rows = np.random.default_rng(0).permutation(distinct_rows(table))
    if table.task.is_classification:
        rows = rows[pd.Series(rows).groupby(table.y[rows]).cumcount() < _ROWS // len(table.task.classes)]
    return TableSample.of(table, rows=np.sort(rows[:_ROWS]))


def _disagreement(target: Variable, order: Array) -> float:
    return float(target.disagreement(neighbours(order)).mean())
