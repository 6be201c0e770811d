"""Series in time. Shuffled folds would let a model fill gaps between known moments, where it should forecast."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.core.arrays import Array

from .samples import Pairs, Sample, Variable, agree, among, neighbours

_FEWEST_MOMENTS = 20
_MOST_KEYS, _LEAST_ROWS_PER_KEY = 20, 8
_NEARLY_ALL = 0.9
_STEADY_TREND, _FEW_STEPS = 0.8, 10
# The ratios of disagreement between one moment and the next that are strong evidence.
_ALONG_DATES, _ALONG_NUMBERS, _ALONG_THE_ROWS = 0.5, 0.25, 0.1
_UNIX_SECONDS = (9e8, 2.2e9)  # from 1998 to 2039


def time_column(sample: Sample) -> Variable | None:
    """A column along which the target moves little from one moment to the next. Dates are tried first."""
    numeric = [one for one in sample.variables if not one.is_categorical]
    for variable in sorted(numeric, key=lambda one: not one.is_date):
        is_dated = variable.is_date or _holds_timestamps(variable)
        if not (is_dated or _is_a_clock(variable)) or variable.levels < _FEWEST_MOMENTS:
            continue
        keys = _keys(sample, variable)
        if is_dated:
            is_series = any(_ratio(sample, variable.values, key) < _ALONG_DATES for key in keys)
        elif not variable.is_feature and variable.levels == sample.rows:
            is_series = False  # It only counts the rows, and says no more than their order does.
        else:
            is_series = any(_wanders(sample, variable.values, key, _ALONG_NUMBERS) for key in keys)
        if is_series:
            return variable
    return None


def rows_are_a_series(sample: Sample) -> bool:
    """The target wanders from row to row, and so does some feature, by which a model can find a row's neighbours."""
    order = np.arange(sample.rows)
    if not _wanders(sample, order.astype(float), np.zeros(sample.rows), _ALONG_THE_ROWS):
        return False
    varied = (one for one in sample.features if not one.is_categorical and one.levels >= _FEWEST_MOMENTS)
    return any(one.ratio(neighbours(order), sample.random_pairs) < _ALONG_THE_ROWS for one in varied)


def moves_within(sample: Sample, times: Array, key: Variable) -> bool:
    """Whether each value of `key` has a series of its own."""
    return _ratio(sample, times, key.values) < _ALONG_DATES


def _keys(sample: Sample, time: Variable) -> Iterator[Array]:
    """Ways in which the table may hold several series, such as one for each shop. The first is that it holds one."""
    yield np.zeros(sample.rows)
    keys = [
        one.values
        for one in sample.variables
        if one.name != time.name and 1 < one.levels <= sample.rows / _LEAST_ROWS_PER_KEY and not one.has_fractions
    ][:_MOST_KEYS]
    yield from keys
    categories = [one.values for one in sample.variables if one.is_categorical][:_MOST_KEYS]
    for several in (keys[:2], categories):
        if len(several) > 1:
            yield pd.MultiIndex.from_arrays(several).factorize()[0].astype(float)


def _steps(sample: Sample, times: Array, key: Array, distance: int = 1) -> Pairs:
    """Rows of one series, at different moments, that are so many rows apart."""
    pairs = neighbours(sample.sorted_by(key, times), distance)
    return among(pairs, agree(key, pairs) & ~agree(times, pairs))


def _ratio(sample: Sample, times: Array, key: Array) -> float:
    """Neighbours in time against any two rows of one series."""
    any_two = neighbours(sample.sorted_by(key))
    return sample.target.ratio(_steps(sample, times, key), among(any_two, agree(key, any_two)))


def _wanders(sample: Sample, times: Array, key: Array, limit: float) -> bool:
    """Without dates, a series must be told from a file that is sorted by its target, or by a good feature."""
    if _ratio(sample, times, key) >= limit:
        return False
    target, steps = sample.target, _steps(sample, times, key)
    if key.any() and target.ratio(steps, _steps(sample, times, np.zeros(sample.rows))) >= 0.5:
        return False  # The key does not tell series apart, and only thins the rows out.
    moves = np.sign(target.values[steps[1]] - target.values[steps[0]])
    moves = moves[moves != 0]
    if len(moves) < (5 * target.levels if target.is_categorical else _FEWEST_MOMENTS) or abs(moves.mean()) > 0.5:
        return False
    rows = sample.rows // len(pd.unique(key))
    far = max(rows // 20, 5)
    # The target also follows a good feature from end to end, but there it does not drift from one step to the next.
    if abs(pd.Series(times).corr(pd.Series(target.values), method="spearman")) > _STEADY_TREND:
        far = min(far, _FEW_STEPS * max(rows // len(pd.unique(times)), 1))
    return target.ratio(steps, _steps(sample, times, key, far)) < 0.5


def _is_a_clock(variable: Variable) -> bool:
    """It runs one way down the rows, in whole or even steps. It may begin again for each series."""
    steps = np.diff(variable.values[np.isfinite(variable.values)])
    steps = steps[steps != 0]
    if not len(steps) or abs(np.sign(steps).mean()) < 2 * _NEARLY_ALL - 1:
        return False
    return not variable.has_fractions or bool(np.isclose(steps, np.median(steps), rtol=0.1).mean() >= _NEARLY_ALL)


def _holds_timestamps(variable: Variable) -> bool:
    """Unix times in any usual unit, or days written as 20240131."""
    values = variable.values[~np.isnan(variable.values)]
    if not len(values):
        return False
    lowest, highest = values.min(), values.max()
    if any(_UNIX_SECONDS[0] * unit <= lowest and highest <= _UNIX_SECONDS[1] * unit for unit in (1, 1e3, 1e6, 1e9)):
        return True
    are_days = lowest >= 1900_01_01 and highest <= 2100_12_31
    return bool(are_days and np.all((values % 1 == 0) & (values % 100 <= 31) & (values // 100 % 100 <= 12)))
