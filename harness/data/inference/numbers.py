"""This module decides whether a column of text holds numbers, and parses them.

Wherever a function takes `decimal`, that settles an ambiguous decimal mark.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.core.arrays import Array
from harness.data.table import DecimalMark
from harness.data.value_types import plain_column

from .typed_column import MOSTLY, PROBED_CELLS, AmbiguousDecimal, CategoricalVerdict, TextColumn, TypedColumn, matches
from .written_numbers import WrittenNumbers

_LEAST_SHARE_OF_NUMBERS = 0.3
_MOSTLY_THREE_DECIMALS = 0.7
_FEW_LEVELS = 20
_BEGINS_LIKE_A_NUMBER = r"^(\PL{0,4}|\pL{2,3}\.? )\d|[\p{Sc}\x{408}]"
_NUMBER_BEHIND_TEXT = r"^(?P<prefix>\D{0,4}\pL\.? ?)\d+(?:[.,]\d+)?$"
_MANY_WHOLE_NUMBERS = 50
_FEW_UNITS = 4
_FEW_REMARKS = 5
# False stands at the even positions, and True at the odd ones.
_BOOLEANS = ["False", "True", "FALSE", "TRUE", "false", "true", "0", "1", "0.0", "1.0"]


def as_plain_numbers(text: TextColumn, decimal: DecimalMark | None) -> TypedColumn | CategoricalVerdict | None:
    """Read numbers or booleans as programs write them. Return None if some cell is neither."""
    try:
        pc.cast(text.cells[:PROBED_CELLS], pa.float64())  # A failing cast is slow, so it should fail on a few cells.
        values = pc.cast(text.cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return _as_booleans(text.cells)
    if not pc.any(pc.match_substring(text.cells, ".")).as_py():
        return _as_whole_numbers(text, values)
    sizes = np.abs(values)
    if ((sizes >= 1000) | ((sizes < 1) & (values != 0))).any():  # No number with a point for thousands looks so.
        return TypedColumn(pd.Series(values, copy=False), decimal="point")
    return _perhaps_thousands(text.cells, values, decimal)


def _as_whole_numbers(text: TextColumn, values: Array) -> TypedColumn | CategoricalVerdict:
    if not text.expected and (is_code := matches(text.cells, r"^0\d{3}")).any():
        example = text.cells[int(is_code.argmax())].as_py()
        return CategoricalVerdict(
            [f"Read {text.name} as categories, since codes such as {example!r} begin with a zero."]
        )
    if (np.abs(values) >= 2**53).any():  # As floats, such numbers would run together.
        with suppress(pa.ArrowInvalid):
            return TypedColumn(plain_column(pd.arrays.ArrowExtensionArray(pc.cast(text.cells, pa.int64()))))
    return TypedColumn(pd.Series(values, copy=False))


def _as_booleans(cells: Any) -> TypedColumn | None:
    """Read True and False as a DataFrame would hold them. Return None if some cell is neither."""
    spellings = pa.array(_BOOLEANS, cells.type)
    for part in (cells[:PROBED_CELLS], cells):
        if pc.index_in(part, spellings).null_count > part.null_count:
            return None
    return TypedColumn(plain_column((pc.index_in(cells, spellings).to_pandas().astype("Int8") % 2).astype("boolean")))


def _perhaps_thousands(cells: Any, values: Array, decimal: DecimalMark | None) -> TypedColumn:
    """Read plain numbers from 1 to 999, whose points may set off thousands. A spreadsheet cuts 28.900 to 28.9."""
    has_point = matches(cells, r"\.")
    has_three_decimals = matches(cells, r"\.\d{3}$")
    has_more_decimals = matches(cells, r"\.\d{4}|[eE]")
    if has_more_decimals.any() or has_three_decimals.sum() < _MOSTLY_THREE_DECIMALS * has_point.sum():
        return TypedColumn(pd.Series(values, copy=False), decimal="point")
    is_cut = has_three_decimals.sum() < has_point.sum()
    is_bare = ~has_point & (np.abs(values) > 0)
    # Three decimals in every marked cell and none in the others is how thousands look.
    may_be_thousands = bool(not is_cut and is_bare.any() and has_three_decimals.sum() > 4)
    if decimal == "comma":
        is_thousands = has_point | (is_cut & (np.abs(values) <= np.abs(values[has_point]).max()))
        values = np.where(is_thousands, np.round(values * 1000), values)
    return TypedColumn(
        pd.Series(values, copy=False),
        ambiguity=AmbiguousDecimal("point", cells[int(has_three_decimals.argmax())].as_py(), may_be_thousands),
    )


@dataclass(frozen=True)
class _DistinctCells:
    cells: Any
    codes: Array  # Each row has the position of its cell, or −1 if it is missing.
    counts: Array

    def share(self, flags: Array) -> float:
        """Return the flagged share of the rows or of the distinct cells, whichever is larger.

        That way neither a common nor a rare oddity hides the rest.
        """
        return float(max(self.counts[flags].sum() / self.counts.sum(), flags.mean()))

    def first(self, flags: Array) -> str:
        return str(self.cells[int(flags.argmax())].as_py())


def as_written_numbers(text: TextColumn, decimal: DecimalMark | None) -> TypedColumn | CategoricalVerdict:
    """Read numbers with separators, currencies or units. Raises UsageError if only a few cells don't fit."""
    encoded = text.cells.dictionary_encode()
    codes = pc.fill_null(encoded.indices, -1).to_numpy()
    distinct = _DistinctCells(encoded.dictionary, codes, np.bincount(codes[codes >= 0]))
    prefix = _shared_prefix(distinct, text.expected is not None)
    if (
        not (prefix or text.expected)
        and distinct.share(matches(distinct.cells, _BEGINS_LIKE_A_NUMBER)) < _LEAST_SHARE_OF_NUMBERS
    ):
        return CategoricalVerdict()
    written = WrittenNumbers.of(pc.utf8_slice_codeunits(distinct.cells, len(prefix)))
    unit, has_the_unit = _commonest_unit(distinct, written)

    possible_marks = [mark for mark, fits in written.fits.items() if (fits & has_the_unit).all()]
    if not possible_marks:
        if not text.expected and _are_categories(distinct, written, has_the_unit):
            return _categorical_verdict(text, distinct, written.is_number, has_the_unit)
        raise _inconsistency_error(text, distinct, written, has_the_unit)

    proven = None
    ambiguity = None
    if len(possible_marks) == 1:
        mark = proven = possible_marks[0]
    else:
        written_mark: DecimalMark = "comma" if written.has("comma").any() else "point"
        has_mark = written.has(written_mark)
        if has_mark.any():
            ambiguity = AmbiguousDecimal(written_mark, distinct.first(has_mark), may_be_thousands=True)
        mark = decimal or written_mark
    values = pd.Series(np.append(written.values(mark), np.nan)[codes], copy=False)
    unit = prefix.strip() + unit
    notes = [f"Read {text.name} as numbers, without the {unit.removesuffix('.')}."] if unit else []
    return TypedColumn(values, notes, decimal=proven, ambiguity=ambiguity, unit=unit)


