"""Columns whose values name groups, such as patients, with several rows that share one outcome."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.core.arrays import Array

from .samples import Pairs, Sample, Variable, agree, among, neighbours

FEWEST_GROUPS = 10
_SMALL_GROUP_ROWS = 30
_LEAST_SHARE_OF_PAIRS = 0.15
# The ratios of disagreement within a group that are strong evidence. Ordinary categories, such as the districts
# of a town, have many rows each, and often explain half of the target.
_IN_SMALL_GROUPS, _IN_LARGE_GROUPS, _WITHOUT_A_FINGERPRINT = 0.5, 0.25, 0.2
_MOST_FINGERPRINTS_TRIED = 200
_NEARLY_CONSTANT = 0.1
_LEAST_GAIN = 0.25


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows of a sample, grouped by the values of one column."""

    sample: Sample
    variable: Variable

    @cached_property
    def _order(self) -> Array:
        return self.sample.sorted_by(self.variable.values)

    @cached_property
    def _within(self) -> Pairs:
        pairs = neighbours(self._order)
        return among(pairs, agree(self.variable.values, pairs))

    @cached_property
    def _across(self) -> Pairs:
        """Rows with neighbouring values."""
        pairs = neighbours(self._order)
        return among(pairs, ~agree(self.variable.values, pairs))

    @cached_property
    def _any_two(self) -> Pairs:
        """Among the rows that have a value. That a column is filled in says nothing about groups."""
        shuffled = self.sample.shuffled
        return neighbours(shuffled[~np.isnan(self.variable.values[shuffled])])

    @cached_property
    def _share_of_pairs(self) -> float:
        """The share of the table's rows that repeat an earlier row's value. A sample holds fewer of them."""
        return min(len(self._within[0]) / len(self._order) / self.sample.share, 1)

    @cached_property
    def target_ratio(self) -> float:
        return self.sample.target.ratio(self._within, self._any_two)

    @property
    def has_one_target_each(self) -> bool:
        return self.target_ratio < _NEARLY_CONSTANT

    @property
    def is_evident(self) -> bool:
        """The rows of a group have much the same target, and a model can tell which group a row is in."""
        sample, variable = self.sample, self.variable
        if variable.levels < FEWEST_GROUPS or variable.is_date or self._share_of_pairs < _LEAST_SHARE_OF_PAIRS:
            return False
        sizes = np.unique(variable.values[self._order], return_counts=True)[1]
        are_small = sizes @ sizes / sizes.sum() <= _SMALL_GROUP_ROWS
        limit = _IN_SMALL_GROUPS if are_small else _IN_LARGE_GROUPS
        if self.target_ratio >= limit:
            return False
        # A column with fractions is a measurement. It marks groups only if their targets leave no doubt.
        if not self.has_one_target_each and (variable.has_fractions or self._gain() < _LEAST_GAIN):
            return False
        if are_small and variable.is_feature and self._is_set_by_the_group(sample.target, _WITHOUT_A_FINGERPRINT):
            return True
        others = [one for one in sample.features if one.name != variable.name and not one.is_categorical]
        varied = (one for one in others[:_MOST_FINGERPRINTS_TRIED] if one.levels >= FEWEST_GROUPS)
        return any(self._is_set_by_the_group(one, limit) for one in varied)

    def _gain(self) -> float:
        """The share of all disagreement that a model saves by having seen the same value, and not just a near one."""
        near = self._any_two if self.variable.is_categorical else self._across
        target = self.sample.target
        ratio = target.ratio(self._within, near)
        if ratio == 1:
            return 0.0
        saved = (1 - ratio) * target.disagreement(near).mean() / target.disagreement(self._any_two).mean()
        return float(saved * self._share_of_pairs)

    def _is_set_by_the_group(self, other: Variable, limit: float) -> bool:
        """As opposed to changing smoothly with this column, as it would with a quantity."""
        if other.ratio(self._within, self._any_two) >= limit:
            return False
        if self.variable.is_categorical:
            return True
        within, across, chance = (other.disagreement(pairs) for pairs in (self._within, self._across, self._any_two))
        return bool(len(across) and across.mean() > max(chance.mean() / 2, within.mean() / limit))


def groupings(sample: Sample) -> list[Grouping]:
    """The likeliest first. A group's constant features mark it too, but its identifier is what users know it by."""
    found = [grouping for variable in sample.variables if (grouping := Grouping(sample, variable)).is_evident]
    return sorted(found, key=_unlikeliness)


def _unlikeliness(grouping: Grouping) -> tuple[float, bool, int, bool]:
    variable = grouping.variable
    return round(grouping.target_ratio, 1), variable.has_fractions, -variable.levels, not variable.is_categorical
