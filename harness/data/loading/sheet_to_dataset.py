"""This module turns a user's named columns into a Dataset, with a note for every choice that it makes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from harness.core.errors import OpenQuestions, UsageError
from harness.core.wording import count, listing
from harness.data import column_names, date_features
from harness.data.checks import identifiers
from harness.data.inference import missing
from harness.data.inference.sheet_inference import infer_types
from harness.data.inference.typed_column import TypedColumn, proven_decimal_marks
from harness.data.options import DataOptions
from harness.data.sheets import Sheet
from harness.data.table import ColumnFormat, DecimalMark, UserDataset, holds_numbers, kind_of
from harness.data.value_types import plain_column

from .column_roles import ColumnRoles, find_roles
from .given_test_set import joined_sheets, with_training_levels


@dataclass(frozen=True)
class _TypedSheet:
    """A sheet whose columns have their roles and types. The rows of a test set follow the training rows."""

    sheet: Sheet
    training_rows: int
    has_test_set: bool
    roles: ColumnRoles
    columns: Mapping[int, TypedColumn]  # The keys are positions. A column that is dropped or in question is absent.

    def series(self, position: int | None) -> pd.Series | None:
        return None if position is None else self.columns[position].values.rename(self.sheet.names[position])


@dataclass(frozen=True)
class _Features:
    """The features that a sheet's columns become, and what came up in making them."""

    columns: list[pd.Series] = field(default_factory=list)
    formats: dict[str, ColumnFormat] = field(default_factory=dict)  # The keys are the features' names.
    left_out: dict[str, list[str]] = field(default_factory=dict)  # The keys are the reasons.
    unused: list[pd.Series] = field(default_factory=list)  # These numeric columns were left out.
    notes: list[str] = field(default_factory=list)
    questions: dict[int, str] = field(default_factory=dict)


def as_dataset(sheet: Sheet, options: DataOptions, test: Sheet | None = None, keeps_all: bool = False) -> UserDataset:
    """With `keeps_all`, no column is left out unless --drop names it."""
    roles = find_roles(sheet, options)
    training_rows = sheet.rows
    if training_rows == 0:
        raise UsageError("it has no rows of data.")
    if test is not None:
        sheet = joined_sheets(sheet, test, roles.dropped)
    names = sheet.names
    used = [position for position in range(len(names)) if position not in roles.dropped]
    inferred = infer_types(sheet, used, options, categorical={*roles.categorical, roles.group})
    if inferred.questions.keys() & roles.special:
        raise OpenQuestions(list(inferred.questions.values()))
    typed = _TypedSheet(sheet, training_rows, test is not None, roles, inferred.columns)
    dropped_columns = _dropped_columns(sheet, roles, options) if test is None else []

    kept = set(used) if keeps_all else roles.kept | (roles.categorical - sheet.categorical)
    features = _make_features(typed, kept, options)
    left_out_notes = _left_out_notes(typed, features)
    target = typed.columns[roles.target]
    y = as_target(names[roles.target], target.values)
    warnings = list(identifiers.warn_of_codes_for_missing(features.columns))
    if not (options.group or options.shuffle or options.test is not None):
        warnings += identifiers.warn_of_repeated_identifier(features.columns)

    candidates = [names[position] for position in typed.columns if position not in roles.special]
    became_features = {column_format.column for column_format in features.formats.values()}
    # To declare the target's classes is to vouch for them.
    vouched_for = roles.kept | (roles.categorical & {roles.target})
    return UserDataset(
        pd.concat(features.columns, axis=1) if features.columns else pd.DataFrame(index=y.index),
        y,
        left_out=[name for name in candidates if name not in became_features],
        left_out_notes=left_out_notes,
        notes=[*sheet.notes, *_reading_notes(typed, options), *features.notes, *left_out_notes],
        warnings=warnings,
        weights=sheet.weights if roles.weight is None else typed.series(roles.weight),
        groups=typed.series(roles.group),
        times=np.arange(sheet.rows) if roles.rows_are_in_time_order else typed.series(roles.time),
        splits=None if test is None else [[np.arange(training_rows, sheet.rows)]],
        column_formats=features.formats,
        unused=[*dropped_columns, *features.unused],
        kept=frozenset(names[position] for position in vouched_for),
        questions=[*inferred.questions.values(), *features.questions.values()],
        labels=_original_labels(sheet, roles.target, target),
    )


def _dropped_columns(sheet: Sheet, roles: ColumnRoles, options: DataOptions) -> list[pd.Series]:
    """The checks for leakage need these: to drop the column of groups or times leaves the rows as alike as before."""
    columns = infer_types(sheet, sorted(roles.dropped), options).columns
    return [column.values.rename(sheet.names[position]) for position, column in columns.items()]


