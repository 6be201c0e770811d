"""This module turns rows of text into a Sheet, without the titles, totals and other rows that are not data."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from enum import Enum

from harness.core.errors import UsageError
from harness.core.wording import count, listing
from harness.data import limits
from harness.data.options import DataOptions
from harness.data.sheets import Sheet

from .headers import HeaderLayout, Row, find_layout
from .spooling import spool

type NumberedRow = tuple[int, Row]

_HEAD_ROWS = 150
_MAX_TOTAL_ROWS = 3
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计", "总计", "合計", "итого"}


class _OddRow(Enum):
    """The ways in which a row may differ from a row of data. The values are the words that the notes use."""

    EMPTY = "empty"
    ABOVE_THE_DATA = "above the data"
    SHORT = "short"  # Only this kind is kept.
    ONE_CELL = "one cell only"
    REPEATED_HEADER = "the header again"
    SUBTOTAL = "subtotals"
    TOTAL = "totals"


type _OddRows = defaultdict[_OddRow, list[int]]  # It holds the numbers of each kind's rows.


def as_sheet(numbered: Iterable[NumberedRow], unit: str, options: DataOptions, files: ExitStack) -> Sheet:
    """`unit` is what the rows' numbers count: the lines of a file, or the rows of a worksheet."""
    odd_rows: _OddRows = defaultdict(list)
    rows = _not_empty(numbered, odd_rows[_OddRow.EMPTY])
    head = [(number, [cell.strip() for cell in row]) for number, row in itertools.islice(rows, _HEAD_ROWS)]
    if not head:
        raise UsageError("it is empty.")
    width = statistics.median_high(len(row) for _, row in head)
    limits.check_shape(0, width)
    layout = _layout(head, options)
    header = None if layout.header is None else head[layout.header][1]
    names = _names(header or [], [row for _, row in head[layout.first_data :]], width)
    if len(names) < 2:
        raise UsageError(
            f"it has one column, which begins {head[0][1][0][:60]!r}. If it has more, name the --separator."
        )
    odd_rows[_OddRow.ABOVE_THE_DATA] = [
        number for position, (number, _) in enumerate(head[: layout.first_data]) if position != layout.header
    ]

    data = _table_rows(itertools.chain(head[layout.first_data :], rows), header, len(names), unit, odd_rows)
    sheet = spool(names, data, unit, files)
    notes = [] if header else ["Found no header, so the columns are numbered from 1; --header N names its place."]
    notes += [_note_about(kind, numbers, unit) for kind, numbers in odd_rows.items() if numbers]
    first_number, _ = head[layout.header or 0]
    first_gap = _first_gap(odd_rows, first_number, sheet.last_number)
    return replace(sheet, notes=notes, first_gap=f"{unit} {first_gap:,}" if first_gap else None)


def _note_about(kind: _OddRow, numbers: list[int], unit: str) -> str:
    rows = count(len(numbers), "row")
    units = unit if len(numbers) == 1 else f"{unit}s"
    where = f"({units} {listing(numbers, 3)})"
    if kind is _OddRow.SHORT:
        return f"Took the cells that are lacking at the end of {rows} as missing {where}."
    return f"Left out {rows}: {kind.value} {where}."


def _first_gap(odd_rows: _OddRows, first_number: int, last_number: int) -> int | None:
    """Return the number of the first row that was left out between those two."""
    gaps: list[int] = []
    for kind, numbers in odd_rows.items():
        if kind not in (_OddRow.SHORT, _OddRow.ABOVE_THE_DATA):
            gaps += [number for number in numbers if first_number < number < last_number]
    return min(gaps, default=None)


def _names(header: Row, body: list[Row], width: int) -> list[str]:
    ends_in_values = any("".join(row[width - 1 :]) for row in body)
    if len(header) == width - 1 and ends_in_values and len({row[0] for row in body}) == len(body):
        header = ["", *header]  # R writes no name over its row names.
    while len(header) > width and not header[-1]:
        header = header[:-1]
    padded = header + [""] * (width - len(header))
    return [name or f"column {number}" for number, name in enumerate(padded, 1)]


def _layout(head: list[NumberedRow], options: DataOptions) -> HeaderLayout:
    if options.header is None:
        return find_layout([row for _, row in head], options.target)
    if options.header == 0:
        return HeaderLayout(None, 0)
    numbers = [number for number, _ in head]
    if options.header not in numbers:
        raise UsageError(f"--header {options.header} names an empty row.")
    header = numbers.index(options.header)
    return HeaderLayout(header, header + 1)


def _not_empty(numbered: Iterable[NumberedRow], empty: list[int]) -> Iterator[NumberedRow]:
    for number, row in numbered:
        if (row and row[0].strip()) or "".join(row).strip():
            yield number, row
        elif len(row) > 1:  # A blank line is no row, so it gets no note.
            empty.append(number)


def _table_rows(
    numbered: Iterable[NumberedRow], header: Row | None, width: int, unit: str, odd_rows: _OddRows
) -> Iterator[NumberedRow]:
    """Yield the rows of data, at the table's width, and record the others in `odd_rows`.

    A row that begins with "total" is a sum only at the end, and only if no row of data began with that word.
    """
    possible_totals: list[NumberedRow] = []
    ordinary_labels: set[str] = set()
    previous = ""
    for number, row in numbered:
        first = row[0].strip()
        if len(row) != width:
            if len(row) == 1 and width > 2:
                odd_rows[_OddRow.ONE_CELL].append(number)
                continue
            if "".join(row[width:]).strip():
                raise UsageError(
                    f"{unit} {number:,} has {len(row)} cells, but the table has {width} columns. Put quotes around "
                    "text that holds the separator, or set --separator or --header if they were misread."
                )
            short_rows = odd_rows[_OddRow.SHORT]
            if len(row) < width:
                short_rows.append(number)
            row = (row + [""] * width)[:width]
        if header and first.lstrip("\ufeff") == header[0] and _repeats_other_names(row, header):
            odd_rows[_OddRow.REPEATED_HEADER].append(number)
        elif first.endswith(" Total") and first == f"{previous} Total":  # Excel writes subtotals so.
            odd_rows[_OddRow.SUBTOTAL].append(number)
        elif (
            first.rstrip(":").lower() in _TOTALS
            and first not in ordinary_labels
            and len(possible_totals) < _MAX_TOTAL_ROWS
        ):
            possible_totals.append((number, row))
        else:
            if possible_totals:  # Data follow them, so they were data too.
                yield from possible_totals
                ordinary_labels.update(held[0].strip() for _, held in possible_totals)
                possible_totals.clear()
            previous = first
            yield number, row
    odd_rows[_OddRow.TOTAL] += [number for number, _ in possible_totals]


def _repeats_other_names(row: Row, header: Row) -> bool:
    """Whether the cells after the first are the header's."""
    return [cell.strip() for cell in row[1 : len(header)]] == header[1:]
