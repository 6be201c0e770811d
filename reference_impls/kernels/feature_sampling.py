"""Sampling features for each level and each node, the same way on whichever thread asks."""

from .compiler import Array, U, inlined, routine
from .layout import Rules


@inlined
def uniform(seed: int, stream: int, draw: int) -> float:
    """The SplitMix64 mixing function, as a number in [0, 1)."""
    bits = U(seed) + U(0x9E3779B97F4A7C15) * (U(stream) * U(2**32) + U(draw))
    bits = (bits ^ (bits >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return float((bits ^ (bits >> U(31))) >> U(11)) / 2.0**53


@inlined
def _thin(by_source: Array, count: int, fraction: float, seed: int, stream: int, allowed: Array) -> int:
    """Keep `fraction` of the `count` allowed features, by Knuth's selection sampling. Returns how many."""
    wanted = kept = max(int(count * fraction + 1e-9), 1)
    for index in by_source:
        if allowed[index]:
            allowed[index] = uniform(seed, stream, count) * count < wanted
            wanted -= allowed[index]
            count -= 1
    return kept


@routine
def mark_allowed(by_source: Array, rules: Rules, seed: int, depth: int, node: int, allowed: Array) -> None:
    for index in range(len(by_source)):
        allowed[index] = True
    on_level = _thin(by_source, len(by_source), rules.level_fraction, seed, 2 * depth, allowed)
    _thin(by_source, on_level, rules.node_fraction, seed, 2 * node + 1, allowed)
