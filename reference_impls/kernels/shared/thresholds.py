"""Turning a split between two bins into a threshold on the feature's values."""

import numpy as np

from ..runtime.compiler import Record, U, inlined, routine
from .layout import PaddedBinEdges
from .partition import first_above


@inlined
def lowest_value(edges: PaddedBinEdges, feature: Record, code: int) -> float:
    """Return the value at which a bin begins."""
    return float(edges.values[U(edges.starts[feature.source] + code - 1)] if code else edges.lowest[feature.source])


@routine
def place(split: Record, feature: Record, all_edges: PaddedBinEdges, midpoints: bool, midpoint_goes_left: bool) -> None:
    """Decide where the threshold lies in the gap between the node's values on either side of the split."""
    start = all_edges.starts[feature.source]
    edges = all_edges.values[start : start + feature.bins - 1]
    if not midpoints:
        # As in XGBoost and LightGBM, the gap goes with the missing values.
        if split.missing_left:
            split.last_left_bin = split.first_right_bin - 1
        has_edge = split.last_left_bin < len(edges)
        split.threshold = np.nextafter(edges[split.last_left_bin], -np.inf) if has_edge else np.inf
        return
    threshold = np.inf
    if split.first_right_bin < feature.bins:
        below = lowest_value(all_edges, feature, split.last_left_bin)
        above = edges[split.first_right_bin - 1]
        middle = below / 2 + above / 2
        threshold = middle if midpoint_goes_left else np.nextafter(middle, -np.inf)
        if not below <= threshold < above:  # Rounding, or an infinite value, put the middle outside the gap.
            threshold = below
    split.threshold = threshold
    split.last_left_bin = first_above(edges, split.last_left_bin, min(split.first_right_bin, len(edges)), threshold)
