"""Reading rows to predict in the way that a table's own rows were read."""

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
from harness.data.column_names import plain_name
from harness.data.inference import dates, missing
from harness.data.inference.levels import level_codes
from harness.data.inference.sheet_types import typed_columns
from harness.data.inference.typed import Typed
from harness.data.inference.written_numbers import is_money
from harness.data.options import DataOptions
from harness.data.readers.formats import open_table
from harness.data.readers.text.libsvm import Numbering
from harness.data.sheets import Sheet, is_frame
from harness.data.table import Reading, Table, holds_numbers, kind_of, label_of, matrix_names
from harness.data.value_types import plain_column, plain_matrix

from .building import lay_out


@dataclass(frozen=True)
class Schema:
    """A table's features, without its rows."""

    columns: list[str]
    is_categorical: Array
    levels: list[Array]
    readings: Mapping[str, Reading]
    is_sparse: bool
    dtype: Any
    numbering: Numbering

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(
            table.columns,
            table.is_categorical,
            table.levels,
            table.readings,
            table.is_sparse,
            table.numbers.dtype,
            Numbering.of_table(table),
        )

    def read(self, rows: Any, options: DataOptions) -> tuple[Any, Array]:
        """The numbers and the codes of a file, a DataFrame or a matrix."""
        with ExitStack() as files:
            if isinstance(rows, str | Path):
                opened = open_table(Path(rows), options, files)
                rows = opened if isinstance(opened, Sheet) else self.numbering.aligned(opened)
            rows = plain_matrix(rows)
            if isinstance(rows, Sheet) or is_frame(rows):
                numbers, codes = self._from_sheet(rows if isinstance(rows, Sheet) else Sheet.of_frame(rows), options)
            else:
                numbers, codes = self._from_matrix(rows, options)
        if self.is_sparse:
            return scipy.sparse.csr_matrix(numbers, dtype=self.dtype), codes
        return np.array(numbers.toarray() if scipy.sparse.issparse(numbers) else numbers, self.dtype, order="C"), codes

    @property
    def _was_a_matrix(self) -> bool:
        return not self.readings and self.columns == matrix_names(len(self.columns), self.numbering.first)

    def _all_readings(self) -> list[Reading]:
        """A feature has none of its own if it came ready, in a Dataset."""
        return [
            self.readings.get(feature) or Reading(feature, "labels" if is_categorical else "numbers")
            for feature, is_categorical in zip(self.columns, self.is_categorical, strict=True)
        ]

    def _from_matrix(self, matrix: Any, options: DataOptions) -> tuple[Any, Array]:
        """Its columns stand for those that the model was fitted on, in their order."""
        readings = self._all_readings()
        names, shape = list(dict.fromkeys(reading.column for reading in readings)), np.shape(matrix)
        if len(shape) != 2 or not shape[0] or shape[1] != len(names):
            if self._was_a_matrix:
                raise UsageError(f"Expected rows of {len(names):,} numbers, not the shape {shape}.")
            raise UsageError(
                f"The model was fitted on named columns, so it needs a DataFrame, a file, or rows of {listing(names)} "
                f"in that order, not the shape {shape}."
            )
        is_sparse = scipy.sparse.issparse(matrix)
        if not (self.readings or self.is_categorical.any()) and (is_sparse or np.asarray(matrix).dtype.kind in "biuf"):
            matrix = missing.matrix_without_marks(matrix if is_sparse else np.asarray(matrix), options.missing)
            _, _, numbers, codes, _ = lay_out(matrix, None)
            return numbers, codes
        frame = pd.DataFrame(matrix.toarray() if is_sparse else np.asarray(matrix), columns=names)
        return self._from_sheet(Sheet.of_frame(frame), options)

    def _from_sheet(self, sheet: Sheet, options: DataOptions) -> tuple[Any, Array]:
        if not sheet.rows:
            raise UsageError("There are no rows to predict.")
        if sheet.first_gap:
            raise UsageError(f"{sheet.first_gap} is no row of data, so the predictions would not line up. Remove it.")
        readings = self._all_readings()
        places = _places(readings, self._named(sheet), options)
        habits = {at: reading for at, reading in zip(places, readings, strict=True) if reading.kind != "labels"}
        typed, questions = typed_columns(sheet, habits, (), options, habits)
        for at, column in typed.items():
            if question := _change_of_meaning(column, habits[at], options):
                questions[at] = question
        numbers, codes, levels = [], [], iter(self.levels)
        for at, reading, is_categorical in zip(places, readings, self.is_categorical, strict=True):
            own_levels = next(levels) if is_categorical else None
            if at in questions:
                continue
            values = typed[at].values if at in typed else plain_column(sheet.read(at))
            if own_levels is None:
                numbers.append(_numbers(values, reading))
                continue
            try:
                codes.append(level_codes(values, own_levels, reading, options.missing))
            except UsageError as error:
                questions[at] = str(error)
        if questions:
            raise OpenQuestions([questions[at] for at in sorted(questions)])
        shape = (-1, sheet.rows)
        return np.array(numbers, self.dtype).reshape(shape).T, np.array(codes, np.int32).reshape(shape).T

    def _named(self, sheet: Sheet) -> Sheet:
        """A matrix had no names to go by, so columns are taken by their numbers, or else in their order."""
        width = len(self.columns)
        if len(sheet.names) != width or not self._was_a_matrix or set(sheet.names) == set(self.columns):
            return sheet
        if set(sheet.names) == set(map(str, range(width))):
            return replace(sheet, names=[self.columns[int(name)] for name in sheet.names])
        return replace(sheet, names=self.columns)