def _commonest_unit(distinct: _DistinctCells, written: WrittenNumbers) -> tuple[str, Array]:
    """Return that unit, which is "" if no number has one, and whether each distinct cell is in it."""
    is_number = written.is_number
    by_unit = pd.Series(distinct.counts[is_number]).groupby(written.units[is_number]).sum().drop("", errors="ignore")
    unit = by_unit.idxmax() if len(by_unit) else ""
    # A bare number among prices is a price. Among weights or percentages, it may be on another scale.
    if distinct.share(is_number & written.is_bare_or_money) > 0.5:
        return unit, written.is_bare_or_money & np.isin(written.units, ["", unit])
    return unit, written.units == unit


def _are_categories(distinct: _DistinctCells, written: WrittenNumbers, has_the_unit: Array) -> bool:
    """Among numbers, a few other cells are slips or marks for missing. Several that keep coming back are labels."""
    is_number = written.is_number
    strays = distinct.counts[~is_number]
    has_labels = np.sum(strays > 2) > 2 and strays.sum() > distinct.counts.sum() / 20
    is_mixed = has_labels or distinct.share(is_number & (written.is_bare_or_money | has_the_unit)) <= MOSTLY
    return bool(is_mixed) and not _are_quantities(written, is_number)


def _shared_prefix(distinct: _DistinctCells, are_numbers: bool) -> str:
    """Return the text before every number, such as the `ca. ` of `ca. 1.5`, or "" if there is none.

    Behind a prefix, whole numbers and a few distinct fractions are taken for codes, and "" is returned too.
    """
    if not matches(distinct.cells[:1], _NUMBER_BEHIND_TEXT).all():
        return ""
    if not are_numbers and (len(distinct.cells) <= _FEW_LEVELS or matches(distinct.cells, r"\d[.,]\d").mean() < 0.5):
        return ""
    prefixes = pc.unique(pc.struct_field(pc.extract_regex(distinct.cells, _NUMBER_BEHIND_TEXT), "prefix"))
    return str(prefixes[0].as_py()) if len(prefixes) == 1 else ""


def _are_quantities(written: WrittenNumbers, is_number: Array) -> bool:
    """Whether numbers among other text are too many to be codes, and would be useless as categories."""
    if is_number.mean() <= MOSTLY or len(set(written.units[is_number])) > _FEW_UNITS:
        return False
    if (written.has("point") | written.has("comma"))[is_number].mean() > 0.5:
        return bool(is_number.sum() > _FEW_LEVELS)
    return bool(is_number.sum() > _MANY_WHOLE_NUMBERS and np.sum(~is_number) <= _FEW_REMARKS)


def _categorical_verdict(
    text: TextColumn, distinct: _DistinctCells, is_number: Array, has_the_unit: Array
) -> CategoricalVerdict:
    if len(distinct.cells) <= _FEW_LEVELS or distinct.share(is_number) < _LEAST_SHARE_OF_NUMBERS:
        return CategoricalVerdict()
    is_usual = is_number & has_the_unit
    examples = f"{distinct.first(is_usual)!r} and {distinct.first(~is_usual)!r}"
    return CategoricalVerdict(
        [f"Read {text.name} as categories, since it mixes numbers with other text, such as {examples}."]
    )


def _inconsistency_error(
    text: TextColumn, distinct: _DistinctCells, written: WrittenNumbers, has_the_unit: Array
) -> Exception:
    cause = ""
    if not written.is_number.all():
        usual = written.is_number
    elif not has_the_unit.all():
        usual = has_the_unit
        cause = f"Its unit differs from that of {distinct.first(has_the_unit)!r}."
    else:
        usual = max(written.fits.values(), key=distinct.share)
        cause = "Some of its cells have a decimal point, and some a decimal comma."
    return text.stray_error("numbers", np.append(~usual, False)[distinct.codes], cause)
