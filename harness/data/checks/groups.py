"""This module finds columns that name groups, such as patients, whose several rows share one outcome."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.core.arrays import Array

from .pair_disagreement import RowPairs, TableSample, Variable, agree, among, neighbours

FEWEST_GROUPS = 10
_SMALL_GROUP_ROWS = 30
_LEAST_REPEATED_SHARE = 0.15
# Below these ratios, the disagreement within a group is strong evidence. Ordinary categories, such as the districts
# of a town, have many rows each, and often explain half of the target. A fingerprint is another feature that is
# nearly constant within each group, by which a model can recognise the group.
_IN_SMALL_GROUPS = 0.5
_IN_LARGE_GROUPS = 0.25
_WITHOUT_A_FINGERPRINT = 0.2
_MOST_FINGERPRINTS_TRIED = 200
_NEARLY_CONSTANT = 0.1
_LEAST_GAIN = 0.25


@dataclass(frozen=True, eq=False)
class Grouping:
    """It groups the rows of a sample by the values of one column."""

    sample: TableSample
    variable: Variable

    @cached_property
    def _order(self) -> Array:
        return self.sample.sorted_by(self.variable.values)

    @cached_property
    def _pairs_within(self) -> RowPairs:
        pairs = neighbours(self._order)
        return among(pairs, agree(self.variable.values, pairs))

    @cached_property
    def _pairs_across(self) -> RowPairs:
        """These pairs have different but neighbouring values."""
        pairs = neighbours(self._order)
        return among(pairs, ~agree(self.variable.values, pairs))

    @cached_property
    def _random_pairs(self) -> RowPairs:
        """They are drawn from the rows that have a value, since being filled in says nothing about groups."""
        shuffled = self.sample.shuffled
        return neighbours(shuffled[~np.isnan(self.variable.values[shuffled])])

    @cached_property
    def _repeated_share(self) -> float:
        """The share of the table's rows that repeat an earlier row's value. A sample holds fewer of them."""
        return min(len(self._pairs_within[0]) / len(self._order) / self.sample.share, 1)

    @cached_property
    def target_ratio(self) -> float:
        return self.sample.target.disagreement_ratio(self._pairs_within, self._random_pairs)

    @property
    def has_one_target_each(self) -> bool:
        return self.target_ratio < _NEARLY_CONSTANT

    @property
    def is_evident(self) -> bool:
        """The rows of a group have much the same target, and a model can tell which group a row is in."""
        sample = self.sample
        variable = self.variable
        if variable.levels < FEWEST_GROUPS or variable.is_date or self._repeated_share < _LEAST_REPEATED_SHARE:
            return False
        sizes = np.unique(variable.values[self._order], return_counts=True)[1]
        are_small = sizes @ sizes / sizes.sum() <= _SMALL_GROUP_ROWS
        limit = _IN_SMALL_GROUPS if are_small else _IN_LARGE_GROUPS
        if self.target_ratio >= limit:
            return False
        # A column with fractions is a measurement. It marks groups only if their targets leave no doubt.
        if not self.has_one_target_each and (variable.has_fractions or self._memorisation_gain() < _LEAST_GAIN):
            return False
        if are_small and variable.is_feature and self._is_set_by_the_group(sample.target, _WITHOUT_A_FINGERPRINT):
            return True
        others = [other for other in sample.features if other.name != variable.name and not other.is_categorical]
        varied = (other for other in others[:_MOST_FINGERPRINTS_TRIED] if other.levels >= FEWEST_GROUPS)
        return any(self._is_set_by_the_group(other, limit) for other in varied)

    def _memorisation_gain(self) -> float:
        """The share of all disagreement that a model saves by having seen the same value, and not just a near one."""
        near = self._random_pairs if self.variable.is_categorical else self._pairs_across
        target = self.sample.target
        ratio = target.disagreement_ratio(self._pairs_within, near)
        if ratio == 1:
            return 0.0
        saved = (1 - ratio) * target.disagreement(near).mean() / target.disagreement(self._random_pairs).mean()
        return float(saved * self._repeated_share)

    def _is_set_by_the_group(self, other: Variable, limit: float) -> bool:
        """Whether `other` is nearly constant within groups, and jumps between them instead of changing smoothly."""
        if other.disagreement_ratio(self._pairs_within, self._random_pairs) >= limit:
            return False
        if self.variable.is_categorical:
            return True
        within = other.disagreement(self._pairs_within)
        across = other.disagreement(self._pairs_across)
        chance = other.disagreement(self._random_pairs)
        return bool(len(across) and across.mean() > max(chance.mean() / 2, within.mean() / limit))


def groupings(sample: TableSample) -> list[Grouping]:
    """Return the evident groupings, the likeliest first.

    A group's constant features mark it too, but its identifier is what users know it by.
    """
    candidates = (Grouping(sample, variable) for variable in sample.variables)
    return sorted((grouping for grouping in candidates if grouping.is_evident), key=_unlikeliness)


def _unlikeliness(grouping: Grouping) -> tuple[float, bool, int, bool]:
    variable = grouping.variable
    return round(grouping.target_ratio, 1), variable.has_fractions, -variable.levels, not variable.is_categorical
