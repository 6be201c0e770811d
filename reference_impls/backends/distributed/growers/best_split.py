"""Choosing among the splits that the workers propose."""

import numpy as np

from ....kernels.runtime.compiler import Array
from ....kernels.shared.layout import NONE, FeatureSubset
from ..peers import Peers


def scores_of(splits: Array) -> Array:
    return np.where(splits["feature"] == NONE, -np.inf, splits["score"])


def agree(peers: Peers, chosen: FeatureSubset, splits: Array, *companions: Array) -> list[Array]:
    """For each node, the best of the workers' splits, and what came with it. Ties go to the earliest feature."""
    parts = (splits, *companions)
    own = np.empty(len(splits), [(f"f{at}", part.dtype, part.shape[1:]) for at, part in enumerate(parts)])
    for at, part in enumerate(parts):
        own[f"f{at}"] = part
    every = peers.gather_records(own)
    winners = np.lexsort((every["f0"]["source"], -scores_of(every["f0"])), axis=0)[0]
    splits, *others = (every[f"f{at}"][winners, np.arange(len(own))] for at in range(len(parts)))
    # Each worker keeps its features in an order of its own.
    is_found = splits["feature"] != NONE
    places = chosen.features["source"][chosen.by_source].searchsorted(splits["source"][is_found])
    splits["feature"][is_found] = chosen.by_source[places]
    return [splits, *others]
