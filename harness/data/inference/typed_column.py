"""A column enters type inference as a TextColumn, and leaves it as a TypedColumn."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import count
from harness.data.table import ColumnKind, DateOrder, DecimalMark

MOSTLY = 0.9  # If more than this share of a column has one type, its other cells are taken for mistakes.
PROBED_CELLS = 2000
_MOST_MARKS_OFFERED = 5


@dataclass(frozen=True)
class TextColumn:
    name: str
    cells: Any  # This Arrow array holds stripped text, with nulls for what is missing.
    place_of: Callable[[int], str]
    expected: ColumnKind | None = None  # In rows to predict, this is what the column held in training.

    def stray_error(self, kind: str, is_stray: Array, cause: str = "") -> UsageError:
        """Return the error for the rows that are not of this `kind`. Without a `cause`, they may mean missing."""
        rows = np.flatnonzero(is_stray)
        strays = pc.unique(self.cells.take(rows))
        example = f"{self.place_of(int(rows[0]))} has {strays[0].as_py()[:60]!r}"
        if len(rows) > 1:
            example += f" ({count(len(rows), 'such cell')} in all)"
        remedies = []
        if not cause and len(strays) <= _MOST_MARKS_OFFERED:
            marks = " ".join(missing_option(cell[:60]) for cell in strays.to_pylist())
            remedies.append(f"{marks} if {'that means' if len(strays) == 1 else 'those mean'} missing")
        if self.expected is None:
            remedies += [f"--categorical {self.name!r} if these are labels", f"or --drop {self.name!r}"]
        held = f"holds {kind}" if self.expected is None else f"held {self.expected} when the model was fitted"
        mend = f"{cause} Mend that" if cause else "Mend it"
        otherwise = f", or pass {', '.join(remedies)}" if remedies else ""
        return UsageError(f"column {self.name!r} {held}, but {example}. {mend}{otherwise}.")


@dataclass(frozen=True)
class AmbiguousDecimal:
    """The column has numbers such as 1,234, whose one mark may set off decimals or thousands."""

    mark: DecimalMark
    example: str
    may_be_thousands: bool  # The user is then asked, even if no other column speaks against `mark`.


@dataclass(frozen=True)
class TypedColumn:
    values: pd.Series
    notes: list[str] = field(default_factory=list)
    decimal: DecimalMark | None = None  # The column proves that its file uses this decimal mark.
    ambiguity: AmbiguousDecimal | None = None  # Until it is settled, its mark is taken as the decimal mark.
    marks: dict[str, int] = field(default_factory=dict)  # It counts the non-blank cells that were taken as missing.
    date_order: DateOrder | None = None
    unit: str = ""


@dataclass(frozen=True)
class CategoricalVerdict:
    """The column holds categories. The notes say why, if it could have been taken for numbers."""

    notes: list[str] = field(default_factory=list)


def proven_decimal_marks(columns: Iterable[TypedColumn]) -> set[DecimalMark]:
    return {column.decimal for column in columns if column.decimal is not None}


def missing_option(mark: str) -> str:
    """Return the option as it must be typed. After a space, a leading dash would begin another option."""
    return f"--missing={shlex.quote(mark)}" if mark.startswith("-") else f"--missing {mark!r}"


def mask(flags: Any) -> Array:
    """Convert Arrow's booleans to NumPy's, with False for null."""
    return np.asarray(pc.fill_null(flags, False).to_numpy(zero_copy_only=False))


def matches(cells: Any, pattern: str) -> Array:
    return mask(pc.match_substring_regex(cells, pattern))
