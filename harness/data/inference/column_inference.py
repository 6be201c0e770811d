"""This module infers one column's type. Where text can be read in two ways, it raises a question for the user."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.core.wording import listing
from harness.data.options import DataOptions
from harness.data.table import ColumnKind, DateOrder, DecimalMark, kind_of, label_of
from harness.data.value_types import plain_column

from . import dates, missing, numbers
from .categories import as_categories
from .typed_column import PROBED_CELLS, CategoricalVerdict, TextColumn, TypedColumn


@dataclass(frozen=True)
class RawColumn:
    name: str
    cells: pd.Series
    place_of: Callable[[int], str]
    expected: ColumnKind | None = None  # In rows to predict, this is what the column held in training.

    def infer_type(self, options: DataOptions, categorical: bool, decimal: DecimalMark | None = None) -> TypedColumn:
        """`decimal` settles an ambiguous decimal mark."""
        cells = plain_column(self.cells)
        if cells.dtype == "category" and self.expected:
            cells = plain_column(cells.astype(object))
        elif cells.dtype == "category" and not categorical and cells.cat.categories.inferred_type == "string":
            return self._as_categories(cells, options, CategoricalVerdict(), as_written=False)
        if not _is_text(cells):
            cells = missing.without_marks(cells, options.missing)
            return TypedColumn(cells.astype("category") if categorical else cells)

        if cells.dtype == object and (kind := pd.api.types.infer_dtype(cells)) != "string":
            categorical = categorical or kind == "bytes"
            if not categorical and (mixed := self._as_numbers_and_text(cells, options, decimal)):
                return mixed
            cells = cells.map(label_of, na_action="ignore")
        verdict = CategoricalVerdict() if categorical else self._read(cells, options, decimal)
        if isinstance(verdict, TypedColumn):
            return verdict
        return self._as_categories(cells, options, verdict, as_written=categorical)

    def _read(
        self, cells: pd.Series, options: DataOptions, decimal: DecimalMark | None
    ) -> TypedColumn | CategoricalVerdict:
        written = pc.utf8_trim_whitespace(pa.chunked_array(pa.array(cells.astype("str")))).combine_chunks()
        present, marks = _without_marks(written, missing.AMONG_NUMBERS | set(options.missing))
        if present.null_count == len(present):
            return TypedColumn(pd.Series(float("nan"), range(len(present)))) if self.expected else CategoricalVerdict()
        verdict = _parse(TextColumn(self.name, present, self.place_of, self.expected), options.dates, decimal)
        if isinstance(verdict, CategoricalVerdict):
            return verdict
        return replace(verdict, values=missing.without_marks(verdict.values, options.missing), marks=marks)

    def _as_numbers_and_text(
        self, cells: pd.Series, options: DataOptions, decimal: DecimalMark | None
    ) -> TypedColumn | None:
        """Cells that are numbers already say nothing of how the text beside them marks its decimals."""
        is_number = cells.map(lambda cell: isinstance(cell, Real)) & cells.notna()
        written = cells.mask(is_number).map(label_of, na_action="ignore")
        if not is_number.any() or not written.dropna().astype("str").str.fullmatch(r"[-+\d., ]*").all():
            return None
        typed = self._read(written, options, decimal)
        if isinstance(typed, CategoricalVerdict) or kind_of(typed.values) != "numbers":
            return None
        given = missing.without_marks(cells.where(is_number, float("nan")).astype(float), options.missing)
        return replace(typed, values=typed.values.fillna(given))

    def _as_categories(
        self, cells: pd.Series, options: DataOptions, verdict: CategoricalVerdict, as_written: bool
    ) -> TypedColumn:
        column, respellings = as_categories(cells, missing.EVERYWHERE | set(options.missing), as_written)
        notes = []
        if respellings:
            notes.append(f"Read {listing(respellings, 3)} in {self.name}; --categorical keeps them apart.")
        return replace(column, notes=notes + verdict.notes)


def _parse(text: TextColumn, order: DateOrder | None, decimal: DecimalMark | None) -> TypedColumn | CategoricalVerdict:
    """Try the types in turn. Rows to predict are tried only as the type that they had in training."""
    if text.expected in ("dates", "durations"):
        return dates.as_dates(text, order) or CategoricalVerdict()
    may_be_dates = text.expected is None
    if may_be_dates and dates.begins_with_a_month(text) and (months := dates.as_dates(text, order)):
        return months
    if plain_numbers := numbers.as_plain_numbers(text, decimal):
        return plain_numbers
    if may_be_dates and (parsed_dates := dates.as_dates(text, order)):
        return parsed_dates
    return numbers.as_written_numbers(text, decimal)


def _is_text(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return kind_of(cells) == "labels" and bool(cells.head(PROBED_CELLS).map(pd.api.types.is_scalar).all())
    return not isinstance(cells.dtype, pd.CategoricalDtype) and bool(pd.api.types.is_string_dtype(cells.dtype))


def _without_marks(text: Any, marks: frozenset[str]) -> tuple[Any, dict[str, int]]:
    """Return the text with nulls for these marks, and how often each mark but the blank occurred."""
    is_mark = pc.is_in(text, pa.array(marks, text.type))
    counts = {entry["values"]: entry["counts"] for entry in pc.value_counts(text.filter(is_mark)).to_pylist()}
    if not counts:
        return text, {}
    counts.pop("", None)
    return pc.if_else(is_mark, None, text), counts
