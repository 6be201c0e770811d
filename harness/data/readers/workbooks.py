"""This module reads Excel and OpenDocument workbooks: it finds the worksheet and the cells that hold the table."""

import datetime
import itertools
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import IO, Any

from harness.core.errors import UsageError, describe, unknown
from harness.core.wording import count, listing
from harness.data.options import DataOptions
from harness.data.sheets import Sheet

from . import rows
from .headers import filled_cells

type _Corner = tuple[int, int]

_FAR = 10  # A lone cell beyond this many empty rows or columns is no part of the table.
_MAX_STRAY_CELLS = 10


@dataclass(frozen=True)
class _Worksheet:
    name: str
    rows: dict[int, list[Any]]  # It holds the rows that have a value, by their index. An empty cell is "".
    merged: list[tuple[_Corner, _Corner]]

    @property
    def size(self) -> int:
        return sum(map(filled_cells, self.rows.values()))


def open_workbook(file: IO[bytes], options: DataOptions, files: ExitStack) -> Sheet:
    import python_calamine as calamine

    try:
        book = calamine.load_workbook(file)
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        worksheets = [
            worksheet for worksheet in book.sheets_metadata if worksheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        visible = [worksheet.name for worksheet in worksheets if worksheet.visible == calamine.SheetVisibleEnum.Visible]
        names = [options.sheet] if options.sheet else visible
        candidates = (_worksheet(file, book, name) for name in names)
        chosen = max(candidates, key=lambda worksheet: worksheet.size, default=None)
    except calamine.CalamineError as error:
        raise UsageError(f"it can't be read as a workbook. {describe(error)}") from error
    if chosen is None or not chosen.rows:
        hint = f" Name one of {listing(book.sheet_names)} with --sheet." if len(book.sheet_names) > 1 else ""
        raise UsageError(f"it is empty.{hint}")

    height, width = _extent(chosen.rows)
    strays = list(_cells_beyond(chosen.rows, height, width))
    sheet = rows.as_sheet(_as_text(chosen, height, width), "row", options, files)
    if strays:
        sheet.notes.append(f"Left out {count(len(strays), 'cell')}: far from the table ({listing(strays, 3)}).")
    if options.sheet is None and len(worksheets) > 1:
        kind = "sheet" if len(visible) == len(worksheets) else "visible sheet"
        among = listing(worksheet.name for worksheet in worksheets)
        sheet.notes.append(f"Read {chosen.name!r}, the largest {kind} of {among}; --sheet chooses.")
    return replace(sheet, has_decimal_points=True)


def _worksheet(file: IO[bytes], book: Any, name: str) -> _Worksheet:
    import python_calamine as calamine

    parts = zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else []
    # Calamine knows no merged cells in OpenDocument, and refuses to be asked for them.
    has_merged_cells = "mimetype" not in parts
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
    except calamine.CalamineError as error:
        if "Cell limit" not in str(error):  # Calamine has no exception class for this.
            raise
        if "xl/workbook.xml" not in parts:
            raise UsageError(f"the sheet {name!r} spans too many cells. Delete those far from the table.") from error
        return _vast_worksheet(file, name)
    margin = [""] * sheet.start[1] if sheet.start else []
    rows = {position: margin + row for position, row in enumerate(sheet.iter_rows()) if any(row) or filled_cells(row)}
    return _Worksheet(name, rows, sheet.merged_cell_ranges if has_merged_cells else [])


def _vast_worksheet(file: IO[bytes], name: str) -> _Worksheet:
    """Calamine keeps the whole rectangle around the cells, so one far cell defeats it. openpyxl is far slower."""
    import openpyxl

    # openpyxl warns about styles and extensions that it would not save again.
    with warnings.catch_warnings(action="ignore"):
        sheet = openpyxl.load_workbook(file, data_only=True)[name]
    rows: dict[int, list[Any]] = {}
    for (row, column), cell in sorted(sheet._cells.items()):  # Its public iterators fill the rectangle too.
        if cell.value not in (None, ""):
            cells = rows.setdefault(row - 1, [])
            cells += [""] * (column - 1 - len(cells))
            cells.append(cell.value)
    ranges = (merged_range.bounds for merged_range in sheet.merged_cells.ranges)
    merged = [((top - 1, left - 1), (bottom - 1, right - 1)) for left, top, right, bottom in ranges]
    return _Worksheet(name, rows, merged)


def _extent(rows: dict[int, list[Any]]) -> tuple[int, int]:
    """Return the table's height and width, without the stray cells beyond it."""
    by_row = {position: filled_cells(rows[position]) for position in sorted(rows)[-_MAX_STRAY_CELLS - 1 :]}
    # A column needs counting only until it has two cells, so most rows are passed over at once.
    by_column = Counter[int]()
    settled = 0
    for row in rows.values():
        if filled_cells(row[settled:]):
            by_column.update(position for position, cell in enumerate(row) if cell != "")
            settled = max((position + 1 for position, cells in by_column.items() if cells > 1), default=0)
    return _end(by_row), _end(by_column)


def _end(filled: dict[int, int]) -> int:
    """Return the index just past the table's last row or column. `filled` counts the cells of each row or column."""
    lines = sorted(filled, reverse=True)[: _MAX_STRAY_CELLS + 1]
    last = lines[0]
    for line, before in itertools.pairwise(lines):
        if filled[line] > 1:
            break
        if line - before > _FAR:
            last = before
    return last + 1


def _cells_beyond(rows: dict[int, list[Any]], height: int, width: int) -> Iterator[str]:
    for position, row in rows.items():
        start = width if position < height else 0
        if filled_cells(row[start:]):
            yield from (_address(position, column) for column in range(start, len(row)) if row[column] != "")


def _address(row: int, column: int) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column + 1)}{row + 1}"


def _as_text(sheet: _Worksheet, height: int, width: int) -> Iterator[rows.NumberedRow]:
    table = [sheet.rows.get(position, [])[:width] for position in range(height)]
    for row in table:
        row += [""] * (width - len(row))
    for (top, column), (bottom, _) in sheet.merged:  # Only the top cell holds the value.
        for row in table[top + 1 : bottom + 1]:
            row[column : column + 1] = table[top][column : column + 1]
    for number, row in enumerate(table, 1):
        yield number, [_cell_text(cell) for cell in row]


def _cell_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell)
