"""Giving one column its type. Where text can be read in two ways, the user is asked."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UsageError
from ...wording import count, listing
from ..options import DataOptions
from ..table import Array, holds_numbers
from . import dates, missing
from .categories import as_categories
from .numbers import Decimal, Written, mask

_MOSTLY, _MOSTLY_THREE, _PARTLY = 0.9, 0.7, 0.3
_PROBED_CELLS, _FEW_LEVELS = 2000, 20
_LABELLED_NUMBER = r"^\D{1,6}\d[\d.,' ]*[.,]\d+$"


@dataclass(frozen=True)
class Doubt:
    """Numbers such as 1,234, whose one mark may set off decimals or thousands."""

    mark: Decimal
    example: str
    is_suspect: bool  # even if nothing else in the file shows its decimal mark


@dataclass(frozen=True)
class Typed:
    values: pd.Series
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    decimal: Decimal | None = None  # what the column proves about its file
    doubt: Doubt | None = None  # until it is settled, the mark is taken as decimal
    marks: dict[str, int] = field(default_factory=dict)  # the cells, other than blanks, that were taken as missing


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
        if not _is_text(cells):
            cells = _without_codes(cells, options.missing)
            return Typed(cells.astype("category") if categorical else cells)

        text = pc.fill_null(
            pc.utf8_trim_whitespace(pa.chunked_array(pa.array(cells.astype("str")))), ""
        ).combine_chunks()
        present, marks = _without(text, missing.AMONG_NUMBERS | set(options.missing))
        typed = None
        if not categorical and present.null_count < len(present):
            typed = self._as_plain_numbers(present, decimal) or self._as_dates(present, options)
            typed = typed or self._as_written_numbers(present, decimal)
        if typed is None or typed.values.dtype == "category":
            present, marks = _without(text, missing.EVERYWHERE | set(options.missing))
            values, merged = as_categories(pd.Series(present, dtype="str"), as_written=categorical)
            notes = [f"Read {listing(merged, 3)} in {self.name}; --categorical keeps them apart."] if merged else []
            return Typed(values, notes + (typed.notes if typed else []), typed.warnings if typed else [], marks=marks)
        return replace(typed, values=_without_codes(typed.values, options.missing), marks=marks)

    def _as_plain_numbers(self, present: Any, decimal: Decimal | None) -> Typed | None:
        try:
            pc.cast(present[:_PROBED_CELLS], pa.float64())  # failing is slow, so it should fail early
            values = pc.cast(present, pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        if not pc.any(pc.match_substring(present, ".")).as_py():
            if (row := pc.index(pc.match_substring_regex(present, r"^0\d{3}"), True).as_py()) >= 0:
                note = (
                    f"Read {self.name} as categories, since codes such as {present[row].as_py()!r} begin with a zero."
                )
                return Typed(pd.Series([], dtype="category"), [note])
            return Typed(pd.Series(values, copy=False))
        if not ((np.abs(values) >= 1000) | ((np.abs(values) < 1) & (values != 0))).any():
            return _settled(present, values, decimal)
        return Typed(pd.Series(values, copy=False), decimal="point")

    def _as_dates(self, present: Any, options: DataOptions) -> Typed | None:
        probe = pd.Series(present.drop_null()[:_PROBED_CELLS], dtype="str")
        is_clock = dates.look_like_clocks(probe).mean() > _MOSTLY
        if not is_clock and dates.look_like_dates(probe).mean() <= _MOSTLY:
            return None
        codes, levels = pd.factorize(pd.Series(present, dtype="str"))
        cells = pd.Series(levels)
        if is_clock and dates.look_like_clocks(cells).all():
            return Typed(pd.Series(dates.read_clocks(cells).array.take(codes, allow_fill=True)))
        if not (is_date := dates.look_like_dates(cells)).all():
            raise self._stray(
                "times" if is_clock else "dates",
                codes,
                ~(dates.look_like_clocks(cells) if is_clock else is_date).to_numpy(),
            )
        orders, example = dates.possible_orders(cells)
        if len(orders) > 1 and options.dates is None:
            raise UsageError(
                f"column {self.name!r} has dates such as {example!r}, which may put the day or the month first. "
                "Say which with --dates day-first or --dates month-first."
            )
        if not orders:
            raise UsageError(f"column {self.name!r} has dates in no one order of day and month. Mend it, or --drop it.")
        moments = dates.read_dates(cells, options.dates if len(orders) > 1 and options.dates else orders[0])
        if moments.hasnans:
            raise self._stray("dates", codes, moments.isna().to_numpy())
        return Typed(pd.Series(moments.array.take(codes, allow_fill=True)))

    def _as_written_numbers(self, present: Any, decimal: Decimal | None) -> Typed | None:
        encoded = present.dictionary_encode()
        levels, codes = encoded.dictionary, pc.fill_null(encoded.indices, -1).to_numpy()
        counts = np.bincount(codes[codes >= 0], minlength=len(levels))

        def share(flags: Array) -> float:
            """Of the cells or of the distinct values, so that neither a common nor a rare oddity hides the rest."""
            return float(max(counts[flags].sum() / counts.sum(), flags.mean()))

        labelled = None
        if len(levels) > _FEW_LEVELS and share(mask(pc.match_substring_regex(levels, _LABELLED_NUMBER))) > _MOSTLY:
            labelled = self._warned(f"holds numbers behind some text, such as {levels[0].as_py()!r}")
        if share(mask(pc.match_substring_regex(levels, r"^(\PL{0,4}|\pL{2,3}\.? )\d|[\p{Sc}\x{408}]"))) < _PARTLY:
            return labelled
        written = Written.of(levels)
        is_number = written.fits["point"] | written.fits["comma"]
        is_money = pd.Series(written.units, dtype="str").str.contains(r"^$|\p{Sc}").to_numpy()
        usual = pd.Series(counts[is_number]).groupby(written.units[is_number]).sum().drop("", errors="ignore")
        unit = usual.idxmax() if len(usual) else ""
        # A bare number among prices is a price. Among weights or percentages, it may be on another scale.
        fits_unit = (
            is_money & np.isin(written.units, ["", unit])
            if share(is_number & is_money) > 0.5
            else written.units == unit
        )
        marks = [mark for mark, fits in written.fits.items() if (fits & fits_unit).all()]
        if not marks:
            fitting = max((fits & fits_unit for fits in written.fits.values()), key=share)
            # A few strays are slips or marks for missing. Several that keep coming back are labels.
            has_labels = np.sum(~is_number & (counts > 2)) > 2 and counts[~is_number].sum() > counts.sum() / 20
            if share(is_number & (is_money | fits_unit)) > _MOSTLY and not has_labels:
                raise self._stray("numbers", codes, ~fitting)
            if share(is_number) < _PARTLY or len(levels) <= _FEW_LEVELS:
                return labelled
            examples = f"{levels[int(is_number.argmax())].as_py()!r} and {levels[int((~fitting).argmax())].as_py()!r}"
            return self._warned(f"mixes numbers with other text, such as {examples}")

        proven, doubt = marks[0] if len(marks) == 1 else None, None
        if proven is None:
            mark: Decimal = "comma" if written.has(",").any() else "point"
            if (marked := written.has("," if mark == "comma" else ".")).any():
                doubt = Doubt(mark, levels[int(marked.argmax())].as_py(), is_suspect=True)
            marks = [decimal or mark]
        values = np.append(written.values(marks[0]), np.nan)[codes]
        notes = [f"Read {self.name} as numbers, without the {unit}."] if unit else []
        return Typed(pd.Series(values, copy=False), notes, decimal=proven, doubt=doubt)

    def _warned(self, oddity: str) -> Typed:
        return Typed(pd.Series([], dtype="category"), warnings=[f"{self.name} {oddity}, and was read as categories."])

    def _stray(self, kind: str, codes: Array, is_stray: Array) -> UsageError:
        rows = np.flatnonzero(np.append(is_stray, False)[codes])
        cell, more = (
            str(self.cells.iloc[rows[0]]).strip(),
            f" ({count(len(rows), 'such cell')} in all)" * (len(rows) > 1),
        )
        return UsageError(
            f"column {self.name!r} holds {kind}, but {self.place_of(int(rows[0]))} has {cell[:60]!r}{more}. "
            f"Mend it, or pass --missing {cell[:60]!r} if that means missing, "
            f"--categorical {self.name!r} if these are labels, or --drop {self.name!r}."
        )


def _settled(present: Any, values: Array, decimal: Decimal | None) -> Typed:
    """For plain numbers from 1 to 999, whose points may set off thousands. A spreadsheet cuts 28.900 to 28.9."""
    has_point, has_three, has_more = (
        mask(pc.match_substring_regex(present, shape)) for shape in (r"\.", r"\.\d{3}$", r"\.\d{4}|[eE]")
    )
    if has_more.any() or has_three.sum() < _MOSTLY_THREE * has_point.sum():
        return Typed(pd.Series(values, copy=False), decimal="point")
    is_cut, is_bare = has_three.sum() < has_point.sum(), ~has_point & (np.abs(values) > 0)
    # Three decimals in every marked cell and none in the others is how thousands look.
    doubt = Doubt(
        "point", present[int(has_three.argmax())].as_py(), bool(not is_cut and is_bare.any() and has_three.sum() > 4)
    )
    if decimal == "comma":
        is_thousands = has_point | (is_cut & (np.abs(values) <= np.abs(values[has_point]).max()))
        values = np.where(is_thousands, np.round(values * 1000), values)
    return Typed(pd.Series(values, copy=False), doubt=doubt)


def _is_text(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return not holds_numbers(cells) and bool(cells.head(_PROBED_CELLS).map(pd.api.types.is_scalar).all())
    return not isinstance(cells.dtype, pd.CategoricalDtype) and bool(pd.api.types.is_string_dtype(cells.dtype))


def _without(text: Any, marks: frozenset[str]) -> tuple[Any, dict[str, int]]:
    """The text with nulls for these marks, and how often each but the blank occurred."""
    is_mark = pc.is_in(text, pa.array(marks, text.type))
    found = {entry["values"]: entry["counts"] for entry in pc.value_counts(text.filter(is_mark)).to_pylist()}
    return pc.if_else(is_mark, None, text) if found else text, {mark: times for mark, times in found.items() if mark}


def _without_codes(values: pd.Series, marks: list[str]) -> pd.Series:
    """`--missing -200` also covers -200.0, and `-200,0`."""
    numbers = [float(mark) for mark in marks if re.fullmatch(r"[-+]?\d+(\.\d+)?", mark)]
    return values.mask(values.isin([*marks, *numbers])) if marks and values.dtype.kind not in "mM" else values
