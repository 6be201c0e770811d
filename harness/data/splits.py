"""This module chooses the training, validation and test rows."""

import hashlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, RepeatedKFold, RepeatedStratifiedKFold, StratifiedGroupKFold

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import count

from .table import Table

VALIDATION_SHARE = 0.15
# Fewer splits can't show the seed's variance, which no number of test rows removes.
FEWEST_SPLITS_FOR_SEED_VARIANCE = 3
_HOLDOUT_FOLDS = 5  # A single split is the first of five folds.
_MIN_ROWS = 10
_INNER_FOLDS = 3
_MAX_ROWS_FOR_INNER_FOLDS = 5000
_BLOCKS = 10  # A test set is divided into at most this many blocks.
_MANY_GROUPS = 2000  # With this many groups the folds' sizes even out, so groups can be split as if they were rows.


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    seed: int
    is_training: Array = field(repr=False)
    is_test: Array = field(repr=False)

    @property
    def digest(self) -> str:
        return hashlib.sha256(np.packbits([self.is_training, self.is_test]).data).hexdigest()


def default_folds(table: Table) -> int:
    """A large table gets fewer folds, since more rows make each score steadier and each fit slower."""
    if table.given_tests:
        return len(table.given_tests[0])
    folds = 5 if table.rows <= 20_000 else FEWEST_SPLITS_FOR_SEED_VARIANCE
    if table.units is not None:
        folds = min(folds, int(table.units.max()) + 1)
    if table.times is not None:
        folds = min(folds, int(table.times.max()))
    return max(folds, 1)


def describe_splits(table: Table, folds: int, repeats: int) -> str:
    description = _describe_folds(table, folds)
    if repeats > 1:
        description += f", {repeats} times"
    return description


def _describe_folds(table: Table, folds: int) -> str:
    if table.given_tests:
        given = table.given_tests[0]
        if len(given) == 1:
            return f"a given test set of {count(given[0].sum(), 'row')}"
        return f"{folds} of its own {len(given)} folds"
    if table.times is not None:
        periods = f"{count(folds, 'test period')}, each trained on the time before it"
        return periods if table.groups is None else f"{periods}, with no group on both sides"
    shuffled = f"{folds} folds" if folds > 1 else "one 80/20 split"
    if table.groups is None:
        return shuffled
    keep = "keeps" if folds == 1 else "keep"
    return f"{shuffled} that {keep} {table.groups.max() + 1:,} groups whole"


def make_splits(table: Table, folds: int, repeats: int, seed: int) -> Iterator[Split]:
    if table.given_tests:
        yield from _given_splits(table, table.given_tests, folds, repeats, seed)
        return
    n_splits = _HOLDOUT_FOLDS if folds == 1 else folds
    if table.rows < max(_MIN_ROWS, 2 * n_splits) or (
        table.task.is_stratified and np.bincount(table.y).max() < n_splits
    ):
        raise UsageError(
            f"{table.name}: {table.rows} rows are too few for {n_splits} folds. Lower --folds or add rows."
        )
    if table.times is None:
        splits = _shuffled_splits(table, folds, n_splits, repeats, seed)
    else:
        splits = _time_series_splits(table, table.times, folds, repeats, seed)
    for split in splits:
        yield _without_duplicates_of_test_rows(table, split)


def _given_splits(table: Table, tests: list[list[Array]], folds: int, repeats: int, seed: int) -> Iterator[Split]:
    if folds > len(tests[0]) or repeats > len(tests):
        available = f"{count(len(tests[0]), 'fold')} and {count(len(tests), 'repeat')}"
        raise UsageError(f"{table.name}: its given splits have {available}. Lower --folds or --repeats to that.")
    for repeat, fold in np.ndindex(repeats, folds):
        is_test = tests[repeat][fold]
        is_training = table.given_trainings[repeat][fold] if table.given_trainings else ~is_test
        yield Split(repeat, fold, seed, is_training, is_test)


def _without_duplicates_of_test_rows(table: Table, split: Split) -> Split:
    """A duplicate in another group, or of an earlier time, can't change sides. So it is not trained on."""
    if table.copies is None:
        return split
    is_training = split.is_training & ~np.isin(table.copies, table.copies[split.is_test])
    if not is_training.any():
        raise UsageError(f"{table.name}: every training row of a split is a copy of one of its test rows.")
    return replace(split, is_training=is_training)


def _shuffled_splits(table: Table, folds: int, n_splits: int, repeats: int, seed: int) -> Iterator[Split]:
    if table.units is not None and folds == 1:
        n_splits = min(n_splits, max(int(table.units.max()) + 1, 2))
    # scikit-learn warns of a rare class, which the plan notes already.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        tests = list(_shuffled_tests(table, n_splits, repeats, seed))
    for index, test in enumerate(tests):
        repeat, fold = divmod(index, n_splits)
        if fold < folds:
            is_test = np.zeros(table.rows, bool)
            is_test[test] = True
            yield Split(repeat, fold, seed, ~is_test, is_test)