def _places(readings: list[Reading], sheet: Sheet, options: DataOptions) -> list[int]:
    known = {plain_name(name): at for at, name in enumerate(sheet.names)}
    known |= {name: at for at, name in enumerate(sheet.names)}
    counts, places = Counter(sheet.names), []
    for name in (reading.column for reading in readings):
        if (at := known.get(name, known.get(plain_name(name)))) is None:
            hint = " Without a header, every column must keep its place, the target's too." * (options.header == 0)
            raise UsageError(f"The rows have no column {name!r}, which the model was fitted on.{hint}")
        if counts[sheet.names[at]] > 1:
            raise UsageError(f"Two columns are named {name!r}. Name them apart, and fit again.")
        places.append(at)
    return places


def _change_of_meaning(column: Typed, reading: Reading, options: DataOptions) -> str | None:
    """Why the column's values can't be compared with those of training, if they can't."""
    present = column.values.dropna()
    if present.empty:
        return None

    def change(then: str, now: str, remedy: str = "Write them as they were written then") -> str:
        return f"column {reading.column!r} held {then} when the model was fitted, but now has {now}. {remedy}."

    if kind_of(present) != reading.kind:
        return change(reading.kind, f"{kind_of(present)} such as {label_of(present.iloc[0])!r}")
    if dates.has_zone(present) != reading.has_zone:
        then, now = ("with", "without") if reading.has_zone else ("without", "with")
        return change(f"dates {then} a time zone", f"dates {now} one")
    if reading.date_order and column.date_order not in (None, reading.date_order) and not options.dates:
        remedy = f"Mend them, or pass --dates {column.date_order} if that holds for all of them"
        return change(f"{reading.date_order} dates", f"some that can only be {column.date_order}", remedy)
    if not _is_same_unit(column.unit, reading.unit):
        then, now = (f"numbers in {unit!r}" if unit else "bare numbers" for unit in (reading.unit, column.unit))
        return change(then, now, "Convert them, and write them as they were written then")
    if reading.points_were_thousands and not (column.decimal == "comma" or options.decimal):
        fractions = present[present.astype(float) % 1 != 0]
        if len(fractions):
            remedy = "Write 1.200 as 1200, or pass --decimal point if these are fractions"
            return change("thousands set off by points", f"fractions such as {fractions.iloc[0]}", remedy)
    return None


def _is_same_unit(new: str, trained: str) -> bool:
    """A bare number is taken to be in the unit of training, but a share may be written as 12 or as 0.12."""
    if not new:
        return trained != "%"
    return new == trained or (not trained and is_money(new))


def _numbers(values: pd.Series, reading: Reading) -> Array:
    if values.isna().all():
        return np.full(len(values), np.nan)
    if not holds_numbers(values):
        values = dates.parts_of(values)[reading.part] if reading.part else dates.as_seconds(values)
    return np.asarray(values.to_numpy(np.float64, na_value=np.nan))
