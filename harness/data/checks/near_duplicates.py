"""Rows in tight clusters that no column names: each was measured again, or stored again with a new timestamp."""

import numpy as np
from scipy.spatial.distance import cdist

from harness.core.arrays import Array

from .samples import Sample, Variable

_QUERIES, _QUERIES_PER_BLOCK, _NEIGHBOURS = 200, 25, 64
_MOST_COLUMNS, _FEWEST_LEVELS = 32, 20
_GAP = 4  # The nearest row outside a cluster is this many times as far as the farthest inside.
_LEAST_SHARE, _RATIO = 0.3, 0.25


def has_near_copies(sample: Sample) -> bool:
    """Near copies differ a little in many columns, or by any amount in a few."""
    if sample.rows <= _NEIGHBOURS:
        return False
    varied = [one for one in sample.features if not one.is_categorical and one.levels >= _FEWEST_LEVELS]
    if len(varied) > 1:
        points = np.column_stack([_standardised(one) for one in varied[:_MOST_COLUMNS]])
        if _clusters_share_targets(sample, points, "euclidean", least_distance=0):
            return True
    # The parts of a date count as one column.
    columns = list({one.name: one for one in reversed(sample.features)}.values())[-_MOST_COLUMNS:]
    if len(columns) < _GAP:
        return False
    points = np.column_stack([np.nan_to_num(one.values, nan=np.inf) for one in columns])
    return _clusters_share_targets(sample, points, "hamming", least_distance=1 / len(columns))


def _clusters_share_targets(sample: Sample, points: Array, metric: str, least_distance: float) -> bool:
    """Many rows have a cluster, and their nearest row in it predicts them far better than the nearest outside."""
    queries = sample.shuffled[:_QUERIES]
    clustered, inside, outside = [], [], []
    for block in np.array_split(queries, len(queries) // _QUERIES_PER_BLOCK + 1):
        for row, distances in zip(block, cdist(points[block], points, metric), strict=True):
            distances[row] = np.inf
            nearest = np.argpartition(distances, _NEIGHBOURS - 1)[:_NEIGHBOURS]
            nearest = nearest[np.argsort(distances[nearest])]
            radii = np.maximum(distances[nearest], least_distance)
            gaps = np.flatnonzero((radii[1:] >= _GAP * radii[:-1]) & (radii[1:] > 0))
            if len(gaps):
                clustered.append(row)
                inside.append(nearest[0])
                outside.append(nearest[gaps[-1] + 1])
    if len(clustered) < _LEAST_SHARE * len(queries):
        return False
    rows = np.array(clustered)
    return sample.target.ratio((rows, np.array(inside)), (rows, np.array(outside))) < _RATIO


def _standardised(variable: Variable) -> Array:
    """What is missing or infinite counts as the mean."""
    values = np.where(np.isfinite(variable.values), variable.values, np.nan)
    values /= np.nanmax(np.abs(values))  # Squares of huge values would overflow.
    return np.asarray(np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values)))
