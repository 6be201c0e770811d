"""A CART node's best split. Every kind of split is an order of the node's groups, cut in one place."""

import numpy as np

from ...runtime.compiler import Array, Record, U, inlined, routine
from ...shared import heap
from ...shared.feature_sampling import uniform
from .. import items
from ..layout import ABSOLUTE_ERROR, CARTWorkspace, ImpurityScratch, NodeItems
from . import criteria, grouping, medians, random_thresholds
from .criteria import AllowedCuts, Cut


@inlined
def _draw(progress: Record) -> float:
    progress.draws += 1
    return uniform(progress.seed, 0, progress.draws)


@inlined
def _divide_at_random(bins: Array, count: int, progress: Record, scratch: ImpurityScratch) -> None:
    """Toss a coin for each category, so that every division in two is equally likely.

    Each group's side is left in `scratch.ranks`, and each item's in `bins`.
    """
    sides = scratch.ranks
    on_right = 0
    while on_right in (0, count):
        on_right = 0
        for group in range(count):
            sides[group] = _draw(progress) < 0.5
            on_right += int(sides[group])
    for i in range(len(bins)):
        bins[i] = sides[scratch.groups.of_items[i]]


@routine
def _rank_categories(node_items: NodeItems, runs: int, run: int, count: int, scratch: ImpurityScratch) -> None:
    """Order the groups by their mean target, which holds the best division for two classes and for squared error
    (Fisher, 1958). With more classes, by the share of class `run`.

    Leaves each group's rank in `scratch.ranks`, and each item's in `node_items.bins`.
    """
    cells = scratch.cells
    of_items = scratch.groups.of_items
    ranks = scratch.ranks
    size = node_items.runs[runs - 1].stop
    start = node_items.runs[run - 1].stop if run > 0 else 0
    for i in range(size):
        value = node_items.weights[i] * (start <= i < node_items.runs[run].stop) if runs > 1 else node_items.values[i]
        cells[U(2 * of_items[i])] += value
        cells[U(2 * of_items[i] + 1)] += node_items.weights[i]
    for group in range(count):
        heap.push(scratch.heap, group, cells[2 * group] / cells[2 * group + 1], group)
        cells[2 * group] = cells[2 * group + 1] = 0.0
    for rank in range(count):
        ranks[heap.pop(scratch.heap, count - 1 - rank)] = rank
    for i in range(size):
        node_items.bins[i] = ranks[of_items[i]]


@inlined
def _keep_categories(scratch: ImpurityScratch, count: int, last_left: int, swap_sides: bool) -> int:
    chosen = 0
    for group in range(count):
        scratch.chosen[chosen] = scratch.groups.bins[group]
        chosen += (scratch.ranks[group] <= last_left) != swap_sides
    return chosen


@inlined
def _search_feature(work: CARTWorkspace, feature: Record, node_items: NodeItems, runs: int, numbers: Array) -> bool:
    """Improve `scratch.best` from the items' raw `numbers` if there are any, or else from their bins.

    Return False if the feature is constant in the node.
    """
    scratch = work.scratch
    method = work.method
    progress = work.progress[0]
    best = work.scratch.best[0]
    groups = scratch.groups
    bins = node_items.bins[: node_items.runs[runs - 1].stop]
    of_items = groups.of_items[: len(bins)]
    threshold = np.nan
    missing_left = False
    orders = 1
    if len(numbers):
        low, high, has_missing = random_thresholds.value_range(numbers)
        if not (low < high or (low == high and has_missing)):
            return False
        count = 2
        threshold = np.inf  # This sets only the missing values apart.
        if low < high:
            threshold = random_thresholds.between(low, high, _draw(progress))
        missing_left = has_missing and low < high and _draw(progress) < 0.5
        random_thresholds.mark_right(numbers, threshold, missing_left, of_items)
    else:
        lowest, highest = items.bin_range(bins)
        if lowest == highest:
            return False
        has_missing = highest == feature.bins
        if feature.categorical:
            count = grouping.occupied(bins, lowest, highest, groups)
            orders = runs if min(runs, count) > 2 and not method.random_thresholds else 1
        else:
            count = grouping.in_order(bins, lowest, highest, groups)
            orders = 2 if has_missing else 1  # Missing values are tried last in the order, and then first.

    for order in range(orders):
        parts = 2 if method.random_thresholds else count
        allowed = AllowedCuts(0, parts, work.params.min_child_weight)
        if feature.categorical:
            if method.random_thresholds:
                _divide_at_random(bins, count, progress, scratch)
            else:
                _rank_categories(node_items, runs, order, count, scratch)
            of_items = bins
        elif order:
            allowed = AllowedCuts(1, count, allowed.weight)
            missing_left = True
            for i in range(len(of_items)):
                of_items[i] = of_items[i] + 1 if of_items[i] + 1 < count else 0
        score, last_left, left_weight = _best_cut(work, node_items, runs, of_items, parts, allowed)
        if score > best.score:
            left_is_heavier = 2 * left_weight > criteria.totals(node_items.runs[:runs])[1]
            best.score = score
            best.source = feature.source
            best.threshold = threshold
            # Missing values and categories that the node has not seen go to the heavier side.
            if feature.categorical:
                best.last_left_bin = _keep_categories(scratch, count, last_left, left_is_heavier) - 1
            else:
                best.last_left_bin = groups.bins[last_left - order]
                best.missing_left = missing_left if has_missing else left_is_heavier
    return True


