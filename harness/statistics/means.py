"""The mean of a few measurements: its confidence interval, and the t-test of whether it is zero.

Scores of cross-validation are not independent, since the folds share training rows. The corrected resampled t-test
(Nadeau and Bengio, 2003) allows for that by adding the ratio of test rows to training rows to the usual 1/n.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special, stats

from harness.core.arrays import Array

LEVEL = 0.05  # This is the significance level of every test, so intervals are at 95%.
# With one degree of freedom, an interval is 13 standard errors to each side, and says nothing.
_MIN_DEGREES_OF_FREEDOM = 2
_WIDEST_RATIO = 100  # A ratio gets no interval if the upper end would be more than this many times the lower.


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval. The ends are NaN if the measurements are too few or too far apart."""

    value: float
    low: float
    high: float

    def exp(self) -> Interval:
        """Turns the interval of a log-ratio into that of the ratio."""
        is_informative = self.high - self.low <= np.log(_WIDEST_RATIO)
        ends = [self.low, self.high] if is_informative else [np.nan, np.nan]
        with np.errstate(over="ignore"):
            return Interval(*np.exp([self.value, *ends]).tolist())

    def within(self, lowest: float, highest: float) -> Interval:
        # An end that is NaN stays so, because `max` and `min` then return their first argument.
        return Interval(self.value, max(self.low, lowest), min(self.high, highest))

    def scaled(self, factor: float) -> Interval:
        low, high = sorted([self.low * factor, self.high * factor])
        return Interval(self.value * factor, low, high)


@dataclass(frozen=True)
class VarianceComponent:
    """The part of a score's variance that has one cause, such as the chance choice of the test rows."""

    variance: Any
    degrees_of_freedom: Any

    @classmethod
    def of_jackknife(cls, scores: Array) -> Self:
        """The last two axes of `scores` are the splits, and the blocks of test rows that are left out in turn."""
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            by_split = Mean.of(scores)
            # With n blocks, the jackknife's standard error is n - 1 times that of the mean of its replicates.
            variances = np.square(by_split.standard_error * by_split.degrees_of_freedom)
            degrees_of_freedom = by_split.degrees_of_freedom.sum(axis=-1, where=~np.isnan(variances))
            return cls(Mean.of(variances).value, degrees_of_freedom)

    def __add__(self, other: VarianceComponent) -> VarianceComponent:
        """The degrees of freedom of the sum come from the Welch-Satterthwaite equation."""
        total = self.variance + other.variance
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            degrees_of_freedom = np.divide(1, self._satterthwaite_term(total) + other._satterthwaite_term(total))
        return VarianceComponent(total, degrees_of_freedom)

    def _satterthwaite_term(self, total: Any) -> Any:
        """A component that is 0 needs no degrees of freedom."""
        return np.where(self.variance == 0, 0, (self.variance / total) ** 2 / self.degrees_of_freedom)


@dataclass(frozen=True)
class Mean:
    """The mean along an array's last axis, in which NaN is no measurement. Each field has the array's other axes."""

    value: Any
    standard_error: Any
    degrees_of_freedom: Any

    @classmethod
    def of(cls, samples: Array, test_train_ratio: float = 0.0, known: VarianceComponent | None = None) -> Self:
        """`test_train_ratio` is Nadeau and Bengio's correction, for samples that are the scores of splits.

        Three folds estimate their variance so poorly that a test on them finds almost nothing. If a component of it
        is `known`, they need only estimate the rest, and the degrees of freedom are Satterthwaite's for the two.
        """
        is_measured = ~np.isnan(samples)
        count = is_measured.sum(axis=-1)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            value = samples.sum(axis=-1, where=is_measured) / count
            degrees_of_freedom = np.where(count > 1, count - 1, np.nan)
            sum_of_squares = np.square(samples - value[..., np.newaxis]).sum(axis=-1, where=is_measured)
            variance = sum_of_squares / degrees_of_freedom
            if known is not None:
                rest = VarianceComponent(np.fmax(variance - known.variance, 0), degrees_of_freedom)
                total = known + rest
                is_known = known.variance > 0
                variance = np.where(is_known, total.variance, variance)
                combined = np.maximum(total.degrees_of_freedom, _MIN_DEGREES_OF_FREEDOM)
                degrees_of_freedom = np.where(is_known, combined, degrees_of_freedom)
            return cls(value, np.sqrt(variance * (1 / count + test_train_ratio)), degrees_of_freedom)

    def widened(self, extra: VarianceComponent) -> Mean:
        """Returns this mean with an added variance, which the samples could not show."""
        total = VarianceComponent(np.square(self.standard_error), self.degrees_of_freedom) + extra
        degrees_of_freedom = np.where(extra.variance > 0, total.degrees_of_freedom, self.degrees_of_freedom)
        return Mean(self.value, np.sqrt(total.variance), degrees_of_freedom)

    @cached_property
    def margin(self) -> Any:
        """The half-width of the 95% interval."""
        return np.where(self.degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM, np.nan, self.margin_at(LEVEL))

    def margin_at(self, level: float) -> Any:
        return special.stdtrit(self.degrees_of_freedom, 1 - level / 2) * self.standard_error

    @property
    def p_value(self) -> Any:
        """The two-sided p-value of the t-test against a mean of zero."""
        with np.errstate(invalid="ignore", divide="ignore"):
            statistic = np.abs(self.value) / self.standard_error
        two_sided = 2 * special.stdtr(self.degrees_of_freedom, -statistic)
        return np.where(self.standard_error == 0, self.value == 0, two_sided)

    def interval(self, *index: int) -> Interval:
        value = float(np.asarray(self.value)[index])
        margin = float(np.asarray(self.margin)[index])
        return Interval(value, value - margin, value + margin)


def fdr_adjusted(p_values: Array) -> Array:
    """Adjusts for the number of tests by Benjamini and Hochberg's method. NaN does not count as a test."""
    adjusted = np.array(p_values, float)
    is_test = ~np.isnan(p_values)
    if is_test.any():
        adjusted[is_test] = stats.false_discovery_control(adjusted[is_test])
    return adjusted


def holm_adjusted(p_values: Array) -> Array:
    """Adjusts for the number of tests by Holm's method, which bounds the chance of even one false finding."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.asarray(np.minimum(adjusted, 1))
