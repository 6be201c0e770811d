"""This module gives each kind of value one dtype, whichever of NumPy's, pandas' or Arrow's types it came in.

A plain column holds NumPy's numbers, nullable integers or flags where some are missing, text, categories, durations,
or dates, which count in UTC if they have a zone. Anything else stays a column of objects.
"""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.plugin_api.specs import Dataset

from .table import holds_numbers


def plain_column(values: Any) -> pd.Series:
    if isinstance(values, np.ma.MaskedArray):
        data = plain_column(values.data)
        nullable = data.convert_dtypes() if data.dtype.kind in "biu" else data
        return plain_column(nullable.mask(np.ma.getmaskarray(values)))
    column = pd.Series(values, copy=False)
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.ArrowDtype):
        converted = pa.array(column).to_pandas(date_as_object=False, integer_object_nulls=True)
        column = converted.set_axis(column.index).rename(column.name)
    if column.dtype == object:
        column = _from_objects(column)

    dtype = column.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert("UTC")
    if isinstance(dtype, np.dtype):
        # pandas can't sort or group by half precision, nor by the other byte order.
        return column.astype(np.float32 if dtype.char == "e" else dtype.newbyteorder("="))
    if dtype.kind == "f" or (dtype.kind in "biu" and not column.hasnans):
        return column.astype(dtype.numpy_dtype)
    return column


def _from_objects(column: pd.Series) -> pd.Series:
    present = column.dropna()
    kind = pd.api.types.infer_dtype(present)
    if kind in ("integer", "boolean"):
        return column.convert_dtypes()
    if holds_numbers(present):
        return column.where(column.notna(), np.nan).astype(float)
    if kind == "time":
        return pd.to_timedelta(column.map(lambda time: f"{time:%H:%M:%S.%f}", na_action="ignore"))
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column)
    if kind in ("date", "datetime", "datetime64"):
        have_zones = {getattr(moment, "tzinfo", None) is not None for moment in present}
        if len(have_zones) == 1:
            return pd.to_datetime(column, utc=have_zones.pop())
    return column


def plain_matrix(X: Any) -> Any:
    """Return X with NaN for its masked cells. Numbers stay an array, and named fields become a DataFrame."""
    if isinstance(X, list | tuple):
        X = np.array(X, object)
    if not isinstance(X, np.ndarray):
        return X
    if X.dtype.names and X.ndim == 1:
        return pd.DataFrame({name: plain_column(X[name]) for name in X.dtype.names})
    if isinstance(X, np.ma.MaskedArray):
        dtype = np.promote_types(X.dtype, np.float32) if X.dtype.kind in "biuf" else object
        X = np.ma.filled(X.astype(dtype), np.nan)
    if X.dtype == object and X.ndim == 2:
        columns = [plain_column(cells) for cells in np.asarray(X).T]
        if columns and all(map(holds_numbers, columns)):
            return np.column_stack([column.to_numpy(float, na_value=np.nan) for column in columns])
    return X


def plain_dataset(dataset: Dataset) -> Dataset:
    """Make every field plain, except one of the wrong shape, which `make_table` refuses by name."""
    vectors = {name: getattr(dataset, name) for name in ("y", "weights", "groups", "times")}
    plain = {name: plain_column(values) for name, values in vectors.items() if np.ndim(values) == 1}
    return dataclasses.replace(dataset, X=plain_matrix(dataset.X), **plain)
