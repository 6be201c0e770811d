"""These are the marks by which files say that a value is missing."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}


def _in_every_case(*marks: str) -> frozenset[str]:
    return frozenset(form for mark in marks for form in (mark, mark.lower(), mark.upper(), mark.title()))


def _in_both_widths(marks: frozenset[str]) -> frozenset[str]:
    return marks | {mark.translate(_FULL_WIDTH) for mark in marks}


EVERYWHERE = _in_both_widths(_in_every_case("null") | {"", "?", "NaN", "nan", "NaT", "<NA>", "#N/A", "\\N"})

# Among words these may be real: NA is North America, and None is a kind of garage.
AMONG_NUMBERS = EVERYWHERE | _in_both_widths(
    _in_every_case(
        *("na", "n/a", "n.a.", "nan", "none", "missing", "-", "--", "–", "—", ".", ".."),
        *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
    )
)

# `pandas.read_csv` turns these levels into NaN.
LOST_TO_PANDAS = frozenset({"NA", "N/A", "n/a", "#NA", "None"})


def numbers_among(marks: Sequence[str]) -> list[float]:
    """`--missing -200` also covers -200.0, and `-200,0`."""
    return [float(mark.replace(",", ".")) for mark in marks if re.fullmatch(r"[-+]?\d+(\.\d+|,0)?(e[-+]?\d+)?", mark)]


def without_marks(values: pd.Series, marks: Sequence[str]) -> pd.Series:
    """Mask the marks in a column that has its type already, so that they match by value and not by spelling."""
    if not marks or values.dtype.kind in "bm":
        return values
    if values.dtype.kind == "M":
        days = [mark for mark in marks if re.match(r"\d{4}-\d\d-\d\d", mark)]
        dates = pd.to_datetime(days, format="ISO8601", utc=True, errors="coerce")
        return values.mask(values.isin(dates.tz_convert(values.dt.tz)))
    if values.dtype.kind == "f":
        return values.mask(values.isin(np.array(numbers_among(marks), values.dtype)))
    is_mark = values.isin([*marks, *numbers_among(marks)])
    if values.dtype.kind in "iu" and is_mark.any():
        values = values.convert_dtypes()
    return values.mask(is_mark)


def matrix_without_marks(X: Any, marks: Sequence[str]) -> Any:
    if not marks:
        return X
    is_sparse = scipy.sparse.issparse(X)
    if X.dtype.kind not in "biuf":
        return np.where(pd.DataFrame(X).isin([*marks, *numbers_among(marks)]), None, X)
    X = (X.tocsr() if is_sparse else X).astype(np.promote_types(X.dtype, np.float32))
    stored = X.data if is_sparse else X
    stored[np.isin(stored, np.array(numbers_among(marks), X.dtype))] = np.nan
    return X
