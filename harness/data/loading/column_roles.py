"""From a user's named columns to a Dataset: each column's type and role, and a note for every choice made."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.core.errors import OpenQuestions, UsageError
from harness.core.wording import count, listing
from harness.data import column_names
from harness.data.checks import identifiers
from harness.data.inference import dates, missing
from harness.data.inference.levels import level_codes
from harness.data.inference.sheet_types import typed_columns
from harness.data.inference.typed import Typed
from harness.data.options import ROW_ORDER, DataOptions
from harness.data.sheets import Sheet, joined_weights
from harness.data.table import Reading, UserDataset, holds_numbers, kind_of, sorted_codes
from harness.data.value_types import plain_column

_ALL = "all"


@dataclass(frozen=True)
class _Roles:
    """Positions of columns."""

    target: int
    weight: int | None
    group: int | None
    time: int | None
    dropped: set[int]
    kept: set[int]
    categorical: set[int]
    whole_numbers_are_categories: bool
    rows_are_in_time_order: bool


def as_dataset(sheet: Sheet, options: DataOptions, test: Sheet | None = None, keeps_all: bool = False) -> UserDataset:
    """With `keeps_all`, no column is left out unless --drop names it."""
    roles, training_rows = _roles(sheet, options), sheet.rows
    if sheet.rows == 0:
        raise UsageError("it has no rows of data.")
    if test is not None:
        sheet = _joined(sheet, test, roles.dropped)
    used = [at for at in range(len(sheet.names)) if at not in roles.dropped]
    columns, questions = typed_columns(sheet, used, {*roles.categorical, roles.group}, options, habits={})
    if questions.keys() & {roles.target, roles.weight, roles.group, roles.time}:
        raise OpenQuestions(list(questions.values()))
    # Dropping the column that names a group or a time leaves the rows as alike as they were.
    dropped, _ = typed_columns(sheet, sorted(roles.dropped) if test is None else [], (), options, habits={})
    unused = [column.values.rename(sheet.names[at]) for at, column in dropped.items()]
    kept = set(used) if keeps_all else roles.kept | {at for at in roles.categorical if at not in sheet.categorical}
    notes = list(sheet.notes)
    if options.target is None or column_names.plain_name(options.target) != column_names.plain_name(
        sheet.names[roles.target]
    ):
        notes.append(f"The target is {sheet.names[roles.target]}.")
    if marks := sum((Counter(column.marks) for column in columns.values()), Counter[str]()):
        holders = listing((sheet.names[at] for at, column in columns.items() if column.marks), 5)
        notes.append(f"Took {listing(map(repr, marks), 5)} as missing: {count(marks.total(), 'cell')} of {holders}.")

    if commas := [sheet.names[at] for at, column in columns.items() if column.decimal == "comma"]:
        notes.append(f"Read decimal commas in {listing(commas, 5)}.")

    proven = {column.decimal for column in columns.values()} - {None}
    decimal = options.decimal or (proven.pop() if len(proven) == 1 else None)
    features: list[pd.Series] = []
    readings: dict[str, Reading] = {}
    left_out: dict[str, list[str]] = {"as asked": [sheet.names[at] for at in sorted(roles.dropped)]}
    for at, column in columns.items():
        name, values = sheet.names[at], column.values
        if at in (roles.target, roles.weight, roles.group) or (at == roles.time and values.dtype.kind != "M"):
            pass
        elif at not in kept and (reason := identifiers.reason_to_leave_out(name, values[:training_rows])):
            left_out.setdefault(reason, []).append(_with_example(name, values))
            if holds_numbers(values):
                unused.append(values.rename(name))
            continue
        else:
            reading = _reading(sheet, at, column, decimal, training_rows)
            if test is not None and reading.kind == "labels":
                try:
                    values = _with_training_levels(values, sheet.read(at), training_rows, reading, options)
                except UsageError as question:
                    questions[at] = f"in the test set, {question}"
            for part, feature in _features(name, values, roles, at, notes).items():
                features.append(feature)
                readings[feature.name] = replace(reading, part=part)
        notes += column.notes
    notes += [f"Left out {listing(own)}: {reason}." for reason, own in left_out.items() if own]
    y = as_target(sheet.names[roles.target], columns[roles.target].values)
    warnings = list(identifiers.codes_for_missing(features))
    if not (options.group or options.shuffle or options.test is not None):
        warnings += identifiers.groups(features)

    def role(at: int | None) -> Any:
        return None if at is None else columns[at].values.rename(sheet.names[at])

    X = pd.concat(features, axis=1) if features else pd.DataFrame(index=y.index)
    given = None if test is None else [[np.arange(training_rows, sheet.rows)]]
    offered = [sheet.names[at] for at in columns if at not in (roles.target, roles.weight, roles.group, roles.time)]
    taken = {reading.column for reading in readings.values()}
    return UserDataset(
        X,
        y,
        left_out=[name for name in offered if name not in taken],
        notes=notes,
        warnings=warnings,
        weights=sheet.weights if roles.weight is None else role(roles.weight),
        groups=role(roles.group),
        times=np.arange(sheet.rows) if roles.rows_are_in_time_order else role(roles.time),
        splits=given,
        readings=readings,
        unused=unused,
        # To declare the target's classes is to vouch for them.
        kept=frozenset(sheet.names[at] for at in roles.kept | (roles.categorical & {roles.target})),
        questions=list(questions.values()),
        labels=_labels(sheet, roles.target, columns[roles.target]),
    )


def _reading(sheet: Sheet, at: int, column: Typed, files_decimal: str | None, training_rows: int) -> Reading:
    values, doubt = column.values, column.doubt
    reading = Reading(
        sheet.names[at],
        kind_of(values),
        date_order=column.date_order,
        has_zone=dates.has_zone(values),
        unit=column.unit,
        decimal=column.decimal or (doubt.mark if doubt else files_decimal),
        overrules_format=sheet.has_decimal_points,
        points_were_thousands=doubt is not None and doubt.mark == "comma" and "." in doubt.example,
    )
    if reading.kind != "labels" or not values.isin(missing.LOST_TO_PANDAS).any():
        return reading
    return replace(reading, had_gaps=values[:training_rows].hasnans, had_nulls=sheet.read(at)[:training_rows].hasnans)


def _with_training_levels(
    values: pd.Series, cells: pd.Series, training_rows: int, reading: Reading, options: DataOptions
) -> pd.Series:
    """The test set's cells are matched to the levels of training, as a model would match them."""
    codes, levels = sorted_codes(values)
    trained = np.setdiff1d(codes[:training_rows], [-1])
    matched = level_codes(plain_column(cells[training_rows:]), levels[trained], reading, options.missing)
    is_known = matched <= len(trained)
    codes[training_rows:][is_known] = np.append(-1, trained)[matched[is_known]]
    return pd.Series(pd.Categorical.from_codes(codes, levels))


