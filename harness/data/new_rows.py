"""Reading rows to predict in the way that a table's own rows were read."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse

from ..errors import OpenQuestions, UsageError
from .building import lay_out
from .cells import dates, missing
from .files.formats import open_table
from .files.libsvm import Numbering
from .files.sheets import Sheet, is_frame
from .names import plain_name
from .options import DataOptions
from .table import Array, Reading, Table, holds_numbers
from .targets import label_of
from .typed_columns import typed_columns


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
            if isinstance(rows, Sheet) or is_frame(rows):
                return self._from_sheet(rows if isinstance(rows, Sheet) else Sheet.of_frame(rows), options)
        if self.readings or self.is_categorical.any():
            raise UsageError("The model was fitted on named columns, so it needs a DataFrame or a file.")
        if np.ndim(rows) != 2 or not np.shape(rows)[0] or np.shape(rows)[1] != len(self.columns):
            raise UsageError(f"Expected rows of {len(self.columns):,} numbers, not the shape {np.shape(rows)}.")
        _, _, numbers, codes, _ = lay_out(rows if scipy.sparse.issparse(rows) else np.asarray(rows, float), None)
        if self.is_sparse:
            return scipy.sparse.csr_matrix(numbers, dtype=self.dtype), codes
        return np.array(numbers.toarray() if scipy.sparse.issparse(numbers) else numbers, self.dtype), codes

    def _from_sheet(self, sheet: Sheet, options: DataOptions) -> tuple[Array, Array]:
        if not sheet.rows:
            raise UsageError("There are no rows to predict.")
        if sheet.first_gap:
            raise UsageError(f"{sheet.first_gap} is no row of data, so the predictions would not line up. Remove it.")
        readings = [self.readings.get(feature, Reading(feature)) for feature in self.columns]
        places = _places(readings, sheet, options)
        categorical = {at for at, flag in zip(places, self.is_categorical, strict=True) if flag}
        # Categories that came ready, in a Dataset, were never read as text.
        to_type = [at for at in dict.fromkeys(places) if self.readings or at not in categorical]
        typed, questions = typed_columns(sheet, to_type, categorical, options, dict(zip(places, readings, strict=True)))
        if questions:
            raise OpenQuestions(list(questions.values()))
        numbers, codes, levels = [], [], iter(self.levels)
        for at, reading in zip(places, readings, strict=True):
            if at in categorical:
                codes.append(_codes(typed[at].values if at in typed else sheet.read(at), next(levels)))
            else:
                numbers.append(_numbers(typed[at].values, reading))
        shape = (-1, sheet.rows)
        return np.array(numbers, self.dtype).reshape(shape).T.copy(), np.array(codes, np.int32).reshape(shape).T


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


def _numbers(values: pd.Series, reading: Reading) -> Array:
    if values.isna().all() or (values.dtype == "category" and missing.AMONG_NUMBERS.issuperset(values.dropna())):
        return np.full(len(values), np.nan)
    if not (values.dtype.kind == "M" if reading.part else values.dtype.kind in "mM" or holds_numbers(values)):
        kind, example = "dates" if reading.part else "numbers", str(values.dropna().iloc[0])
        raise UsageError(f"Column {reading.column!r} held {kind} when the model was fitted, but now has {example!r}.")
    if values.dtype.kind in "mM":
        values = dates.parts_of(values)[reading.part] if reading.part else dates.as_seconds(values)
    return np.asarray(values.to_numpy(np.float64, na_value=np.nan))


def _codes(cells: pd.Series, levels: Array) -> Array:
    """A value is a level's if it is written alike, or else if only letter case or a number's form differs."""
    labels = [label_of(level) for level in levels]
    loose = {_loosely(label): code for code, label in enumerate(labels, 1)}
    exact = {label: code for code, label in enumerate(labels, 1)}
    positions, distinct = pd.factorize(cells)
    found = [exact.get(label) or loose.get(_loosely(label), len(levels) + 1) for label in map(label_of, distinct)]
    return np.asarray(np.array([*found, 0])[positions])


def _loosely(label: str) -> str | float:
    with suppress(ValueError):
        if abs(number := float(label)) < 2**53:
            return number
    return label.casefold()
