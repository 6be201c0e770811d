"""A categorical column's levels, and finding them by value in a column of any type."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ..kernels.runtime.compiler import Array
from .input_forms import as_numbers, holds_numbers


def levels_of(column: pd.Series) -> pd.Index:
    """Return the levels that occur. Unordered levels are sorted, since their codes decide between tied splits."""
    coded = _coded(column)
    present = np.bincount(coded.codes.astype(np.intp) + 1, minlength=len(coded.categories) + 1)[1:] > 0
    levels = coded.categories if present.all() else coded.categories[present]
    if coded.ordered or levels.is_monotonic_increasing:
        return levels
    try:
        return levels.sort_values()
    except TypeError:  # Numbers and text can't be compared.
        return levels[np.argsort([repr(level) for level in levels])]


def write_codes(column: pd.Series, levels: pd.Index, out: Array) -> None:
    """Write each value's position among the levels. A missing or unknown value gets NaN."""
    coded = _coded(column)
    codes = coded.codes
    labels = coded.categories
    if labels is levels or (labels.dtype == levels.dtype and labels[: len(levels)].equals(levels)):
        out[:] = codes
        out[codes.view(f"u{codes.itemsize}") >= len(levels)] = np.nan  # The −1 of a missing value wraps round.
        return
    if labels.dtype == levels.dtype and levels.dtype != object:
        places = levels.get_indexer(labels)
    else:
        places = _places(labels, levels, column)
    out[:] = np.append(np.where(places < 0, np.nan, places), np.nan)[codes]


def _coded(column: pd.Series) -> pd.Categorical:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_dictionary(column.dtype.pyarrow_dtype):
        # pandas fails on the nulls of a dictionary column.
        column = column.astype(pd.ArrowDtype(column.dtype.pyarrow_dtype.value_type))
    if column.dtype == np.float16:  # pandas has no float16 index.
        column = column.astype(np.float32)
    return pd.Categorical(column)


def _places(labels: pd.Index, levels: pd.Index, column: pd.Series) -> Array:
    """Return each label's position among levels of another type, or −1."""
    if holds_numbers(labels) and holds_numbers(levels):
        return _places_of_numbers(_comparable(labels), _comparable(levels), column)
    places = np.asarray(levels.get_indexer(labels))
    if len(labels) and len(levels) and places.max() < 0:
        kinds = {_kind(labels), _kind(levels)}
        if len(kinds) > 1 and "mixed" not in kinds:
            raise TypeError(f"Column {column.name!r} had levels such as {levels[0]!r}, but now has {labels[0]!r}.")
    return places


def _kind(labels: pd.Index) -> str:
    """Name the kind of the labels. Labels of different kinds are never equal."""
    if holds_numbers(labels):
        return "number"
    kind = pd.api.types.infer_dtype(labels.astype(object))
    if kind == "datetime" and labels[0].tzinfo is not None:
        return "datetime with a zone"
    return "mixed" if kind.startswith("mixed") else str(kind)


def _comparable(labels: pd.Index) -> Array:
    """Convert numeric labels to a NumPy type.

    pandas finds no boolean equal to a number, and no decimal equal to a float.
    """
    numbers = labels.to_numpy()
    if numbers.dtype == object:
        numbers = as_numbers(numbers)
    return np.asarray(numbers, np.int64 if numbers.dtype == bool else None)


def _places_of_numbers(labels: Array, levels: Array, column: pd.Series) -> Array:
    """Match numeric labels to levels.

    If either is float32, both are compared as float32, where 0.1 is another number.
    """
    if labels.dtype.kind != "f" and levels.dtype.kind != "f":
        return np.asarray(pd.Index(levels).get_indexer(labels))
    dtype = np.float32 if np.float32 in (labels.dtype, levels.dtype) else np.float64
    with np.errstate(over="ignore"):
        known = pd.Index(levels.astype(dtype))
        given = labels.astype(dtype)
    is_shared = known.duplicated(keep=False)
    is_unclear = np.isin(given, known[is_shared])
    if is_unclear.any():
        raise TypeError(
            f"Column {column.name!r} is now {labels.dtype}, in which {labels[is_unclear][0]} stands for several "
            f"levels. Give it as {levels.dtype}, as in training."
        )
    places = np.append(np.flatnonzero(~is_shared), -1)
    return np.asarray(places[known[~is_shared].get_indexer(given)])
