"""Finding the header among a table's first rows, below any title and above any row of units."""

import re
import statistics
from dataclasses import dataclass
from itertools import takewhile

from harness.data.column_names import is_position, plain_name
from harness.data.inference.missing import AMONG_NUMBERS

type Row = list[str]

_MAX_REMARK_ROWS = 2
_NUMBER_OR_DATE = re.compile(r"\W{0,3}\d[\d\W]*([eET][\d\W]+Z?)?")


@dataclass(frozen=True)
class Layout:
    header: int | None
    first_data: int


def find_layout(rows: list[Row], target: str | None) -> Layout:
    """`rows` are stripped, and none is empty."""
    body = rows[len(rows) // 3 :]
    width, usual = statistics.median_high(map(len, body)), statistics.median_low(map(_filled, body))
    columns = [[row[at] for row in body if at < len(row)] for at in range(width)]
    numeric = [at for at, cells in enumerate(columns) if _lead_of_numbers(cells) > 0]
    full = [at for at, row in enumerate(rows) if 2 * _filled(row) > usual] or [0]

    def lead(row: Row) -> int:
        return _lead_of_numbers([row[at] for at in numeric if at < len(row)])

    def recurs(at: int) -> bool:
        """Whether much of a row's text comes again below it, as a category's does and a name's doesn't."""
        words = [(column, cell) for column, cell in enumerate(rows[at]) if cell and column not in numeric]
        # Files that were joined repeat their header, but not as often as rows of categories repeat.
        below = [row for row in rows[at + 1 :] if row != rows[at] or rows.count(row) > 3]
        found = sum(any(row[column : column + 1] == [cell] for row in below) for column, cell in words)
        return 2 * found >= max(len(words), 1)

    header = _naming_the_target(rows, full, target, width)
    if header is None:
        first_data = next((at for at in full if (lead(rows[at]) > 0 if numeric else recurs(at))), full[0] + 1)
        above = [at for at in full if at < first_data]
        if above:
            header = max(above[::-1], key=lambda at: len(set(rows[at]) - {""})) if numeric else above[0]
        elif _counts_up(rows[first_data]) and not any(map(_counts_up, rows[first_data + 1 : first_data + 4])):
            header = first_data
        else:
            return Layout(None, first_data)

    def is_remark(at: int) -> bool:
        """Units, or a survey's questions."""
        return lead(rows[at]) < 0 and not any(map(_NUMBER_OR_DATE.fullmatch, rows[at])) and not recurs(at)

    remarks = takewhile(is_remark, range(header + 1, min(header + 1 + _MAX_REMARK_ROWS, len(rows) - 1)))
    return Layout(header, header + 1 + len(list(remarks)))


def _counts_up(row: Row) -> bool:
    """As years do in a header, or the numbers that pandas gives to columns."""
    numbers = [cell for cell in row if _NUMBER_OR_DATE.fullmatch(cell)]
    if len(numbers) < 3 or not numbers[0].isdecimal():
        return False
    return numbers == [str(int(numbers[0]) + step) for step in range(len(numbers))]


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _lead_of_numbers(cells: list[str]) -> int:
    """How many more of them are numbers or dates than are words."""
    return sum(1 if _NUMBER_OR_DATE.fullmatch(cell) else -1 for cell in cells if cell not in AMONG_NUMBERS)


def _naming_the_target(rows: list[Row], candidates: list[int], target: str | None, width: int) -> int | None:
    if target is None or is_position(target, width):
        return None
    wanted = plain_name(target)
    naming = [at for at in candidates if wanted in map(plain_name, rows[at])]
    is_a_value = len({tuple(rows[at]) for at in naming}) > 2
    return None if is_a_value else max(naming, key=lambda at: _filled(rows[at]), default=None)
