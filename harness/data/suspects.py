"""Columns that would make a benchmark misleading: identifiers, codes for missing values, hidden groups and leaks."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..wording import listing
from .table import Array, Table, holds_numbers

_ID = r"(?i:(^|[\W_])(id|uuid|key))$|[a-z]I[Dd]$|(?i:^id[\W_])"
_ID_OR_NUMBER = rf"{_ID}|(?i:(^|[\W_])(no|nr|number|index|level_0|row.?names?)[\W_]*$|^unnamed|^column \d+$)"
_MIN_ROWS, _NEARLY_ALL = 10, 0.95
_LEAK_ROWS = 6000
_LEAK_ERRORS, _LEAK_SQUARED_ERRORS = 0.05, 0.02  # as shares of chance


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
    named = [column for column in features if re.search(_ID, str(column.name))]
    for column in [column for column in named if column.nunique() > _MIN_ROWS][:1]:
        yield f"{column.name} repeats. If new rows will have new values of it, pass --group {column.name!r}."


def leaks(table: Table) -> Iterator[str]:
    """Sort the rows by one column. If neighbours then nearly always have the same target, that column gives it away."""
    if table.is_sparse or table.rows < 3 * _MIN_ROWS:
        return
    rows = np.random.default_rng(0).permutation(table.rows)
    if table.classes:  # as many of each as there are, up to an equal share, so that a rare class counts
        rows = rows[pd.Series(rows).groupby(table.y[rows]).cumcount() < _LEAK_ROWS // len(table.classes)]
    rows, names = rows[:_LEAK_ROWS], np.array(table.columns, object)
    y = table.y[rows] if table.classes else rankdata(table.y[rows])
    chance = 1 - np.sum((np.bincount(y) / len(y)) ** 2) if table.classes else 2 * y.var()
    limit = chance * (_LEAK_ERRORS if table.classes else _LEAK_SQUARED_ERRORS)
    is_minority = y != np.bincount(table.y).argmax() if table.classes else np.zeros(len(y), bool)

    def errors(values: Array, own: Array) -> float:
        steps = np.diff(own[np.argsort(values, kind="stable")])
        return float(np.mean(steps != 0 if table.classes else steps**2))

    codes = table.codes[rows]
    columns = zip(
        [*names[~table.is_categorical], *names[table.is_categorical]],
        [*table.numbers[rows].T, *np.where(codes > 0, codes, np.nan).T],
        strict=True,
    )
    for name, values in columns:
        known = ~np.isnan(values)
        # A column that is filled in only after the outcome, such as a lifeboat's number, leaks where it has a value.
        covers_many = not known.all() and (known & is_minority).sum() >= max(is_minority.sum() / 4, 3 * _MIN_ROWS)
        where = "" if errors(values, y) < limit else " wherever it has a value"
        if not where or (covers_many and errors(values[known], y[known]) < 2 * limit):
            source = re.sub(r" \((days|month|day|weekday|hour)\)$", "", name)
            yield (
                f"Likely leak: {name} alone predicts the target almost perfectly{where}. "
                f"If it is not known beforehand, pass --drop {source!r}."
            )
