"""The thresholds of extra trees, drawn uniformly from a node's range of values (Geurts, Ernst and Wehenkel, 2006)."""

import numpy as np

from ...runtime.compiler import Array, Record, U, inlined
from ...shared.thresholds import lowest_value
from ..layout import ImpurityTable

_LARGEST = np.finfo(np.float64).max


@inlined
def has_raw_values(table: ImpurityTable) -> bool:
    return len(table.single_values) + len(table.double_values) > 0


@inlined
def read_raw(table: ImpurityTable, feature: Record, rows: Array, out: Array) -> None:
    position = U(feature.source)
    if len(table.single_values):
        for i in range(len(rows)):
            out[i] = table.single_values[rows[i], position]
    else:
        for i in range(len(rows)):
            out[i] = table.double_values[rows[i], position]


@inlined
def read_from_bins(table: ImpurityTable, feature: Record, bins: Array, out: Array) -> None:
    for i in range(len(bins)):
        out[i] = lowest_value(table.edges, feature, bins[i]) if bins[i] != feature.bins else np.nan


@inlined
def value_range(values: Array) -> tuple[float, float, bool]:
    """Return the lowest value, the highest, and whether any is missing. Two chains of comparisons run side by side."""
    low = other_low = np.inf
    high = other_high = -np.inf
    missing = False
    last = len(values) - 1
    for i in range(last // 2 + 1):
        value = values[U(i)]
        other = values[U(last - i)]
        low = value if value < low else low
        other_low = other if other < other_low else other_low
        high = value if value > high else high
        other_high = other if other > other_high else other_high
        missing |= np.isnan(value) | np.isnan(other)
    return min(low, other_low), max(high, other_high), missing


@inlined
def between(low: float, high: float, share: float) -> float:
    """Return the threshold at `share` of the range. If an end is infinite, the threshold separates it from the rest."""
    threshold = low * (1 - share) + high * share
    if low <= threshold < high:
        return threshold
    return _LARGEST if high == np.inf and low < high else low


@inlined
def mark_right(values: Array, threshold: float, missing_left: bool, out: Array) -> None:
    for i in range(len(values)):
        out[i] = (values[i] > threshold) | (np.isnan(values[i]) & (not missing_left))