def _shuffled_tests(table: Table, n_splits: int, repeats: int, seed: int) -> Iterator[Array]:
    """Yield the test rows of scikit-learn's folds, which are stratified for classification."""
    units = table.units
    if units is None:
        yield from _k_fold_tests(table.y, table.task.is_stratified, n_splits, repeats, seed)
        return
    groups = int(units.max()) + 1
    if groups < n_splits:
        raise UsageError(
            f"{table.name}: {count(groups, 'group')} can't fill {n_splits} folds. Lower --folds, or group otherwise."
        )
    strata = _rarest_class_by_unit(units, table.y) if table.task.is_stratified else np.zeros(groups, int)
    if (table.groups is None or groups > _MANY_GROUPS) and np.bincount(strata).max() >= n_splits:
        for test in _k_fold_tests(strata, table.task.is_stratified, n_splits, repeats, seed):
            yield np.flatnonzero(np.isin(units, test))
        return
    # With few groups, stratifying can leave a fold empty.
    splitter = StratifiedGroupKFold if table.task.is_stratified and groups >= 4 * n_splits else GroupKFold
    random = np.random.RandomState(seed)
    for _ in range(repeats):
        shuffled = random.permutation(groups)[units]
        folds = splitter(n_splits, shuffle=True, random_state=random)
        for _, test in folds.split(table.y, table.y, shuffled):
            yield test


def _k_fold_tests(y: Array, is_stratified: bool, n_splits: int, repeats: int, seed: int) -> Iterator[Array]:
    splitter = RepeatedStratifiedKFold if is_stratified else RepeatedKFold
    for _, test in splitter(n_splits=n_splits, n_repeats=repeats, random_state=seed).split(y, y):
        yield test


def _rarest_class_by_unit(units: Array, y: Array) -> Array:
    rarest_first = np.argsort(np.bincount(y)[y], kind="stable")
    _, first_of_each_unit = np.unique(units[rarest_first], return_index=True)
    return np.asarray(y[rarest_first][first_of_each_unit])


def _time_series_splits(table: Table, times: Array, folds: int, repeats: int, seed: int) -> Iterator[Split]:
    """The test periods share the later half of the rows, and a single period takes the last fifth.

    Rows with the same time stay on the same side.
    """
    if repeats > 1:
        raise UsageError(f"{table.name}: the order of --time can't be shuffled again, so it takes no --repeats.")
    distinct_times = int(times.max()) + 1
    if distinct_times <= folds:
        available = count(distinct_times, "distinct time")
        raise UsageError(f"{table.name}: {available} can't make {count(folds, 'test period')}. Lower --folds.")
    shares = np.linspace(0.5, 1, folds + 1)[:-1] if folds > 1 else np.array([1 - 1 / _HOLDOUT_FOLDS])
    starts = np.sort(times)[(shares * len(times)).astype(int)]
    # Where many rows share a time, the starts are moved apart so that no period is empty.
    steps = np.arange(folds)
    starts = np.maximum.accumulate(starts - steps).clip(1, distinct_times - folds) + steps
    stops = [*starts[1:], distinct_times]
    for fold, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        split = Split(0, fold, seed, is_training=times < start, is_test=(start <= times) & (times < stop))
        if table.groups is not None:
            split = _with_groups_apart(table, table.groups, split, folds)
        yield split


def _with_groups_apart(table: Table, groups: Array, split: Split, folds: int) -> Split:
    """Of the groups that have rows on both sides, a fold's share is tested and the others are trained on."""
    earlier = np.unique(groups[split.is_training])
    later = np.unique(groups[split.is_test])
    order = np.random.default_rng(split.seed).permutation(groups.max() + 1)
    shared = np.intersect1d(earlier, later)
    shared = shared[np.argsort(order[shared])]
    n_splits = max(min(max(folds, _HOLDOUT_FOLDS), len(shared)), 2)
    tested = np.union1d(np.setdiff1d(later, earlier), shared[split.fold % n_splits :: n_splits])
    if np.isin(earlier, tested).all():
        tested = np.setdiff1d(later, earlier)
    elif len(tested) == 0:
        tested = shared
    is_tested = np.isin(groups, tested)
    is_training = split.is_training & ~is_tested
    is_test = split.is_test & is_tested
    if not is_training.any() or not is_test.any():
        raise UsageError(f"{table.name}: a test period has no group that can be left out of training. Lower --folds.")
    return replace(split, is_training=is_training, is_test=is_test)


def paired_halves(table: Table, split: Split, pairs: int) -> Iterator[Split]:
    """Divide the split's training rows into two halves, `pairs` times over. The test rows stay the same."""
    for half in make_splits(replace(_training_part(table, split), times=None), 2, pairs, split.seed):
        yield replace(half, is_training=_mask_over_all_rows(half.is_training, split), is_test=split.is_test)


