"""This module encodes one split for an estimator. Every coding is learned from the rows that the estimator fits on.

Labels are 0..K−1, columns are called f0, f1, ..., and categories are small integers.
That sidesteps the ways in which libraries misread labels, names and categories.
"""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.inputs import Inputs
from harness.core.wording import listing
from harness.plugin_api.specs import Handles

from .float32_range import LARGEST, Rescaling, SparseRescaling, learn_rescalings, learn_target_rescaling
from .splits import Split, hold_out
from .table import Table

MAX_ONE_HOT_LEVELS = 64
MAX_DENSIFIED_BYTES = 2 << 30
_MAX_VALUES_TO_KEEP = 2_000_000
_WHY_RESCALED = "so that no library takes its values for equal"


class Unsuitable(Exception):
    """The estimator can't be tried on this split, through no fault of its own."""


@dataclass(frozen=True)
class Encoder:
    """It holds the codings that were learned from one set of rows, and applies them to any rows."""

    handles: Handles
    is_categorical: Array
    keeps_sparse: bool
    rescalings: dict[int, Rescaling]
    imputed_values: Array  # Each stands in for a column's missing numbers. With NaN, they stay missing.
    is_empty: Array  # An empty column becomes constant, even for an estimator that takes missing values.
    codings: list[_CategoryCoding]
    sparse_rescaling: SparseRescaling | None = None  # A sparse table has this in place of `rescalings`.

    def apply(self, numbers: Any, codes: Array) -> Any:
        """Return the rows as the estimator takes them. This overwrites `numbers`."""
        if scipy.sparse.issparse(numbers):
            if self.sparse_rescaling:
                numbers.data = self.sparse_rescaling.apply(numbers)
            numbers.data = np.clip(numbers.data, -LARGEST, LARGEST)
            if self.keeps_sparse and _takes_as_sparse(self.handles, numbers):
                return numbers
            numbers = numbers.toarray()
        for column, rescaling in self.rescalings.items():
            numbers[:, column] = rescaling.apply(numbers[:, column])
        np.clip(numbers, -2 * LARGEST, 2 * LARGEST, out=numbers)
        if not np.isnan(self.imputed_values).all():
            np.copyto(numbers, self.imputed_values, where=self.is_empty | np.isnan(numbers), casting="same_kind")
        if not self.codings:
            return numbers
        if self.handles.categories:
            return _with_categories(self, numbers, codes)
        return _with_one_hot(self, numbers, codes)

    @property
    def widths(self) -> Array:
        """How many of the estimator's columns each of the table's becomes."""
        widths = np.ones(len(self.is_categorical), int)
        if not self.handles.categories:
            widths[self.is_categorical] = [coding.levels + coding.is_pooled for coding in self.codings]
        return widths


@dataclass(frozen=True)
class TargetCoding:
    classes: int  # The table has this many classes, and 0 for regression.
    trained_classes: Array  # This is the table's class for each label that the estimator sees.
    rescaling: Rescaling | None

    def apply(self, y: Array) -> Array:
        """Return the table's target as the estimator sees it."""
        if self.classes:
            return np.searchsorted(self.trained_classes, y)
        return self.rescaling.apply(y) if self.rescaling else y

    def restore(self, prediction: Array) -> Array:
        """Return a prediction in the table's terms: in the target's units, or with a column for every class."""
        if not self.classes:
            return self.rescaling.undo(prediction) if self.rescaling else prediction
        probabilities = np.zeros((len(prediction), self.classes))
        probabilities[:, self.trained_classes] = prediction
        return probabilities

    def restore_for_metric(self, y: Array, prediction: Array) -> tuple[Array, Array]:
        """Restore what a library passes to a metric. Of two classes, it may pass only the second's probability."""
        y = np.array(y, np.float64)
        prediction = np.array(prediction, np.float64)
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
        self.table = table
        self.split = split
        self._cache: dict[tuple[Handles, bool, bool], Encoded] = {}

    def of(self, handles: Handles, with_validation: bool, may_shift_target: bool) -> Encoded:
        key = (handles, with_validation, may_shift_target)
        if key not in self._cache:
            if self.table.numbers.size + self.table.codes.size > _MAX_VALUES_TO_KEEP:
                self._cache.clear()
            self._cache[key] = encode(self.table, self.split, *key)
        return self._cache[key]


