"""This module checks a Dataset, chooses its rows, and lays them out as a Table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import count
from harness.data.date_features import as_seconds, has_zone
from harness.data.options import DataOptions
from harness.data.table import ColumnFormat, Table, UserDataset, holds_numbers, kind_of, matrix_names, sorted_codes
from harness.data.value_types import plain_column, plain_dataset
from harness.plugin_api.specs import Dataset

from .given_splits import Masks, given_masks, mask_of, masks_within
from .given_test_set import check_test_set
from .target_coding import CodedTarget, code_target

_ROWS_PER_BLOCK = 16_384


@dataclass(frozen=True)
class FeatureArrays:
    """The features of some rows, in the fields that a Table has for them."""

    columns: list[str]
    is_categorical: Array
    numbers: Any
    codes: Array
    levels: list[Array]


def make_table(name: str, dataset: Dataset, options: DataOptions | None = None, seed: int = 0) -> Table:
    options = options or DataOptions()
    dataset = plain_dataset(dataset)
    size = _checked_row_count(dataset)
    y = _vector("y", dataset.y, size)
    weights = None if dataset.weights is None else _vector("weights", dataset.weights, size)
    groups = None if dataset.groups is None else _vector("groups", dataset.groups, size)
    times = None if dataset.times is None else _vector("times", dataset.times, size)
    all_weights = None if weights is None else _checked_weights(weights)

    notes: list[str] = []
    rows = _usable_rows(y, times, all_weights, notes)
    given = dataset.labels if isinstance(dataset, UserDataset) and dataset.labels is not None else y
    try:
        target = code_target(y.iloc[rows], given.iloc[rows], options.task or dataset.task, options.positive, notes)
    except UsageError as error:  # The rows that were left out may be the cause.
        raise UsageError(" ".join([str(error), *notes])) from None

    trainings, tests = given_masks(dataset.splits, size, rows)
    is_sampled = _sample_within_max_rows(target, tests, options.max_rows, seed, notes)
    if is_sampled is not None:
        rows = rows[is_sampled]
        target = replace(target, y=target.y[is_sampled])
        tests = masks_within(tests, is_sampled)
        trainings = masks_within(trainings, is_sampled)

    source_rows = None if len(rows) == size else rows
    features = feature_arrays(dataset.X, source_rows)
    group_numbers = None if groups is None else _numbered_groups(groups.iloc[rows], notes)
    table = Table(
        name,
        target.task,
        target.y,
        features.columns,
        features.is_categorical,
        features.numbers,
        features.codes,
        features.levels,
        notes=[*dataset.notes, *notes],
        warnings=list(dataset.warnings),
        weights=None if all_weights is None else all_weights[rows] / all_weights[rows].mean(),
        groups=group_numbers,
        times=None if times is None else _ranked_times(times.iloc[rows]),
        given_tests=tests,
        given_trainings=trainings,
        left_out=dataset.left_out if isinstance(dataset, UserDataset) else (),
        source_rows=source_rows,
        column_formats=_column_formats(dataset),
        labels=target.labels,
    )
    if tests:
        check_test_set(table, tests[0][0])
    return table


def _checked_row_count(dataset: Dataset) -> int:
    if np.ndim(dataset.X) != 2:
        raise UsageError("X must be a table with rows and columns.")
    size, width = np.shape(dataset.X)
    if width == 0:
        reasons = dataset.left_out_notes if isinstance(dataset, UserDataset) else ()
        raise UsageError(" ".join(["there is no column to learn from.", *reasons]))
    return int(size)


def _usable_rows(y: pd.Series, times: pd.Series | None, weights: Array | None, notes: list[str]) -> Array:
    unusable = {"without a target": y.isna().to_numpy()}
    if times is not None:
        unusable["without a time"] = times.isna().to_numpy()
    if weights is not None:
        unusable["with a weight of 0"] = weights == 0
    is_usable = np.ones(len(y), bool)
    for reason, is_lost in unusable.items():
        if lost := int(np.sum(is_usable & is_lost)):
            notes.append(f"Left out {count(lost, 'row')} {reason}.")
            is_usable &= ~is_lost
    return np.flatnonzero(is_usable)


def _sample_within_max_rows(
    target: CodedTarget, tests: Masks | None, max_rows: int | None, seed: int, notes: list[str]
) -> Array | None:
    """Return a mask of the rows to keep, or None to keep all. A single given test set stays whole."""
    is_exempt = np.zeros(len(target.y), bool)
    if tests and len(tests) == len(tests[0]) == 1:
        is_exempt = tests[0][0]
    candidates = np.flatnonzero(~is_exempt)
    if max_rows is None or len(candidates) <= max_rows:
        return None
    kind = "training rows" if is_exempt.any() else "rows"
    notes.append(f"Sampled {max_rows:,} of the {len(candidates):,} {kind}.")
    return np.asarray(sample_rows(target, candidates, max_rows, seed) | is_exempt)


def _column_formats(dataset: Dataset) -> Mapping[str, ColumnFormat]:
    """Of a Dataset that came ready, only dates and durations are turned into something else."""
    if isinstance(dataset, UserDataset) and dataset.column_formats:
        return dataset.column_formats
    if not isinstance(dataset.X, pd.DataFrame):
        return {}
    column_formats = {}
    for name, cells in dataset.X.items():
        column = plain_column(cells)
        if column.dtype.kind in "mM":
            column_formats[str(name)] = ColumnFormat(str(name), kind_of(column), has_zone=has_zone(column))
    return column_formats


def _vector(field: str, values: Any, size: int) -> pd.Series:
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


def sample_rows(target: CodedTarget | Table, candidates: Array, size: int, seed: int) -> Array:
    """Return a mask of `size` rows. The sample is stratified, and each class keeps a row if there is room."""
    rows = np.random.default_rng(seed).permutation(candidates)
    if target.task.is_stratified:
        rank_in_class = pd.Series(rows).groupby(target.y[rows]).cumcount().to_numpy()
        rows = rows[np.argsort(rank_in_class / np.bincount(target.y[rows])[target.y[rows]], kind="stable")]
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


def feature_arrays(X: Any, rows: Array | None) -> FeatureArrays:
    """Lay out these rows of X, or all of them if `rows` is None."""
    if scipy.sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
        return _matrix_arrays(X, rows)
    frame = pd.DataFrame(X)
    return _frame_arrays(frame, np.arange(len(frame)) if rows is None else rows)


def _matrix_arrays(X: Any, rows: Array | None) -> FeatureArrays:
    dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    if scipy.sparse.issparse(X):
        numbers = scipy.sparse.csr_matrix(X, dtype=dtype, copy=True)
        numbers.sum_duplicates()
        numbers.eliminate_zeros()  # XGBoost would tell a written zero from an omitted one.
    else:
        numbers = np.ascontiguousarray(X, dtype)
    if rows is not None:
        numbers = numbers[rows]
    size, width = numbers.shape
    return FeatureArrays(matrix_names(width), np.zeros(width, bool), numbers, np.empty((size, 0), np.int32), [])


def _frame_arrays(frame: pd.DataFrame, rows: Array) -> FeatureArrays:
    columns = [plain_column(column) for _, column in frame.items()]
    columns = [as_seconds(column) if column.dtype.kind in "mM" else column for column in columns]
    is_categorical = np.array([not holds_numbers(column) for column in columns], bool)
    numbers = _numeric_matrix([columns[position] for position in np.flatnonzero(~is_categorical)], rows)
    codes = np.empty((len(rows), is_categorical.sum()), np.int32)
    levels = []
    for index, position in enumerate(np.flatnonzero(is_categorical)):
        column_codes, column_levels = sorted_codes(columns[position].iloc[rows])
        codes[:, index] = column_codes + 1
        levels.append(column_levels)
    return FeatureArrays([str(name) for name in frame.columns], is_categorical, numbers, codes, levels)


def _numeric_matrix(columns: list[pd.Series], rows: Array) -> Array:
    fits_float32 = all(isinstance(column.dtype, np.dtype) and np.can_cast(column.dtype, "f4") for column in columns)
    dtype = np.float32 if fits_float32 else np.float64
    arrays = [
        column.to_numpy() if column.dtype == dtype else column.to_numpy(dtype, na_value=np.nan) for column in columns
    ]
    numbers = np.empty((len(rows), len(columns)), dtype)
    for start in range(0, len(rows), _ROWS_PER_BLOCK):  # A block of the result stays in the cache while it is filled.
        block = slice(start, start + _ROWS_PER_BLOCK)
        for position, array in enumerate(arrays):
            numbers[block, position] = array[rows[block]]
    return numbers
