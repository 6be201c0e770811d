"""Sampling features for each level and each node. The sample does not depend on which thread draws it."""

from ..runtime.compiler import Array, U, inlined, routine
from .layout import TreeParams


@inlined
def uniform(seed: int, stream: int, draw: int) -> float:
    """Return a number in [0, 1) from the SplitMix64 mixing function."""
    bits = U(seed) + U(0x9E3779B97F4A7C15) * (U(stream) * U(2**32) + U(draw))
    bits = (bits ^ (bits >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return float((bits ^ (bits >> U(31))) >> U(11)) / 2.0**53


@inlined
def share_of_features(count: int, fraction: float) -> int:
    """Return `fraction` of `count`, rounded down, and at least 1."""
    return max(int(count * fraction + 1e-9), 1)


@inlined
def _thin(by_source: Array, count: int, fraction: float, seed: int, stream: int, allowed: Array) -> int:
    """Keep `fraction` of the `count` allowed features, by Knuth's selection sampling. Returns how many."""
    kept = share_of_features(count, fraction)
    wanted = kept
    for index in by_source:
        if allowed[index]:
            allowed[index] = uniform(seed, stream, count) * count < wanted
            wanted -= allowed[index]
            count -= 1
    return kept


@routine
def mark_allowed(by_source: Array, params: TreeParams, seed: int, depth: int, node: int, allowed: Array) -> None:
    for index in range(len(by_source)):
        allowed[index] = True
    on_level = _thin(by_source, len(by_source), params.level_fraction, seed, 2 * depth, allowed)
    _thin(by_source, on_level, params.node_fraction, seed, 2 * node + 1, allowed)
