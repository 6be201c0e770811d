"""What an estimator is shown of one split. Every coding is learned from the rows that it fits on.

Labels are 0..K−1, columns are called f0, f1, ..., and categories are small integers.
That sidesteps the ways in which libraries misread labels, names and categories.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.inputs import Inputs
from harness.core.wording import listing
from harness.plugin_api.specs import Handles

from .float32_range import LARGEST, Rescaling, SparseRescaling, learn_moves, learn_target_move
from .splits import Split, hold_out
from .table import Table

MAX_ONE_HOT_LEVELS = 64
MAX_DENSIFIED_BYTES = 2 << 30
_MAX_VALUES_TO_KEEP = 2_000_000
_WHY_MOVED = "so that no library takes its values for equal"


class Unsuitable(Exception):
    """The estimator can't be tried on this split, through no fault of its own."""


@dataclass(frozen=True)
class Encoder:
    """The codings learned from one set of rows."""

    handles: Handles
    is_categorical: Array
    keeps_sparse: bool
    moves: dict[int, Rescaling]
    fillings: Array  # what stands in for a missing number of each column; NaN if it stays missing
    is_empty: Array  # such a column becomes constant, even where missing values are welcome
    codings: list[_Coding]
    sparse_moves: SparseRescaling | None = None  # of a sparse table, in place of `moves`

    def apply(self, numbers: Any, codes: Array) -> Any:
        """Writes into `numbers`."""
        if scipy.sparse.issparse(numbers):
            if self.sparse_moves:
                numbers.data = self.sparse_moves.apply(numbers)
            numbers.data = np.clip(numbers.data, -LARGEST, LARGEST)
            if self.keeps_sparse and _takes_as_sparse(self.handles, numbers):
                return numbers
            numbers = numbers.toarray()
        for column, move in self.moves.items():
            numbers[:, column] = move.apply(numbers[:, column])
        np.clip(numbers, -2 * LARGEST, 2 * LARGEST, out=numbers)
        if not np.isnan(self.fillings).all():
            np.copyto(numbers, self.fillings, where=self.is_empty | np.isnan(numbers), casting="same_kind")
        if not self.codings:
            return numbers
        return (_with_categories if self.handles.categories else _with_one_hot)(self, numbers, codes)

    @property
    def widths(self) -> Array:
        """How many of the estimator's columns each of the table's becomes."""
        widths = np.ones(len(self.is_categorical), int)
        if not self.handles.categories:
            widths[self.is_categorical] = [coding.levels + coding.is_pooled for coding in self.codings]
        return widths


@dataclass(frozen=True)
class TargetCoding:
    classes: int  # in the table; 0 for regression
    trained_classes: Array  # the table's class for each label that the estimator sees
    move: Rescaling | None

    def restore(self, prediction: Array) -> Array:
        """Back in the table's terms: the target's own units, or a column for every class."""
        if not self.classes:
            return self.move.undo(prediction) if self.move else prediction
        probabilities = np.zeros((len(prediction), self.classes))
        probabilities[:, self.trained_classes] = prediction
        return probabilities

    def restore_answers(self, y: Array, prediction: Array) -> tuple[Array, Array]:
        """Targets and predictions as a library's metric gets them. Of two classes it may give only the second's."""
        y, prediction = np.array(y, np.float64), np.array(prediction, np.float64)
        if not self.classes:
            return self.restore(y), self.restore(prediction.reshape(-1))
        if prediction.ndim == 1:
            prediction = np.column_stack([1 - prediction, prediction])
        return self.trained_classes[y.astype(int)], self.restore(prediction)


@dataclass(frozen=True)
class Encoded:
    inputs: Inputs
    encoder: Encoder
    target: TargetCoding
    notes: list[str]


class Encodings:
    """Estimators that take the same kind of input share one encoding of a split. Of a large table only one is kept."""

    def __init__(self, table: Table, split: Split) -> None:
        self.table, self.split = table, split
        self._made: dict[tuple[Handles, bool, bool], Encoded] = {}

    def of(self, handles: Handles, with_validation: bool, may_shift_target: bool) -> Encoded:
        if (form := (handles, with_validation, may_shift_target)) not in self._made:
            if self.table.numbers.size + self.table.codes.size > _MAX_VALUES_TO_KEEP:
                self._made.clear()
            self._made[form] = encode(self.table, self.split, *form)
        return self._made[form]


def encode(
    table: Table, split: Split, handles: Handles, with_validation: bool, may_shift_target: bool = False
) -> Encoded:
    labelled = list(hold_out(table, split)) if with_validation else [np.flatnonzero(split.is_training)]
    notes: list[str] = []
    targets = [table.y[rows] for rows in labelled]
    classes, move = np.empty(0, int), None
    if table.task.is_classification:
        classes = np.flatnonzero(np.bincount(targets[0]))
        if len(classes) < 2:
            raise Unsuitable("the training rows of this split hold only one class")
        targets = [np.searchsorted(classes, y) for y in targets]
    elif (move := learn_target_move(targets[0], may_shift_target)) is not None:
        whom = "estimators whose loss depends on the error alone" if move.shift else "fitting"
        notes.append(f"The target was {move.description} for {whom}. Predictions and scores are in its own units.")
        targets = [move.apply(y) for y in targets]

    parts = [(table.numbers[rows], table.codes[rows]) for rows in (*labelled, np.flatnonzero(split.is_test))]
    encoder = _learn(table, *parts[0], handles, notes)
    *seen, test = (encoder.apply(*part) for part in parts)
    weights = [] if table.weights is None else [table.weights[rows] for rows in labelled]
    validation = (seen[1], targets[1], *weights[1:]) if with_validation else None
    trained_task = table.task.with_classes(table.task.classes[code] for code in classes)
    inputs = Inputs(seen[0], targets[0], validation, test, trained_task, *weights[:1])
    return Encoded(inputs, encoder, TargetCoding(len(table.task.classes), classes, move), notes)


