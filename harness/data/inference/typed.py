"""A column on its way to a type, and what comes of that."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import count
from harness.data.table import Kind

Decimal = Literal["point", "comma"]

MOSTLY = 0.9
PROBED_CELLS = 2000
_MOST_MARKS_OFFERED = 5


@dataclass(frozen=True)
class Text:
    name: str
    cells: Any  # an Arrow array, stripped, with nulls for what is missing
    place_of: Callable[[int], str]
    expected: Kind | None = None  # what the column held in training, if these are rows to predict

    def stray(self, kind: str, is_stray: Array, cause: str = "") -> UsageError:
        """`is_stray` has a flag for each row. Without a `cause`, the strays may be marks for missing."""
        rows = np.flatnonzero(is_stray)
        strays = pc.unique(self.cells.take(rows))
        found = f"{self.place_of(int(rows[0]))} has {strays[0].as_py()[:60]!r}"
        if len(rows) > 1:
            found += f" ({count(len(rows), 'such cell')} in all)"
        answers = []
        if not cause and len(strays) <= _MOST_MARKS_OFFERED:
            marks = " ".join(missing_option(cell[:60]) for cell in strays.to_pylist())
            answers.append(f"{marks} if {'that means' if len(strays) == 1 else 'those mean'} missing")
        if self.expected is None:
            answers += [f"--categorical {self.name!r} if these are labels", f"or --drop {self.name!r}"]
        held = f"holds {kind}" if self.expected is None else f"held {self.expected} when the model was fitted"
        mend = f"{cause} Mend that" if cause else "Mend it"
        otherwise = f", or pass {', '.join(answers)}" if answers else ""
        return UsageError(f"column {self.name!r} {held}, but {found}. {mend}{otherwise}.")


@dataclass(frozen=True)
class AmbiguousDecimal:
    """Numbers such as 1,234, whose one mark may set off decimals or thousands."""

    mark: Decimal
    example: str
    is_suspect: bool  # even if nothing else in the file shows its decimal mark


@dataclass(frozen=True)
class Typed:
    values: pd.Series
    notes: list[str] = field(default_factory=list)
    decimal: Decimal | None = None  # what the column proves about its file
    doubt: AmbiguousDecimal | None = None  # until it is settled, the mark is taken as decimal
    marks: dict[str, int] = field(default_factory=dict)  # the cells, other than blanks, that were taken as missing
    date_order: str | None = None
    unit: str = ""


@dataclass(frozen=True)
class Labels:
    """The verdict that a column holds categories, although it has something of numbers."""

    notes: list[str] = field(default_factory=list)


def missing_option(mark: str) -> str:
    """As it must be typed, where a leading dash would begin another option."""
    return f"--missing={shlex.quote(mark)}" if mark.startswith("-") else f"--missing {mark!r}"


def mask(flags: Any) -> Array:
    return np.asarray(pc.fill_null(flags, False).to_numpy(zero_copy_only=False))


def matches(cells: Any, pattern: str) -> Array:
    return mask(pc.match_substring_regex(cells, pattern))
