"""Choosing the tests of ID3 and C4.5 trees, for all the nodes of a level. Information is in bits."""

from typing import NamedTuple

import numpy as np

from ..runtime.compiler import Array, Record, inlined, kernel, routine
from ..shared import thresholds
from ..shared.layout import NONE
from . import items
from .growth import first_bin_above, write_shares
from .layout import ENTROPY, ImpurityScratch, ImpurityTable, NodeItems
from .splits import criteria, grouping
from .splits.criteria import AllowedCuts, x_log_x

# This is the gain of one feature's test in a node. It is NaN if the feature has no test there.
SPLIT_GAIN = np.dtype([("gain", np.float64), ("gain_ratio", np.float64), ("last_left_bin", np.int64)])
# A node's test: a threshold, or a branch for each bin if `last_left_bin` is NONE.
TEST = np.dtype([("feature", np.int64), ("last_left_bin", np.int64), ("gain", np.float64), ("weight", np.float64)])

_NOISE = 1e-12


class MultiwayLevel(NamedTuple):
    """The nodes of one depth. A row may be in several, with a part of its weight in each."""

    starts: Array  # where each node's entries begin, and then their number
    rows: Array
    weights: Array
    bins: Array  # each entry's bin of the feature that its node tests
    tests: Array
    shares: Array  # each class's share of each node


class SplitCriterion(NamedTuple):
    c45: bool  # C4.5 adds thresholds, fractional rows and the gain ratio to ID3.
    min_branch_weight: float  # At least two branches must have this weight.
    candidates: Array  # each feature's SPLIT_GAIN, in the node that was evaluated last


@routine
def _known(node: NodeItems, runs: int, unknown_bin: int, out: NodeItems) -> int:
    """Copy the items that are not in `unknown_bin`, and return their number. `out` may be `node` itself."""
    count = start = 0
    for index in range(runs):
        run = out.runs[index]
        stop = node.runs[index].stop
        run.value = run.weight = 0.0
        for i in range(start, stop):
            if node.bins[i] != unknown_bin:
                items.put(out, count, node.bins[i], node.values[i], node.weights[i], 0)
                run.value += node.values[i]
                run.weight += node.weights[i]
                count += 1
        run.stop = count
        start = stop
    return count


@routine
def _branch_on_each(
    node_items: NodeItems, runs: int, count: int, least: float, scratch: ImpurityScratch
) -> tuple[float, float]:
    """Return the children's score (−∞ if fewer than two are heavy enough), and Σ W log₂ W over the children."""
    of_items = scratch.groups.of_items
    cells = scratch.cells
    weights = scratch.sums[0][:count]
    class_terms = 0.0
    start = 0
    for group in range(count):
        weights[group] = 0.0
    for run in node_items.runs[:runs]:
        for i in range(start, run.stop):
            cells[of_items[i]] += node_items.weights[i]
            weights[of_items[i]] += node_items.weights[i]
        for group in of_items[start : run.stop]:
            class_terms += x_log_x(cells[group])
            cells[group] = 0.0
        start = run.stop
    weight_terms = 0.0
    heavy = 0
    for weight in weights:
        weight_terms += x_log_x(weight)
        heavy += weight >= least
    if heavy < 2:
        return -np.inf, weight_terms
    return class_terms - weight_terms, weight_terms


