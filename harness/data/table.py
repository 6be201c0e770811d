"""One checked form for every dataset: numbers, category codes, and a coded target."""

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

type Kind = Literal["numbers", "dates", "durations", "labels"]

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


@dataclass(frozen=True)
class Reading:
    """How a feature was read from a user's column, so that new rows can be read alike."""

    column: str
    kind: Kind = "numbers"
    part: str | None = None  # of a date
    date_order: Any = None
    has_zone: bool = False
    unit: str = ""
    decimal: Any = None
    overrules_format: bool = False  # whether `decimal` held even in a format that has decimal points
    points_were_thousands: bool = False  # in cells such as 1.200, which other readers take for fractions
    had_gaps: bool = True  # missing cells, however they were written
    had_nulls: bool = True  # such as NaN, which a file of text can't hold


@dataclass(frozen=True)
class UserDataset(Dataset):
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by feature
    unused: Sequence[pd.Series] = ()  # columns that were left out, but may show groups or times
    left_out: Sequence[str] = ()  # columns that became no feature, though no option said so
    kept: frozenset[str] = frozenset()  # the columns that --keep names
    questions: Sequence[str] = ()  # about columns that can't be read until the user answers
    labels: pd.Series | None = None  # the target as the user has it, before it was read
    first_column: int | None = None  # the number that a LibSVM file gives it


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    task: Task
    y: Array  # float64, or positions in the task's classes
    columns: list[str]
    is_categorical: Array
    numbers: Any  # the numeric columns: a float array, or a CSR matrix
    codes: Array  # the categorical columns: 0 where missing, otherwise 1 and up
    levels: list[Array]  # what those codes stand for
    notes: list[str]
    warnings: list[str]
    weights: Array | None = None  # with a mean of 1
    groups: Array | None = None  # numbered from 0
    times: Array | None = None  # ranks
    copies: Array | None = None  # a number from 0 that a row shares with its exact copies
    given_tests: list[list[Array]] | None = None  # a mask for each fold of each repeat
    given_trainings: list[list[Array]] | None = None  # likewise, if they are not simply all the other rows
    left_out: Sequence[str] = ()  # as in OwnDataset
    source_rows: Array | None = None  # where its rows stood in the source, if some were left out
    readings: Mapping[str, Reading] = field(default_factory=dict)
    labels: Array = field(default_factory=lambda: np.empty(0))  # the task's classes, in the target's own type

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def is_sparse(self) -> bool:
        return bool(scipy.sparse.issparse(self.numbers))

    @property
    def units(self) -> Array | None:
        """What a split must not divide, numbered from 0: the groups, or failing those the copies."""
        return self.copies if self.groups is None else self.groups

    @cached_property
    def content_hash(self) -> str:
        numbers, digest = self.numbers, hashlib.sha256(self.task.name.encode())
        stored = (numbers.data, numbers.indices, numbers.indptr) if self.is_sparse else (numbers,)
        for array in (self.y, self.is_categorical, self.codes, *stored, self.weights, self.groups, self.times):
            digest.update(b"-" if array is None else f"{array.dtype}{array.shape}".encode())
            digest.update(b"" if array is None else np.ascontiguousarray(array).reshape(-1).data)
        return digest.hexdigest()

    @property
    def source_hash(self) -> str:
        """Of where its rows stood in the source, which saved predictions refer to."""
        return hashlib.sha256(b"" if self.source_rows is None else self.source_rows.tobytes()).hexdigest()


def matrix_names(width: int, first: int = 0) -> list[str]:
    return [f"column {position}" for position in range(first, first + width)]


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in _NUMBER_KINDS
    return column.dtype.kind in "biuf"


def kind_of(values: pd.Series) -> Kind:
    if values.dtype.kind in "mM":
        return "dates" if values.dtype.kind == "M" else "durations"
    return "numbers" if holds_numbers(values) else "labels"


def label_of(value: Any) -> str:
    """A value as a file would write it."""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def distinct_values(column: pd.Series) -> tuple[Array, Array]:
    """Each row's place among the column's values, or −1 if it is missing, and those values as objects."""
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
    """Codes in the order of the values, so that neither the dtype, a declared order nor letter case changes them."""
    codes, levels = distinct_values(column)
    # 1 and "1" are one level, as in a file.
    if pd.api.types.infer_dtype(levels) in ("mixed", "mixed-integer", "complex"):
        levels = np.array([label_of(level) for level in levels], object)
    ranks, levels = pd.factorize(levels, sort=True)
    if pd.api.types.infer_dtype(levels) == "string":
        numbers = pd.to_numeric(levels, errors="coerce")
        keys = pd.Index(levels).str.casefold() if np.isnan(numbers).any() else numbers
        order = keys.argsort(kind="stable")
        ranks, levels = np.argsort(order)[ranks], levels[order]
    return np.append(ranks, -1)[codes], levels
