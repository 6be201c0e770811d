"""This module shifts and scales numbers into a range where every library keeps them apart.

Several libraries silently convert to float32. scikit-learn's trees take values within 1e-7 for equal, and XGBoost
makes no split that gains less than 1e-6. Scales are powers of two, which lose no digit.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness.core.arrays import Array

LARGEST = 1e37  # This is inside float32, with room for a midpoint between two values.
_SMALLEST_FEATURE = 2.0**-13  # This is a thousand times the difference that scikit-learn ignores.
_LARGEST_FEATURE = 1e30
_SMALLEST_TARGET = 2.0**-6
_LARGEST_TARGET = 2.0**40  # Above this, sums of squared gradients may overflow float32.
_LARGEST_TARGET_OFFSET = 2**8  # Beyond this many interquartile ranges, float32 loses a booster's small steps.
_SAMPLED_ROWS = 256
_VALUES_PER_BLOCK = 1 << 18
_WASTED_BITS = 4  # A shift must win back at least this many bits of precision.


@dataclass(frozen=True)
class Rescaling:
    """It computes `(value − shift) × scale` and clips the result, which keeps the order of the values."""

    shift: float = 0.0
    scale: float = 1.0
    lowest: float = -LARGEST
    highest: float = LARGEST

    @classmethod
    def learn(cls, values: Array) -> Self | None:
        """Return a feature's rescaling, or None if every library keeps its values apart as they are."""
        distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
        if len(distinct) == 0:
            return None
        lower, middle, upper = _quartiles(distinct)
        with np.errstate(over="ignore"):
            loses_values = len(np.unique(distinct.astype(np.float32))) < len(distinct)
            is_narrow = 0 < upper - lower < _SMALLEST_FEATURE
            is_far_from_zero = abs(middle) > 2**_WASTED_BITS * (upper - lower)
            shift = middle if (loses_values or is_narrow) and is_far_from_zero else 0.0
            sizes = np.abs(distinct[distinct != shift] - shift)
            size = np.quantile(sizes, 0.5, method="lower") if len(sizes) else 1.0
            scale = 1.0 if _SMALLEST_FEATURE < size < _LARGEST_FEATURE else _scale_to_one(size)
            rescaled = (distinct - shift) * scale
        inside = rescaled[np.abs(rescaled) <= LARGEST]
        if shift == 0 and scale == 1 and len(inside) == len(rescaled) and not np.isinf(values).any():
            return None
        # Infinite and huge values land just beyond the rest, where they can't wreck a mean.
        margin = max(np.abs(inside).max(), 1.0)
        return cls(
            float(shift),
            float(scale),
            max(inside[0] - margin, -2 * LARGEST),
            min(inside[-1] + margin, 2 * LARGEST),
        )

    def apply(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.clip((values.astype(np.float64) - self.shift) * self.scale, self.lowest, self.highest))

    def undo(self, values: Array) -> Array:
        return values / self.scale + self.shift

    @property
    def description(self) -> str:
        if self.shift != 0:
            return "shifted" if self.scale == 1 else "shifted and rescaled"
        return "clipped" if self.scale == 1 else "rescaled"