@inlined
def _evaluate_feature(
    feature: Record, node_items: NodeItems, runs: int, classes: int, criterion: SplitCriterion, scratch: ImpurityScratch
) -> None:
    candidate = criterion.candidates[feature.source]
    weight = criteria.totals(node_items.runs[:runs])[1]
    size = _known(node_items, runs, feature.bins if criterion.c45 else NONE, scratch.condensed)
    known = scratch.condensed
    bins = scratch.condensed.bins[:size]
    groups = scratch.groups
    if size == 0:
        return
    lowest, highest = items.bin_range(bins)
    if lowest == highest:
        return
    count = grouping.occupied(bins, lowest, highest, groups)
    known_weight = criteria.totals(known.runs[:runs])[1]
    last_left_bin = NONE
    cost = 0.0
    if criterion.c45 and not feature.categorical:
        least = max(min(0.1 * known_weight / classes, 25.0), criterion.min_branch_weight)
        allowed = AllowedCuts(0, count, least)
        of_items = groups.of_items[:size]
        score, cut, left = criteria.best_cut(
            known, runs, of_items, count, ENTROPY, allowed, scratch.cells, scratch.sums
        )
        last_left_bin = groups.bins[max(cut, 0)]
        weight_terms = x_log_x(left) + x_log_x(known_weight - left)
        cost = np.log2(count - 1)  # This is the cost, in bits, of naming the threshold (Quinlan, 1996).
    else:
        score, weight_terms = _branch_on_each(known, runs, count, criterion.min_branch_weight, scratch)
    # Dividing by the whole weight scales the gain by the share of it that is known.
    gain = (score - criteria.node_score(known.runs[:runs], ENTROPY) - cost) / weight
    split_information = (x_log_x(weight) - weight_terms - x_log_x(weight - known_weight)) / weight
    if gain > (_NOISE if criterion.c45 else -np.inf):
        candidate.gain = gain
        candidate.gain_ratio = gain / split_information
        candidate.last_left_bin = last_left_bin


@inlined
def _choose(criterion: SplitCriterion) -> int:
    """ID3 takes the highest gain; C4.5 the highest gain ratio among the tests with at least the average gain."""
    gains = 0.0
    tests = 0
    winner = NONE
    best = -np.inf
    for candidate in criterion.candidates:
        if not np.isnan(candidate.gain):
            gains += candidate.gain
            tests += 1
    for source in range(len(criterion.candidates)):
        candidate = criterion.candidates[source]
        merit = candidate.gain_ratio if criterion.c45 else candidate.gain
        if candidate.gain * tests >= gains - _NOISE * tests and merit > best + _NOISE:
            winner = source
            best = merit
    return winner


@kernel
def choose_tests(
    table: ImpurityTable, level: MultiwayLevel, criterion: SplitCriterion, scratch: ImpurityScratch
) -> None:
    """Fill in the level's tests, shares and bins. If `criterion.candidates` is empty, every node becomes a leaf."""
    node_items = scratch.node
    best = scratch.best[0]
    for index in range(len(level.tests)):
        start = level.starts[index]
        test = level.tests[index]
        rows = level.rows[start : level.starts[index + 1]]
        for i in range(len(rows)):
            node_items.weights[i] = level.weights[start + i]
        runs = items.load(table, rows, node_items, scratch.places)[0]
        test.weight = criteria.totals(node_items.runs[:runs])[1]
        write_shares(node_items.runs[:runs], test.weight, level.shares[index])
        for feature in table.features[: len(criterion.candidates)]:
            criterion.candidates[feature.source].gain = criterion.candidates[feature.source].gain_ratio = np.nan
            if runs == 1 or test.weight < 2 * criterion.min_branch_weight:
                continue
            seen = node_items
            if items.is_rare(table, feature, len(rows)):
                seen = scratch.condensed
                items.condense(table, feature, rows, scratch.places, node_items, runs, seen)
            else:
                items.read_bins(table, feature, rows, scratch.places, node_items.bins)
            _evaluate_feature(feature, seen, runs, len(table.class_stops), criterion, scratch)
        test.feature = _choose(criterion)
        test.last_left_bin = NONE
        test.gain = 0.0
        if test.feature == NONE:
            continue
        feature = table.features[test.feature]
        candidate = criterion.candidates[test.feature]
        test.gain = max(candidate.gain, 0.0) * test.weight
        items.read_bins(table, feature, rows, scratch.places, node_items.bins)
        for i in range(len(rows)):
            level.bins[start + i] = node_items.bins[i]
        if candidate.last_left_bin != NONE:
            # The threshold is the highest value in the whole table that does not pass the middle of the gap.
            best.last_left_bin = candidate.last_left_bin
            best.first_right_bin = first_bin_above(node_items.bins[: len(rows)], candidate.last_left_bin)
            thresholds.place(best, feature, table.edges, True, True)
            test.last_left_bin = best.last_left_bin
