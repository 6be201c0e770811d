"""Which rows train, which decide when to stop, and which test."""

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
FEWEST_SPLITS_TO_SHOW_LUCK = 3  # of a seed, which no number of test rows averages out
_HOLDOUT_FOLDS = 5  # a single split is the first of five folds
_MIN_ROWS = 10
_INNER_FOLDS, _MAX_ROWS_FOR_INNER_FOLDS = 3, 5000
_BLOCKS = 10
_MANY_GROUPS = 2000  # So many even out in size by themselves, and can be dealt out as if they were rows.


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
    """More rows make one score steadier and each fit dearer."""
    if table.given_tests:
        return len(table.given_tests[0])
    folds = 5 if table.rows <= 20_000 else FEWEST_SPLITS_TO_SHOW_LUCK
    if table.units is not None:
        folds = min(folds, int(table.units.max()) + 1)
    if table.times is not None:
        folds = min(folds, int(table.times.max()))
    return max(folds, 1)


def describe_splits(table: Table, folds: int, repeats: int) -> str:
    if table.given_tests:
        given = table.given_tests[0]
        how = (
            f"a given test set of {count(given[0].sum(), 'row')}"
            if len(given) == 1
            else f"{folds} of its own {len(given)} folds"
        )
    elif table.times is not None:
        how = f"{count(folds, 'test period')}, each trained on the time before it"
        if table.groups is not None:
            how += ", with no group on both sides"
    else:
        how = f"{folds} folds" if folds > 1 else "one 80/20 split"
        how += (
            f" that keep{'s' * (folds == 1)} {table.groups.max() + 1:,} groups whole"
            if table.groups is not None
            else ""
        )
    return how + f", {repeats} times" * (repeats > 1)


def make_splits(table: Table, folds: int, repeats: int, seed: int) -> Iterator[Split]:
    if table.given_tests:
        if folds > len(table.given_tests[0]) or repeats > len(table.given_tests):
            have = f"{count(len(table.given_tests[0]), 'fold')} and {count(len(table.given_tests), 'repeat')}"
            raise UsageError(f"{table.name}: its given splits have {have}. Lower --folds or --repeats to that.")
        for repeat, fold in np.ndindex(repeats, folds):
            is_test = table.given_tests[repeat][fold]
            is_training = table.given_trainings[repeat][fold] if table.given_trainings else ~is_test
            yield Split(repeat, fold, seed, is_training, is_test)
        return
    parts = _HOLDOUT_FOLDS if folds == 1 else folds
    if table.rows < max(_MIN_ROWS, 2 * parts) or (table.task.is_stratified and np.bincount(table.y).max() < parts):
        raise UsageError(f"{table.name}: {table.rows} rows are too few for {parts} folds. Lower --folds or add rows.")
    if table.times is None:
        splits = _shuffled(table, folds, parts, repeats, seed)
    else:
        splits = _by_time(table, table.times, folds, repeats, seed)
    for split in splits:
        yield _without_copies_of_test_rows(table, split)


def _without_copies_of_test_rows(table: Table, split: Split) -> Split:
    """A copy in another group, or of an earlier time, can't change sides. So it is not trained on."""
    if table.copies is None:
        return split
    is_training = split.is_training & ~np.isin(table.copies, table.copies[split.is_test])
    if not is_training.any():
        raise UsageError(f"{table.name}: every training row of a split is a copy of one of its test rows.")
    return replace(split, is_training=is_training)


def _shuffled(table: Table, folds: int, parts: int, repeats: int, seed: int) -> Iterator[Split]:
    if table.units is not None and folds == 1:
        parts = min(parts, max(int(table.units.max()) + 1, 2))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a rare class: the plan notes it
        tests = list(_shuffled_tests(table, parts, repeats, seed))
    for index, test in enumerate(tests):
        repeat, fold = divmod(index, parts)
        if fold < folds:
            is_test = np.zeros(table.rows, bool)
            is_test[test] = True
            yield Split(repeat, fold, seed, ~is_test, is_test)


