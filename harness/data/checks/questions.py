"""What a run must ask about a user's table before it can publish a score."""

import shlex
from collections.abc import Collection, Sequence

import pandas as pd

from harness.core.arrays import Array
from harness.core.wording import listing
from harness.data.options import ROW_ORDER
from harness.data.table import Table

from . import time_series
from .groups import FEWEST_GROUPS, Grouping, groupings
from .near_duplicates import has_near_copies
from .samples import Sample, Variable
from .target_leakage import LeakingColumn, almost_perfect, leaking_columns

_MOST_LEAKS_SPELLED_OUT = 3
_OR_SHUFFLE = "or --shuffle if random folds are what you want."


def about_leaks(table: Table, unused: Sequence[pd.Series], kept: Collection[str], shuffles: bool) -> list[str]:
    """`unused` are the columns that are not features, and `kept` those that the user vouches for."""
    leaks = leaking_columns(table)
    are_folds_settled = shuffles or bool(table.given_tests) or table.groups is not None
    if are_folds_settled and not leaks:
        return []  # Groups and series could only have explained a leak.

    sample = Sample.of(table, unused)
    # A column that is filled in only after the outcome is a leak, however its values repeat.
    late = {leak.variable.name for leak in leaks if leak.only_where_filled}
    grouped = [grouping for grouping in groupings(sample) if grouping.variable.name not in late]
    time = time_series.time_column(sample)
    if time and grouped and _has_fixed_targets(grouped[0], time.values):
        time = None

    # These predict the target through the way that the rows are split, so that is what the question is about.
    explained = {grouping.variable.name for grouping in grouped} | ({time.name} if time else set())
    if table.groups is not None:
        explained -= {one.variable.name for one in grouped if not _lies_within(one.variable, table, sample)}
    leaks = [leak for leak in leaks if leak.variable.name not in {*explained, *kept}]
    questions = [_about_leak(leak) for leak in leaks] if len(leaks) <= _MOST_LEAKS_SPELLED_OUT else [_about_all(leaks)]
    if are_folds_settled:
        return questions

    is_vouched_for = bool(grouped) and grouped[0].variable.name in kept
    if table.times is not None:
        if (
            grouped
            and not is_vouched_for
            and _has_fixed_targets(grouped[0], table.times[sample.positions].astype(float))
        ):
            questions.append(_about_groups(grouped[0], has_times=True))
        return questions
    if time:
        questions.append(_about_series(time.name))
    if grouped and not is_vouched_for:
        questions.append(_about_groups(grouped[0], has_times=False))
    if not time and not grouped:
        if time_series.rows_are_a_series(sample):
            questions.append(_about_series(None))
        elif has_near_copies(sample):
            questions.append(
                "The rows come in clusters of near copies with one target, which random folds would put on both sides. "
                f"Pass --group with a column that says which rows belong together, {_OR_SHUFFLE}"
            )
    return questions


def _has_fixed_targets(grouping: Grouping, times: Array) -> bool:
    """The same groups may well come back in the future, but one whose target never moves has nothing to forecast."""
    sample = grouping.sample
    if grouping.target_ratio >= almost_perfect(sample.target):
        return False
    return not time_series.moves_within(sample, times, grouping.variable)


def _lies_within(variable: Variable, table: Table, sample: Sample) -> bool:
    """Whether the table's groups keep nearly all of the column's values to one side."""
    assert table.groups is not None
    spread = pd.Series(table.groups[sample.positions]).groupby(variable.values).nunique()
    return bool((spread > 1).mean() < 0.5)


def _about_leak(leak: LeakingColumn) -> str:
    name, where = leak.variable.name, " wherever it has a value" if leak.only_where_filled else ""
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
