"""Checking a Dataset, choosing its rows, and laying them out as a Table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import count, listing
from harness.data.inference.dates import as_seconds, has_zone
from harness.data.options import DataOptions
from harness.data.table import Reading, Table, UserDataset, holds_numbers, kind_of, matrix_names, sorted_codes
from harness.data.value_types import plain_column, plain_dataset
from harness.plugin_api.specs import Dataset

from .given_splits import given_masks, mask_of
from .targets import Target, code_target

_ROWS_PER_BLOCK = 16_384
_FEW_LEVELS = 50


def make_table(name: str, dataset: Dataset, options: DataOptions | None = None, seed: int = 0) -> Table:
    options, notes, warnings = options or DataOptions(), list(dataset.notes), list(dataset.warnings)
    dataset = plain_dataset(dataset)
    if np.ndim(dataset.X) != 2:
        raise UsageError("X must be a table with rows and columns.")
    size, width = np.shape(dataset.X)
    if width == 0:
        raise UsageError(
            " ".join(["there is no column to learn from.", *(note for note in notes if "Left out" in note)])
        )
    y, weights, groups, times = (_vector(dataset, field, size) for field in ("y", "weights", "groups", "times"))
    assert y is not None

    all_weights = None if weights is None else _checked_weights(weights)
    usable = np.ones(size, bool)
    for reason, flags in {
        "without a target": y.isna(),
        "without a time": None if times is None else times.isna(),
        "with a weight of 0": None if all_weights is None else all_weights == 0,
    }.items():
        if flags is not None and (lost := int(np.sum(usable & flags))):
            notes.append(f"Left out {count(lost, 'row')} {reason}.")
            usable &= ~np.asarray(flags)
    rows = np.flatnonzero(usable)
    given = dataset.labels if isinstance(dataset, UserDataset) and dataset.labels is not None else y
    try:
        target = code_target(y.iloc[rows], given.iloc[rows], options.task or dataset.task, options.positive, notes)
    except UsageError as error:
        raise UsageError(" ".join([str(error), *notes[len(dataset.notes) :]])) from None
    trainings, tests = given_masks(dataset.splits, size, rows)
    is_exempt = tests[0][0] if tests and len(tests) == len(tests[0]) == 1 else np.zeros(len(rows), bool)
    if options.max_rows is not None and (available := int(np.sum(~is_exempt))) > options.max_rows:
        kept = sample_rows(target, np.flatnonzero(~is_exempt), options.max_rows, seed) | is_exempt
        notes.append(f"Sampled {options.max_rows:,} of the {available:,} {'training ' if is_exempt.any() else ''}rows.")
        rows, target = rows[kept], replace(target, y=target.y[kept])
        tests = tests and [[test[kept] for test in folds] for folds in tests]
        trainings = trainings and [[training[kept] for training in folds] for folds in trainings]

    own_weights = None if all_weights is None else all_weights[rows]
    source_rows = None if len(rows) == size else rows
    table = Table(
        name,
        target.task,
        target.y,
        *lay_out(dataset.X, source_rows),
        notes,
        warnings,
        weights=None if own_weights is None else own_weights / own_weights.mean(),
        groups=None if groups is None else _numbered_groups(groups.iloc[rows], notes),
        times=None if times is None else _ranked_times(times.iloc[rows]),
        given_tests=tests,
        given_trainings=trainings,
        left_out=dataset.left_out if isinstance(dataset, UserDataset) else (),
        source_rows=source_rows,
        readings=_readings(dataset),
        labels=target.labels,
    )
    if tests:
        _check_test_set(table, tests[0][0])
    return table


def _readings(dataset: Dataset) -> Mapping[str, Reading]:
    """Of a Dataset that came ready, only dates and durations are turned into something else."""
    if isinstance(dataset, UserDataset) and dataset.readings:
        return dataset.readings
    readings = {}
    for name, cells in dataset.X.items() if isinstance(dataset.X, pd.DataFrame) else ():
        if (column := plain_column(cells)).dtype.kind in "mM":
            readings[str(name)] = Reading(str(name), kind_of(column), has_zone=has_zone(column))
    return readings


def _vector(dataset: Dataset, field: str, size: int) -> pd.Series | None:
    if (values := getattr(dataset, field)) is None and field != "y":
        return None
    if np.ndim(values) != 1 or len(values) != size:
        raise UsageError(f"{field} must hold one value for each of the {size:,} rows of X.")
    return pd.Series(values)


def _checked_weights(weights: pd.Series) -> Array:
    values = pd.to_numeric(weights.astype(object), errors="coerce") if not holds_numbers(weights) else weights
    numbers: Array = values.to_numpy(np.float64, na_value=np.nan)
    if not (valid := np.isfinite(numbers) & (numbers >= 0)).all():
        row = int(valid.argmin())
        raise UsageError(f"weights must be numbers from 0 up, but data row {row + 1:,} has {weights.iloc[row]}.")
    return numbers


def sample_rows(target: Target | Table, candidates: Array, size: int, seed: int) -> Array:
    """A mask of `size` rows in step with the classes, of which each keeps a row if there is room."""
    rows = np.random.default_rng(seed).permutation(candidates)
    if target.task.is_stratified:
        place = pd.Series(rows).groupby(target.y[rows]).cumcount().to_numpy()
        rows = rows[np.argsort(place / np.bincount(target.y[rows])[target.y[rows]], kind="stable")]
    return mask_of(rows[:size], len(target.y))


def _numbered_groups(groups: pd.Series, notes: list[str]) -> Array:
    codes = sorted_codes(groups)[0]
    if alone := int(np.sum(codes < 0)):
        notes.append(f"Made a group of its own for each of {count(alone, 'row')} without one.")
        codes[codes < 0] = codes.max() + 1 + np.arange(alone)
    return codes


def _ranked_times(times: pd.Series) -> Array:
    if times.dtype.kind not in "mM" and not holds_numbers(times):
        raise UsageError(f"--time needs dates or numbers, but {times.name or 'times'} holds {str(times.iloc[0])!r}.")
    return np.asarray(pd.factorize(times, sort=True)[0])


def _check_test_set(table: Table, is_test: Array) -> None:
    if is_test.all() or not is_test.any():
        raise UsageError(f"the {'training' if is_test.all() else 'test'} set has no row with a target.")
    if table.task.is_classification and len(new := np.setdiff1d(table.y[is_test], table.y[~is_test])):
        labels = listing(repr(table.task.classes[code]) for code in new)
        if np.isin(table.y[is_test], new).mean() > 0.2:
            raise UsageError(f"the test set has classes that training lacks: {labels}. Spell the labels alike in both.")
        table.warnings.append(f"The test set has classes that training lacks: {labels}.")
    for name, codes in zip(np.array(table.columns)[table.is_categorical], table.codes.T, strict=True):
        known = np.unique(codes[~is_test])
        if len(known) <= _FEW_LEVELS and (unseen := 1 - np.isin(codes[is_test], known).mean()) > 0.5:
            table.warnings.append(f"In {unseen:.0%} of the test set, {name} has a value that training lacks.")
    if table.groups is not None and (shared := len(np.intersect1d(table.groups[is_test], table.groups[~is_test]))):
        table.warnings.append(f"The test set shares {count(shared, 'group')} with training.")
    if table.times is not None and table.times[is_test].min() < table.times[~is_test].max():
        table.warnings.append("Some of the test set is earlier than some of the training rows.")


def lay_out(X: Any, rows: Array | None) -> tuple[list[str], Array, Any, Array, list[Array]]:
    """A Table's columns, is_categorical, numbers, codes and levels."""
    if scipy.sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
        dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
        if scipy.sparse.issparse(X):
            numbers = scipy.sparse.csr_matrix(X, dtype=dtype, copy=True)
            numbers.sum_duplicates()
            numbers.eliminate_zeros()  # XGBoost would tell a written zero from an omitted one.
        else:
            numbers = np.ascontiguousarray(X, dtype)
        numbers = numbers if rows is None else numbers[rows]
        size, width = numbers.shape
        return matrix_names(width), np.zeros(width, bool), numbers, np.empty((size, 0), np.int32), []

    frame = pd.DataFrame(X)
    columns = [plain_column(column) for _, column in frame.items()]
    columns = [as_seconds(column) if column.dtype.kind in "mM" else column for column in columns]
    is_categorical = np.array([not holds_numbers(column) for column in columns], bool)
    numeric = [column for column, flag in zip(columns, is_categorical, strict=True) if not flag]
    narrow = all(isinstance(column.dtype, np.dtype) and np.can_cast(column.dtype, "f4") for column in numeric)
    rows, dtype = np.arange(len(frame)) if rows is None else rows, np.float32 if narrow else np.float64
    numbers, codes = np.empty((len(rows), len(numeric)), dtype), np.empty((len(rows), is_categorical.sum()), np.int32)
    arrays = [
        column.to_numpy() if column.dtype == dtype else column.to_numpy(dtype, na_value=np.nan) for column in numeric
    ]
    for start in range(0, len(rows), _ROWS_PER_BLOCK):  # a block of the result stays in the cache while it is filled
        for position, array in enumerate(arrays):
            numbers[start : start + _ROWS_PER_BLOCK, position] = array[rows[start : start + _ROWS_PER_BLOCK]]
    levels = []
    for position, at in enumerate(np.flatnonzero(is_categorical)):
        own_codes, own_levels = sorted_codes(columns[at].iloc[rows])
        codes[:, position] = own_codes + 1
        levels.append(own_levels)
    return [str(name) for name in frame.columns], is_categorical, numbers, codes, levels
