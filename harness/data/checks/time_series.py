"""This module detects time series, in which shuffled folds would let a model interpolate where it should forecast."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.core.arrays import Array

from .pair_disagreement import RowPairs, TableSample, Variable, agree, among, neighbours

_FEWEST_TIMES = 20
_MOST_KEYS = 20
_LEAST_ROWS_PER_KEY = 8
_NEARLY_ALL = 0.9
_STEADY_TREND = 0.8
_FEW_STEPS = 10
# Below these ratios, the disagreement between one time and the next is strong evidence of a series.
_ALONG_DATES = 0.5
_ALONG_NUMBERS = 0.25
_ALONG_THE_ROWS = 0.1
_UNIX_SECONDS = (9e8, 2.2e9)  # These are the years from 1998 to 2039.


def time_column(sample: TableSample) -> Variable | None:
    """Return a column along which the target changes little from one time to the next. Dates are tried first."""
    numeric = [column for column in sample.variables if not column.is_categorical]
    for variable in sorted(numeric, key=lambda column: not column.is_date):
        is_dated = variable.is_date or _holds_timestamps(variable)
        if not (is_dated or _is_time_index(variable)) or variable.levels < _FEWEST_TIMES:
            continue
        keys = _series_keys(sample, variable)
        if is_dated:
            is_series = any(_neighbour_ratio(sample, variable.values, key) < _ALONG_DATES for key in keys)
        elif not variable.is_feature and variable.levels == sample.rows:
            is_series = False  # It only counts the rows, and says no more than their order does.
        else:
            is_series = any(_is_random_walk(sample, variable.values, key, _ALONG_NUMBERS) for key in keys)
        if is_series:
            return variable
    return None


def rows_are_a_series(sample: TableSample) -> bool:
    """Whether the target is autocorrelated along the rows, as is a feature by which a model can find neighbours."""
    order = np.arange(sample.rows)
    if not _is_random_walk(sample, order.astype(float), np.zeros(sample.rows), _ALONG_THE_ROWS):
        return False
    varied = (column for column in sample.features if not column.is_categorical and column.levels >= _FEWEST_TIMES)
    adjacent = neighbours(order)
    return any(column.disagreement_ratio(adjacent, sample.random_pairs) < _ALONG_THE_ROWS for column in varied)


def is_series_within(sample: TableSample, times: Array, key: Variable) -> bool:
    """Whether each value of `key` has a series of its own."""
    return _neighbour_ratio(sample, times, key.values) < _ALONG_DATES


def _series_keys(sample: TableSample, time: Variable) -> Iterator[Array]:
    """Yield the ways to divide the rows into several series, such as one for each shop. The first is not to divide."""
    yield np.zeros(sample.rows)
    keys = [
        column.values
        for column in sample.variables
        if column.name != time.name
        and 1 < column.levels <= sample.rows / _LEAST_ROWS_PER_KEY
        and not column.has_fractions
    ][:_MOST_KEYS]
    yield from keys
    categories = [column.values for column in sample.variables if column.is_categorical][:_MOST_KEYS]
    for several in (keys[:2], categories):
        if len(several) > 1:
            yield pd.MultiIndex.from_arrays(several).factorize()[0].astype(float)


def _lagged_pairs(sample: TableSample, times: Array, key: Array, lag: int = 1) -> RowPairs:
    """Return the pairs of rows that lie `lag` rows apart in one series, and at different times."""
    pairs = neighbours(sample.sorted_by(key, times), lag)
    return among(pairs, agree(key, pairs) & ~agree(times, pairs))


def _neighbour_ratio(sample: TableSample, times: Array, key: Array) -> float:
    """Return the target's disagreement between neighbours in time, relative to any two rows of one series."""
    any_two = neighbours(sample.sorted_by(key))
    return sample.target.disagreement_ratio(_lagged_pairs(sample, times, key), among(any_two, agree(key, any_two)))


def _is_random_walk(sample: TableSample, times: Array, key: Array, limit: float) -> bool:
    """Without dates, a series must be told from a file that is sorted by its target, or by a good feature."""
    if _neighbour_ratio(sample, times, key) >= limit:
        return False
    target = sample.target
    steps = _lagged_pairs(sample, times, key)
    if key.any() and target.disagreement_ratio(steps, _lagged_pairs(sample, times, np.zeros(sample.rows))) >= 0.5:
        return False  # The key does not tell series apart, and only thins the rows out.
    directions = np.sign(target.values[steps[1]] - target.values[steps[0]])
    directions = directions[directions != 0]
    fewest_changes = 5 * target.levels if target.is_categorical else _FEWEST_TIMES
    if len(directions) < fewest_changes or abs(directions.mean()) > 0.5:
        return False  # The target changes seldom or mostly one way, as in a sorted file.
    rows = sample.rows // len(pd.unique(key))
    long_lag = max(rows // 20, 5)
    # The target also follows a good feature from end to end, but there it does not drift from one step to the next.
    if abs(pd.Series(times).corr(pd.Series(target.values), method="spearman")) > _STEADY_TREND:
        long_lag = min(long_lag, _FEW_STEPS * max(rows // len(pd.unique(times)), 1))
    return target.disagreement_ratio(steps, _lagged_pairs(sample, times, key, long_lag)) < 0.5


def _is_time_index(variable: Variable) -> bool:
    """Whether it runs one way down the rows, in whole or even steps. It may begin again for each series."""
    steps = np.diff(variable.values[np.isfinite(variable.values)])
    steps = steps[steps != 0]
    if not len(steps) or abs(np.sign(steps).mean()) < 2 * _NEARLY_ALL - 1:
        return False
    return not variable.has_fractions or bool(np.isclose(steps, np.median(steps), rtol=0.1).mean() >= _NEARLY_ALL)


def _holds_timestamps(variable: Variable) -> bool:
    """Whether it holds Unix times in any usual unit, or days written as 20240131."""
    values = variable.values[~np.isnan(variable.values)]
    if not len(values):
        return False
    lowest = values.min()
    highest = values.max()
    if any(_UNIX_SECONDS[0] * unit <= lowest and highest <= _UNIX_SECONDS[1] * unit for unit in (1, 1e3, 1e6, 1e9)):
        return True
    are_days = lowest >= 1900_01_01 and highest <= 2100_12_31
    return bool(are_days and np.all((values % 1 == 0) & (values % 100 <= 31) & (values // 100 % 100 <= 12)))