@dataclass(frozen=True)
class SparseRescaling:
    """It rescales each column's stored values. Zeros stay zeros, and the other values keep their signs."""

    shifts: Array
    scales: Array

    @classmethod
    def learn(cls, matrix: Any) -> Self | None:
        is_used = np.isfinite(matrix.data) & (matrix.data != 0)
        values = matrix.data[is_used].astype(np.float64)
        columns = matrix.indices[is_used]
        lowest = np.full(matrix.shape[1], np.inf)
        highest = np.full(matrix.shape[1], -np.inf)
        np.minimum.at(lowest, columns, values)
        np.maximum.at(highest, columns, values)
        is_empty = lowest > highest
        lowest[is_empty] = highest[is_empty] = 1
        with np.errstate(over="ignore"):
            span = highest - lowest
            nearest = np.clip(0, lowest, highest)
            # float32 would round values this far from zero, such as Unix times.
            is_far = (np.abs(nearest) > 2**24) & (span > 0) & (np.abs(nearest) > 2**12 * span)
        shifts = np.where(is_far, nearest - np.copysign(span, nearest), 0)
        sizes = np.maximum(highest - shifts, shifts - lowest)
        scales = np.where((sizes > _SMALLEST_FEATURE) & (sizes < _LARGEST_FEATURE), 1, _scale_to_one(sizes))
        rescaling = cls(shifts, scales)
        return rescaling if len(rescaling.columns) else None

    @property
    def columns(self) -> Array:
        return np.flatnonzero((self.shifts != 0) | (self.scales != 1))

    def apply(self, matrix: Any) -> Array:
        """Return the new `data` of a CSR matrix."""
        shifts = self.shifts[matrix.indices]
        scales = self.scales[matrix.indices]
        with np.errstate(over="ignore"):
            rescaled = (matrix.data - shifts) * scales
        # A new value may lie between zero and the shift.
        rescaled = np.where(
            np.sign(rescaled) == np.sign(matrix.data), rescaled, np.sign(matrix.data) * _SMALLEST_FEATURE
        )
        return np.asarray(np.clip(rescaled, -LARGEST, LARGEST), matrix.dtype)


def learn_rescalings(numbers: Array) -> dict[int, Rescaling]:
    """Return the rescaling of each column that needs one, by its position."""
    rescalings = {}
    for column in np.flatnonzero(_may_need_rescaling(numbers)):
        if rescaling := Rescaling.learn(numbers[:, column]):
            rescalings[int(column)] = rescaling
    return rescalings


def _may_need_rescaling(numbers: Array) -> Array:
    """Flag the columns that need a closer look. The ranges and a sample of the rows clear most columns cheaply."""
    with np.errstate(over="ignore", invalid="ignore"):
        lowest = np.fmin.reduce(numbers, initial=np.inf)
        highest = np.fmax.reduce(numbers, initial=-np.inf)
        span = highest - lowest
        is_huge = np.fmax(highest, -lowest) >= _LARGEST_FEATURE
        is_narrow = (span > 0) & (span <= _SMALLEST_FEATURE)
        # A few large values, such as codes for missing, can hide from the span that the others are crowded.
        gaps = np.diff(np.sort(numbers[:: len(numbers) // _SAMPLED_ROWS + 1], axis=0), axis=0)
        is_crowded = 4 * ((gaps > 0) & (gaps < _SMALLEST_FEATURE / 16)).sum(axis=0) > (gaps > 0).sum(axis=0)
        is_rounded = np.zeros(numbers.shape[1], bool)
        if numbers.dtype != np.float32:
            for block in np.array_split(numbers, numbers.size // _VALUES_PER_BLOCK + 1):
                is_rounded |= ((block != block.astype(np.float32)) & ~np.isnan(block)).any(axis=0)
    return np.asarray(is_huge | is_narrow | is_crowded | is_rounded)


def learn_target_rescaling(y: Array, may_shift: bool) -> Rescaling | None:
    """A change of units suits any loss. A shift would change the meaning of a log link or a relative loss."""
    shift = 0.0
    if may_shift:
        lower, middle, upper = _quartiles(np.unique(y))
        is_small = np.abs(y - middle).max() < _SMALLEST_TARGET
        if abs(middle) > (upper - lower) * (1 if is_small else _LARGEST_TARGET_OFFSET):
            shift = float(middle)
    size = np.abs(y - shift).max()
    scale = 1.0
    if 0 < size < _SMALLEST_TARGET:
        scale = float(_scale_to_one(size))  # A target of proportions then stays between 0 and 1.
    elif size > _LARGEST_TARGET:
        scale = float(_scale_to_one(size)) * _LARGEST_TARGET
    return Rescaling(shift, scale) if shift or scale != 1 else None


def _quartiles(distinct: Array) -> Array:
    return distinct[[len(distinct) // 4, len(distinct) // 2, 3 * len(distinct) // 4]]


def _scale_to_one(size: Any) -> Any:
    """Return the power of two that brings a size to between a half and one."""
    return 2.0 ** -np.maximum(np.frexp(size)[1], -1000)
