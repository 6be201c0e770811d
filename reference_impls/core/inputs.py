"""Users' tables as the matrices that kernels read, with categories turned into codes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.utils import check_array

from ..kernels.binning.bins import DenseValues, SparseValues
from ..kernels.runtime.compiler import Array
from .category_levels import levels_of, write_codes
from .input_forms import holds_numbers
from .loss_context import LossContext

type Matrix = Any  # a contiguous float32 or float64 array, or a CSR array with sorted indices


@dataclass(frozen=True)
class Examples:
    """Encoded rows, with their targets and weights."""

    matrix: Matrix
    y: Array
    weights: Array | None

    @property
    def context(self) -> LossContext:
        return LossContext(self.y, self.weights)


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
            if _holds_dates(column):
                raise TypeError(f"Column {name!r} holds dates or durations. Convert it to numbers first.")
            if _holds_categories(column):
                levels[position] = levels_of(column)
        return cls(levels)

    def counts(self, features: int) -> Array:
        """Return each feature's number of categories, which is at least 1, or 0 for a numeric feature."""
        counts = np.zeros(features, np.int32)
        counts[list(self.levels)] = [max(len(levels), 1) for levels in self.levels.values()]
        return counts

    def encode(self, table: Any) -> Matrix:
        """Convert a table to a matrix. Missing values, and levels that training did not see, become NaN."""
        if self.levels:
            frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(_objects(table))
            return _checked(self._encode_columns(frame))
        if not isinstance(table, pd.DataFrame):
            return _checked(_with_nan(table))
        dtypes = set(table.dtypes.tolist())
        if len(dtypes) == 1 and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            # scikit-learn's check of a frame would take longer than predicting a row.
            return _checked(table.to_numpy())
        if dtypes and all(map(_omits_zeros, dtypes)):
            return _checked(_as_sparse_matrix(table))
        return _checked(self._encode_columns(table))

    def _encode_columns(self, frame: pd.DataFrame) -> Array:
        # float32 holds codes exactly, so it is enough unless a numeric column needs more.
        columns = list(frame.items())
        narrow = all(
            position in self.levels or (isinstance(column.dtype, np.dtype) and np.can_cast(column.dtype, np.float32))
            for position, (_, column) in enumerate(columns)
        )
        matrix = np.empty(frame.shape, np.float32 if narrow else np.float64, order="F")
        for position, (_, column) in enumerate(columns):
            if position in self.levels:
                write_codes(column, self.levels[position], matrix[:, position])
            else:
                matrix[:, position] = _numbers(column, matrix.dtype)
        return matrix


def _holds_categories(column: pd.Series) -> bool:
    if holds_numbers(column) or column.dtype.kind == "c":
        return False
    return column.dtype != object or bool(column.notna().any())


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in ("date", "datetime", "datetime64", "timedelta", "timedelta64")
    return column.dtype.kind in "mM"


def _numbers(column: pd.Series, dtype: np.dtype) -> Array:
    """Return the values of a column that the model takes as numeric, whatever its dtype."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy())
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: see column {column.name!r}.")
    if not holds_numbers(column):
        column = column.astype(object)
        if _holds_categories(column):
            raise TypeError(f"Column {column.name!r} held numbers in training, but now holds categories or text.")
    return np.asarray(column.to_numpy(dtype, na_value=np.nan))


def _omits_zeros(dtype: Any) -> bool:
    if not (isinstance(dtype, pd.SparseDtype) and dtype.kind in "biuf"):
        return False
    return bool(pd.notna(dtype.fill_value) and not dtype.fill_value)


def _as_sparse_matrix(frame: pd.DataFrame) -> Any:
    """Convert a frame of sparse columns. They become floats first, or pandas would make objects of mixed types."""
    return frame.astype(pd.SparseDtype(np.float64, 0.0)).sparse.to_coo()


def _objects(table: Any) -> Array:
    """Convert rows that may hold text.

    A list becomes an array of objects, or NumPy would make text of its numbers too.
    """
    if scipy.sparse.issparse(table):
        table = table.toarray()
    elif isinstance(table, list | tuple):
        table = np.array(table, object)
    return np.asarray(check_array(table, dtype=None, ensure_all_finite=False))


def _with_nan(table: Any) -> Any:
    """Replace pandas' markers for a missing value, which NumPy can't convert to floats, with NaN."""
    if isinstance(table, list | tuple):
        table = np.asarray(table)
    if isinstance(table, np.ndarray) and table.dtype == object:
        return np.where(pd.isna(table), np.nan, table)
    return table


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
    """Return a read-only view. Numba compiles separately for writable arrays, so kernels get only read-only input."""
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
