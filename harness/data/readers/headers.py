"""This module finds the header among a table's first rows, below any title and above any row of units."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from harness.data.column_names import is_position, plain_name
from harness.data.inference.missing import AMONG_NUMBERS

type Row = list[str]

_MAX_REMARK_ROWS = 2
_NUMBER_OR_DATE = re.compile(r"\W{0,3}\d[\d\W]*([eET][\d\W]+Z?)?")


@dataclass(frozen=True)
class HeaderLayout:
    """Both fields are positions among the first rows."""

    header: int | None
    first_data: int


def find_layout(rows: list[Row], target: str | None) -> HeaderLayout:
    """`rows` are stripped, and none is empty."""
    head = _FirstRows(rows)
    header = _naming_the_target(rows, head.full_rows, target, head.width)
    if header is None:
        first_data = head.first_data_row()
        header = head.header_for(first_data)
        if header is None:
            return HeaderLayout(None, first_data)

    first_data = header + 1
    latest_start = min(first_data + _MAX_REMARK_ROWS, len(rows) - 1)
    while first_data < latest_start and head.is_remark(first_data):
        first_data += 1
    return HeaderLayout(header, first_data)


class _FirstRows:
    """A table's first rows. Their last two thirds are taken to show what its data look like."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        body = rows[len(rows) // 3 :]
        self.width = statistics.median_high(map(len, body))
        self.numeric_columns = []
        for column in range(self.width):
            cells = [row[column] for row in body if column < len(row)]
            if _numbers_minus_words(cells) > 0:
                self.numeric_columns.append(column)
        # A title fills few cells, so only the full rows can be the header or the first of the data.
        usually_filled = statistics.median_low(map(filled_cells, body))
        self.full_rows = [position for position, row in enumerate(rows) if 2 * filled_cells(row) > usually_filled]
        if not self.full_rows:
            self.full_rows = [0]

    def first_data_row(self) -> int:
        for position in self.full_rows:
            is_data = self._numeric_lead(position) > 0 if self.numeric_columns else self._recurs(position)
            if is_data:
                return position
        return self.full_rows[0] + 1

    def header_for(self, first_data: int) -> int | None:
        """Return the header of the data that seem to start at `first_data`. It may be that very row."""
        above = [position for position in self.full_rows if position < first_data]
        if above and self.numeric_columns:
            # Of the rows with the most distinct names, the lowest is the header.
            return max(reversed(above), key=lambda position: len(set(self.rows[position]) - {""}))
        if above:
            return above[0]
        next_rows = self.rows[first_data + 1 : first_data + 4]
        if _counts_up(self.rows[first_data]) and not any(map(_counts_up, next_rows)):
            return first_data
        return None

    def is_remark(self, position: int) -> bool:
        """Whether the row holds text about the columns, such as their units or a survey's questions."""
        has_numbers = any(map(_NUMBER_OR_DATE.fullmatch, self.rows[position]))
        return self._numeric_lead(position) < 0 and not has_numbers and not self._recurs(position)

    def _numeric_lead(self, position: int) -> int:
        """Return how many more numbers than words the row has in the numeric columns."""
        row = self.rows[position]
        return _numbers_minus_words([row[column] for column in self.numeric_columns if column < len(row)])

    def _recurs(self, position: int) -> bool:
        """Whether much of a row's text comes again below it, as a category does and a column's name doesn't."""
        row = self.rows[position]
        words = [(column, cell) for column, cell in enumerate(row) if cell and column not in self.numeric_columns]
        # Files that were joined repeat their header, but not as often as rows of categories repeat.
        below = [later for later in self.rows[position + 1 :] if later != row or self.rows.count(later) > 3]
        recurring = 0
        for column, cell in words:
            if any(column < len(later) and later[column] == cell for later in below):
                recurring += 1
        return 2 * recurring >= max(len(words), 1)


def _counts_up(row: Row) -> bool:
    """Whether the row's numbers are consecutive, as are years in a header, or the names that pandas gives columns."""
    numbers = [cell for cell in row if _NUMBER_OR_DATE.fullmatch(cell)]
    if len(numbers) < 3 or not numbers[0].isdecimal():
        return False
    return numbers == [str(int(numbers[0]) + step) for step in range(len(numbers))]


def filled_cells(row: Sequence[object]) -> int:
    return len(row) - row.count("")


def _numbers_minus_words(cells: list[str]) -> int:
    """Return how many more of the cells are numbers or dates than are words."""
    return sum(1 if _NUMBER_OR_DATE.fullmatch(cell) else -1 for cell in cells if cell not in AMONG_NUMBERS)


def _naming_the_target(rows: list[Row], candidates: list[int], target: str | None, width: int) -> int | None:
    """Return the row that names the target, unless so many rows hold that name that it is a value."""
    if target is None or is_position(target, width):
        return None
    wanted = plain_name(target)
    naming = [position for position in candidates if wanted in map(plain_name, rows[position])]
    is_a_value = len({tuple(rows[position]) for position in naming}) > 2
    return None if is_a_value else max(naming, key=lambda position: filled_cells(rows[position]), default=None)
