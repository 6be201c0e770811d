"""The many forms that users' tables, labels and weights come in, each reduced to a plain one."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..kernels.runtime.compiler import Array

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


def plain_table(table: Any) -> Any:
    """Convert a Dask, Arrow or Polars table to pandas, which keeps its names and categories. Unmask a masked array."""
    if hasattr(type(table), "__dask_graph__"):
        table = table.compute()
    if hasattr(type(table), "to_pandas"):
        return table.to_pandas()
    if isinstance(table, list) and table and isinstance(table[0], np.ma.MaskedArray):
        table = np.ma.array(table)
    return _unmasked(table) if isinstance(table, np.ma.MaskedArray) else table


def _unmasked(values: Any) -> Any:
    """Return a plain array with NaN in the masked cells."""
    if not np.ma.is_masked(values):
        return values.data
    dtype = np.promote_types(values.dtype, np.float32) if values.dtype.kind in "biuf" else np.dtype(object)
    return values.astype(dtype).filled(np.nan)


def holds_numbers(values: pd.Series | pd.Index) -> bool:
    if values.dtype != object:
        return values.dtype.kind in "biuf" or bool(pd.api.types.is_numeric_dtype(values.dtype))
    kind = pd.api.types.infer_dtype(values)
    if kind in ("mixed", "mixed-integer"):
        return all(isinstance(value, Real | Decimal | np.bool_) for value in values.dropna())
    return kind in _NUMBERS


def plain_targets(y: Any) -> Any:
    """Return the targets as an array of NumPy's matching type.

    scikit-learn would make floats of nullable integers and booleans.
    """
    y = plain_table(y)
    if isinstance(y, list | tuple):
        values = np.asarray(y)
        # NumPy would make text of a number, or of a NaN, that stands among text.
        if values.dtype.kind == "U" and pd.api.types.infer_dtype(np.array(y, object).ravel(), skipna=False) != "string":
            values = np.array(y, object)
    elif isinstance(y, np.ndarray | pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        values = np.asarray(y)
    else:
        return y
    return _typed(values) if values.dtype == object else values


def _typed(objects: Array) -> Array:
    if (missing := np.count_nonzero(pd.isna(objects))) > 0:
        raise ValueError(f"Input y contains NaN or another missing value, in {missing:,} of its rows.")
    values = pd.Series(objects.ravel(), dtype=object)
    if holds_numbers(values):
        return as_numbers(objects)
    if pd.api.types.infer_dtype(values).startswith("mixed"):
        types = " and ".join(sorted({type(value).__name__ for value in objects.flat}))
        raise ValueError(f"Unknown label type: y holds {types}. Convert it to numbers, or to text.")
    return objects


def as_numbers(objects: Array) -> Array:
    """Convert an array of objects. Booleans and integers keep their kind, and decimals become floats."""
    numbers = np.array(objects.tolist())
    return numbers.astype(np.float64) if numbers.dtype == object else numbers


def column_names(frame: Any) -> list[str]:
    return [str(name) for name in frame.columns]


def check_names(learned: list[str], given: list[str]) -> None:
    """Check column names that are not text, which scikit-learn ignores. Columns numbered from 0 count as unnamed."""
    unnamed = [str(position) for position in range(len(learned))]
    if given == learned or len(given) != len(learned):
        return
    if sorted(given) == sorted(learned):
        raise ValueError("The columns must be in the same order as they were in fit. Select them in that order.")
    if unnamed not in (given, learned):
        new, old = next(pair for pair in zip(given, learned, strict=True) if pair[0] != pair[1])
        raise ValueError(f"The columns must be those of fit, but {new} stands where {old} was.")
