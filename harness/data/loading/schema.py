"""This module reads the rows to predict in the way that the training rows were read."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.errors import OpenQuestions, UsageError
from harness.core.wording import listing
from harness.data import date_features
from harness.data.column_names import plain_name
from harness.data.inference import missing
from harness.data.inference.levels import level_codes
from harness.data.inference.sheet_inference import infer_types
from harness.data.inference.typed_column import TypedColumn
from harness.data.inference.written_numbers import is_money
from harness.data.options import DataOptions
from harness.data.readers.formats import open_table
from harness.data.readers.text.libsvm import FeatureNumbering
from harness.data.sheets import Sheet, is_frame
from harness.data.table import ColumnFormat, Table, holds_numbers, kind_of, label_of, matrix_names
from harness.data.value_types import plain_column, plain_matrix

from .building import feature_arrays


@dataclass(frozen=True)
class Schema:
    """It describes a table's features, without holding its rows."""

    columns: list[str]
    is_categorical: Array
    levels: list[Array]
    column_formats: Mapping[str, ColumnFormat]
    is_sparse: bool
    dtype: Any
    numbering: FeatureNumbering

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(
            table.columns,
            table.is_categorical,
            table.levels,
            table.column_formats,
            table.is_sparse,
            table.numbers.dtype,
            FeatureNumbering.of_table(table),
        )

    def read(self, rows: Any, options: DataOptions) -> tuple[Any, Array]:
        """Return the numbers and the category codes of a file, a DataFrame or a matrix."""
        with ExitStack() as files:
            if isinstance(rows, str | Path):
                opened = open_table(Path(rows), options, files)
                rows = opened if isinstance(opened, Sheet) else self.numbering.aligned(opened)
            rows = plain_matrix(rows)
            if isinstance(rows, Sheet):
                numbers, codes = self._from_sheet(rows, options)
            elif is_frame(rows):
                numbers, codes = self._from_sheet(Sheet.of_frame(rows), options)
            else:
                numbers, codes = self._from_matrix(rows, options)
        if self.is_sparse:
            return scipy.sparse.csr_matrix(numbers, dtype=self.dtype), codes
        return np.array(numbers.toarray() if scipy.sparse.issparse(numbers) else numbers, self.dtype, order="C"), codes

    @property
    def _was_a_matrix(self) -> bool:
        return not self.column_formats and self.columns == matrix_names(len(self.columns), self.numbering.first)

    def _all_formats(self) -> list[ColumnFormat]:
        """Return a format for every feature. Those of a ready Dataset had none recorded, and get a plain one."""
        return [
            self.column_formats.get(feature) or ColumnFormat(feature, "labels" if is_categorical else "numbers")
            for feature, is_categorical in zip(self.columns, self.is_categorical, strict=True)
        ]

    def _from_matrix(self, matrix: Any, options: DataOptions) -> tuple[Any, Array]:
        """The matrix's columns stand for those that the model was fitted on, in the same order."""
        column_formats = self._all_formats()
        names = list(dict.fromkeys(column_format.column for column_format in column_formats))
        shape = np.shape(matrix)
        if len(shape) != 2 or not shape[0] or shape[1] != len(names):
            if self._was_a_matrix:
                raise UsageError(f"Expected rows of {len(names):,} numbers, not the shape {shape}.")
            raise UsageError(
                f"The model was fitted on named columns, so it needs a DataFrame, a file, or rows of {listing(names)} "
                f"in that order, not the shape {shape}."
            )
        is_sparse = scipy.sparse.issparse(matrix)
        was_all_numbers = not self.column_formats and not self.is_categorical.any()
        if was_all_numbers and (is_sparse or np.asarray(matrix).dtype.kind in "biuf"):
            matrix = missing.matrix_without_marks(matrix if is_sparse else np.asarray(matrix), options.missing)
            features = feature_arrays(matrix, None)
            return features.numbers, features.codes
        frame = pd.DataFrame(matrix.toarray() if is_sparse else np.asarray(matrix), columns=names)
        return self._from_sheet(Sheet.of_frame(frame), options)

    def _from_sheet(self, sheet: Sheet, options: DataOptions) -> tuple[Any, Array]:
        if not sheet.rows:
            raise UsageError("There are no rows to predict.")
        if sheet.first_gap:
            raise UsageError(f"{sheet.first_gap} is no row of data, so the predictions would not line up. Remove it.")
        column_formats = self._all_formats()
        positions = _find_columns(column_formats, self._with_matrix_names(sheet), options)
        training_formats = {
            position: column_format
            for position, column_format in zip(positions, column_formats, strict=True)
            if column_format.kind != "labels"
        }
        inferred = infer_types(sheet, training_formats, options, training_formats=training_formats)
        typed = inferred.columns
        questions = dict(inferred.questions)
        for position, column in typed.items():
            if question := _change_of_meaning(column, training_formats[position], options):
                questions[position] = question

        numbers = []
        codes = []
        remaining_levels = iter(self.levels)
        for position, column_format, is_categorical in zip(positions, column_formats, self.is_categorical, strict=True):
            levels = next(remaining_levels) if is_categorical else None
            if position in questions:
                continue
            values = typed[position].values if position in typed else plain_column(sheet.read(position))
            if levels is None:
                numbers.append(_numbers(values, column_format))
                continue
            try:
                codes.append(level_codes(values, levels, column_format, options.missing))
            except UsageError as error:
                questions[position] = str(error)
        if questions:
            raise OpenQuestions([questions[position] for position in sorted(questions)])
        shape = (-1, sheet.rows)
        return np.array(numbers, self.dtype).reshape(shape).T, np.array(codes, np.int32).reshape(shape).T

    def _with_matrix_names(self, sheet: Sheet) -> Sheet:
        """A matrix had no names to go by, so columns are taken by their numbers, or else in their order."""
        width = len(self.columns)
        if len(sheet.names) != width or not self._was_a_matrix or set(sheet.names) == set(self.columns):
            return sheet
        if set(sheet.names) == set(map(str, range(width))):
            return replace(sheet, names=[self.columns[int(name)] for name in sheet.names])
        return replace(sheet, names=self.columns)


