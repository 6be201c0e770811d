"""Whether a column of text holds numbers, and which. `decimal`, where it is given, settles a doubt."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..table import Array
from .typed import MOSTLY, PROBED_CELLS, Decimal, Doubt, Labels, Text, Typed, matches
from .written_numbers import Written

_PARTLY, _MOSTLY_THREE_DECIMALS, _FEW_LEVELS = 0.3, 0.7, 20
_BEGINS_LIKE_A_NUMBER = r"^(\PL{0,4}|\pL{2,3}\.? )\d|[\p{Sc}\x{408}]"
_NUMBER_BEHIND_TEXT = r"^\D{1,6}\d[\d.,' ]*[.,]\d+$"


def as_plain_numbers(text: Text, decimal: Decimal | None) -> Typed | Labels | None:
    try:
        pc.cast(text.cells[:PROBED_CELLS], pa.float64())  # failing is slow, so it should fail early
        values = pc.cast(text.cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if not pc.any(pc.match_substring(text.cells, ".")).as_py():
        if (is_code := matches(text.cells, r"^0\d{3}")).any():
            example = text.cells[int(is_code.argmax())].as_py()
            return Labels([f"Read {text.name} as categories, since codes such as {example!r} begin with a zero."])
        return Typed(pd.Series(values, copy=False))
    if ((np.abs(values) >= 1000) | ((np.abs(values) < 1) & (values != 0))).any():
        return Typed(pd.Series(values, copy=False), decimal="point")
    return _perhaps_thousands(text.cells, values, decimal)


def _perhaps_thousands(cells: Any, values: Array, decimal: Decimal | None) -> Typed:
    """For plain numbers from 1 to 999, whose points may set off thousands. A spreadsheet cuts 28.900 to 28.9."""
    has_point, has_three, has_more = (matches(cells, shape) for shape in (r"\.", r"\.\d{3}$", r"\.\d{4}|[eE]"))
    if has_more.any() or has_three.sum() < _MOSTLY_THREE_DECIMALS * has_point.sum():
        return Typed(pd.Series(values, copy=False), decimal="point")
    is_cut, is_bare = has_three.sum() < has_point.sum(), ~has_point & (np.abs(values) > 0)
    # Three decimals in every marked cell and none in the others is how thousands look.
    is_suspect = bool(not is_cut and is_bare.any() and has_three.sum() > 4)
    if decimal == "comma":
        is_thousands = has_point | (is_cut & (np.abs(values) <= np.abs(values[has_point]).max()))
        values = np.where(is_thousands, np.round(values * 1000), values)
    return Typed(
        pd.Series(values, copy=False), doubt=Doubt("point", cells[int(has_three.argmax())].as_py(), is_suspect)
    )


@dataclass(frozen=True)
class _Distinct:
    cells: Any
    codes: Array  # of each row; −1 if it is missing
    counts: Array

    def share(self, flags: Array) -> float:
        """Of the rows or of the distinct cells, so that neither a common nor a rare oddity hides the rest."""
        return float(max(self.counts[flags].sum() / self.counts.sum(), flags.mean()))

    def first(self, flags: Array) -> str:
        return str(self.cells[int(flags.argmax())].as_py())


def as_written_numbers(text: Text, decimal: Decimal | None) -> Typed | Labels:
    encoded = text.cells.dictionary_encode()
    codes = pc.fill_null(encoded.indices, -1).to_numpy()
    distinct = _Distinct(encoded.dictionary, codes, np.bincount(codes[codes >= 0]))
    if distinct.share(matches(distinct.cells, _BEGINS_LIKE_A_NUMBER)) < _PARTLY:
        return _labels(text, distinct, np.zeros(len(distinct.cells), bool))
    written = Written.of(distinct.cells)
    is_number = written.fits["point"] | written.fits["comma"]
    by_unit = pd.Series(distinct.counts[is_number]).groupby(written.units[is_number]).sum().drop("", errors="ignore")
    unit = by_unit.idxmax() if len(by_unit) else ""
    # A bare number among prices is a price. Among weights or percentages, it may be on another scale.
    has_the_unit = written.units == unit
    if distinct.share(is_number & written.is_bare_or_money) > 0.5:
        has_the_unit = written.is_bare_or_money & np.isin(written.units, ["", unit])

    marks = [mark for mark, fits in written.fits.items() if (fits & has_the_unit).all()]
    if not marks:
        # A few strays are slips or marks for missing. Several that keep coming back are labels.
        strays = distinct.counts[~is_number]
        has_labels = np.sum(strays > 2) > 2 and strays.sum() > distinct.counts.sum() / 20
        if has_labels or distinct.share(is_number & (written.is_bare_or_money | has_the_unit)) <= MOSTLY:
            return _labels(text, distinct, is_number & has_the_unit, distinct.share(is_number) >= _PARTLY)
        raise _not_all_alike(text, distinct, written, has_the_unit)

    proven, doubt = marks[0] if len(marks) == 1 else None, None
    if proven is None:
        mark: Decimal = "comma" if written.has("comma").any() else "point"
        doubt = Doubt(mark, distinct.first(written.has(mark)), is_suspect=True) if written.has(mark).any() else None
        marks = [decimal or mark]
    values = pd.Series(np.append(written.values(marks[0]), np.nan)[codes], copy=False)
    return Typed(
        values, [f"Read {text.name} as numbers, without the {unit}."] if unit else [], decimal=proven, doubt=doubt
    )


def _labels(text: Text, distinct: _Distinct, is_usual: Array, has_numbers: bool = False) -> Labels:
    if len(distinct.cells) <= _FEW_LEVELS:
        return Labels()
    if has_numbers:
        oddity = (
            f"mixes numbers with other text, such as {distinct.first(is_usual)!r} and {distinct.first(~is_usual)!r}"
        )
    elif distinct.share(flags := matches(distinct.cells, _NUMBER_BEHIND_TEXT)) > MOSTLY:
        oddity = f"holds numbers behind some text, such as {distinct.first(flags)!r}"
    else:
        return Labels()
    return Labels(warnings=[f"{text.name} {oddity}, and was read as categories."])


def _not_all_alike(text: Text, distinct: _Distinct, written: Written, has_the_unit: Array) -> Exception:
    is_number = written.fits["point"] | written.fits["comma"]
    if not is_number.all():
        usual, cause = is_number, ""
    elif not has_the_unit.all():
        usual, cause = has_the_unit, f"Its unit differs from that of {distinct.first(has_the_unit)!r}."
    else:
        usual = max(written.fits.values(), key=distinct.share)
        cause = "Some of its cells have a decimal point, and some a decimal comma."
    return text.stray("numbers", np.append(~usual, False)[distinct.codes], cause)