def inner_splits(table: Table, split: Split) -> list[Split]:
    """Split the training rows in the way that the outer split was made. Raises UsageError if they are too few."""
    training = _training_part(table, split)
    folds = min(_INNER_FOLDS if training.rows <= _MAX_ROWS_FOR_INNER_FOLDS else 1, default_folds(training))
    return [
        replace(
            split,
            is_training=_mask_over_all_rows(part.is_training, split),
            is_test=_mask_over_all_rows(part.is_test, split),
        )
        for part in make_splits(training, folds, 1, split.seed)
    ]


def _training_part(table: Table, split: Split) -> Table:
    """The result serves only to be split further, since its features are still those of every row."""

    def renumbered(keys: Array | None) -> Array | None:
        return None if keys is None else np.unique(keys[split.is_training], return_inverse=True)[1]

    return replace(
        table,
        y=table.y[split.is_training],
        groups=renumbered(table.groups),
        times=renumbered(table.times),
        copies=renumbered(table.copies),
        given_tests=None,
    )


def _mask_over_all_rows(flags: Array, split: Split) -> Array:
    """Turn a mask over the training rows into a mask over all the table's rows."""
    mask = np.zeros_like(split.is_training)
    mask[split.is_training] = flags
    return mask


def number_test_blocks(table: Table, split: Split) -> Array:
    """Number the test rows by block. Rows of a group, or close in time, share a block: their errors correlate."""
    if table.groups is None and table.times is not None:
        return _even_blocks(table.times[split.is_test])
    units = np.flatnonzero(split.is_test) if table.units is None else table.units[split.is_test]
    return _even_blocks(np.random.default_rng(split.seed).permutation(units.max() + 1)[units])


def _even_blocks(keys: Array) -> Array:
    ranks = np.sort(keys).searchsorted(keys)
    return np.asarray(np.unique(ranks * _BLOCKS // len(keys), return_inverse=True)[1])


def hold_out(table: Table, split: Split) -> tuple[Array, Array]:
    """Divide the training rows into those to fit and those for early stopping, in the way that the test rows were."""
    random = np.random.default_rng([split.seed, split.repeat, split.fold])
    rows = random.permutation(np.flatnonzero(split.is_training))
    wanted = max(round(len(rows) * VALIDATION_SHARE), 1)
    keys = _order_of_holding_out(table, rows, random)
    validation = rows[:0] if keys is None else _rows_with_highest_keys(table, rows, keys[rows], wanted)
    if not len(validation):
        validation = _evenly_spaced_rows(table, rows, wanted)
    return np.setdiff1d(rows, validation), np.sort(validation)


def _rows_with_highest_keys(table: Table, rows: Array, keys: Array, wanted: int) -> Array:
    """Return about `wanted` rows, or none. Rows with one key stay together, and those with the lowest are fitted."""
    candidates = np.sort(keys[keys > keys.min()])
    if not len(candidates):
        return rows[:0]
    validation = rows[keys >= candidates[-min(wanted, len(candidates))]]
    if table.task.is_classification:
        # A class that only these rows have could not be scored, so its rows are fitted instead.
        fitted_classes = table.y[np.setdiff1d(rows, validation)]
        validation = validation[np.isin(table.y[validation], fitted_classes)]
    return np.asarray(validation)


def _evenly_spaced_rows(table: Table, shuffled_rows: Array, wanted: int) -> Array:
    """Return a systematic sample of the rows, which is stratified if the task is."""
    candidates = shuffled_rows
    if table.task.is_stratified:
        by_class = shuffled_rows[np.argsort(table.y[shuffled_rows], kind="stable")]
        candidates = by_class[1:][np.diff(table.y[by_class]) == 0]  # The first row of each class is always fitted.
    wanted = min(wanted, len(candidates))
    return np.asarray(candidates[((np.arange(wanted) + 0.5) * len(candidates) / wanted).astype(int)])


def _order_of_holding_out(table: Table, rows: Array, random: np.random.Generator) -> Array | None:
    """Return a key for every row, which the rows of a group or of a time share. The highest are held out."""
    units = table.units
    if units is None:
        return table.times
    shuffled = random.permutation(units.max() + 1)
    if table.times is not None:  # The groups that began last are most like those to come.
        first_times = np.full(len(shuffled), table.times.max())
        np.minimum.at(first_times, units[rows], table.times[rows])
        if table.groups is not None:  # Groups that began together come in random order.
            first_times = first_times * len(shuffled) + shuffled
        return np.asarray(first_times[units])
    if not table.task.is_stratified:
        return np.asarray(shuffled[units])
    # A group's quantile among the groups of its class keeps the held-out rows stratified.
    present, unit_of_row = np.unique(units[rows], return_inverse=True)
    by_class = pd.Series(shuffled[present]).groupby(_rarest_class_by_unit(unit_of_row, table.y[rows]))
    quantiles = np.zeros(len(shuffled))
    quantiles[present] = (by_class.rank() - 0.5) / by_class.transform("size")
    return np.asarray(quantiles[units])