def _find_columns(column_formats: list[ColumnFormat], sheet: Sheet, options: DataOptions) -> list[int]:
    known = {plain_name(name): position for position, name in enumerate(sheet.names)}
    known |= {name: position for position, name in enumerate(sheet.names)}
    counts = Counter(sheet.names)
    positions = []
    for column_format in column_formats:
        name = column_format.column
        position = known.get(name, known.get(plain_name(name)))
        if position is None:
            message = f"The rows have no column {name!r}, which the model was fitted on."
            if options.header == 0:
                message += " Without a header, every column must keep its place, the target's too."
            raise UsageError(message)
        if counts[sheet.names[position]] > 1:
            raise UsageError(f"Two columns are named {name!r}. Name them apart, and fit again.")
        positions.append(position)
    return positions


def _change_of_meaning(column: TypedColumn, trained: ColumnFormat, options: DataOptions) -> str | None:
    """Return why the column's values can't be compared with those of training, or None if they can."""
    present = column.values.dropna()
    if present.empty:
        return None

    def change(then: str, now: str, remedy: str = "Write them as they were written then") -> str:
        return f"column {trained.column!r} held {then} when the model was fitted, but now has {now}. {remedy}."

    if kind_of(present) != trained.kind:
        return change(trained.kind, f"{kind_of(present)} such as {label_of(present.iloc[0])!r}")
    if date_features.has_zone(present) != trained.has_zone:
        if trained.has_zone:
            return change("dates with a time zone", "dates without one")
        return change("dates without a time zone", "dates with one")
    if trained.date_order and column.date_order not in (None, trained.date_order) and not options.dates:
        remedy = f"Mend them, or pass --dates {column.date_order} if that holds for all of them"
        return change(f"{trained.date_order} dates", f"some that can only be {column.date_order}", remedy)
    if not _is_same_unit(column.unit, trained.unit):
        remedy = "Convert them, and write them as they were written then"
        return change(_describe_unit(trained.unit), _describe_unit(column.unit), remedy)
    if trained.points_were_thousands and not (column.decimal == "comma" or options.decimal):
        fractions = present[present.astype(float) % 1 != 0]
        if len(fractions):
            remedy = "Write 1.200 as 1200, or pass --decimal point if these are fractions"
            return change("thousands set off by points", f"fractions such as {fractions.iloc[0]}", remedy)
    return None


def _describe_unit(unit: str) -> str:
    return f"numbers in {unit!r}" if unit else "bare numbers"


def _is_same_unit(new: str, trained: str) -> bool:
    """A bare number is taken to be in the unit of training, but a share may be written as 12 or as 0.12."""
    if not new:
        return trained != "%"
    return new == trained or (not trained and is_money(new))


def _numbers(values: pd.Series, column_format: ColumnFormat) -> Array:
    if values.isna().all():
        return np.full(len(values), np.nan)
    if not holds_numbers(values):
        part = column_format.part
        values = date_features.parts_of(values)[part] if part else date_features.as_seconds(values)
    return np.asarray(values.to_numpy(np.float64, na_value=np.nan))
