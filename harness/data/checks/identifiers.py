"""This module finds what would make a benchmark misleading: identifier columns, and codes for missing values."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.core.wording import listing
from harness.data.inference import missing
from harness.data.table import distinct_values, holds_numbers, label_of

_ID = r"(?i:(^|[\W_])(id|uuid|key))$|[a-z]I[Dd]$|(?i:^id[\W_])"
_NAME_OF_ROW_ID = rf"{_ID}|(?i:(^|[\W_])(no|nr|number|index|level_0|row.?names?)[\W_]*$|^unnamed|^column \d+$)"
_NAME_OF_GROUP_ID = rf"{_ID}|(?i:[\W_](no|nr|nbr|number))$"
_NINES = r"99+(\.9+)?"
_MIN_ROWS = 10
_NEARLY_ALL = 0.95
_MOST_CODES = 3
_FEW_VALUES = 20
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
    if not holds_numbers(values):
        return None
    head = present.head(1000)
    if (head.astype(float) % 1 != 0).any() or not head.is_unique:
        return None
    ordered = np.sort(present.to_numpy(float))
    steps = np.diff(ordered)
    if (steps == 1).all() and (ordered[0] in (0, 1) or present.is_monotonic_increasing):
        return "a row counter; --keep overrules that"
    is_named_so = re.search(_NAME_OF_ROW_ID, name) is not None
    if name.startswith("column "):  # The reader made this name up, so the order of the values must bear it out.
        is_named_so = is_named_so and present.is_monotonic_increasing
    return identifier if is_named_so and (steps > 0).mean() >= _NEARLY_ALL else None


def warn_of_codes_for_missing(features: Sequence[pd.Series]) -> Iterator[str]:
    """A tree sets such a code apart with one split, whatever it means, so in a feature it only gets a hint."""
    columns_by_code: dict[float, list[str]] = {}
    for column in features:
        if column.dtype.kind in "if" and _is_low_code(column, lowest := column.min()):
            columns_by_code.setdefault(float(lowest), []).append(str(column.name))
    for code, names in columns_by_code.items():
        advice = f"If it means missing, pass --missing={code:.0f}."
        yield f"{code:.0f} lies far below the other values of {listing(names, 5)}. {advice}"


def marks_in_target(y: pd.Series) -> list[Any]:
    """Return the values that may be real or may mean missing, unless the rest would leave nothing to learn."""
    marks: list[Any]
    if holds_numbers(y):
        marks = _codes_in_target(y.dropna().astype(float))
    else:
        labels = set(distinct_values(y)[1])
        # People write `none` beside `mild`, and `-` beside `+`, where programs write None for what is missing.
        real = {"none", "NONE"}
        if "+" in labels:
            real |= {"-", "--"}
        marks = sorted(label for label in labels - real if label in missing.AMONG_NUMBERS or _is_minus_nines(label))
    return marks if marks and y.nunique() - len(marks) >= 2 else []


def _codes_in_target(y: pd.Series) -> list[float]:
    """One code may hide another, as −999 hides −99."""
    codes: list[float] = []
    while len(y) and len(codes) < _MOST_CODES:
        lowest = y.min()
        highest = y.max()
        above = y[y > lowest]
        below = y[y < highest]
        if above.empty:
            break
        is_far_below = _is_minus_nines(lowest) and above.min() > lowest / 2
        is_the_only_negative = lowest in (-1, -9) and above.min() > 0 and above.nunique() > _FEW_VALUES
        times_the_rest = 2 if _recurs(y, highest) else 10
        if is_far_below or _is_low_code(y, lowest) or (is_the_only_negative and _recurs(y, lowest)):
            codes.append(lowest)
            y = above
        elif re.fullmatch(_NINES, label_of(highest)) and below.max() < highest / times_the_rest:
            codes.append(highest)
            y = below
        else:
            break
    return codes


def _is_minus_nines(value: Any) -> bool:
    return bool(re.fullmatch(f"-{_NINES}", label_of(value)))


def _is_low_code(column: pd.Series, lowest: Any) -> bool:
    """Whether `lowest` is a repeated whole number such as −200, far below all of the column's other values."""
    if pd.isna(lowest) or not -1e9 < lowest <= -99 or lowest % 1:
        return False
    others = column[column > lowest]
    return bool(len(others) and _recurs(column, lowest) and others.min() > lowest / 2)


def _recurs(column: pd.Series, value: Any) -> bool:
    return bool((column == value).sum() >= max(3, len(column) / 200))


def warn_of_repeated_identifier(features: Sequence[pd.Series]) -> Iterator[str]:
    """A column's name is weak evidence of groups, so it only gets a hint. `groups.py` looks for the strong kind."""
    levels = {
        str(column.name): column.nunique() for column in features if re.search(_NAME_OF_GROUP_ID, str(column.name))
    }
    if not levels:
        return
    name = max(levels, key=levels.__getitem__)
    if levels[name] > max(_MIN_ROWS, len(features[0]) / _ROWS_OF_A_GROUP):
        yield f"{name} repeats. If new rows will have new values of it, pass --group {shlex.quote(name)}."
