"""Giving one column its type. Where text can be read in two ways, the user is asked."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...wording import listing
from ..options import DataOptions
from ..table import holds_numbers
from . import dates, missing, numbers
from .categories import as_categories
from .typed import PROBED_CELLS, Decimal, Labels, Text, Typed


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series
    place_of: Callable[[int], str]

    def typed(self, options: DataOptions, categorical: bool, decimal: Decimal | None = None) -> Typed:
        """`decimal` settles a doubt."""
        cells = self.cells
        if cells.dtype == object and pd.api.types.infer_dtype(cells) in ("date", "datetime"):
            cells = pd.to_datetime(cells, utc=True)
        elif cells.dtype == object and pd.api.types.infer_dtype(cells) == "bytes":
            cells, categorical = cells.map(bytes.hex, na_action="ignore"), True
        if not _is_text(cells):
            cells = _without_codes(cells, options.missing)
            return Typed(cells.astype("category") if categorical else cells)

        written = pc.utf8_trim_whitespace(pa.chunked_array(pa.array(cells.astype("str")))).combine_chunks()
        present, marks = _without(written, missing.AMONG_NUMBERS | set(options.missing))
        verdict = (
            Labels() if categorical or present.null_count == len(present) else self._read(present, options, decimal)
        )
        if isinstance(verdict, Typed):
            return replace(verdict, values=_without_codes(verdict.values, options.missing), marks=marks)
        present, marks = _without(written, missing.EVERYWHERE | set(options.missing))
        values, merged = as_categories(pd.Series(present, dtype="str"), as_written=categorical)
        notes = [f"Read {listing(merged, 3)} in {self.name}; --categorical keeps them apart."] if merged else []
        return Typed(values, notes + verdict.notes, verdict.warnings, marks=marks)

    def _read(self, present: Any, options: DataOptions, decimal: Decimal | None) -> Typed | Labels:
        text = Text(self.name, present, self.place_of)
        return (
            (dates.as_dates(text, options.dates) if dates.begins_with_a_month(text) else None)
            or numbers.as_plain_numbers(text, decimal)
            or dates.as_dates(text, options.dates)
            or numbers.as_written_numbers(text, decimal)
        )


def _is_text(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return not holds_numbers(cells) and bool(cells.head(PROBED_CELLS).map(pd.api.types.is_scalar).all())
    return not isinstance(cells.dtype, pd.CategoricalDtype) and bool(pd.api.types.is_string_dtype(cells.dtype))


def _without(text: Any, marks: frozenset[str]) -> tuple[Any, dict[str, int]]:
    """The text with nulls for these marks, and how often each but the blank occurred."""
    is_mark = pc.is_in(text, pa.array(marks, text.type))
    found = {entry["values"]: entry["counts"] for entry in pc.value_counts(text.filter(is_mark)).to_pylist()}
    return pc.if_else(is_mark, None, text) if found else text, {mark: times for mark, times in found.items() if mark}


def _without_codes(values: pd.Series, marks: list[str]) -> pd.Series:
    """`--missing -200` also covers -200.0, and `-200,0`."""
    codes = [float(mark) for mark in marks if re.fullmatch(r"[-+]?\d+(\.\d+)?", mark)]
    return values.mask(values.isin([*marks, *codes])) if marks and values.dtype.kind not in "mM" else values
