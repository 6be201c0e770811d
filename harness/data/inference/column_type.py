"""Giving one column its type. Where text can be read in two ways, the user is asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.core.wording import listing
from harness.data.options import DataOptions
from harness.data.table import Kind, kind_of, label_of
from harness.data.value_types import plain_column

from . import dates, missing, numbers
from .categories import as_categories
from .typed import PROBED_CELLS, Decimal, Labels, Text, Typed


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series
    place_of: Callable[[int], str]
    expected: Kind | None = None  # what it held in training, if these are rows to predict

    def typed(self, options: DataOptions, categorical: bool, decimal: Decimal | None = None) -> Typed:
        """`decimal` settles a doubt."""
        cells = plain_column(self.cells)
        if cells.dtype == "category" and self.expected:
            cells = plain_column(cells.astype(object))
        elif cells.dtype == "category" and not categorical and cells.cat.categories.inferred_type == "string":
            return self._as_labels(cells, options, Labels(), as_written=False)
        if not _is_text(cells):
            cells = missing.without_marks(cells, options.missing)
            return Typed(cells.astype("category") if categorical else cells)

        if cells.dtype == object and (kind := pd.api.types.infer_dtype(cells)) != "string":
            categorical = categorical or kind == "bytes"
            if not categorical and (mixed := self._as_numbers_and_text(cells, options, decimal)):
                return mixed
            cells = cells.map(label_of, na_action="ignore")
        verdict = Labels() if categorical else self._read(cells, options, decimal)
        return verdict if isinstance(verdict, Typed) else self._as_labels(cells, options, verdict, categorical)

    def _read(self, cells: pd.Series, options: DataOptions, decimal: Decimal | None) -> Typed | Labels:
        written = pc.utf8_trim_whitespace(pa.chunked_array(pa.array(cells.astype("str")))).combine_chunks()
        present, marks = _without(written, missing.AMONG_NUMBERS | set(options.missing))
        if present.null_count == len(present):
            return Typed(pd.Series(float("nan"), range(len(present)))) if self.expected else Labels()
        text = Text(self.name, present, self.place_of, self.expected)
        verdict: Typed | Labels
        if self.expected in ("dates", "durations"):
            verdict = dates.as_dates(text, options.dates) or Labels()
        elif self.expected:
            verdict = numbers.as_plain_numbers(text, decimal) or numbers.as_written_numbers(text, decimal)
        else:
            verdict = (
                (dates.as_dates(text, options.dates) if dates.begins_with_a_month(text) else None)
                or numbers.as_plain_numbers(text, decimal)
                or dates.as_dates(text, options.dates)
                or numbers.as_written_numbers(text, decimal)
            )
        if isinstance(verdict, Labels):
            return verdict
        return replace(verdict, values=missing.without_marks(verdict.values, options.missing), marks=marks)

    def _as_numbers_and_text(self, cells: pd.Series, options: DataOptions, decimal: Decimal | None) -> Typed | None:
        """Cells that are numbers already say nothing of how the text beside them marks its decimals."""
        is_number = cells.map(lambda cell: isinstance(cell, Real)) & cells.notna()
        written = cells.mask(is_number).map(label_of, na_action="ignore")
        if not is_number.any() or not written.dropna().astype("str").str.fullmatch(r"[-+\d., ]*").all():
            return None
        typed = self._read(written, options, decimal)
        if isinstance(typed, Labels) or kind_of(typed.values) != "numbers":
            return None
        given = missing.without_marks(cells.where(is_number, float("nan")).astype(float), options.missing)
        return replace(typed, values=typed.values.fillna(given))

    def _as_labels(self, cells: pd.Series, options: DataOptions, verdict: Labels, as_written: bool) -> Typed:
        typed, merged = as_categories(cells, missing.EVERYWHERE | set(options.missing), as_written)
        notes = [f"Read {listing(merged, 3)} in {self.name}; --categorical keeps them apart."] if merged else []
        return replace(typed, notes=notes + verdict.notes)


def _is_text(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return kind_of(cells) == "labels" and bool(cells.head(PROBED_CELLS).map(pd.api.types.is_scalar).all())
    return not isinstance(cells.dtype, pd.CategoricalDtype) and bool(pd.api.types.is_string_dtype(cells.dtype))


def _without(text: Any, marks: frozenset[str]) -> tuple[Any, dict[str, int]]:
    """The text with nulls for these marks, and how often each but the blank occurred."""
    is_mark = pc.is_in(text, pa.array(marks, text.type))
    found = {entry["values"]: entry["counts"] for entry in pc.value_counts(text.filter(is_mark)).to_pylist()}
    return pc.if_else(is_mark, None, text) if found else text, {mark: times for mark, times in found.items() if mark}
