"""A Table is the checked form that every dataset takes: numbers, category codes, and a coded target."""

import datetime
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.tasks import Task
from harness.plugin_api.specs import Dataset

type ColumnKind = Literal["numbers", "dates", "durations", "labels"]
type DecimalMark = Literal["point", "comma"]
type DateOrder = Literal["day-first", "month-first", "year-first"]

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


@dataclass(frozen=True)
class ColumnFormat:
    """It records how a feature was read from a user's column, so that new rows can be read alike."""

    column: str
    kind: ColumnKind = "numbers"
    part: str | None = None  # The feature is this part of a date, such as "month".
    date_order: DateOrder | None = None
    has_zone: bool = False
    unit: str = ""
    decimal: DecimalMark | None = None
    overrules_format: bool = False  # `decimal` held even though the file's format prescribes decimal points.
    points_were_thousands: bool = False  # Cells such as 1.200 held thousands, which other readers take for fractions.
    had_gaps: bool = True  # Some cells were missing, however they were written.
    had_nulls: bool = True  # Some cells were nulls such as NaN, which a text file can't hold.


@dataclass(frozen=True)
class UserDataset(Dataset):
    """A Dataset made from a user's data, with what was learned in reading it."""

    column_formats: Mapping[str, ColumnFormat] = field(default_factory=dict)  # The keys are the features' names.
    unused: Sequence[pd.Series] = ()  # These columns were left out, but may show groups or times.
    left_out: Sequence[str] = ()  # These columns became no feature, though no option said so.
    left_out_notes: Sequence[str] = ()  # These are the notes that say which columns were left out, and why.
    kept: frozenset[str] = frozenset()  # --keep names these columns.
    questions: Sequence[str] = ()  # Some columns can't be read until the user answers these.
    labels: pd.Series | None = None  # This is the target as the user has it, before it was read.
    first_column: int | None = None  # A LibSVM file gives its first feature this number.


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    task: Task
    y: Array  # It holds float64 values, or positions in the task's classes.
    columns: list[str]
    is_categorical: Array
    numbers: Any  # The numeric columns are a float array or a CSR matrix.
    codes: Array  # The categorical columns hold 0 where a cell is missing, and otherwise 1 and up.
    levels: list[Array]  # The codes of each categorical column stand for these values.
    notes: list[str]
    warnings: list[str]
    weights: Array | None = None  # Their mean is 1.
    groups: Array | None = None  # The groups are numbered from 0.
    times: Array | None = None  # The times are dense ranks, from 0.
    copies: Array | None = None  # A row shares this number, from 0 up, with its exact duplicates.
    given_tests: list[list[Array]] | None = None  # There is a mask for each fold of each repeat.
    given_trainings: list[list[Array]] | None = None  # It is None if each fold trains on all the rows it doesn't test.
    left_out: Sequence[str] = ()  # These columns became no feature, though no option said so.
    source_rows: Array | None = None  # If rows were left out, the others stood at these positions in the source.
    column_formats: Mapping[str, ColumnFormat] = field(default_factory=dict)
    labels: Array = field(default_factory=lambda: np.empty(0))  # These are the classes in the target's original type.

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def is_sparse(self) -> bool:
        return bool(scipy.sparse.issparse(self.numbers))

    @property
    def units(self) -> Array | None:
        """What a split must not divide, numbered from 0: the groups, or failing those the sets of duplicates."""
        return self.copies if self.groups is None else self.groups

    @cached_property
    def content_hash(self) -> str:
        numbers = self.numbers
        stored = (numbers.data, numbers.indices, numbers.indptr) if self.is_sparse else (numbers,)
        digest = hashlib.sha256(self.task.name.encode())
        for array in (self.y, self.is_categorical, self.codes, *stored, self.weights, self.groups, self.times):
            if array is None:
                digest.update(b"-")
            else:
                digest.update(f"{array.dtype}{array.shape}".encode())
                digest.update(np.ascontiguousarray(array).reshape(-1).data)
        return digest.hexdigest()

    @property
    def source_hash(self) -> str:
        """A hash of the rows' positions in the source, which saved predictions refer to."""
        return hashlib.sha256(b"" if self.source_rows is None else self.source_rows.tobytes()).hexdigest()


def first_column_of(dataset: Dataset) -> int:
    """Return the number by which the user knows a matrix's first column."""
    if isinstance(dataset, UserDataset) and dataset.first_column is not None:
        return dataset.first_column
    return 0


def matrix_names(width: int, first: int = 0) -> list[str]:
    return [f"column {position}" for position in range(first, first + width)]


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in _NUMBER_KINDS
    return column.dtype.kind in "biuf"


def kind_of(values: pd.Series) -> ColumnKind:
    if values.dtype.kind in "mM":
        return "dates" if values.dtype.kind == "M" else "durations"
    return "numbers" if holds_numbers(values) else "labels"


def label_of(value: Any) -> str:
    """Return a value as a file would write it."""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def distinct_values(column: pd.Series) -> tuple[Array, Array]:
    """Return each row's position among the distinct values (−1 if it is missing), and those values as objects."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError as error:
        raise UsageError(
            f"column {column.name!r} holds lists or the like, which can't be categories. Leave it out with --drop."
        ) from error
    if (values := np.asarray(distinct)).dtype == np.float32:
        distinct = values.astype(str).astype(float)  # A plain cast would turn 0.1 into 0.10000000149.
    return codes, np.asarray(distinct, object)


def sorted_codes(column: pd.Series) -> tuple[Array, Any]:
    """Return codes and levels in the order of the values, whatever the dtype, declared order or letter case."""
    codes, levels = distinct_values(column)
    # 1 and "1" are one level, as in a file.
    if pd.api.types.infer_dtype(levels) in ("mixed", "mixed-integer", "complex"):
        levels = np.array([label_of(level) for level in levels], object)
    ranks, levels = pd.factorize(levels, sort=True)
    if pd.api.types.infer_dtype(levels) == "string":
        numbers = pd.to_numeric(levels, errors="coerce")
        keys = pd.Index(levels).str.casefold() if np.isnan(numbers).any() else numbers
        order = keys.argsort(kind="stable")
        ranks = np.argsort(order)[ranks]
        levels = levels[order]
    return np.append(ranks, -1)[codes], levels
