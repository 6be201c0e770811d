"""Moving numbers to where every library keeps them apart.

Several convert to float32 without a word. scikit-learn's trees take values within 1e-7 for equal, and XGBoost makes no
split that gains less than 1e-6. Scales are powers of two, which lose no digit.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness.core.arrays import Array

LARGEST = 1e37  # inside float32, with room for a midpoint between two values
_TYPICAL_SIZES = (2.0**-13, 1e30)  # the lower is a thousand of scikit-learn's steps
_TARGET_SIZES = (2.0**-6, 2.0**40)  # above, sums of squared gradients may overflow float32
_LARGEST_TARGET_OFFSET = 2**8  # times its spread; beyond that, a float32 prediction loses a booster's small steps
_SAMPLED_ROWS = 256
_VALUES_PER_BLOCK = 1 << 18
_WASTED_BITS = 4  # a shift must win back at least this many


@dataclass(frozen=True)
class Rescaling:
    """`(value − shift) × scale`, then held within bounds. It keeps the order of the values."""

    shift: float = 0.0
    scale: float = 1.0
    lowest: float = -LARGEST
    highest: float = LARGEST

    @classmethod
    def learn(cls, values: Array) -> Self | None:
        """For a feature. None if every library keeps its values apart as they are."""
        distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
        if len(distinct) == 0:
            return None
        lower, middle, upper = _quartiles(distinct)
        with np.errstate(over="ignore"):
            merged = len(np.unique(distinct.astype(np.float32))) < len(distinct)
            is_narrow = 0 < upper - lower < _TYPICAL_SIZES[0]
            shift = middle if (merged or is_narrow) and abs(middle) > 2**_WASTED_BITS * (upper - lower) else 0.0
            sizes = np.abs(distinct[distinct != shift] - shift)
            size = np.quantile(sizes, 0.5, method="lower") if len(sizes) else 1.0
            scale = 1.0 if _TYPICAL_SIZES[0] < size < _TYPICAL_SIZES[1] else _scale_to_one(size)
            moved = (distinct - shift) * scale
        inside = moved[np.abs(moved) <= LARGEST]
        if shift == 0 and scale == 1 and len(inside) == len(moved) and not np.isinf(values).any():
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
        steps = ["shifted"] * (self.shift != 0) + ["rescaled"] * (self.scale != 1)
        return " and ".join(steps) or "clipped"


@dataclass(frozen=True)
class SparseRescaling:
    """For the stored values of each column. Zeros stay zeros, and the other values stay on their side of them."""

    shifts: Array
    scales: Array

    @classmethod
    def learn(cls, matrix: Any) -> Self | None:
        is_used = np.isfinite(matrix.data) & (matrix.data != 0)
        values, columns = matrix.data[is_used].astype(np.float64), matrix.indices[is_used]
        lowest, highest = np.full(matrix.shape[1], np.inf), np.full(matrix.shape[1], -np.inf)
        np.minimum.at(lowest, columns, values)
        np.maximum.at(highest, columns, values)
        is_empty = lowest > highest
        lowest[is_empty] = highest[is_empty] = 1
        with np.errstate(over="ignore"):
            span = highest - lowest
            nearest = np.clip(0, lowest, highest)
            # Such as epoch seconds, which float32 would round.
            is_far = (np.abs(nearest) > 2**24) & (span > 0) & (np.abs(nearest) > 2**12 * span)
        shifts = np.where(is_far, nearest - np.copysign(span, nearest), 0)
        sizes = np.maximum(highest - shifts, shifts - lowest)
        scales = np.where((_TYPICAL_SIZES[0] < sizes) & (sizes < _TYPICAL_SIZES[1]), 1, _scale_to_one(sizes))
        moves = cls(shifts, scales)
        return moves if len(moves.columns) else None

    @property
    def columns(self) -> Array:
        return np.flatnonzero((self.shifts != 0) | (self.scales != 1))

    def apply(self, matrix: Any) -> Array:
        """The new values of a CSR matrix."""
        shifts, scales = self.shifts[matrix.indices], self.scales[matrix.indices]
        with np.errstate(over="ignore"):
            moved = (matrix.data - shifts) * scales
        # A new value may lie between zero and the shift.
        moved = np.where(np.sign(moved) == np.sign(matrix.data), moved, np.sign(matrix.data) * _TYPICAL_SIZES[0])
        return np.asarray(np.clip(moved, -LARGEST, LARGEST), matrix.dtype)


def learn_moves(numbers: Array) -> dict[int, Rescaling]:
    """By column. Most columns are cleared by one look at the whole matrix, and one at a sample of its rows."""
    with np.errstate(over="ignore", invalid="ignore"):
        lowest, highest = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
        span = highest - lowest
        suspect = (np.fmax(highest, -lowest) >= _TYPICAL_SIZES[1]) | ((span > 0) & (span <= _TYPICAL_SIZES[0]))
        # A few large values, such as codes for missing, can hide from the span that the others are crowded.
        gaps = np.diff(np.sort(numbers[:: len(numbers) // _SAMPLED_ROWS + 1], axis=0), axis=0)
        suspect |= 4 * ((gaps > 0) & (gaps < _TYPICAL_SIZES[0] / 16)).sum(axis=0) > (gaps > 0).sum(axis=0)
        if numbers.dtype != np.float32:
            for block in np.array_split(numbers, numbers.size // _VALUES_PER_BLOCK + 1):
                suspect |= ((block != block.astype(np.float32)) & (block == block)).any(axis=0)
    moves = {int(column): Rescaling.learn(numbers[:, column]) for column in np.flatnonzero(suspect)}
    return {column: move for column, move in moves.items() if move}


def learn_target_move(y: Array, may_shift: bool) -> Rescaling | None:
    """A change of units suits any loss. A shift would change the meaning of a log link or a relative loss."""
    shift = 0.0
    if may_shift:
        lower, middle, upper = _quartiles(np.unique(y))
        is_small = np.abs(y - middle).max() < _TARGET_SIZES[0]
        if abs(middle) > (upper - lower) * (1 if is_small else _LARGEST_TARGET_OFFSET):
            shift = float(middle)
    size, scale = np.abs(y - shift).max(), 1.0
    if 0 < size < _TARGET_SIZES[0]:
        scale = float(_scale_to_one(size))  # so shares stay within 0 and 1
    elif size > _TARGET_SIZES[1]:
        scale = float(_scale_to_one(size)) * _TARGET_SIZES[1]
    return Rescaling(shift, scale) if shift or scale != 1 else None


def _quartiles(distinct: Array) -> Array:
    return distinct[[len(distinct) // 4, len(distinct) // 2, 3 * len(distinct) // 4]]


def _scale_to_one(size: Any) -> Any:
    """The power of two that brings a size to between a half and one."""
    return 2.0 ** -np.maximum(np.frexp(size)[1], -1000)
