"""One checked form for every dataset: numbers, category codes, and a coded target."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from ..errors import UsageError
from ..specs import Dataset, Task

type Array = NDArray[Any]

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


@dataclass(frozen=True)
class Reading:
    """How a feature was read from a user's column, so that new rows can be read alike."""

    column: str
    part: str | None = None  # of a date
    decimal: Any = None
    date_order: Any = None


@dataclass(frozen=True)
class OwnDataset(Dataset):
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by feature
    unused: Sequence[pd.Series] = ()  # columns that were left out, but may show groups or times
    left_out: Sequence[str] = ()  # columns that became no feature, though no option said so
    kept: frozenset[str] = frozenset()  # the columns that --keep names
    questions: Sequence[str] = ()  # about columns that can't be read until the user answers


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    task: Task
    y: Array  # float64, or positions in `classes`
    classes: list[str]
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
    left_out: Sequence[str] = ()  # as in OwnDataset
    source_rows: Array | None = None  # where its rows stood in the source, if some were left out
    readings: Mapping[str, Reading] = field(default_factory=dict)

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
        numbers, digest = self.numbers, hashlib.sha256(self.task.encode())
        stored = (numbers.data, numbers.indices, numbers.indptr) if self.is_sparse else (numbers,)
        for array in (self.y, self.is_categorical, self.codes, *stored, self.weights, self.groups, self.times):
            digest.update(b"-" if array is None else f"{array.dtype}{array.shape}".encode())
            digest.update(b"" if array is None else np.ascontiguousarray(array).reshape(-1).data)
        return digest.hexdigest()

    @property
    def source_hash(self) -> str:
        """Of where its rows stood in the source, which saved predictions refer to."""
        return hashlib.sha256(b"" if self.source_rows is None else self.source_rows.tobytes()).hexdigest()


def matrix_names(width: int) -> list[str]:
    return [f"column {position}" for position in range(width)]


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in _NUMBER_KINDS
    return column.dtype.kind in "biuf"


def sorted_codes(column: pd.Series) -> tuple[Array, Any]:
    """Codes in the order of the values, so that neither the dtype, a declared order nor letter case changes them."""
    try:
        codes, levels = pd.factorize(column)
    except TypeError as error:
        raise UsageError(
            f"column {column.name!r} holds lists or the like, which can't be categories. Leave it out with --drop."
        ) from error
    ranks, levels = pd.factorize(np.asarray(levels, object), sort=True)
    if pd.api.types.infer_dtype(levels) == "string":
        numbers = pd.to_numeric(levels, errors="coerce")
        keys = pd.Index(levels).str.casefold() if np.isnan(numbers).any() else numbers
        order = keys.argsort(kind="stable")
        ranks, levels = np.argsort(order)[ranks], levels[order]
    return np.append(ranks, -1)[codes], levels
