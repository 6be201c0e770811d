"""A CART node's best split. Every kind of split is an order of the node's groups, cut in one place."""

import numpy as np

from .. import heap
from ..compiler import Array, Record, U, inlined, routine
from ..feature_sampling import uniform
from ..layout import NONE, Cuts
from ..partition import first_above
from ..thresholds import lowest_value
from . import criteria, grouping, items, medians
from .criteria import Allowed
from .layout import ABSOLUTE_ERROR, Groups, Growth, Items, Scratch


@inlined
def _draw(progress: Record) -> float:
    progress.draws += 1
    return uniform(progress.seed, 0, progress.draws)


@inlined
def _cut_at_random(
    bins: Array, feature: Record, lowest: int, highest: int, cuts: Cuts, progress: Record, groups: Groups
) -> tuple[float, bool]:
    """Make two groups at a threshold drawn evenly from the node's range (Geurts et al., 2006). Missing values go
    to either. Returns the threshold, which is NaN if the range was not finite, and whether they go left.
    """
    missing_left = False
    if highest == feature.bins:
        highest = items.bin_range(bins, feature.bins)[1]
        missing_left = lowest < highest and _draw(progress) < 0.5
    share, low, high = _draw(progress), lowest_value(cuts, feature, lowest), lowest_value(cuts, feature, highest)
    threshold = low * (1 - share) + high * share
    if low <= threshold < high:
        start = cuts.starts[feature.source]
        last_left = first_above(cuts.values, start + lowest, start + highest, threshold) - start
    else:
        threshold, last_left = np.nan, lowest + int(share * (highest - lowest))
    bound, exception = np.uint32(last_left), np.uint32(feature.bins if missing_left else 0)
    for i in range(len(bins)):
        groups.of_items[i] = (bins[i] > bound) & (bins[i] != exception)
    groups.bins[0] = last_left
    return threshold, missing_left


@routine
def _rank_categories(own: Items, runs: int, run: int, count: int, progress: Record, scratch: Scratch) -> None:
    """Order the groups by their mean target, which holds the best division for two classes and for squared error
    (Fisher, 1958). With more classes, by the share of class `run`; without one, at random.

    Leaves each group's rank in `links[0]`, and each item's in `own.bins`.
    """
    cells, of_items, ranks = scratch.cells, scratch.groups.of_items, scratch.links[0]
    size, start = own.runs[runs - 1].stop, own.runs[run - 1].stop if run > 0 else 0
    for i in range(size):
        value = own.weights[i] * (start <= i < own.runs[max(run, 0)].stop) if runs > 1 else own.values[i]
        cells[U(2 * of_items[i])] += value
        cells[U(2 * of_items[i] + 1)] += own.weights[i]
    for group in range(count):
        key = _draw(progress) if run == NONE else cells[2 * group] / cells[2 * group + 1]
        heap.push(scratch.heap, group, key, group)
        cells[2 * group] = cells[2 * group + 1] = 0.0
    for rank in range(count):
        ranks[heap.pop(scratch.heap, count - 1 - rank)] = rank
    for i in range(size):
        own.bins[i] = ranks[of_items[i]]


@inlined
def _keep_categories(scratch: Scratch, count: int, last_left: int, swap_sides: bool) -> int:
    chosen = 0
    for group in range(count):
        scratch.chosen[chosen] = scratch.groups.bins[group]
        chosen += (scratch.links[0, group] <= last_left) != swap_sides
    return chosen


@inlined
def _search_feature(work: Growth, feature: Record, own: Items, runs: int, lowest: int, highest: int) -> None:
    scratch, method, progress, best = work.scratch, work.method, work.progress[0], work.scratch.best[0]
    groups, bins = scratch.groups, own.bins[: own.runs[runs - 1].stop]
    of_items, threshold, missing_left, orders = groups.of_items[: len(bins)], np.nan, False, 1
    if feature.categorical:
        count = grouping.occupied(bins, lowest, highest, groups)
        orders = runs if min(runs, count) > 2 and not method.random_cuts else 1
    elif method.random_cuts:
        count = 2
        threshold, missing_left = _cut_at_random(bins, feature, lowest, highest, work.table.cuts, progress, groups)
    else:
        count = grouping.in_order(bins, lowest, highest, groups)
        orders = 2 if highest == feature.bins else 1  # missing values last, then first

    for order in range(orders):
        allowed = Allowed(0, count, work.rules.min_child_weight)
        if feature.categorical:
            _rank_categories(own, runs, NONE if method.random_cuts else order, count, progress, scratch)
            of_items = bins
            if method.random_cuts:
                drawn = int(_draw(progress) * (count - 1))
                allowed = Allowed(drawn, drawn + 1, allowed.weight)
        elif order:
            allowed, missing_left = Allowed(1, count, allowed.weight), True
            for i in range(len(of_items)):
                of_items[i] = of_items[i] + 1 if of_items[i] + 1 < count else 0
        if work.rules.min_samples_leaf > 1:
            allowed = criteria.with_enough_rows(
                own, of_items, count, work.rules.min_samples_leaf, scratch.cells, allowed
            )
        if method.criterion == ABSOLUTE_ERROR:
            cut = medians.best_cut(own, of_items, count, allowed, scratch.cells, scratch.sums, scratch.links)
        else:
            cut = criteria.best_cut(own, runs, of_items, count, method.criterion, allowed, scratch.cells, scratch.sums)
        score, last_left, left_weight = cut
        if score > best.score:
            left_is_heavier = 2 * left_weight > criteria.totals(own.runs[:runs])[1]
            best.score, best.source, best.threshold = score, feature.source, threshold
            # Whatever the node has not seen goes with the greater weight.
            if feature.categorical:
                best.last_left_bin = _keep_categories(scratch, count, last_left, left_is_heavier) - 1
            else:
                best.last_left_bin = groups.bins[last_left - order]
                best.missing_left = missing_left if highest == feature.bins else left_is_heavier


@inlined
def find(work: Growth, rows: Array, runs: int) -> bool:
    """Fill `scratch.best`; for categories, its last left bin is a place in `scratch.chosen`. False if there is none.

    Features are drawn one by one, and beyond `max_features` for as long as all were constant in the node.
    """
    table, scratch, features = work.table, work.scratch, work.features
    scratch.best[0].score, varied = -np.inf, False
    for drawn in range(len(features)):
        if drawn >= work.method.max_features and varied:
            break
        pick = drawn + int(_draw(work.progress[0]) * (len(features) - drawn))
        features[drawn], features[pick] = features[pick], features[drawn]
        feature, own, size = table.features[features[drawn]], scratch.node, len(rows)
        if items.is_rare(table, feature, size) and work.method.criterion != ABSOLUTE_ERROR:
            own = scratch.condensed
            size = items.condense(table, feature, rows, scratch.places, scratch.node, runs, own)
        else:
            items.read_bins(table, feature, rows, scratch.places, own.bins)
        lowest, highest = items.bin_range(own.bins[:size], NONE)
        if lowest < highest:
            varied = True
            _search_feature(work, feature, own, runs, lowest, highest)
    return bool(scratch.best[0].score > -np.inf)
