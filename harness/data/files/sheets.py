"""A table whose columns are read one at a time, so that only one is ever in memory as text."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd


def _data_row(row: int) -> str:
    return f"row {row + 1:,}"


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    rows: int
    read: Callable[[int], pd.Series]  # text, or already typed
    place_of: Callable[[int], str] = _data_row  # as the user would look for that row
    notes: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()  # as the file itself declares
    default_target: str | None = None
    has_types: bool = False  # so that a column of text is text by the user's choice
    has_decimal_points: bool = False  # by its format, whatever it holds
    has_semicolons: bool = False  # which go with decimal commas
    date_order: str | None = None
    last_number: int = 0  # of the line or row that holds its last row
    first_gap: str | None = None  # the first place between its rows where one was left out

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> Sheet:
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        return cls(
            [str(name) for name in frame.columns],
            len(frame),
            lambda at: frame.iloc[:, at].reset_index(drop=True),
            has_types=True,
        )
