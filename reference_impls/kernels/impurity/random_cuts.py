"""Thresholds drawn evenly from a node's range of values (Geurts, Ernst and Wehenkel, 2006). They need no order."""

import numpy as np

from ..compiler import Array, Record, U, inlined
from ..thresholds import lowest_value
from .layout import Table

_LARGEST = np.finfo(np.float64).max


@inlined
def has_raw_values(table: Table) -> bool:
    return len(table.single_values) + len(table.double_values) > 0


@inlined
def read_raw(table: Table, feature: Record, rows: Array, out: Array) -> None:
    position = U(feature.source)
    if len(table.single_values):
        for i in range(len(rows)):
            out[i] = table.single_values[rows[i], position]
    else:
        for i in range(len(rows)):
            out[i] = table.double_values[rows[i], position]


@inlined
def read_from_bins(table: Table, feature: Record, bins: Array, out: Array) -> None:
    for i in range(len(bins)):
        out[i] = lowest_value(table.cuts, feature, bins[i]) if bins[i] != feature.bins else np.nan


@inlined
def value_range(values: Array) -> tuple[float, float, bool]:
    """The lowest, the highest, and whether any is missing. Two chains of comparisons run side by side."""
    low = other_low = np.inf
    high = other_high = -np.inf
    missing, last = False, len(values) - 1
    for i in range(last // 2 + 1):
        value, other = values[U(i)], values[U(last - i)]
        low, other_low = value if value < low else low, other if other < other_low else other_low
        high, other_high = value if value > high else high, other if other > other_high else other_high
        missing |= np.isnan(value) | np.isnan(other)
    return min(low, other_low), max(high, other_high), missing


@inlined
def between(low: float, high: float, share: float) -> float:
    """An infinite end of the range is cut off from the rest."""
    threshold = low * (1 - share) + high * share
    if low <= threshold < high:
        return threshold
    return _LARGEST if high == np.inf and low < high else low


@inlined
def mark_right(values: Array, threshold: float, missing_left: bool, out: Array) -> None:
    for i in range(len(values)):
        out[i] = (values[i] > threshold) | (np.isnan(values[i]) & (not missing_left))
