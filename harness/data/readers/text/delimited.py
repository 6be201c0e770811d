"""This module splits a delimited file into rows, without letting a stray quote join them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator

from harness.core.errors import UsageError
from harness.data.readers.rows import NumberedRow

from .dialects import Dialect

_NEVER_IN_PROSE = "\t\x01"


def numbered_rows(lines: Iterable[str], dialect: Dialect, sample: list[str]) -> Iterator[NumberedRow]:
    """Yield each row with the number of its last line. Lines with a stray quote are read again without quoting."""
    row_lines: list[str] = []

    def recorded_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    reader = dialect.reader(recorded_lines())
    width = _unquoted_width(sample, dialect)
    last_line = 0
    last_width = 0
    while True:
        try:
            for row in reader:
                if len(row_lines) > 1 and _has_swallowed_rows(row, row_lines, dialect, last_width):
                    raise csv.Error("a quote opens and takes in the rows below")
                if len(row) < width and row and _are_unquoted_rows(row_lines, dialect, width):
                    raise csv.Error("a quote opens and takes in the cells beside it")
                last_line += len(row_lines)
                last_width = len(row)
                row_lines.clear()
                yield last_line, row
            return
        except csv.Error as error:
            if not _are_unquoted_rows(row_lines, dialect, width):
                raise UsageError(
                    f"line {last_line + 1:,} can't be read: {error}. Look for a stray quote there."
                ) from error
        for line in row_lines:
            last_line += 1
            yield last_line, _unquoted_row(line, dialect, width)
        last_width = width
        row_lines.clear()


def _unquoted_width(sample: list[str], dialect: Dialect) -> int:
    """Return the table's width if the file may have been written without any quoting, and otherwise 0."""
    if not dialect.may_lack_quoting:
        return 0
    widths = Counter(line.count(dialect.separator) + 1 for line in sample if dialect.quote not in line)
    return max(widths, key=widths.__getitem__, default=0)


def _are_unquoted_rows(lines: list[str], dialect: Dialect, width: int) -> bool:
    """Whether each line is a whole row, once its quotes are taken as ordinary characters."""
    return width > 1 and {line.count(dialect.separator) + 1 for line in lines if line.strip("\r\n")} == {width}


def _unquoted_row(line: str, dialect: Dialect, width: int) -> list[str]:
    """A cell wholly in quotes loses them, as it does in the file's other rows."""
    cells = line.rstrip("\r\n").split(dialect.separator)
    if len(cells) != width:  # The line is blank.
        return []
    quote = dialect.quote
    return [cell[1:-1].replace(2 * quote, quote) if _is_in_quotes(cell, quote) else cell for cell in cells]


def _is_in_quotes(cell: str, quote: str) -> bool:
    return len(cell) > 1 and cell.startswith(quote) and cell.endswith(quote)


def _has_swallowed_rows(row: list[str], lines: list[str], dialect: Dialect, width: int) -> bool:
    """Whether the line breaks in a row's cells are really the ends of other rows. The row above has `width` cells."""
    separator = dialect.separator
    if width > 1:
        later_lines = [line for cell in row for line in cell.splitlines()[1:]]
        whole_rows = sum(line.count(separator) == width - 1 for line in later_lines)
        if len(row) != width or (2 * whole_rows >= len(later_lines) and whole_rows * (width - 1) > 3):
            return True

    # A few swallowed rows show in that each line has the separators of a whole row.
    separator_counts = [line.count(separator) for line in lines if line.strip()]
    if len(separator_counts) < 2 or len(row) < 2 or min(separator_counts) < len(row) - 1:
        return False
    if not _is_well_quoted(lines, dialect):
        return True
    multiline_cells = "".join(cell for cell in row if "\n" in cell)
    may_be_prose = separator not in _NEVER_IN_PROSE and (len(row) == 2 or f"{separator} " in multiline_cells)
    return not may_be_prose and multiline_cells.count(separator) == (len(separator_counts) - 1) * (len(row) - 1)


def _is_well_quoted(lines: list[str], dialect: Dialect) -> bool:
    """Whether each quoted cell ends at its closing quote."""
    try:
        list(dialect.reader(lines, strict=True))
    except csv.Error:
        return False
    return True