def _labels(sheet: Sheet, at: int, target: Typed) -> pd.Series:
    """Text has no types of its own, so its plain numbers are given back as numbers, as pandas would read them."""
    if sheet.has_types or target.unit or target.values.dtype.kind == "m":
        return plain_column(sheet.read(at))
    return target.values.convert_dtypes()


def _with_example(name: str, values: pd.Series) -> str:
    is_text = values.dtype == "category" and values.notna().any()
    return f"{name} ({str(values.dropna().iloc[0])[:30]!r}, ...)" if is_text else name


def _roles(sheet: Sheet, options: DataOptions) -> _Roles:
    if (target := options.target or sheet.default_target) is None:
        raise UsageError(
            f"say what to predict with --target: a name, a number or `last`. It has {listing(sheet.names, 30)}."
        )
    by_row = options.time == ROW_ORDER and ROW_ORDER not in map(column_names.plain_name, sheet.names)
    time = None if by_row else options.time
    wanted = {"target": target, "weight": options.weight, "group": options.group, "time": time}
    single = {role: column_names.find(role, name, sheet.names) for role, name in wanted.items() if name is not None}
    every = _ALL in options.categorical and _ALL not in sheet.names
    listed = {
        "drop": options.drop,
        "keep": options.keep,
        "categorical": set(options.categorical) - ({_ALL} if every else set()),
    }
    dropped, kept, categorical = (column_names.find_all(role, sorted(own), sheet.names) for role, own in listed.items())
    for (role, at), (other_role, other) in itertools.combinations(
        [*single.items(), *(("drop", at) for at in dropped)], 2
    ):
        if at == other:
            raise UsageError(f"--{role} and --{other_role} both name {sheet.names[at]!r}.")
    roles = single["target"], single.get("weight"), single.get("group"), single.get("time")
    return _Roles(*roles, dropped, kept, categorical | sheet.categorical, every, by_row)


def _joined(training: Sheet, test: Sheet, dropped: set[int]) -> Sheet:
    """One table, so that a column gets the same type in both parts."""
    known, places = set(map(column_names.plain_name, test.names)), {}
    for at, name in enumerate(training.names):
        if test.names == training.names or column_names.plain_name(name) in known:
            places[at] = at if test.names == training.names else column_names.find("test", name, test.names)
        elif at not in dropped:
            raise UsageError(f"the test set has no column {name!r}. It needs the same header, the target included.")

    def read(at: int) -> pd.Series:
        parts = [plain_column(training.read(at)), plain_column(test.read(places[at]))]
        both = pd.concat(parts, ignore_index=True)
        return both.astype("category") if parts[0].dtype == "category" else both

    def place_of(row: int) -> str:
        return (
            training.place_of(row) if row < training.rows else f"{test.place_of(row - training.rows)} of the test set"
        )

    training = replace(training, weights=joined_weights(training, test))
    notes = [*training.notes, *(f"In the test set: {note}" for note in test.notes)]
    return replace(training, rows=training.rows + test.rows, read=read, place_of=place_of, notes=notes)


def _features(name: str, values: pd.Series, roles: _Roles, at: int, notes: list[str]) -> dict[str | None, pd.Series]:
    """By the part of a date that each stands for."""
    if values.dtype.kind == "M":
        parts = dates.features_of(values, with_trend=at != roles.time)
        span = " to ".join(str(moment).partition(" ")[0] for moment in (values.min(), values.max()))
        notes.append(f"Made {listing(parts) or 'no feature'} of the dates in {name} ({span}).")
        return {kind: part.rename(f"{name} ({kind})") for kind, part in parts.items()}
    if roles.whole_numbers_are_categories and holds_numbers(values) and (values.dropna().astype(float) % 1 == 0).all():
        values = values.astype("category")
    return {None: values.rename(name)}


def as_target(name: str, values: pd.Series) -> pd.Series:
    if values.dtype.kind == "M":
        raise UsageError(f"the target {name!r} holds dates. Predict a number or a class.")
    return (dates.as_seconds(values) if values.dtype.kind == "m" else values).rename(name)
