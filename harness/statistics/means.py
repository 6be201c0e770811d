"""The mean of a few measurements: its interval, and the test of whether it is zero.

Scores of cross-validation are not independent, since the folds share training rows. The corrected resampled t-test
(Nadeau and Bengio, 2003) allows for that by adding the ratio of test rows to training rows to the usual 1/n.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special, stats

from harness.core.arrays import Array

LEVEL = 0.05
# With one degree of freedom, an interval is 13 standard errors to each side, and says nothing.
_LEAST_FREEDOM = 2
_WIDEST_RATIO = 100  # from one end of a ratio's interval to the other


@dataclass(frozen=True)
class Interval:
    """At 95%. The ends are NaN where the measurements are too few, or too far apart, to give any."""

    value: float
    low: float
    high: float

    def exp(self) -> Interval:
        ends = [self.low, self.high] if self.high - self.low <= np.log(_WIDEST_RATIO) else [np.nan, np.nan]
        with np.errstate(over="ignore"):
            return Interval(*np.exp([self.value, *ends]).tolist())

    def within(self, lowest: float, highest: float) -> Interval:
        return Interval(self.value, max(self.low, lowest), min(self.high, highest))  # NaN, as the first, stays

    def scaled(self, factor: float) -> Interval:
        ends = sorted([self.low * factor, self.high * factor])
        return Interval(self.value * factor, *ends)


@dataclass(frozen=True)
class Noise:
    """A part of a score's variance, such as it owes to the chance choice of its test rows."""

    variance: Any
    freedom: Any

    @classmethod
    def of_jackknife(cls, scores: Array) -> Self:
        """The last two axes are the splits, and the blocks of test rows that are left out in turn."""
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            each = Mean.of(scores)
            variances = np.square(each.error * each.freedom)
            return cls(Mean.of(variances).value, each.freedom.sum(axis=-1, where=~np.isnan(variances)))

    def __add__(self, other: Noise) -> Noise:
        """The degrees of freedom are Satterthwaite's. A part that is 0 needs none."""
        total = self.variance + other.variance
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            doubts = [
                np.where(one.variance == 0, 0, (one.variance / total) ** 2 / one.freedom) for one in (self, other)
            ]
            return Noise(total, np.divide(1, np.add(*doubts)))


@dataclass(frozen=True)
class Mean:
    """Of the last axis of an array, in which NaN is no measurement. The fields have its other axes."""

    value: Any
    error: Any  # the standard error
    freedom: Any

    @classmethod
    def of(cls, samples: Array, overlap: float = 0.0, noise: Noise | None = None) -> Self:
        """`overlap` is the ratio of test rows to training rows, if the samples are scores of splits.

        Three folds tell their own variance so poorly that a test on them finds almost nothing. With `noise`, they
        need only tell what goes beyond it, and the degrees of freedom are Satterthwaite's for the two parts.
        """
        is_there = ~np.isnan(samples)
        count = is_there.sum(axis=-1)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            value = samples.sum(axis=-1, where=is_there) / count
            freedom = np.where(count > 1, count - 1, np.nan)
            variance = np.square(samples - value[..., np.newaxis]).sum(axis=-1, where=is_there) / freedom
            if noise is not None:
                whole = noise + Noise(np.fmax(variance - noise.variance, 0), freedom)
                is_known = noise.variance > 0
                variance = np.where(is_known, whole.variance, variance)
                freedom = np.where(is_known, np.maximum(whole.freedom, _LEAST_FREEDOM), freedom)
            return cls(value, np.sqrt(variance * (1 / count + overlap)), freedom)

    def widened(self, more: Noise) -> Mean:
        """By a variance that the samples could not show."""
        whole = Noise(np.square(self.error), self.freedom) + more
        return Mean(self.value, np.sqrt(whole.variance), np.where(more.variance > 0, whole.freedom, self.freedom))

    @cached_property
    def margin(self) -> Any:
        return np.where(self.freedom < _LEAST_FREEDOM, np.nan, self.margin_at(LEVEL))

    def margin_at(self, level: float) -> Any:
        return special.stdtrit(self.freedom, 1 - level / 2) * self.error

    @property
    def p_value(self) -> Any:
        """Two-sided."""
        with np.errstate(invalid="ignore", divide="ignore"):
            statistic = np.abs(self.value) / self.error
        return np.where(self.error == 0, self.value == 0, 2 * special.stdtr(self.freedom, -statistic))

    def interval(self, *place: int) -> Interval:
        value, margin = (float(np.asarray(part)[place]) for part in (self.value, self.margin))
        return Interval(value, value - margin, value + margin)


def adjusted(p_values: Array) -> Array:
    """For the number of tests, by Benjamini and Hochberg's method. NaN is no test."""
    result, is_test = np.array(p_values, float), ~np.isnan(p_values)
    if is_test.any():
        result[is_test] = stats.false_discovery_control(result[is_test])
    return result


def holm_adjusted(p_values: Array) -> Array:
    """For the number of tests, by Holm's method, which bounds the chance of even one false finding."""
    order = np.argsort(p_values)
    result = np.empty(len(p_values))
    result[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.asarray(np.minimum(result, 1))