def _learn(table: Table, numbers: Any, codes: Array, handles: Handles, notes: list[str]) -> Encoder:
    names, moves = np.array(table.columns, object), dict[int, Rescaling]()
    sparse_moves = SparseRescaling.learn(numbers) if table.is_sparse else None
    if sparse_moves:
        numbers = scipy.sparse.csr_matrix((sparse_moves.apply(numbers), numbers.indices, numbers.indptr), numbers.shape)
        notes.append(f"Rescaled or shifted {listing(names[sparse_moves.columns])} for every estimator, {_WHY_MOVED}.")
    if not table.is_sparse:
        moves = learn_moves(numbers)
    elif _takes_as_sparse(handles, table.numbers):
        # New rows may have missing values, though these have none.
        means = np.empty(0) if handles.missing else np.ravel(numbers.mean(axis=0)).clip(-LARGEST, LARGEST)
        return Encoder(handles, table.is_categorical, True, {}, means, np.zeros(len(means), bool), [], sparse_moves)
    elif (size := table.rows * len(table.columns) * table.numbers.dtype.itemsize) > MAX_DENSIFIED_BYTES:
        raise Unsuitable(f"it can't take this sparse matrix, which would need {size / 2**30:.1f} GiB dense")
    else:
        numbers = numbers.toarray().clip(-LARGEST, LARGEST)
    for name, move in zip(names[~table.is_categorical][list(moves)], moves.values(), strict=True):
        notes.append(f"{name} was {move.description} for every estimator, {_WHY_MOVED}.")

    is_present = ~np.isnan(numbers)
    is_empty = ~is_present.any(axis=0)
    fillings = np.where(is_empty, 0, np.nan if handles.missing else _means(numbers, is_present, moves))

    limit = handles.max_categories if handles.categories else MAX_ONE_HOT_LEVELS
    codings = [_learn_coding(own, len(levels), limit) for own, levels in zip(codes.T, table.levels, strict=True)]
    if pooled := ", ".join(names[table.is_categorical][[coding.is_pooled for coding in codings]]):
        notes.append(f"Rare levels of {pooled} were pooled for estimators that take {limit} levels at most.")
    if handles.categories and handles.missing_categories:
        codings = [coding.with_unseen_as_missing() for coding in codings]
    return Encoder(handles, table.is_categorical, False, moves, fillings, is_empty, codings, sparse_moves)


def _takes_as_sparse(handles: Handles, numbers: Any) -> bool:
    takes_missing = handles.missing and handles.sparse_missing
    return handles.sparse and (takes_missing or not np.isnan(numbers.data).any())


def _means(numbers: Array, is_present: Array, moves: dict[int, Rescaling]) -> Array:
    """Of each column as it will be once it is moved."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = numbers.sum(axis=0, dtype=np.float64, where=is_present)
    for column, move in moves.items():
        sums[column] = np.nansum(move.apply(numbers[:, column]))
    return np.asarray(sums / np.maximum(is_present.sum(axis=0), 1))


@dataclass(frozen=True)
class _Coding:
    """Missing is a level like any other. Those that training did not see, or that are pooled, share the last."""

    new_codes: Array
    levels: int  # with a code of their own
    is_pooled: bool
    has_last: bool = True

    def with_unseen_as_missing(self) -> _Coding:
        if self.is_pooled:
            return self
        return _Coding(np.where(self.new_codes < self.levels, self.new_codes, -1), self.levels, False, False)


def _learn_coding(training_codes: Array, levels: int, limit: int | None) -> _Coding:
    counts = np.bincount(training_codes, minlength=levels + 2)  # missing, the levels, and one for new rows' others
    kept = np.flatnonzero(counts)
    is_pooled = limit is not None and len(kept) > limit
    if limit is not None and is_pooled:
        kept = np.sort(np.argsort(-counts, kind="stable")[: limit - 1])
    new_codes = np.full(len(counts), len(kept))
    new_codes[kept] = np.arange(len(kept))
    return _Coding(new_codes, len(kept), is_pooled)


@functools.lru_cache(maxsize=256)
def _dtype_of(levels: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(np.arange(levels))


def _with_categories(encoder: Encoder, numbers: Array, codes: Array) -> pd.DataFrame:
    numeric = iter(numbers.T)
    categorical = (
        pd.Categorical.from_codes(
            coding.new_codes[column], dtype=_dtype_of(coding.levels + coding.has_last), validate=False
        )
        for column, coding in zip(codes.T, encoder.codings, strict=True)
    )
    columns = {f"f{i}": next(categorical if flag else numeric) for i, flag in enumerate(encoder.is_categorical)}
    return pd.DataFrame(columns, copy=False)


def _with_one_hot(encoder: Encoder, numbers: Array, codes: Array) -> Array:
    widths = encoder.widths
    starts = np.cumsum(widths) - widths
    matrix = np.zeros((len(numbers), widths.sum()), numbers.dtype)
    matrix[:, starts[~encoder.is_categorical]] = numbers
    for start, column, coding in zip(starts[encoder.is_categorical], codes.T, encoder.codings, strict=True):
        new = coding.new_codes[column]
        rows = np.flatnonzero(new < coding.levels + coding.is_pooled)
        matrix[rows, start + new[rows]] = 1
    return matrix