def encode(
    table: Table, split: Split, handles: Handles, with_validation: bool, may_shift_target: bool = False
) -> Encoded:
    validation_rows = None
    if with_validation:
        fit_rows, validation_rows = hold_out(table, split)
    else:
        fit_rows = np.flatnonzero(split.is_training)
    notes: list[str] = []
    target = _learn_target_coding(table, table.y[fit_rows], may_shift_target, notes)
    fit_numbers = table.numbers[fit_rows]
    fit_codes = table.codes[fit_rows]
    encoder = _learn_encoder(table, fit_numbers, fit_codes, handles, notes)

    def features_of(rows: Array) -> Any:
        return encoder.apply(table.numbers[rows], table.codes[rows])

    validation: Any = None
    if validation_rows is not None:
        validation = (features_of(validation_rows), target.apply(table.y[validation_rows]))
        if table.weights is not None:
            validation += (table.weights[validation_rows],)
    inputs = Inputs(
        encoder.apply(fit_numbers, fit_codes),
        target.apply(table.y[fit_rows]),
        validation,
        features_of(np.flatnonzero(split.is_test)),
        table.task.with_classes(table.task.classes[code] for code in target.trained_classes),
        None if table.weights is None else table.weights[fit_rows],
    )
    return Encoded(inputs, encoder, target, notes)


def _learn_target_coding(table: Table, y: Array, may_shift: bool, notes: list[str]) -> TargetCoding:
    if table.task.is_classification:
        trained_classes = np.flatnonzero(np.bincount(y))
        if len(trained_classes) < 2:
            raise Unsuitable("the training rows of this split hold only one class")
        return TargetCoding(len(table.task.classes), trained_classes, None)
    rescaling = learn_target_rescaling(y, may_shift)
    if rescaling is not None:
        whom = "estimators whose loss depends on the error alone" if rescaling.shift else "fitting"
        notes.append(f"The target was {rescaling.description} for {whom}. Predictions and scores are in its own units.")
    return TargetCoding(0, np.empty(0, int), rescaling)


def _learn_encoder(table: Table, numbers: Any, codes: Array, handles: Handles, notes: list[str]) -> Encoder:
    names = np.array(table.columns, object)
    rescalings: dict[int, Rescaling] = {}
    sparse_rescaling = SparseRescaling.learn(numbers) if table.is_sparse else None
    if sparse_rescaling:
        rescaled = sparse_rescaling.apply(numbers)
        numbers = scipy.sparse.csr_matrix((rescaled, numbers.indices, numbers.indptr), numbers.shape)
        affected = listing(names[sparse_rescaling.columns])
        notes.append(f"Rescaled or shifted {affected} for every estimator, {_WHY_RESCALED}.")
    if not table.is_sparse:
        rescalings = learn_rescalings(numbers)
    elif _takes_as_sparse(handles, table.numbers):
        # New rows may have missing values, though these have none.
        means = np.empty(0) if handles.missing else np.ravel(numbers.mean(axis=0)).clip(-LARGEST, LARGEST)
        return Encoder(handles, table.is_categorical, True, {}, means, np.zeros(len(means), bool), [], sparse_rescaling)
    else:
        numbers = _densified(table, numbers)
    numeric_names = names[~table.is_categorical]
    for column, rescaling in rescalings.items():
        notes.append(f"{numeric_names[column]} was {rescaling.description} for every estimator, {_WHY_RESCALED}.")

    is_present = ~np.isnan(numbers)
    is_empty = ~is_present.any(axis=0)
    imputed_values = np.where(is_empty, 0, np.nan if handles.missing else _means(numbers, is_present, rescalings))

    codings = _learn_codings(table, codes, handles, notes)
    return Encoder(
        handles, table.is_categorical, False, rescalings, imputed_values, is_empty, codings, sparse_rescaling
    )


