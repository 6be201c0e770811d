"""Moving numbers to where float32 keeps them apart, since several libraries convert to it without a word."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .table import Array

LARGEST = 1e37  # inside float32, with room for a midpoint between two values
_TYPICAL_SIZES = (1e-30, 1e30)
_VALUES_PER_BLOCK = 1 << 18
_WASTED_BITS = 4  # a shift must win back at least this many


@dataclass(frozen=True)
class Move:
    """`(value − shift) × scale`, then held within bounds. It keeps the order of the values."""

    shift: float = 0.0
    scale: float = 1.0
    lowest: float = -LARGEST
    highest: float = LARGEST

    @classmethod
    def learn(cls, values: Array) -> Self | None:
        """None for values that float32 holds well enough."""
        distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
        if len(distinct) == 0:
            return None
        lower, middle, upper = distinct[[len(distinct) // 4, len(distinct) // 2, 3 * len(distinct) // 4]]
        with np.errstate(over="ignore"):
            merged = len(np.unique(distinct.astype(np.float32))) < len(distinct)
            shift = middle if merged and abs(middle) > 2**_WASTED_BITS * (upper - lower) else 0.0
            sizes = np.abs(distinct[distinct != shift] - shift)
            size = np.quantile(sizes, 0.5, method="lower") if len(sizes) else 1.0
            scale = 1.0 if _TYPICAL_SIZES[0] < size < _TYPICAL_SIZES[1] else 2.0 ** -max(np.frexp(size)[1], -1000)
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


def learn_moves(numbers: Array) -> dict[int, Move]:
    """By column. Most columns are cleared by one look at the whole matrix."""
    with np.errstate(over="ignore"):
        largest = np.fmax(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0))
        suspect = (largest >= _TYPICAL_SIZES[1]) | ((largest > 0) & (largest <= _TYPICAL_SIZES[0]))
        if numbers.dtype != np.float32:
            for block in np.array_split(numbers, numbers.size // _VALUES_PER_BLOCK + 1):
                suspect |= ((block != block.astype(np.float32)) & (block == block)).any(axis=0)
    moves = {int(column): Move.learn(numbers[:, column]) for column in np.flatnonzero(suspect)}
    return {column: move for column, move in moves.items() if move}
