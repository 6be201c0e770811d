"""Choosing among the splits that the workers propose."""

import numpy as np

from ....kernels.runtime.compiler import Array
from ....kernels.shared.layout import NONE, FeatureSubset
from ..peers import Peers


def scores_of(splits: Array) -> Array:
    return np.where(splits["feature"] == NONE, -np.inf, splits["score"])


def agree(peers: Peers, chosen: FeatureSubset, splits: Array, *companions: Array) -> list[Array]:
    """Return the best of the workers' splits for each node, with its companions. Ties go to the earliest feature."""
    parts = (splits, *companions)
    local = np.empty(len(splits), [(f"f{at}", part.dtype, part.shape[1:]) for at, part in enumerate(parts)])
    for at, part in enumerate(parts):
        local[f"f{at}"] = part
    gathered = peers.gather_records(local)
    winners = np.lexsort((gathered["f0"]["source"], -scores_of(gathered["f0"])), axis=0)[0]
    splits, *others = (gathered[f"f{at}"][winners, np.arange(len(local))] for at in range(len(parts)))
    # Each worker stores the features in a different order, so the winner's position is looked up again.
    is_found = splits["feature"] != NONE
    places = chosen.features["source"][chosen.by_source].searchsorted(splits["source"][is_found])
    splits["feature"][is_found] = chosen.by_source[places]
    return [splits, *others]
