"""Whether a column of text holds numbers, and which. `decimal`, where it is given, settles a doubt."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.core.arrays import Array
from harness.data.value_types import plain_column

from .typed import MOSTLY, PROBED_CELLS, AmbiguousDecimal, Decimal, Labels, Text, Typed, matches
from .written_numbers import Written

_PARTLY, _MOSTLY_THREE_DECIMALS, _FEW_LEVELS = 0.3, 0.7, 20
_BEGINS_LIKE_A_NUMBER = r"^(\PL{0,4}|\pL{2,3}\.? )\d|[\p{Sc}\x{408}]"
_NUMBER_BEHIND_TEXT = r"^(?P<prefix>\D{0,4}\pL\.? ?)\d+(?:[.,]\d+)?$"
_MANY_WHOLE_NUMBERS, _FEW_UNITS, _FEW_REMARKS = 50, 4, 5
_FLAGS = ["False", "True", "FALSE", "TRUE", "false", "true", "0", "1", "0.0", "1.0"]  # in pairs


def as_plain_numbers(text: Text, decimal: Decimal | None) -> Typed | Labels | None:
    try:
        pc.cast(text.cells[:PROBED_CELLS], pa.float64())  # failing is slow, so it should fail early
        values = pc.cast(text.cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return _as_flags(text.cells)
    if not pc.any(pc.match_substring(text.cells, ".")).as_py():
        if not text.expected and (is_code := matches(text.cells, r"^0\d{3}")).any():
            example = text.cells[int(is_code.argmax())].as_py()
            return Labels([f"Read {text.name} as categories, since codes such as {example!r} begin with a zero."])
        if (np.abs(values) >= 2**53).any():  # As floats, such numbers would run together.
            with suppress(pa.ArrowInvalid):
                return Typed(plain_column(pd.arrays.ArrowExtensionArray(pc.cast(text.cells, pa.int64()))))
        return Typed(pd.Series(values, copy=False))
    if ((np.abs(values) >= 1000) | ((np.abs(values) < 1) & (values != 0))).any():
        return Typed(pd.Series(values, copy=False), decimal="point")
    return _perhaps_thousands(text.cells, values, decimal)


def _as_flags(cells: Any) -> Typed | None:
    """True and False, as a DataFrame would hold them."""
    flags = pa.array(_FLAGS, cells.type)
    for part in (cells[:PROBED_CELLS], cells):
        if pc.index_in(part, flags).null_count > part.null_count:
            return None
    return Typed(plain_column((pc.index_in(cells, flags).to_pandas().astype("Int8") % 2).astype("boolean")))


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
        pd.Series(values, copy=False),
        doubt=AmbiguousDecimal("point", cells[int(has_three.argmax())].as_py(), is_suspect),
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
    prefix = _shared_prefix(distinct, text.expected is not None)
    if not (prefix or text.expected) and distinct.share(matches(distinct.cells, _BEGINS_LIKE_A_NUMBER)) < _PARTLY:
        return Labels()
    written = Written.of(pc.utf8_slice_codeunits(distinct.cells, len(prefix)))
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
        is_mixed = has_labels or distinct.share(is_number & (written.is_bare_or_money | has_the_unit)) <= MOSTLY
        if is_mixed and not text.expected and not _are_quantities(written, is_number):
            return _labels(text, distinct, is_number, has_the_unit)
        raise _not_all_alike(text, distinct, written, has_the_unit)

    proven, doubt = marks[0] if len(marks) == 1 else None, None
    if proven is None:
        mark: Decimal = "comma" if written.has("comma").any() else "point"
        doubt = (
            AmbiguousDecimal(mark, distinct.first(written.has(mark)), is_suspect=True)
            if written.has(mark).any()
            else None
        )
        marks = [decimal or mark]
    values = pd.Series(np.append(written.values(marks[0]), np.nan)[codes], copy=False)
    unit = prefix.strip() + unit
    notes = [f"Read {text.name} as numbers, without the {unit.removesuffix('.')}."] if unit else []
    return Typed(values, notes, decimal=proven, doubt=doubt, unit=unit)


def _shared_prefix(distinct: _Distinct, are_numbers: bool) -> str:
    """Such as the `ca. ` of `ca. 1.5`. Behind a prefix, whole numbers and a few fractions are taken for codes."""
    if not matches(distinct.cells[:1], _NUMBER_BEHIND_TEXT).all():
        return ""
    if not are_numbers and (len(distinct.cells) <= _FEW_LEVELS or matches(distinct.cells, r"\d[.,]\d").mean() < 0.5):
        return ""
    prefixes = pc.unique(pc.struct_field(pc.extract_regex(distinct.cells, _NUMBER_BEHIND_TEXT), "prefix"))
    return str(prefixes[0].as_py()) if len(prefixes) == 1 else ""


def _are_quantities(written: Written, is_number: Array) -> bool:
    """Whether numbers among other text are too many to be codes, and would be useless as categories."""
    if is_number.mean() <= MOSTLY or len(set(written.units[is_number])) > _FEW_UNITS:
        return False
    if (written.has("point") | written.has("comma"))[is_number].mean() > 0.5:
        return bool(is_number.sum() > _FEW_LEVELS)
    return bool(is_number.sum() > _MANY_WHOLE_NUMBERS and np.sum(~is_number) <= _FEW_REMARKS)


def _labels(text: Text, distinct: _Distinct, is_number: Array, has_the_unit: Array) -> Labels:
    if len(distinct.cells) <= _FEW_LEVELS or distinct.share(is_number) < _PARTLY:
        return Labels()
    is_usual = is_number & has_the_unit
    examples = f"{distinct.first(is_usual)!r} and {distinct.first(~is_usual)!r}"
    return Labels([f"Read {text.name} as categories, since it mixes numbers with other text, such as {examples}."])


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
