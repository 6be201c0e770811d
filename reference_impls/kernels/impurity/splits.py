"""A CART node's best split. Every kind of split is an order of the node's groups, cut in one place."""

import numpy as np

from .. import heap
from ..compiler import Array, Record, U, inlined, routine
from ..feature_sampling import uniform
from . import criteria, grouping, items, medians, random_cuts
from .criteria import Allowed, Cut
from .layout import ABSOLUTE_ERROR, Growth, Items, Scratch


@inlined
def _draw(progress: Record) -> float:
    progress.draws += 1
    return uniform(progress.seed, 0, progress.draws)


@inlined
def _divide_at_random(bins: Array, count: int, progress: Record, scratch: Scratch) -> None:
    """A coin for each category, so that every division in two is as likely as any other.

    Leaves each group's side in `scratch.ranks`, and each item's in `bins`.
    """
    sides, on_right = scratch.ranks, 0
    while on_right in (0, count):
        on_right = 0
        for group in range(count):
            sides[group] = _draw(progress) < 0.5
            on_right += int(sides[group])
    for i in range(len(bins)):
        bins[i] = sides[scratch.groups.of_items[i]]


@routine
def _rank_categories(own: Items, runs: int, run: int, count: int, scratch: Scratch) -> None:
    """Order the groups by their mean target, which holds the best division for two classes and for squared error
    (Fisher, 1958). With more classes, by the share of class `run`.

    Leaves each group's rank in `scratch.ranks`, and each item's in `own.bins`.
    """
    cells, of_items, ranks = scratch.cells, scratch.groups.of_items, scratch.ranks
    size, start = own.runs[runs - 1].stop, own.runs[run - 1].stop if run > 0 else 0
    for i in range(size):
        value = own.weights[i] * (start <= i < own.runs[run].stop) if runs > 1 else own.values[i]
        cells[U(2 * of_items[i])] += value
        cells[U(2 * of_items[i] + 1)] += own.weights[i]
    for group in range(count):
        heap.push(scratch.heap, group, cells[2 * group] / cells[2 * group + 1], group)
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
        chosen += (scratch.ranks[group] <= last_left) != swap_sides
    return chosen


@inlined
def _search_feature(work: Growth, feature: Record, own: Items, runs: int, numbers: Array) -> bool:
    """Improve `scratch.best`, from the items' `numbers` if there are any, else from their bins. False if constant."""
    scratch, method, progress, best = work.scratch, work.method, work.progress[0], work.scratch.best[0]
    groups, bins = scratch.groups, own.bins[: own.runs[runs - 1].stop]
    of_items, threshold, missing_left, orders = groups.of_items[: len(bins)], np.nan, False, 1
    if len(numbers):
        low, high, has_missing = random_cuts.value_range(numbers)
        if not (low < high or (low == high and has_missing)):
            return False
        count, threshold = 2, random_cuts.between(low, high, _draw(progress)) if low < high else np.inf
        missing_left = has_missing and low < high and _draw(progress) < 0.5
        random_cuts.mark_right(numbers, threshold, missing_left, of_items)
    else:
        lowest, highest = items.bin_range(bins)
        if lowest == highest:
            return False
        has_missing = highest == feature.bins
        if feature.categorical:
            count = grouping.occupied(bins, lowest, highest, groups)
            orders = runs if min(runs, count) > 2 and not method.random_cuts else 1
        else:
            count = grouping.in_order(bins, lowest, highest, groups)
            orders = 2 if has_missing else 1  # missing values last, then first

    for order in range(orders):
        parts = 2 if method.random_cuts else count
        allowed = Allowed(0, parts, work.rules.min_child_weight)
        if feature.categorical:
            if method.random_cuts:
                _divide_at_random(bins, count, progress, scratch)
            else:
                _rank_categories(own, runs, order, count, scratch)
            of_items = bins
        elif order:
            allowed, missing_left = Allowed(1, count, allowed.weight), True
            for i in range(len(of_items)):
                of_items[i] = of_items[i] + 1 if of_items[i] + 1 < count else 0
        score, last_left, left_weight = _best_cut(work, own, runs, of_items, parts, allowed)
        if score > best.score:
            left_is_heavier = 2 * left_weight > criteria.totals(own.runs[:runs])[1]
            best.score, best.source, best.threshold = score, feature.source, threshold
            # Whatever the node has not seen goes with the greater weight.
            if feature.categorical:
                best.last_left_bin = _keep_categories(scratch, count, last_left, left_is_heavier) - 1
            else:
                best.last_left_bin = groups.bins[last_left - order]
                best.missing_left = missing_left if has_missing else left_is_heavier
    return True


@inlined
def _best_cut(work: Growth, own: Items, runs: int, of_items: Array, count: int, allowed: Allowed) -> Cut:
    cells, sums = work.scratch.cells, work.scratch.sums
    if work.rules.min_samples_leaf > 1:
        allowed = criteria.with_enough_rows(own, of_items, count, work.rules.min_samples_leaf, cells, allowed)
    if work.method.criterion == ABSOLUTE_ERROR:
        return medians.best_cut(own, of_items, count, allowed, cells, sums, work.scratch.links)
    return criteria.best_cut(own, runs, of_items, count, work.method.criterion, allowed, cells, sums)


@inlined
def read(work: Growth, feature: Record, rows: Array, runs: int, condensed: bool) -> int:
    """Give the items their bins, or for a random threshold their numbers. Returns how many numbers."""
    table, scratch, size = work.table, work.scratch, len(rows)
    needs_numbers = work.method.random_cuts and not feature.categorical
    if needs_numbers and random_cuts.has_raw_values(table):
        random_cuts.read_raw(table, feature, rows, scratch.numbers)
        return size
    if condensed:
        size = items.condense(table, feature, rows, scratch.places, scratch.node, runs, scratch.condensed)
    else:
        items.read_bins(table, feature, rows, scratch.places, scratch.node.bins)
    if not needs_numbers:
        return 0
    bins = scratch.condensed.bins if condensed else scratch.node.bins
    random_cuts.read_from_bins(table, feature, bins[:size], scratch.numbers)
    return size


@inlined
def find(work: Growth, span: Record, runs: int, spread: float) -> bool:
    """Fill `scratch.best`; for categories, its last left bin is a place in `scratch.chosen`. False if there is none.

    Features are drawn one by one, and beyond `max_features` for as long as all were constant in the node.
    """
    scratch, features, criterion, best = work.scratch, work.features, work.method.criterion, work.scratch.best[0]
    rows = work.rows[span.start : span.stop]
    unbeatable = criteria.nearly_pure(scratch.node.runs[:runs], criterion, spread)
    best.score, varied = -np.inf, False
    for drawn in range(len(features)):
        if (drawn >= work.method.max_features and varied) or best.score > unbeatable:
            break
        pick = drawn + int(_draw(work.progress[0]) * (len(features) - drawn))
        features[drawn], features[pick] = features[pick], features[drawn]
        feature, constant_in = work.table.features[features[drawn]], work.constant_in[features[drawn]]
        if constant_in.start <= span.start and span.stop <= constant_in.stop:
            continue
        condensed = items.is_rare(work.table, feature, len(rows)) and criterion != ABSOLUTE_ERROR
        numbers = scratch.numbers[: read(work, feature, rows, runs, condensed)]
        if _search_feature(work, feature, scratch.condensed if condensed else scratch.node, runs, numbers):
            varied = True
        else:
            constant_in.start, constant_in.stop = span.start, span.stop
    return bool(best.score > -np.inf)
