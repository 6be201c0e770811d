"""Users' tables as the matrices that kernels read, with categories turned into codes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.utils import check_array

from .kernels.binning import DenseValues, SparseValues
from .kernels.compiler import Array

type Matrix = Any  # a contiguous float32 or float64 array, or a CSR array with sorted indices


@dataclass(frozen=True)
class Examples:
    matrix: Matrix
    y: Array
    weights: Array | None


@dataclass(frozen=True)
class Categories:
    """The levels of each categorical column, by position. A level's code is its place among them."""

    levels: dict[int, pd.Index]

    @classmethod
    def learn(cls, table: Any) -> Self:
        """Categorical and text columns of a DataFrame are categories. Only levels that occur are kept."""
        if not isinstance(table, pd.DataFrame):
            return cls({})
        levels = {}
        for position, (name, column) in enumerate(table.items()):
            if column.dtype.kind in "mM":
                raise TypeError(f"Column {name!r} holds dates or durations. Convert it to numbers first.")
            if _holds_categories(column):
                coded = column.astype("category").array
                present = np.bincount(coded.codes.astype(np.intp) + 1, minlength=len(coded.categories) + 1)
                levels[position] = coded.categories if present[1:].all() else coded.categories[present[1:] > 0]
        return cls(levels)

    def counts(self, features: int) -> Array:
        """For each feature its number of categories, at least 1, or 0 if it is numeric."""
        counts = np.zeros(features, np.int32)
        counts[list(self.levels)] = [max(len(levels), 1) for levels in self.levels.values()]
        return counts

    def encode(self, table: Any) -> Matrix:
        """Missing values, and levels that training did not see, become NaN."""
        if self.levels and not isinstance(table, pd.DataFrame):
            dense = table.toarray() if scipy.sparse.issparse(table) else table
            table = pd.DataFrame(check_array(dense, dtype=None, ensure_all_finite=False))
        if isinstance(table, pd.DataFrame) and (self.levels or len(set(table.dtypes)) > 1):
            table = self._encode_columns(table)
        return _checked(table)

    def _encode_columns(self, frame: pd.DataFrame) -> Array:
        # float32 holds codes exactly, so it is enough unless a numeric column needs more.
        columns = list(frame.items())
        narrow = all(
            position in self.levels or (isinstance(column.dtype, np.dtype) and np.can_cast(column.dtype, np.float32))
            for position, (_, column) in enumerate(columns)
        )
        matrix = np.empty(frame.shape, np.float32 if narrow else np.float64, order="F")
        for position, (name, column) in enumerate(columns):
            if position in self.levels:
                _write_codes(column, self.levels[position], matrix[:, position])
            elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
                matrix[:, position] = column.to_numpy()
            elif not _holds_categories(column):
                matrix[:, position] = column.to_numpy(matrix.dtype, na_value=np.nan)
            else:
                raise TypeError(f"Column {name!r} held numbers in training, but now holds categories or text.")
        return matrix


def in_memory(table: Any) -> Any:
    """Converted as any other array, a Dask DataFrame would lose its names and its categories."""
    return table.compute() if hasattr(type(table), "__dask_graph__") else table


def _holds_categories(column: pd.Series) -> bool:
    if column.dtype == object:
        numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
        return pd.api.types.infer_dtype(column) not in numbers
    return column.dtype.kind not in "biufc"


def _write_codes(column: pd.Series, levels: pd.Index, out: Array) -> None:
    coded = column.array if isinstance(column.dtype, pd.CategoricalDtype) else pd.Categorical(column)
    codes, labels = coded.codes, coded.categories
    if labels is levels or (labels.dtype == levels.dtype and labels[: len(levels)].equals(levels)):
        out[:] = codes
        out[codes.view(f"u{codes.itemsize}") >= len(levels)] = np.nan  # the −1 of a missing value wraps round
        return
    known = levels.get_indexer(labels)
    if len(known) and len(levels) and known.max() < 0 and levels.dtype != object:
        was_numeric, is_numeric = (pd.api.types.is_numeric_dtype(own.infer_objects()) for own in (levels, labels))
        if was_numeric != is_numeric:
            raise TypeError(f"Column {column.name!r} had levels such as {levels[0]!r}, but now has {labels[0]!r}.")
    out[:] = np.append(np.where(known < 0, np.nan, known), np.nan)[codes]


def _checked(table: Any) -> Matrix:
    is_matrix = type(table) in (np.ndarray, scipy.sparse.csr_array, scipy.sparse.csr_matrix) and table.ndim == 2
    if not (is_matrix and min(table.shape) and table.dtype in ("f4", "f8")):
        table = check_array(table, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False)
    if not scipy.sparse.issparse(table):
        return table if table.flags.forc and table.flags.aligned else table.copy()
    table = scipy.sparse.csr_array(table)
    table.check_format()
    if not table.has_canonical_format:
        table = table.copy()
        table.sum_duplicates()
    return table


def _read_only(array: Array, dtype: Any = None) -> Array:
    """Numba compiles anew for arrays that can be written, so kernels are only ever shown those that can't."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def dense_values(matrix: Array, first_row: int = 0) -> DenseValues:
    rows, columns = matrix.shape
    matrix = matrix if matrix.flags.forc else matrix.copy()
    row_stride, column_stride = (columns, 1) if matrix.flags.c_contiguous else (1, rows)
    return DenseValues(_read_only(matrix.ravel(order="K")[first_row * row_stride :]), row_stride, column_stride)


def sparse_values(matrix: Matrix) -> SparseValues:
    return SparseValues(
        _read_only(matrix.data), _read_only(matrix.indices, np.int32), _read_only(matrix.indptr, np.int64)
    )