def _densified(table: Table, numbers: Any) -> Array:
    """`numbers` are some of the sparse table's rows. The limit applies to the whole table."""
    size = table.rows * len(table.columns) * table.numbers.dtype.itemsize
    if size > MAX_DENSIFIED_BYTES:
        raise Unsuitable(f"it can't take this sparse matrix, which would need {size / 2**30:.1f} GiB dense")
    return np.asarray(numbers.toarray().clip(-LARGEST, LARGEST))


def _learn_codings(table: Table, codes: Array, handles: Handles, notes: list[str]) -> list[_CategoryCoding]:
    limit = handles.max_categories if handles.categories else MAX_ONE_HOT_LEVELS
    codings = [_learn_coding(column, len(levels), limit) for column, levels in zip(codes.T, table.levels, strict=True)]
    names = np.array(table.columns, object)[table.is_categorical]
    if pooled := ", ".join(names[[coding.is_pooled for coding in codings]]):
        notes.append(f"Rare levels of {pooled} were pooled for estimators that take {limit} levels at most.")
    if handles.categories and handles.missing_categories:
        return [coding.with_unseen_as_missing() for coding in codings]
    return codings


def _takes_as_sparse(handles: Handles, numbers: Any) -> bool:
    takes_missing = handles.missing and handles.sparse_missing
    return handles.sparse and (takes_missing or not np.isnan(numbers.data).any())


def _means(numbers: Array, is_present: Array, rescalings: dict[int, Rescaling]) -> Array:
    """Return the mean that each column will have once it is rescaled."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = numbers.sum(axis=0, dtype=np.float64, where=is_present)
    for column, rescaling in rescalings.items():
        sums[column] = np.nansum(rescaling.apply(numbers[:, column]))
    return np.asarray(sums / np.maximum(is_present.sum(axis=0), 1))


@dataclass(frozen=True)
class _CategoryCoding:
    """Missing is a level like any other. Levels that training did not see, or that are pooled, share the last code."""

    new_codes: Array
    levels: int  # This many levels have a code to themselves.
    is_pooled: bool
    has_code_for_others: bool = True

    def with_unseen_as_missing(self) -> _CategoryCoding:
        if self.is_pooled:
            return self
        new_codes = np.where(self.new_codes < self.levels, self.new_codes, -1)
        return replace(self, new_codes=new_codes, has_code_for_others=False)


def _learn_coding(training_codes: Array, levels: int, limit: int | None) -> _CategoryCoding:
    # Besides the levels, there is a code for missing and a code for the unseen values of new rows.
    counts = np.bincount(training_codes, minlength=levels + 2)
    kept = np.flatnonzero(counts)
    is_pooled = limit is not None and len(kept) > limit
    if limit is not None and is_pooled:
        kept = np.sort(np.argsort(-counts, kind="stable")[: limit - 1])
    new_codes = np.full(len(counts), len(kept))
    new_codes[kept] = np.arange(len(kept))
    return _CategoryCoding(new_codes, len(kept), is_pooled)


@functools.lru_cache(maxsize=256)
def _dtype_of(levels: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(np.arange(levels))


def _with_categories(encoder: Encoder, numbers: Array, codes: Array) -> pd.DataFrame:
    numeric_columns = iter(numbers.T)
    categorical_columns = zip(codes.T, encoder.codings, strict=True)
    columns = {}
    for position, is_categorical in enumerate(encoder.is_categorical):
        if is_categorical:
            column, coding = next(categorical_columns)
            dtype = _dtype_of(coding.levels + coding.has_code_for_others)
            columns[f"f{position}"] = pd.Categorical.from_codes(coding.new_codes[column], dtype=dtype, validate=False)
        else:
            columns[f"f{position}"] = next(numeric_columns)
    return pd.DataFrame(columns, copy=False)


def _with_one_hot(encoder: Encoder, numbers: Array, codes: Array) -> Array:
    widths = encoder.widths
    starts = np.cumsum(widths) - widths
    matrix = np.zeros((len(numbers), widths.sum()), numbers.dtype)
    matrix[:, starts[~encoder.is_categorical]] = numbers
    for start, column, coding in zip(starts[encoder.is_categorical], codes.T, encoder.codings, strict=True):
        new_codes = coding.new_codes[column]
        rows = np.flatnonzero(new_codes < coding.levels + coding.is_pooled)
        matrix[rows, start + new_codes[rows]] = 1
    return matrix
