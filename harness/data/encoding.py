"""What an estimator is shown of one split. Every coding is learned from the rows that it fits on.

Labels are 0..K−1, columns are called f0, f1, ..., and categories are small integers.
That sidesteps the ways in which libraries misread labels, names and categories.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..specs import Handles
from ..workers.messages import Inputs
from .ranges import LARGEST, Move, learn_moves
from .splits import Split, hold_out
from .table import Array, Table

MAX_ONE_HOT_LEVELS = 64
MAX_DENSIFIED_BYTES = 2 << 30


class Unsuitable(Exception):
    """The estimator can't be tried on this split, through no fault of its own."""


@dataclass(frozen=True)
class Encoded:
    inputs: Inputs
    trained_classes: Array  # the table's class for each label that the estimator sees; empty for regression
    target_move: Move | None
    notes: list[str]


def encode(table: Table, split: Split, handles: Handles, with_validation: bool) -> Encoded:
    labelled = list(hold_out(table, split)) if with_validation else [np.flatnonzero(split.is_training)]
    notes: list[str] = []
    targets = [table.y[rows] for rows in labelled]
    classes, move = np.empty(0, int), None
    if table.task != "regression":
        classes = np.flatnonzero(np.bincount(targets[0]))
        if len(classes) < 2:
            raise Unsuitable("the training rows of this split hold only one class")
        targets = [np.searchsorted(classes, y) for y in targets]
    elif (move := learn_moves(targets[0][:, np.newaxis]).get(0)) is not None:
        notes.append(f"The target was {move.description} for every estimator, so that float32 keeps its values.")
        targets = [move.apply(y) for y in targets]

    *seen, test = _features(table, [*labelled, np.flatnonzero(split.is_test)], handles, notes)
    weights = [] if table.weights is None else [table.weights[rows] for rows in labelled]
    validation = (seen[1], targets[1], *weights[1:]) if with_validation else None
    return Encoded(Inputs(seen[0], targets[0], validation, test, len(classes), *weights[:1]), classes, move, notes)


def _features(table: Table, parts: list[Array], handles: Handles, notes: list[str]) -> list[Any]:
    """One matrix for each part of the rows. The first is the one to learn from."""
    numbers, names = [table.numbers[rows] for rows in parts], np.array(table.columns, object)
    if table.is_sparse:
        for matrix in numbers:
            matrix.data = np.clip(matrix.data, -LARGEST, LARGEST)
        if handles.sparse and (handles.missing or not np.isnan(table.numbers.data).any()):
            return numbers
        if (size := table.rows * len(table.columns) * table.numbers.dtype.itemsize) > MAX_DENSIFIED_BYTES:
            raise Unsuitable(f"it can't take this sparse matrix, which would need {size / 2**30:.1f} GiB dense")
        numbers = [matrix.toarray() for matrix in numbers]
    else:
        _move_into_range(numbers, names[~table.is_categorical], notes)
    _fill_missing(numbers, handles.missing)
    if not table.is_categorical.any():
        return numbers

    limit = handles.max_categories if handles.categories else MAX_ONE_HOT_LEVELS
    codings = [_learn_coding(column[parts[0]], int(column.max()), limit) for column in table.codes.T]
    if pooled := ", ".join(names[table.is_categorical][[coding.is_pooled for coding in codings]]):
        notes.append(f"Rare levels of {pooled} were pooled for estimators that take {limit} levels at most.")
    if handles.categories and handles.missing_categories:
        codings = [coding.with_unseen_as_missing() for coding in codings]
    assemble = _with_categories if handles.categories else _with_one_hot
    return [assemble(table, own, table.codes[rows], codings) for own, rows in zip(numbers, parts, strict=True)]


def _move_into_range(numbers: list[Array], names: Array, notes: list[str]) -> None:
    for column, move in learn_moves(numbers[0]).items():
        notes.append(f"{names[column]} was {move.description} for every estimator, so that float32 keeps its values.")
        for matrix in numbers:
            matrix[:, column] = move.apply(matrix[:, column])
    for matrix in numbers[1:]:
        np.clip(matrix, -2 * LARGEST, 2 * LARGEST, out=matrix)


def _fill_missing(numbers: list[Array], keep_missing: bool) -> None:
    """A column that training never saw a value of becomes constant, even where missing values are welcome."""
    missing = [np.isnan(matrix) for matrix in numbers]
    if not any(mask.any() for mask in missing):
        return
    counts = (~missing[0]).sum(axis=0)
    means = np.nansum(numbers[0], axis=0, dtype=np.float64) / np.maximum(counts, 1)
    for matrix, mask in zip(numbers, missing, strict=True):
        np.copyto(matrix, means, where=(counts == 0) | (mask & (not keep_missing)), casting="same_kind")


@dataclass(frozen=True)
class _Coding:
    """Missing is a level like any other. Those that training did not see, or that are pooled, share the last."""

    new_codes: Array
    levels: int  # with a code of their own
    is_pooled: bool
    has_last: bool = True

    def with_unseen_as_missing(self) -> "_Coding":
        if self.is_pooled:
            return self
        return _Coding(np.where(self.new_codes < self.levels, self.new_codes, -1), self.levels, False, False)


def _learn_coding(training_codes: Array, highest: int, limit: int | None) -> _Coding:
    counts = np.bincount(training_codes, minlength=highest + 1)
    kept = np.flatnonzero(counts)
    is_pooled = limit is not None and len(kept) > limit
    if limit is not None and is_pooled:
        kept = np.sort(np.argsort(-counts, kind="stable")[: limit - 1])
    new_codes = np.full(highest + 1, len(kept))
    new_codes[kept] = np.arange(len(kept))
    return _Coding(new_codes, len(kept), is_pooled)


@functools.lru_cache(maxsize=256)
def _dtype_of(levels: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(np.arange(levels))


def _with_categories(table: Table, numbers: Array, codes: Array, codings: list[_Coding]) -> pd.DataFrame:
    numeric = iter(numbers.T)
    categorical = (
        pd.Categorical.from_codes(
            coding.new_codes[column], dtype=_dtype_of(coding.levels + coding.has_last), validate=False
        )
        for column, coding in zip(codes.T, codings, strict=True)
    )
    columns = {f"f{i}": next(categorical if flag else numeric) for i, flag in enumerate(table.is_categorical)}
    return pd.DataFrame(columns, copy=False)


def _with_one_hot(table: Table, numbers: Array, codes: Array, codings: list[_Coding]) -> Array:
    widths = np.ones(len(table.columns), int)
    widths[table.is_categorical] = [coding.levels + coding.is_pooled for coding in codings]
    starts = np.cumsum(widths) - widths
    matrix = np.zeros((len(numbers), widths.sum()), numbers.dtype)
    matrix[:, starts[~table.is_categorical]] = numbers
    for start, column, coding in zip(starts[table.is_categorical], codes.T, codings, strict=True):
        new = coding.new_codes[column]
        rows = np.flatnonzero(new < coding.levels + coding.is_pooled)
        matrix[rows, start + new[rows]] = 1
    return matrix