def _shuffled_tests(table: Table, parts: int, repeats: int, seed: int) -> Iterator[Array]:
    """scikit-learn's folds, stratified for classification."""
    units = table.units
    if units is None:
        yield from _tests_of_rows(table.y, table.task.is_stratified, parts, repeats, seed)
        return
    if (groups := int(units.max()) + 1) < parts:
        raise UsageError(
            f"{table.name}: {count(groups, 'group')} can't fill {parts} folds. Lower --folds, or group otherwise."
        )
    strata = _rarest_class_of_each(units, table.y) if table.task.is_stratified else np.zeros(groups, int)
    if (table.groups is None or groups > _MANY_GROUPS) and np.bincount(strata).max() >= parts:
        for test in _tests_of_rows(strata, table.task.is_stratified, parts, repeats, seed):
            yield np.flatnonzero(np.isin(units, test))
        return
    # With few groups, stratifying can leave a fold empty.
    kind = StratifiedGroupKFold if table.task.is_stratified and groups >= 4 * parts else GroupKFold
    random = np.random.RandomState(seed)
    for _ in range(repeats):
        shuffled = random.permutation(groups)[units]
        yield from (
            test for _, test in kind(parts, shuffle=True, random_state=random).split(table.y, table.y, shuffled)
        )


def _tests_of_rows(y: Array, is_stratified: bool, parts: int, repeats: int, seed: int) -> Iterator[Array]:
    kind = RepeatedStratifiedKFold if is_stratified else RepeatedKFold
    for _, test in kind(n_splits=parts, n_repeats=repeats, random_state=seed).split(y, y):
        yield test


def _rarest_class_of_each(units: Array, y: Array) -> Array:
    rarest_first = np.argsort(np.bincount(y)[y], kind="stable")
    return np.asarray(y[rarest_first][np.unique(units[rarest_first], return_index=True)[1]])


def _by_time(table: Table, times: Array, folds: int, repeats: int, seed: int) -> Iterator[Split]:
    """The test periods share the later half of the rows, or the last fifth if there is one. No moment is divided."""
    if repeats > 1:
        raise UsageError(f"{table.name}: the order of --time can't be shuffled again, so it takes no --repeats.")
    if (moments := int(times.max()) + 1) <= folds:
        raise UsageError(
            f"{table.name}: {count(moments, 'distinct time')} can't make {count(folds, 'test period')}. Lower --folds."
        )
    shares = np.linspace(0.5, 1, folds + 1)[:-1] if folds > 1 else np.array([1 - 1 / _HOLDOUT_FOLDS])
    starts, steps = np.sort(times)[(shares * len(times)).astype(int)], np.arange(folds)
    # Where many rows share a moment, the starts are moved apart so that no period is empty.
    starts = np.maximum.accumulate(starts - steps).clip(1, moments - folds) + steps
    for fold, (start, stop) in enumerate(zip(starts, [*starts[1:], moments], strict=True)):
        is_training, is_test = times < start, (start <= times) & (times < stop)
        if table.groups is not None:
            is_training, is_test = _with_groups_apart(
                table, table.groups, Split(0, fold, seed, is_training, is_test), folds
            )
        yield Split(0, fold, seed, is_training, is_test)


def _with_groups_apart(table: Table, groups: Array, split: Split, folds: int) -> tuple[Array, Array]:
    """Of the groups that have rows on both sides, a fold's share is tested and the others are trained on."""
    earlier, later = np.unique(groups[split.is_training]), np.unique(groups[split.is_test])
    order = np.random.default_rng(split.seed).permutation(groups.max() + 1)
    shared = np.intersect1d(earlier, later)
    shared = shared[np.argsort(order[shared])]
    parts = max(min(max(folds, _HOLDOUT_FOLDS), len(shared)), 2)
    tested = np.union1d(np.setdiff1d(later, earlier), shared[split.fold % parts :: parts])
    if np.isin(earlier, tested).all():
        tested = np.setdiff1d(later, earlier)
    elif len(tested) == 0:
        tested = shared
    is_tested = np.isin(groups, tested)
    is_training, is_test = split.is_training & ~is_tested, split.is_test & is_tested
    if not is_training.any() or not is_test.any():
        raise UsageError(f"{table.name}: a test period has no group that can be left out of training. Lower --folds.")
    return is_training, is_test


def paired_halves(table: Table, split: Split, pairs: int) -> Iterator[Split]:
    """The split's training rows, divided again and again into two halves. The test rows stay the same."""
    for half in make_splits(replace(_training_part(table, split), times=None), 2, pairs, split.seed):
        yield replace(half, is_training=_among_all(half.is_training, split), is_test=split.is_test)