def _reading_notes(typed: _TypedSheet, options: DataOptions) -> list[str]:
    """Say which column is the target, which cells were taken as missing, and where decimal commas were read."""
    notes = []
    target = typed.sheet.names[typed.roles.target]
    if options.target is None or column_names.plain_name(options.target) != column_names.plain_name(target):
        notes.append(f"The target is {target}.")

    marks = Counter[str]()
    with_marks = []
    with_commas = []
    for position, column in typed.columns.items():
        if column.marks:
            marks.update(column.marks)
            with_marks.append(typed.sheet.names[position])
        if column.decimal == "comma":
            with_commas.append(typed.sheet.names[position])
    if marks:
        cells = count(marks.total(), "cell")
        notes.append(f"Took {listing(map(repr, marks), 5)} as missing: {cells} of {listing(with_marks, 5)}.")
    if with_commas:
        notes.append(f"Read decimal commas in {listing(with_commas, 5)}.")
    return notes


def _left_out_notes(typed: _TypedSheet, features: _Features) -> list[str]:
    dropped = [typed.sheet.names[position] for position in sorted(typed.roles.dropped)]
    by_reason = {"as asked": dropped, **features.left_out}
    return [f"Left out {listing(names)}: {reason}." for reason, names in by_reason.items() if names]


def _make_features(typed: _TypedSheet, kept: set[int], options: DataOptions) -> _Features:
    """A column that is not `kept` is left out if it is empty or looks like an identifier."""
    proven = proven_decimal_marks(typed.columns.values())
    file_decimal = options.decimal or (proven.pop() if len(proven) == 1 else None)
    features = _Features()
    for position, column in typed.columns.items():
        name = typed.sheet.names[position]
        values = column.values
        if _gives_features(typed.roles, position, values):
            reason = None if position in kept else identifiers.reason_to_leave_out(name, values[: typed.training_rows])
            if reason:
                features.left_out.setdefault(reason, []).append(_with_example(name, values))
                if holds_numbers(values):
                    features.unused.append(values.rename(name))
                continue
            _add_features(features, typed, position, _column_format(typed, position, file_decimal), options)
        features.notes.extend(column.notes)
    return features


def _gives_features(roles: ColumnRoles, position: int, values: pd.Series) -> bool:
    """The column of times does only if it holds dates, whose parts, such as the weekday, recur in the future."""
    if position == roles.time:
        return bool(values.dtype.kind == "M")
    return position not in roles.special


def _add_features(
    features: _Features, typed: _TypedSheet, position: int, column_format: ColumnFormat, options: DataOptions
) -> None:
    """Add the column as one feature, or a column of dates as a feature for each part that varies."""
    name = typed.sheet.names[position]
    values = typed.columns[position].values
    if column_format.kind == "dates":
        parts = date_features.features_of(values, with_trend=position != typed.roles.time)
        span = " to ".join(str(date).partition(" ")[0] for date in (values.min(), values.max()))
        features.notes.append(f"Made {listing(parts) or 'no feature'} of the dates in {name} ({span}).")
        for part, part_values in parts.items():
            features.columns.append(part_values.rename(f"{name} ({part})"))
            features.formats[f"{name} ({part})"] = replace(column_format, part=part)
        return

    if typed.has_test_set and column_format.kind == "labels":
        cells = typed.sheet.read(position)
        try:
            values = with_training_levels(values, cells, typed.training_rows, column_format, options)
        except UsageError as question:
            features.questions[position] = f"in the test set, {question}"
    if typed.roles.whole_numbers_are_categories and _holds_whole_numbers(values):
        values = values.astype("category")
    features.columns.append(values.rename(name))
    features.formats[name] = column_format


def _holds_whole_numbers(values: pd.Series) -> bool:
    return holds_numbers(values) and bool((values.dropna().astype(float) % 1 == 0).all())


def _column_format(typed: _TypedSheet, position: int, file_decimal: DecimalMark | None) -> ColumnFormat:
    sheet = typed.sheet
    column = typed.columns[position]
    values = column.values
    ambiguity = column.ambiguity
    column_format = ColumnFormat(
        sheet.names[position],
        kind_of(values),
        date_order=column.date_order,
        has_zone=date_features.has_zone(values),
        unit=column.unit,
        decimal=column.decimal or (ambiguity.mark if ambiguity else file_decimal),
        overrules_format=sheet.has_decimal_points,
        points_were_thousands=ambiguity is not None and ambiguity.mark == "comma" and "." in ambiguity.example,
    )
    if column_format.kind != "labels" or not values.isin(missing.LOST_TO_PANDAS).any():
        return column_format
    training = slice(typed.training_rows)
    return replace(column_format, had_gaps=values[training].hasnans, had_nulls=sheet.read(position)[training].hasnans)


def _original_labels(sheet: Sheet, position: int, target: TypedColumn) -> pd.Series:
    """Text has no types of its own, so its plain numbers are given back as numbers, as pandas would read them."""
    if sheet.has_types or target.unit or target.values.dtype.kind == "m":
        return plain_column(sheet.read(position))
    return target.values.convert_dtypes()


def _with_example(name: str, values: pd.Series) -> str:
    is_text = values.dtype == "category" and values.notna().any()
    return f"{name} ({str(values.dropna().iloc[0])[:30]!r}, ...)" if is_text else name


def as_target(name: str, values: pd.Series) -> pd.Series:
    if values.dtype.kind == "M":
        raise UsageError(f"the target {name!r} holds dates. Predict a number or a class.")
    return (date_features.as_seconds(values) if values.dtype.kind == "m" else values).rename(name)
