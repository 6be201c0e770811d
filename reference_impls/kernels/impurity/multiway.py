"""Choosing the tests of ID3 and C4.5 trees, for all the nodes of a level. Information is in bits."""

from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..compiler import Array, Record, inlined, kernel, routine
from ..layout import NONE
from . import criteria, grouping, items
from .criteria import Allowed, x_log_x
from .growth import first_bin_above, write_shares
from .layout import ENTROPY, Items, Scratch, Table

# What a feature's test is worth in a node. Its gain is NaN if it has none there.
MERIT = np.dtype([("gain", np.float64), ("gain_ratio", np.float64), ("last_left_bin", np.int64)])
# A node's test: a threshold, or a branch for each bin if `last_left_bin` is NONE.
TEST = np.dtype([("feature", np.int64), ("last_left_bin", np.int64), ("gain", np.float64), ("weight", np.float64)])

_NOISE = 1e-12


class Level(NamedTuple):
    """The nodes of one depth. A row may be in several, with a part of its weight in each."""

    starts: Array  # of each node's entries, and one past the last
    rows: Array
    weights: Array
    bins: Array  # of each entry, for its node's test
    tests: Array
    shares: Array  # of each class in each node


class Judge(NamedTuple):
    c45: bool  # thresholds, fractional rows and the gain ratio
    min_branch_weight: float  # in two branches at least
    merits: Array  # of each feature, in the node that was judged last


@routine
def _known(node: Items, runs: int, unknown_bin: int, out: Items) -> int:
    """Copy the items of every other bin. `out` may be `node` itself."""
    count = start = 0
    for index in range(runs):
        run, stop = out.runs[index], node.runs[index].stop
        run.value = run.weight = 0.0
        for i in range(start, stop):
            if node.bins[i] != unknown_bin:
                items.put(out, count, node.bins[i], node.values[i], node.weights[i], 0)
                run.value, run.weight, count = run.value + node.values[i], run.weight + node.weights[i], count + 1
        run.stop, start = count, stop
    return count


@routine
def _branch_on_each(own: Items, runs: int, count: int, least: float, scratch: Scratch) -> tuple[float, float]:
    """The children's score, or −∞ if fewer than two are heavy enough; and Σ W log₂ W over the children."""
    of_items, cells, weights = scratch.groups.of_items, scratch.cells, scratch.sums[0][:count]
    class_terms, start = 0.0, 0
    for group in range(count):
        weights[group] = 0.0
    for run in own.runs[:runs]:
        for i in range(start, run.stop):
            cells[of_items[i]] += own.weights[i]
            weights[of_items[i]] += own.weights[i]
        for group in of_items[start : run.stop]:
            class_terms, cells[group] = class_terms + x_log_x(cells[group]), 0.0
        start = run.stop
    weight_terms, heavy = 0.0, 0
    for weight in weights:
        weight_terms, heavy = weight_terms + x_log_x(weight), heavy + (weight >= least)
    return class_terms - weight_terms if heavy >= 2 else -np.inf, weight_terms


@inlined
def _judge(feature: Record, own: Items, runs: int, classes: int, judge: Judge, scratch: Scratch) -> None:
    merit, weight = judge.merits[feature.source], criteria.totals(own.runs[:runs])[1]
    size = _known(own, runs, feature.bins if judge.c45 else NONE, scratch.condensed)
    known, bins, groups = scratch.condensed, scratch.condensed.bins[:size], scratch.groups
    lowest, highest = items.bin_range(bins) if size else (0, 0)
    if lowest == highest:
        return
    count, known_weight = grouping.occupied(bins, lowest, highest, groups), criteria.totals(known.runs[:runs])[1]
    last_left_bin, cost = NONE, 0.0
    if judge.c45 and not feature.categorical:
        least = max(min(0.1 * known_weight / classes, 25.0), judge.min_branch_weight)
        allowed, of_items = Allowed(0, count, least), groups.of_items[:size]
        score, cut, left = criteria.best_cut(
            known, runs, of_items, count, ENTROPY, allowed, scratch.cells, scratch.sums
        )
        last_left_bin, weight_terms = groups.bins[max(cut, 0)], x_log_x(left) + x_log_x(known_weight - left)
        cost = np.log2(count - 1)  # of naming the threshold (Quinlan, 1996)
    else:
        score, weight_terms = _branch_on_each(known, runs, count, judge.min_branch_weight, scratch)
    # Dividing by the whole weight scales the gain by the share of it that is known.
    gain = (score - criteria.node_score(known.runs[:runs], ENTROPY) - cost) / weight
    split_information = (x_log_x(weight) - weight_terms - x_log_x(weight - known_weight)) / weight
    if gain > (_NOISE if judge.c45 else -np.inf):
        merit.gain, merit.gain_ratio, merit.last_left_bin = gain, gain / split_information, last_left_bin


@inlined
def _choose(judge: Judge) -> int:
    """ID3 takes the highest gain; C4.5 the highest gain ratio among the tests with at least the average gain."""
    gains, tests, winner, best = 0.0, 0, NONE, -np.inf
    for merit in judge.merits:
        if not np.isnan(merit.gain):
            gains, tests = gains + merit.gain, tests + 1
    for source in range(len(judge.merits)):
        merit = judge.merits[source]
        worth = merit.gain_ratio if judge.c45 else merit.gain
        if merit.gain * tests >= gains - _NOISE * tests and worth > best + _NOISE:
            winner, best = source, worth
    return winner


@kernel
def choose_tests(table: Table, level: Level, judge: Judge, scratch: Scratch) -> None:
    """Fill in the tests, shares and bins. Without `judge.merits`, they all become leaves."""
    own, best = scratch.node, scratch.best[0]
    for index in range(len(level.tests)):
        start, test = level.starts[index], level.tests[index]
        rows = level.rows[start : level.starts[index + 1]]
        for i in range(len(rows)):
            own.weights[i] = level.weights[start + i]
        runs = items.load(table, rows, own, scratch.places)[0]
        test.weight = criteria.totals(own.runs[:runs])[1]
        write_shares(own.runs[:runs], test.weight, level.shares[index])
        for feature in table.features[: len(judge.merits)]:
            judge.merits[feature.source].gain = judge.merits[feature.source].gain_ratio = np.nan
            if runs == 1 or test.weight < 2 * judge.min_branch_weight:
                continue
            seen = own
            if items.is_rare(table, feature, len(rows)):
                seen = scratch.condensed
                items.condense(table, feature, rows, scratch.places, own, runs, seen)
            else:
                items.read_bins(table, feature, rows, scratch.places, own.bins)
            _judge(feature, seen, runs, len(table.class_stops), judge, scratch)
        test.feature, test.last_left_bin, test.gain = _choose(judge), NONE, 0.0
        if test.feature == NONE:
            continue
        feature, merit = table.features[test.feature], judge.merits[test.feature]
        test.gain = max(merit.gain, 0.0) * test.weight
        items.read_bins(table, feature, rows, scratch.places, own.bins)
        for i in range(len(rows)):
            level.bins[start + i] = own.bins[i]
        if merit.last_left_bin != NONE:
            # The threshold is the highest value in the whole table that does not pass the middle of the gap.
            best.last_left_bin = merit.last_left_bin
            best.first_right_bin = first_bin_above(own.bins[: len(rows)], merit.last_left_bin)
            thresholds.place(best, feature, table.cuts, True, True)
            test.last_left_bin = best.last_left_bin