@inlined
def _best_cut(
    work: CARTWorkspace, node_items: NodeItems, runs: int, of_items: Array, count: int, allowed: AllowedCuts
) -> Cut:
    cells = work.scratch.cells
    sums = work.scratch.sums
    if work.params.min_samples_leaf > 1:
        allowed = criteria.with_enough_rows(node_items, of_items, count, work.params.min_samples_leaf, cells, allowed)
    if work.method.criterion == ABSOLUTE_ERROR:
        return medians.best_cut(node_items, of_items, count, allowed, cells, sums, work.scratch.links)
    return criteria.best_cut(node_items, runs, of_items, count, work.method.criterion, allowed, cells, sums)


@inlined
def read(work: CARTWorkspace, feature: Record, rows: Array, runs: int, condensed: bool) -> int:
    """Give the items their bins, or for a random threshold their numbers. Returns how many numbers."""
    table = work.table
    scratch = work.scratch
    size = len(rows)
    needs_numbers = work.method.random_thresholds and not feature.categorical
    if needs_numbers and random_thresholds.has_raw_values(table):
        random_thresholds.read_raw(table, feature, rows, scratch.numbers)
        return size
    if condensed:
        size = items.condense(table, feature, rows, scratch.places, scratch.node, runs, scratch.condensed)
    else:
        items.read_bins(table, feature, rows, scratch.places, scratch.node.bins)
    if not needs_numbers:
        return 0
    bins = scratch.condensed.bins if condensed else scratch.node.bins
    random_thresholds.read_from_bins(table, feature, bins[:size], scratch.numbers)
    return size


@inlined
def find(work: CARTWorkspace, span: Record, runs: int, spread: float) -> bool:
    """Put the node's best split in `scratch.best`, and return whether there is one.

    For a categorical split, its last left bin is a position in `scratch.chosen`. Features are drawn one by one, and
    beyond `max_features` for as long as all were constant in the node.
    """
    scratch = work.scratch
    features = work.features
    criterion = work.method.criterion
    best = work.scratch.best[0]
    rows = work.rows[span.start : span.stop]
    unbeatable = criteria.nearly_pure(scratch.node.runs[:runs], criterion, spread)
    best.score = -np.inf
    varied = False
    for drawn in range(len(features)):
        if (drawn >= work.method.max_features and varied) or best.score > unbeatable:
            break
        pick = drawn + int(_draw(work.progress[0]) * (len(features) - drawn))
        features[drawn], features[pick] = features[pick], features[drawn]
        feature = work.table.features[features[drawn]]
        constant_in = work.constant_in[features[drawn]]
        if constant_in.start <= span.start and span.stop <= constant_in.stop:
            continue
        condensed = items.is_rare(work.table, feature, len(rows)) and criterion != ABSOLUTE_ERROR
        numbers = scratch.numbers[: read(work, feature, rows, runs, condensed)]
        if _search_feature(work, feature, scratch.condensed if condensed else scratch.node, runs, numbers):
            varied = True
        else:
            constant_in.start = span.start
            constant_in.stop = span.stop
    return bool(best.score > -np.inf)
