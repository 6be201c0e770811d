"""This module words the questions about leakage that a user must answer before a run can publish a score."""

import shlex
from collections.abc import Collection, Sequence

import pandas as pd

from harness.core.arrays import Array
from harness.core.wording import listing
from harness.data.options import ROW_ORDER
from harness.data.table import Table

from . import time_series
from .groups import FEWEST_GROUPS, Grouping, groupings
from .near_duplicates import has_near_duplicates
from .pair_disagreement import TableSample, Variable
from .target_leakage import LeakingColumn, almost_perfect, leaking_columns

_MOST_LEAKS_SPELLED_OUT = 3
_OR_SHUFFLE = "or --shuffle if random folds are what you want."
_ABOUT_NEAR_DUPLICATES = (
    "The rows come in clusters of near copies with one target, which random folds would put on both sides. "
    f"Pass --group with a column that says which rows belong together, {_OR_SHUFFLE}"
)


def about_leaks(table: Table, unused: Sequence[pd.Series], kept: Collection[str], shuffles: bool) -> list[str]:
    """`unused` are the columns that are not features, and `kept` those that the user vouches for."""
    leaks = leaking_columns(table)
    are_folds_settled = shuffles or bool(table.given_tests) or table.groups is not None
    if are_folds_settled and not leaks:
        return []  # Groups and series could only have explained a leak.

    sample = TableSample.of(table, unused)
    # A column that is filled in only after the outcome is a leak, however its values repeat.
    filled_late = {leak.variable.name for leak in leaks if leak.only_where_filled}
    grouped = [grouping for grouping in groupings(sample) if grouping.variable.name not in filled_late]
    time = time_series.time_column(sample)
    if time and grouped and _has_fixed_targets(grouped[0], time.values):
        time = None

    excused = {*_explained_by_splitting(table, sample, grouped, time), *kept}
    leaks = [leak for leak in leaks if leak.variable.name not in excused]
    questions = [_about_leak(leak) for leak in leaks] if len(leaks) <= _MOST_LEAKS_SPELLED_OUT else [_about_all(leaks)]
    if not are_folds_settled:
        questions += _about_splitting(table, sample, grouped[0] if grouped else None, time, kept)
    return questions


def _explained_by_splitting(
    table: Table, sample: TableSample, grouped: list[Grouping], time: Variable | None
) -> set[str]:
    """Return the columns that predict the target only through the way that the rows are split."""
    names = {grouping.variable.name for grouping in grouped}
    if time:
        names.add(time.name)
    if table.groups is not None:
        names -= {grouping.variable.name for grouping in grouped if not _lies_within(grouping.variable, table, sample)}
    return names


def _about_splitting(
    table: Table, sample: TableSample, grouping: Grouping | None, time: Variable | None, kept: Collection[str]
) -> list[str]:
    """Ask whether the folds should follow groups or time. `grouping` is the likeliest, if there is any."""
    unvouched = grouping if grouping and grouping.variable.name not in kept else None
    if table.times is not None:
        if unvouched and _has_fixed_targets(unvouched, table.times[sample.positions].astype(float)):
            return [_about_groups(unvouched, has_times=True)]
        return []

    questions = []
    if time:
        questions.append(_about_series(time.name))
    if unvouched:
        questions.append(_about_groups(unvouched, has_times=False))
    if time or grouping:
        return questions
    if time_series.rows_are_a_series(sample):
        return [_about_series(None)]
    if has_near_duplicates(sample):
        return [_ABOUT_NEAR_DUPLICATES]
    return []


def _has_fixed_targets(grouping: Grouping, times: Array) -> bool:
    """Whether each group's target is nearly constant over time, so that even a split by time leaks it."""
    sample = grouping.sample
    if grouping.target_ratio >= almost_perfect(sample.target):
        return False
    return not time_series.is_series_within(sample, times, grouping.variable)


def _lies_within(variable: Variable, table: Table, sample: TableSample) -> bool:
    """Whether more than half of the column's values each occur in only one of the table's groups."""
    assert table.groups is not None
    spread = pd.Series(table.groups[sample.positions]).groupby(variable.values).nunique()
    return bool((spread > 1).mean() < 0.5)


def _about_leak(leak: LeakingColumn) -> str:
    name = leak.variable.name
    where = " wherever it has a value" if leak.only_where_filled else ""
    column = shlex.quote(name)
    question = (
        f"{name} alone predicts the target almost perfectly{where}. "
        f"Pass --drop {column} if it is not known beforehand, or --keep {column} if it is."
    )
    shares = pd.Series(leak.variable.values).value_counts(normalize=True)
    if FEWEST_GROUPS <= len(shares) <= len(leak.variable.values) / 2 and shares.max() < 0.25:
        question += f" If it names groups, and new rows will have new ones, pass --group {column}."
    return question


def _about_all(leaks: list[LeakingColumn]) -> str:
    names = [leak.variable.name for leak in leaks]
    columns = shlex.quote(",".join(names))
    return (
        f"Each of {listing(names)} alone predicts the target almost perfectly. "
        f"Pass --drop {columns} if they are not known beforehand, or --keep {columns} if they are."
    )


def _about_groups(grouping: Grouping, has_times: bool) -> str:
    name = grouping.variable.name
    column = shlex.quote(name)
    otherwise = f"or --keep {column} if the same ones will come back." if has_times else _OR_SHUFFLE
    return (
        f"Rows with the same {name} have much the same target, and would fall on both sides of a split. "
        f"Pass --group {column} if new rows will have new values of it, {otherwise}"
    )


def _about_series(name: str | None) -> str:
    return (
        f"The target is a series along {name or 'the rows'}, so random folds would train on the future of test rows. "
        f"Pass --time {shlex.quote(name or ROW_ORDER)} to test on later rows, {_OR_SHUFFLE}"
    )
