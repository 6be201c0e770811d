"""This module finds tight clusters of rows that no column names, as when a case is measured or stored again."""

import numpy as np
from scipy.spatial.distance import cdist

from harness.core.arrays import Array

from .pair_disagreement import TableSample, Variable

_QUERIES = 200
_QUERIES_PER_BLOCK = 25
_NEIGHBOURS = 64
_MOST_COLUMNS = 32
_FEWEST_LEVELS = 20
_GAP = 4  # The nearest row outside a cluster is this many times as far as the farthest inside.
_LEAST_CLUSTERED_SHARE = 0.3
_MAX_DISAGREEMENT_RATIO = 0.25


def has_near_duplicates(sample: TableSample) -> bool:
    """Near duplicates differ a little in many columns, or by any amount in a few."""
    if sample.rows <= _NEIGHBOURS:
        return False
    varied = [feature for feature in sample.features if not feature.is_categorical and feature.levels >= _FEWEST_LEVELS]
    if len(varied) > 1:
        points = np.column_stack([_standardised(feature) for feature in varied[:_MOST_COLUMNS]])
        if _clusters_share_targets(sample, points, "euclidean", least_distance=0):
            return True
    # The parts of a date count as one column.
    columns = list({feature.name: feature for feature in reversed(sample.features)}.values())[-_MOST_COLUMNS:]
    if len(columns) < _GAP:
        return False
    points = np.column_stack([np.nan_to_num(feature.values, nan=np.inf) for feature in columns])
    return _clusters_share_targets(sample, points, "hamming", least_distance=1 / len(columns))


def _clusters_share_targets(sample: TableSample, points: Array, metric: str, least_distance: float) -> bool:
    """Many rows have a cluster, and their nearest row in it predicts them far better than the nearest outside."""
    queries = sample.shuffled[:_QUERIES]
    clustered = []
    inside = []
    outside = []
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
    if len(clustered) < _LEAST_CLUSTERED_SHARE * len(queries):
        return False
    rows = np.array(clustered)
    return (
        sample.target.disagreement_ratio((rows, np.array(inside)), (rows, np.array(outside))) < _MAX_DISAGREEMENT_RATIO
    )


def _standardised(variable: Variable) -> Array:
    """What is missing or infinite counts as the mean."""
    values = np.where(np.isfinite(variable.values), variable.values, np.nan)
    values /= np.nanmax(np.abs(values))  # Squares of huge values would overflow.
    return np.asarray(np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values)))
