"""Rows in tight clusters that no column names, as when each was measured several times, or copied with noise."""

import numpy as np
from scipy.spatial.distance import cdist

from ..table import Array
from .samples import Sample, Variable

_QUERIES, _QUERIES_PER_BLOCK, _NEIGHBOURS = 400, 50, 64
_MOST_COLUMNS, _FEWEST_COLUMNS, _FEWEST_LEVELS = 32, 2, 20
_GAP = 4  # The nearest row outside a cluster is this many times as far as the farthest inside.
_LEAST_SHARE, _RATIO = 0.3, 0.25


def has_near_copies(sample: Sample) -> bool:
    """Many rows have a cluster, and their nearest row in it predicts them far better than the nearest outside."""
    varied = [one for one in sample.features if not one.is_categorical and one.levels >= _FEWEST_LEVELS]
    if len(varied) < _FEWEST_COLUMNS or sample.rows <= _NEIGHBOURS:
        return False
    points = np.column_stack([_standardised(one) for one in varied[:_MOST_COLUMNS]])
    queries = sample.shuffled[:_QUERIES]
    clustered, inside, outside = [], [], []
    for block in np.array_split(queries, len(queries) // _QUERIES_PER_BLOCK + 1):
        for row, distances in zip(block, cdist(points[block], points), strict=True):
            distances[row] = np.inf
            nearest = np.argpartition(distances, _NEIGHBOURS - 1)[:_NEIGHBOURS]
            nearest = nearest[np.argsort(distances[nearest])]
            gaps = np.flatnonzero(distances[nearest[1:]] > _GAP * distances[nearest[:-1]])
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
