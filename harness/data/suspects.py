"""Columns that would make a benchmark misleading: identifiers, and codes for missing values."""

import re
import shlex
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..wording import listing
from .table import holds_numbers

_ID = r"(?i:(^|[\W_])(id|uuid|key))$|[a-z]I[Dd]$|(?i:^id[\W_])"
_ID_OR_NUMBER = rf"{_ID}|(?i:(^|[\W_])(no|nr|number|index|level_0|row.?names?)[\W_]*$|^unnamed|^column \d+$)"
_ID_OR_NBR = rf"{_ID}|(?i:[\W_](no|nr|nbr|number))$"
_MIN_ROWS, _NEARLY_ALL = 10, 0.95
_ROWS_OF_A_GROUP = 20  # With more rows for each value, an identifier is more likely the code of a category.


def reason_to_leave_out(name: str, values: pd.Series) -> str | None:
    present = values.dropna()
    if present.empty:
        return "no values"
    if len(present) < max(_MIN_ROWS, len(values) / 2):
        return None
    identifier = "different in nearly every row, like an identifier; --keep overrules that"
    if values.dtype == "category":
        return identifier if present.nunique() >= _NEARLY_ALL * len(present) else None
    if (
        not holds_numbers(values)
        or (present.head(1000).astype(float) % 1 != 0).any()
        or not present.head(1000).is_unique
    ):
        return None
    ordered = np.sort(present.to_numpy(float))
    steps = np.diff(ordered)
    if (steps == 1).all() and (ordered[0] in (0, 1) or present.is_monotonic_increasing):
        return "a row counter; --keep overrules that"
    is_named_so = re.search(_ID_OR_NUMBER, name) and (not name.startswith("column ") or present.is_monotonic_increasing)
    return identifier if is_named_so and (steps > 0).mean() >= _NEARLY_ALL else None


def codes_for_missing(columns: Sequence[pd.Series]) -> Iterator[str]:
    """A repeated whole number such as −999, far below all of a column's other values."""
    holders: dict[float, list[str]] = {}
    for column in columns:
        if column.dtype.kind in "if" and pd.notna(lowest := column.min()) and -1e9 < lowest <= -99 and lowest % 1 == 0:
            others = column[column > lowest]
            if len(others) and column.count() - len(others) >= max(3, len(column) / 200) and others.min() > lowest / 2:
                holders.setdefault(float(lowest), []).append(str(column.name))
    for code, own in holders.items():
        advice = f"If it means missing, pass --missing={code:.0f}."
        yield f"{code:.0f} lies far below the other values of {listing(own, 5)}. {advice}"


def groups(features: Sequence[pd.Series]) -> Iterator[str]:
    """An identifier that repeats. Its name is weak evidence, so it only gets a hint; `leaks` has the strong kind."""
    levels = {str(column.name): column.nunique() for column in features if re.search(_ID_OR_NBR, str(column.name))}
    named = [name for name, own in levels.items() if own > max(_MIN_ROWS, len(features[0]) / _ROWS_OF_A_GROUP)]
    if name := max(named, key=levels.__getitem__, default=None):
        yield f"{name} repeats. If new rows will have new values of it, pass --group {shlex.quote(name)}."