def inner_splits(table: Table, split: Split) -> list[Split]:
    """Splits of the training rows alone, made in the way that the outer ones were. Raises UsageError for too few."""
    training = _training_part(table, split)
    folds = min(_INNER_FOLDS if training.rows <= _MAX_ROWS_FOR_INNER_FOLDS else 1, default_folds(training))
    return [
        replace(split, is_training=_among_all(part.is_training, split), is_test=_among_all(part.is_test, split))
        for part in make_splits(training, folds, 1, split.seed)
    ]


def _training_part(table: Table, split: Split) -> Table:
    """Only to be split further: its features are still those of every row."""
    groups, times, copies = (
        None if keys is None else np.unique(keys[split.is_training], return_inverse=True)[1]
        for keys in (table.groups, table.times, table.copies)
    )
    return replace(table, y=table.y[split.is_training], groups=groups, times=times, copies=copies, given_tests=None)


def _among_all(flags: Array, split: Split) -> Array:
    """From a flag for each training row to one for each row."""
    mask = np.zeros_like(split.is_training)
    mask[split.is_training] = flags
    return mask


def blocks_of_test(table: Table, split: Split) -> Array:
    """A number for each test row. Rows of one group, or close in time, share it, since their errors go together."""
    if table.groups is None and table.times is not None:
        return _even_blocks(table.times[split.is_test])
    units = np.flatnonzero(split.is_test) if table.units is None else table.units[split.is_test]
    return _even_blocks(np.random.default_rng(split.seed).permutation(units.max() + 1)[units])


def _even_blocks(keys: Array) -> Array:
    places = np.sort(keys).searchsorted(keys)
    return np.asarray(np.unique(places * _BLOCKS // len(keys), return_inverse=True)[1])


def hold_out(table: Table, split: Split) -> tuple[Array, Array]:
    """Divide the training rows into those to fit and those for early stopping, in the way that the test rows were."""
    random = np.random.default_rng([split.seed, split.repeat, split.fold])
    rows = random.permutation(np.flatnonzero(split.is_training))
    wanted = max(round(len(rows) * VALIDATION_SHARE), 1)
    keys = _order_of_holding_out(table, rows, random)
    if keys is not None and len(later := np.sort(keys[rows][keys[rows] > keys[rows].min()])):
        validation = rows[keys[rows] >= later[-min(wanted, len(later))]]
        if (
            table.task.is_classification
        ):  # a class that only these rows have could not be scored, so it is fitted instead
            validation = validation[np.isin(table.y[validation], table.y[np.setdiff1d(rows, validation)])]
        if len(validation):
            return np.setdiff1d(rows, validation), np.sort(validation)
    spare = rows
    if table.task.is_stratified:
        rows = rows[np.argsort(table.y[rows], kind="stable")]
        spare = rows[1:][np.diff(table.y[rows]) == 0]  # the first row of each class always stays
    wanted = min(wanted, len(spare))
    validation = spare[((np.arange(wanted) + 0.5) * len(spare) / wanted).astype(int)]
    return np.setdiff1d(rows, validation), np.sort(validation)


def _order_of_holding_out(table: Table, rows: Array, random: np.random.Generator) -> Array | None:
    """A key for every row, which the rows of a group or a moment share. The highest are held out."""
    units = table.units
    if units is None:
        return table.times
    shuffled = random.permutation(units.max() + 1)
    if table.times is not None:  # The groups that began last are most like those to come.
        first_times = np.full(len(shuffled), table.times.max())
        np.minimum.at(first_times, units[rows], table.times[rows])
        return np.asarray((first_times if table.groups is None else first_times * len(shuffled) + shuffled)[units])
    if not table.task.is_stratified:
        return np.asarray(shuffled[units])
    # A group's place among those of its class keeps the held-out rows in step with the classes.
    present, own = np.unique(units[rows], return_inverse=True)
    by_class = pd.Series(shuffled[present]).groupby(_rarest_class_of_each(own, table.y[rows]))
    places = np.zeros(len(shuffled))
    places[present] = (by_class.rank() - 0.5) / by_class.transform("size")
    return np.asarray(places[units])
